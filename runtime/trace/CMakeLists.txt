hemiola_part(trace USES executive SOURCES
    meter.c
    probe.c
    probe_marks.c
    probe_trace.c
    sentinel.c
    text.c
    tracer.c
    tracer_events.c
    tracer_lines.c
    witness.c
)
