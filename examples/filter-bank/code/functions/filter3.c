#include <app/functions/filter3.h>

void filter3_function(audio_job *job) {
    static struct history history;
    struct block input;
    filter3_read_input(job, &input);
    band_pass(3, &history, &input, filter3_begin_write_band3(job));
    filter3_end_write_band3(job);
}
