/*
 * The marks. A job's execution is counted on its runner's own clock, which stands still while a
 * handler runs there. A handler may interrupt any of this, so it changes only `stolen` for good.
 */
#include "probe.h"

#include <limits.h>
#include <string.h>

static bool is_on(void) {
    /* Pairs with the store in hm_probes_start(). */
    return atomic_load_explicit(&hm_measured.is_on, memory_order_acquire);
}

static hm_figure figure_of(hm_time time) {
    return time < 0 ? 0 : time > (hm_time)LONG_MAX ? LONG_MAX : (hm_figure)time;
}

static void raise_to(_Atomic(hm_figure) *peak, hm_figure figure) {
    if (figure > atomic_load_explicit(peak, memory_order_relaxed)) {
        *peak = figure;
    }
}

static hm_figure runner_clock(const hm_runner *runner, hm_time *now) {
    /* A handler that comes between the two readings counts for the job that it interrupted. */
    const hm_figure stolen = runner->stolen;
    *now = hm_probe_now();
    return hm_probe_running(*now) - stolen;
}

static void charge(hm_probe *probe, hm_figure clock) {
    const hm_figure more = clock - probe->since;
    /* After such a reading, the clock seems to go back. */
    if (more <= LONG_MAX) {
        probe->ran += (hm_time)more;
        probe->since = clock;
    }
}

static hm_stamp stamp(const hm_runner *runner, hm_probe *probe) {
    hm_time now = 0;
    charge(probe, runner_clock(runner, &now));
    return (hm_stamp){.at = now, .ran = probe->ran};
}

static bool is_of(hm_probe *probe, const void *owner) {
    /* Pairs with the store in probe_of(). */
    return atomic_load_explicit(&probe->is_attached, memory_order_acquire) && probe->owner == owner;
}

void hm_runner_switch(hm_runner *runner, const void *thread) {
    hm_probe *last = runner->job;
    hm_probe *next = NULL;
    for (uint32_t p = is_on() ? hm_probes_count() : 0; p-- > 0 && next == NULL;) {
        hm_probe *probe = &hm_measured.probes[p];
        next = is_of(probe, thread) && probe->is_open ? probe : NULL;
    }
    if (next == last) {
        return;
    }
    hm_time now = 0;
    const hm_figure clock = runner_clock(runner, &now);
    if (last != NULL) {
        charge(last, clock);
    }
    if (next != NULL) {
        next->since = clock;
    }
    runner->job = next;
}

/* `priority` is NULL for a thread. */
static hm_probe *probe_of(const char *name, const void *owner, const int32_t *priority) {
    for (uint32_t p = 0, count = hm_probes_count(); p < count; p++) {
        hm_probe *probe = &hm_measured.probes[p];
        if (is_of(probe, owner) && probe->is_handler == (priority != NULL) &&
            (probe->name == name || strcmp(probe->name, name) == 0)) {
            return probe;
        }
    }
    hm_probe *probe = hm_probe_claim();
    if (probe != NULL) {
        probe->name = name;
        probe->owner = owner;
        probe->is_handler = priority != NULL;
        probe->priority = priority != NULL ? *priority : 0;
        probe->is_realtime = priority != NULL || hm_probe_priority(&probe->priority);
        probe->is_attached = true;
    }
    return probe;
}

static void open_job(hm_probe *probe, hm_time now, hm_time arrival) {
    hm_record *job = &probe->job;
    const hm_time earlier = job->arrival != HM_NEVER ? job->arrival : job->start;
    const hm_figure gap = figure_of((arrival != HM_NEVER ? arrival : now) - earlier);
    if (job->number > 0 && gap < atomic_load_explicit(&probe->least_gap, memory_order_relaxed)) {
        probe->least_gap = gap;
    }
    probe->last_start = job->number > 0 && arrival == HM_NEVER ? job->start : HM_NEVER;
    job->arrival = arrival;
    job->start = now;
    job->waiting = 0;
    probe->started = ++job->number;
    job->cpu = hm_probe_cpu();
    for (uint32_t u = atomic_load_explicit(&probe->use_count, memory_order_relaxed); u-- > 0;) {
        probe->uses[u].in_this_job = 0;
    }
    probe->ran = 0;
    probe->waits = 0;
    probe->depth = 0;
    probe->forgotten = 0;
    probe->is_waiting = false;
    probe->is_open = true;
}

void hm_mark_start_since(const char *name, hm_time arrival) {
    if (!is_on()) {
        return;
    }
    hm_probe *probe = probe_of(name, hm_probe_thread(), NULL);
    hm_figure before = 0;
    hm_runner *runner = hm_runner_hold(&before);
    if (runner->job != NULL) {
        runner->job->is_open = false;
    }
    if (probe != NULL) {
        hm_time now = 0;
        const hm_time known = arrival < hm_measured.zero ? hm_measured.zero : arrival;
        probe->since = runner_clock(runner, &now);
        open_job(probe, now, arrival == HM_NEVER || known < now ? known : now);
    }
    runner->job = probe;
    hm_runner_release(before);
}

void hm_mark_start(const char *name) {
    hm_mark_start_since(name, HM_NEVER);
}

