/* Noise stands in for the converter. */
#include <app/functions/sample.h>

void sample_function(audio_job *job) {
    static uint32_t noise = 1;
    float gain;
    sample_read_gain(job, &gain);
    struct block *input = sample_begin_write_input(job);
    for (int at = 0; at < SAMPLES; at++) {
        noise = noise * 1664525U + 1013904223U;
        input->samples[at] = gain * ((float)(noise >> 16U) / 32768 - 1);
    }
    sample_end_write_input(job);
}
