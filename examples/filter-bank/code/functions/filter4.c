#include <app/functions/filter4.h>

void filter4_function(audio_job *job) {
    static struct history history;
    struct block input;
    filter4_read_input(job, &input);
    band_pass(4, &history, &input, filter4_begin_write_band4(job));
    filter4_end_write_band4(job);
}
