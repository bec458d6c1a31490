hemiola_part(pool USES sync SOURCES
    pool.c
    pool_bound.c
    pool_fork.c
    pool_graph.c
    pool_layout.c
    pool_pause.c
    pool_threads.c
)
