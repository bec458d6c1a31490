/* Steers the gain so that the output's power nears a target. */
#include <app/functions/adapt.h>

#define TARGET 0.05F

void adapt_function(audio_job *job) {
    static float level;
    struct block output;
    float gain;
    adapt_read_output(job, &output);
    adapt_read_gain(job, &gain);
    float power = 0;
    for (int at = 0; at < SAMPLES; at++) {
        power += output.samples[at] * output.samples[at] / SAMPLES;
    }
    level += (power - level) / 8;
    gain *= 1 + (TARGET - level) / (TARGET + level) / 32;
    adapt_write_gain(job, &gain);
    adapt_write_level(job, &level);
}
