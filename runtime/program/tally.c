#include "tally.h"

#include "../executive/state.h"

enum { SYNTHETIC = 1, NO_JOB = 2, EARLY = 4, LATE = 8, HALTED = 16 };
enum { MOST_NAMES = 5 };

void hm_tally_add(hm_tally *tally, const hm_event *event) {
    unsigned marks = tally->marks[event->task];
    tally->dropped += event->dropped;
    if (event->kind == HM_EVENT_EARLY) {
        tally->early_calls += event->count + (event->start < event->arrival ? 1U : 0U);
        tally->lost_calls += event->count;
        marks |= EARLY;
    } else if (event->kind == HM_EVENT_SYNTHETIC) {
        marks |= SYNTHETIC;
    } else if (event->kind == HM_EVENT_END) {
        const hm_task_spec *task = &tally->program->system->tasks[event->task];
        const hm_time overdue = event->finish - event->arrival - hm_longest_deadline(task);
        const uint64_t due = overdue > 0 ? (uint64_t)((overdue - 1) / task->period + 1) : 0;
        const uint64_t late = due < event->count ? due : event->count;
        tally->late_unfinished += late;
        marks |= late > 0 ? LATE : 0;
    }
    tally->marks[event->task] = (unsigned char)marks;
}

/* Lists the tasks that have `mark` after `before`, takes it from them, and says if there were any.
 */
static bool list(hm_tally *tally, const char *before, unsigned mark) {
    uint32_t count = 0;
    for (uint32_t t = 0; t < tally->program->system->task_count; t++) {
        if ((tally->marks[t] & mark) != 0 && count++ < MOST_NAMES) {
            hm_text_add(tally->text, count == 1 ? before : ", ");
            hm_text_add(tally->text, "`");
            hm_text_add(tally->text, tally->program->task_names[t]);
            hm_text_add(tally->text, "`");
        }
        tally->marks[t] &= (unsigned char)~mark;
    }
    if (count > MOST_NAMES) {
        hm_text_add(tally->text, " and ");
        hm_text_number(tally->text, count - MOST_NAMES);
        hm_text_add(tally->text, " more");
    }
    return count > 0;
}

static void say_count(hm_tally *tally, const char *before, uint64_t count, const char *noun) {
    hm_text_add(tally->text, before);
    hm_text_number(tally->text, count);
    hm_text_add(tally->text, noun);
    hm_text_add(tally->text, count == 1 ? "" : "s");
}

void hm_tally_say_synthetic(hm_tally *tally) {
    if (list(tally, "note: synthetic work stands in for ", SYNTHETIC)) {
        hm_text_add(tally->text, ": fill in the files in user/tasks");
        hm_text_end(tally->text);
    }
}

/* These come from the tasks themselves, since their events may have been lost. */
static hm_maxima add_up(hm_tally *tally, const hm_executive *executive) {
    hm_maxima totals = {.missed = tally->late_unfinished};
    for (uint32_t t = 0; t < executive->system->task_count; t++) {
        const hm_job *job = &executive->tasks[t];
        const bool never_ran = job->spec->event && job->maxima.jobs == 0 && !job->calls.taken;
        tally->marks[t] |=
            (unsigned char)((never_ran ? NO_JOB : 0) | (job->maxima.missed > 0 ? LATE : 0) |
                            (job->halted ? HALTED : 0));
        totals.jobs += job->maxima.jobs;
        totals.missed += job->maxima.missed;
        totals.skipped += job->maxima.skipped;
    }
    return totals;
}

void hm_tally_say_totals(hm_tally *tally, const hm_executive *executive) {
    const hm_maxima totals = add_up(tally, executive);
    hm_tally_say_synthetic(tally);
    if (list(tally, "note: nothing released ", NO_JOB)) {
        hm_text_add(tally->text, ": see app/control.h");
        hm_text_end(tally->text);
    }
    if (list(tally, "warning: the period did not allow every release of ", EARLY)) {
        say_count(tally, ": ", tally->early_calls, " early call");
        hm_text_add(tally->text, ", of which ");
        hm_text_number(tally->text, tally->lost_calls);
        hm_text_add(tally->text, " lost");
        hm_text_end(tally->text);
    }
    if (list(tally, "warning: an overrun stopped ", HALTED)) {
        hm_text_end(tally->text);
    }
    if (tally->dropped > 0) {
        say_count(tally, "warning: the trace could not keep up, and lost ", tally->dropped,
                  " event");
        hm_text_end(tally->text);
    }
    say_count(tally, "", totals.jobs, " job");
    if (totals.skipped > 0) {
        say_count(tally, ", ", totals.skipped, " skipped job");
    }
    say_count(tally, ", ", totals.missed, " missed deadline");
    (void)list(tally, " of ", LATE);
    hm_text_end(tally->text);
}
