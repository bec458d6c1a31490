#include <app/functions/filter1.h>

void filter1_function(audio_job *job) {
    static struct history history;
    struct block input;
    filter1_read_input(job, &input);
    band_pass(1, &history, &input, filter1_begin_write_band1(job));
    filter1_end_write_band1(job);
}
