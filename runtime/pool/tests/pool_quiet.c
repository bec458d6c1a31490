/* What a cycle never does. These tests replace the allocator, so no sanitizer can run them. */
#include "pools.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CYCLES = 20, HEAP = 1 << 20, ALIGNMENT = 16 };

static _Atomic(size_t) allocated;

void *malloc(size_t size) {
    static _Alignas(ALIGNMENT) char heap[HEAP];
    const size_t at = atomic_fetch_add(&allocated, (size / ALIGNMENT + 1) * ALIGNMENT);
    return at + size < HEAP ? heap + at : NULL;
}

void *calloc(size_t nmemb, size_t size) {
    /* Through a pointer, or the compiler makes this function call itself. */
    void *(*volatile allocate)(size_t) = malloc;
    return allocate(nmemb * size);
}

void free(void *ptr) {
    (void)ptr;
}

static void split(hm_worker *worker, void *argument) {
    if (!hm_fork_is_cut_off(worker)) {
        hm_fork_join(worker, split, argument, argument);
    }
}

static void work(hm_worker *worker, uint32_t item, void *context) {
    (void)item;
    split(worker, context);
}

static hm_stage stages[] = {{.item = work, .items = 2, .sharing = HM_STATIC},
                            {.item = work, .items = 9},
                            {.item = work, .items = 1, .forks = true},
                            {.item = work, .items = 2}};

static void run_cycles(hm_pool *pool) {
    for (int cycle = 0; cycle < CYCLES; cycle++) {
        hm_pool_run(pool, stages, COUNT(stages));
    }
}

/* After its first cycles the code is in memory, and the worker has left its start. */
static hm_pool *warm_pool(hm_pool_spec spec) {
    static char storage[4096];
    const hm_signals item = {.writes = &(uint32_t){0}, .write_count = 1};
    const hm_graph_spec graph = {(const hm_signals[]){item, item}, 2, 1};
    CHECK(hm_graph_init(&stages[3].graph, &graph, storage, sizeof storage) == HM_OK);
    spec.threads = 2;
    spec.fork_depth = 3;
    spec.adopt = true;
    hm_pool *pool = pool_of(spec);
    run_cycles(pool);
    return pool;
}

static long page_faults(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

CASE(a_cycle_has_no_allocation_and_no_page_fault) {
    hm_pool *pool = warm_pool((hm_pool_spec){.trace_events = 1024});
    const size_t before = allocated;
    const long faults = page_faults();
    run_cycles(pool);
    /* Starting a thread allocates, which shows that the counter works. */
    CHECK(before > 0 && allocated == before && page_faults() == faults);
    hm_pool_stop(pool);
}

CASE(spinning_threads_make_no_system_call) {
    need_two_cpus();
    hm_pool *pool = warm_pool((hm_pool_spec){.spin = HM_NEVER});
    struct sock_filter only_exit[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    const struct sock_fprog filter = {COUNT(only_exit), only_exit};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0);
    run_cycles(pool);
    _exit(EXIT_SUCCESS);
}
