hemiola_part(trace USES pool AGAIN executive WITHOUT RIG SOURCES
    items.c
    jobs.c
    probe.c
    probe_marks.c
    probe_trace.c
    rings.c
    sentinel.c
    stolen.c
    text.c
    tracer_lines.c
)
