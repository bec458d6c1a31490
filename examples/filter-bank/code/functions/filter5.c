#include <app/functions/filter5.h>

void filter5_function(audio_job *job) {
    static struct history history;
    struct block input;
    filter5_read_input(job, &input);
    band_pass(5, &history, &input, filter5_begin_write_band5(job));
    filter5_end_write_band5(job);
}
