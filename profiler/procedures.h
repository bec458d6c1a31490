/* What a procedure is given, and the harness for those that run on the executive. */
#ifndef HEMIOLA_PROFILER_PROCEDURES_H
#define HEMIOLA_PROFILER_PROCEDURES_H

#include "../runtime/executive/state.h"
#include "profiler.h"

#define HM_MICROSECOND INT64_C(1000)

/* The stack of each thread of a procedure. */
#define HM_PROFILER_STACK ((size_t)16 * 1024)

#define HM_NEEDS_TWO_CPUS "it needs two CPUs"
#define HM_NEEDS_PRIORITIES "it needs real-time priorities"
#define HM_NEEDS_MEMORY "it needs more memory than the profiler was given"

/* Procedures for all CPUs use at most this many. Each costs the storage of two threads. */
#ifndef HM_PROFILER_CPUS
#define HM_PROFILER_CPUS (UINTPTR_MAX > UINT32_MAX ? 256 : 4)
#endif

/* A procedure's flags. */
enum {
    /** It has cases on one CPU, across CPUs, or both. */
    HM_SAME = 0x1,
    HM_CROSS = 0x2,
    HM_BOTH = HM_SAME | HM_CROSS,
    /** Each case also runs with evicted caches. */
    HM_COLD = 0x4,
    /** It has a case for each pair of CPUs. */
    HM_EACH_PAIR = 0x8,
    /** Across CPUs, a sample begins on one's clock and ends on another's. */
    HM_ONE_WAY = 0x10,
    /** Its samples are long, so it gets more time. */
    HM_SLOW = 0x20,
    /** As `cost` and `basic` in hm_case. On one CPU, a cost is measured there if it can be. */
    HM_COST = 0x40,
    HM_BASIC = 0x80,
    /** A stall of either CPU can lengthen a sample. */
    HM_JOINT = 0x100
};

/* Operations that are as short as reading the clock are timed HM_BATCH at a time. */
enum { HM_BENCH_BYTES = 1024, HM_BENCH_READERS = 16, HM_BATCH = 16 };

/* Variants of hm_measure_access(): an hm_protection, and any of these. */
enum {
    HM_PROTECTION_BITS = 0xF,
    HM_TIME_BEGIN = 0x10,
    HM_TIME_END = 0x20,
    HM_PROBE_WRITES = 0x40,
    HM_FAST_READER = 0x80,
    HM_TIME_WHOLE = HM_TIME_BEGIN | HM_TIME_END,
    HM_CHANNEL_READ = HM_CHANNEL | HM_TIME_WHOLE,
    HM_CHANNEL_WRITE = HM_CHANNEL_READ | HM_PROBE_WRITES
};

/* Variants of hm_measure_handover(). */
enum { HM_TIME_UNLOCK, HM_TIME_WAKE };

/* Variants of hm_measure_queue(). */
enum { HM_TIME_SEND, HM_TIME_RECEIVE, HM_TIME_RETRY };

/* Variants of hm_measure_pool(). */
enum { HM_TIME_STAGE, HM_TIME_ITEM };

/* Variants of hm_measure_inversion(). */
enum { HM_NO_MEDIUM, HM_WITH_MEDIUM };

/* Variants of hm_measure_by_size() and hm_measure_by_readers(). */
enum {
    HM_SHARE_CEILING,
    HM_SHARE_MUTEX,
    HM_SHARE_MSRP,
    HM_SHARE_MPCP,
    HM_SHARE_DBP,
    HM_SHARE_TCCP,
    HM_SHARE_HYBRID,
    HM_SHARE_QUEUE
};

/** One call of a procedure: where it runs, and where its samples go. */
typedef struct hm_bench {
    hm_profiler *profiler;
    /** Never NULL. */
    const hm_profiler_port *port;
    /** For each {a|b} of its label, `choices` has the alternative's place and `numbers` its value.
     */
    const hm_case *which;
    /** Samples are taken on the first. The second is used if `cpu_count` is 2. */
    uint32_t cpus[2];
    uint32_t cpu_count;
    bool realtime;
    hm_time *samples;
    /** May be NULL. */
    hm_span *spans;
    /** For a procedure whose next sample is not just the time up to its adding: when it began. */
    hm_time began;
    bool is_joint;
    size_t capacity;
    /** So many are taken even if that takes longer than `time`. */
    size_t fewest;
    size_t count;
    hm_time time;
    /** What is left of the profiler's memory. */
    char *memory;
    size_t memory_bytes;
    int64_t cache_misses;
} hm_bench;

/** Caller: one thread at a time. */
void hm_bench_add(hm_bench *bench, hm_time sample);

/** Adds the difference of two times, from which the clock's reading has cancelled out. */
void hm_bench_add_difference(hm_bench *bench, hm_time difference);

/** Zeroed memory on a cache line of its own, until the procedure returns. NULL if there is none. */
void *hm_bench_take(hm_bench *bench, size_t bytes);

/** How many CPUs a procedure for all of them uses: 1 unless its case is across CPUs. */
uint32_t hm_bench_cores(const hm_bench *bench);

/** The CPU of one of those cores. Cores 0 and 1 are the bench's `cpus`. */
uint32_t hm_bench_cpu(const hm_bench *bench, uint32_t core);

static inline hm_time hm_earlier(hm_time first, hm_time second) {
    return first < second ? first : second;
}

/** `time`, rounded up to whole ticks. */
hm_time hm_whole_ticks(hm_time time);

/** A period that suits a desktop processor, lengthened for a slower one. */
hm_time hm_paced(hm_time period);

/**
 * Two tasks of one period, which share one resource. Each has one access to it, number 0: a write
 * for one of them and a read for the other. The partner may be NULL.
 */
typedef struct hm_pair {
    void (*probe)(hm_job *job, void *context);
    void (*partner)(hm_job *job, void *context);
    void *context;
    /** Whether the partner has the second CPU, if any. On the first it is the less urgent. */
    bool apart;
    hm_time period;
    /** The partner arrives this many quarters of a period after the probe. */
    uint32_t lag;
    uint32_t protection;
    bool probe_writes;
    bool fast;
} hm_pair;

/** Runs the pair for as many periods as the bench has room for samples. Returns as `measure`. */
const char *hm_bench_run(hm_bench *bench, const hm_pair *pair);

/* Each adds samples to the bench and returns NULL, or returns why it cannot run. */
#define HM_PROCEDURE(name, cases, measure, variant, operations, flags)                             \
    const char *measure(hm_bench *bench, uint32_t);
#include "procedures.def"
#undef HM_PROCEDURE

#endif
