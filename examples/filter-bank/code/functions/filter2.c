#include <app/functions/filter2.h>

void filter2_function(audio_job *job) {
    static struct history history;
    struct block input;
    filter2_read_input(job, &input);
    band_pass(2, &history, &input, filter2_begin_write_band2(job));
    filter2_end_write_band2(job);
}
