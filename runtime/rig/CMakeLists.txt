hemiola_part(rig USES program SOURCES
    payload.c
    synthetic.c
)
