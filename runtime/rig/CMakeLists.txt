hemiola_part(rig USES pool AGAIN trace program SOURCES
    jitter.c
    payload.c
    synthetic.c
    synthetic_step.c
)
