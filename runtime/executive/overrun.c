#include "overrun.h"

#include "handler.h"
#include "release.h"
#include "succession.h"

void hm_record_skipped(hm_job *job, uint32_t count) {
    if (count > 0) {
        job->maxima.skipped += count;
        hm_ring_push(&job->ring, &(hm_event){.kind = HM_EVENT_SKIPPED,
                                             .task = job->record.task,
                                             .count = count,
                                             .arrival = job->record.arrival});
    }
}

void hm_skip_before(hm_job *job, hm_time instant) {
    const uint32_t count = hm_arrivals_before(job, instant);
    hm_record_skipped(job, count);
    job->record.arrival += count * job->spec->period;
}

void hm_handle_overrun(hm_job *job) {
    const hm_task_spec *spec = job->spec;
    const hm_time finish = job->record.finish;
    if (spec->overrun == HM_CATCH_UP || finish <= job->record.arrival) {
        return;
    }
    const uint64_t before = job->maxima.skipped;
    if (spec->after != NULL) {
        hm_record_skipped(job, hm_drop_successions(job, finish));
    } else if (spec->event) {
        hm_record_skipped(job, hm_drop_calls(job));
    } else {
        hm_skip_before(job, finish);
    }
    job->halted = spec->overrun == HM_STOP && (job->maxima.skipped > before || hm_is_handler(spec));
    if (job->halted) {
        hm_ring_push(
            &job->ring,
            &(hm_event){.kind = HM_EVENT_HALTED, .task = job->record.task, .finish = finish});
    }
}
