#include "program_end.h"

#include "../executive/copies.h"
#include "../executive/handler.h"

static uint64_t data_bytes(const hm_program *program) {
    const hm_system *system = program->system;
    uint64_t bytes = 0;
    for (uint32_t r = 0; r < system->resource_count - program->queue_count; r++) {
        bytes += (uint64_t)system->resources[r].size * system->resources[r].buffers;
    }
    return bytes;
}

static uint64_t report_stacks(hm_tracer *tracer, hm_text *messages, hm_executive *executive) {
    uint64_t bytes = 0;
    for (uint32_t t = 0; t < executive->system->task_count; t++) {
        const hm_task_spec *task = &executive->system->tasks[t];
        bytes += (uint64_t)task->stack_bytes * (1 + (task->pool ? task->pool->worker_count : 0));
        if (hm_is_handler(task)) {
            continue;
        }
        const size_t used = hm_thread_stack_used(&executive->tasks[t].thread);
        HM_TRACE(tracer, "stack", HM_NUMBER("task", t), HM_NUMBER("bytes", task->stack_bytes),
                 HM_NUMBER("used", used));
        if (used >= task->stack_bytes) {
            hm_text_add(messages, "warning: `");
            hm_text_add(messages, tracer->program->task_names[t]);
            hm_text_add(messages, "` used all of its stack: give it a larger `stack`");
            hm_text_end(messages);
        }
    }
    return bytes;
}

void hm_report_memory(hm_tracer *tracer, hm_text *messages, hm_executive *executive, size_t state) {
    const uint64_t stacks = report_stacks(tracer, messages, executive);
    /* Private copies are data, though they lie in the executive's storage. */
    uint64_t copies = 0;
    for (uint32_t t = 0; t < executive->system->task_count; t++) {
        copies += hm_copied_bytes(executive->system, &executive->system->tasks[t]);
    }
    HM_TRACE(tracer, "memory", HM_NUMBER("data", data_bytes(tracer->program) + copies),
             HM_NUMBER("stacks", stacks), HM_NUMBER("state", state - copies));
}

void hm_report_maxima(hm_tracer *tracer, hm_executive *executive) {
    for (uint32_t t = 0; t < executive->system->task_count; t++) {
        const hm_maxima *maxima = &executive->tasks[t].maxima;
        if (maxima->jobs > 0) {
            HM_TRACE(tracer, "maxima", HM_NUMBER("task", t), HM_NUMBER("jobs", maxima->jobs),
                     HM_NUMBER("missed", maxima->missed), HM_NUMBER("skipped", maxima->skipped),
                     HM_NUMBER("arrival_ns", maxima->arrival),
                     HM_NUMBER("response_ns", maxima->response),
                     HM_NUMBER("execution_ns", maxima->execution));
        }
    }
}