void hm_mark_handler(const char *name, int32_t priority) {
    if (!is_on()) {
        return;
    }
    hm_figure before = 0;
    hm_runner *runner = hm_runner_hold(&before);
    hm_probe *probe = probe_of(name, runner, &priority);
    if (probe == NULL) {
        /* Its other marks would be taken for those of the job that it interrupted. */
        hm_measured.is_on = false;
    } else {
        probe->outer = probe->is_open ? probe->outer : runner->handler;
        hm_time now = 0;
        probe->since = runner_clock(runner, &now);
        open_job(probe, now, HM_NEVER);
        runner->handler = probe;
    }
    hm_runner_release(before);
}

/* Calls `mark` if the caller has an open job. */
static void in_job(void (*mark)(hm_runner *, hm_probe *, const hm_use *), const hm_use *use) {
    if (!is_on()) {
        return;
    }
    hm_figure before = 0;
    hm_runner *runner = hm_runner_hold(&before);
    hm_probe *probe = runner->handler != NULL ? runner->handler : runner->job;
    if (probe != NULL) {
        mark(runner, probe, use);
    }
    hm_runner_release(before);
}

static hm_record span_of(hm_record_kind kind, hm_stamp from, hm_stamp until) {
    return (hm_record){.kind = (uint8_t)kind,
                       .start = from.at,
                       .finish = until.at,
                       .own = figure_of(until.ran - from.ran)};
}

static void begin_wait(hm_runner *runner, hm_probe *probe, const hm_use *unused) {
    (void)unused;
    if (!probe->is_waiting && !probe->is_handler) {
        probe->wait = stamp(runner, probe);
        probe->is_waiting = true;
    }
}

static void end_wait(hm_runner *runner, hm_probe *probe, const hm_use *unused) {
    (void)unused;
    if (probe->is_waiting) {
        const hm_record wait = span_of(HM_RECORD_WAIT, probe->wait, stamp(runner, probe));
        const hm_time away = wait.finish - wait.start - (hm_time)wait.own;
        probe->job.waiting = figure_of((hm_time)probe->job.waiting + (away > 0 ? away : 0));
        probe->waits++;
        probe->is_waiting = false;
        hm_probe_push(probe, &wait);
    }
}

static void end_job(hm_runner *runner, hm_probe *probe, const hm_use *unused) {
    end_wait(runner, probe, unused);
    const hm_stamp end = stamp(runner, probe);
    hm_record *job = &probe->job;
    job->finish = end.at;
    job->own = figure_of(end.ran);
    raise_to(&probe->longest, job->own);
    const hm_time arrival = job->arrival != HM_NEVER ? job->arrival : job->start;
    raise_to(&probe->longest_response, figure_of(end.at - arrival));
    if (probe->last_start != HM_NEVER) {
        raise_to(&probe->longest_cycle, figure_of(end.at - probe->last_start));
    }
    raise_to(&probe->longest_waiting, job->waiting);
    raise_to(&probe->most_waits, probe->waits);
    probe->jobs = job->number;
    hm_probe_push(probe, job);
    probe->is_open = false;
    if (probe->is_handler) {
        /* Sets the clock back to where it stood at the handler's start. */
        runner->stolen = hm_probe_running(hm_probe_now()) - (probe->since - job->own);
        runner->handler = probe->outer;
    } else {
        runner->job = NULL;
    }
}

static hm_use *use_of(hm_probe *probe, const hm_use *wanted) {
    const uint32_t count = atomic_load_explicit(&probe->use_count, memory_order_relaxed);
    hm_use *use = probe->uses;
    for (; use < &probe->uses[count]; use++) {
        if (use->kind == wanted->kind &&
            (use->name == wanted->name || strcmp(use->name, wanted->name) == 0)) {
            return use;
        }
    }
    if (count == HM_MEASURE_USES) {
        hm_measured.lacks_uses = true;
        return NULL;
    }
    use->name = wanted->name;
    use->type = wanted->type;
    use->bytes = wanted->bytes;
    use->kind = wanted->kind;
    probe->use_count = count + 1;
    return use;
}

static void begin_use(hm_runner *runner, hm_probe *probe, const hm_use *wanted) {
    hm_use *use = use_of(probe, wanted);
    if (use != NULL) {
        raise_to(&use->most, ++use->in_this_job);
    }
    if (wanted->kind == HM_USE_READ || wanted->kind == HM_USE_WRITE) {
        probe->forgotten += probe->depth - probe->forgotten == HM_OPEN_USES;
        probe->open_uses[probe->depth++ % HM_OPEN_USES] = (hm_open_use){use, stamp(runner, probe)};
    }
}

static void end_use(hm_runner *runner, hm_probe *probe, const hm_use *unused) {
    (void)unused;
    if (probe->depth == probe->forgotten) {
        if (probe->forgotten > 0) {
            hm_measured.lacks_uses = true;
        }
        return;
    }
    const hm_open_use *last = &probe->open_uses[--probe->depth % HM_OPEN_USES];
    if (last->use != NULL) {
        hm_record section = span_of(HM_RECORD_SECTION, last->since, stamp(runner, probe));
        section.number = (hm_figure)(last->use - probe->uses);
        raise_to(&last->use->longest, section.own + 1);
        hm_probe_push(probe, &section);
    }
}

void hm_mark_end(void) {
    in_job(end_job, NULL);
}

void hm_mark_wait(void) {
    in_job(begin_wait, NULL);
}

void hm_mark_resume(void) {
    in_job(end_wait, NULL);
}

void hm_mark_use(hm_use_kind kind, const char *name, const char *type, size_t bytes) {
    in_job(begin_use, &(const hm_use){.kind = kind, .name = name, .type = type, .bytes = bytes});
}

void hm_mark_leave(void) {
    in_job(end_use, NULL);
}
