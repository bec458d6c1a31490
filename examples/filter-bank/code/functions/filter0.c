#include <app/functions/filter0.h>

void filter0_function(audio_job *job) {
    static struct history history;
    struct block input;
    filter0_read_input(job, &input);
    band_pass(0, &history, &input, filter0_begin_write_band0(job));
    filter0_end_write_band0(job);
}
