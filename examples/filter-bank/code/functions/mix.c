#include <app/functions/mix.h>

static void add(struct block *sum, float weight, const struct block *band) {
    for (int at = 0; at < SAMPLES; at++) {
        sum->samples[at] += weight * band->samples[at];
    }
}

void mix_function(audio_job *job) {
    static bool (*const reads[BANDS])(audio_job *, struct block *) = {
        mix_read_band0, mix_read_band1, mix_read_band2,
        mix_read_band3, mix_read_band4, mix_read_band5};
    static const float weights[BANDS] = {1.4F, 1.2F, 1.0F, 0.8F, 0.9F, 1.1F};
    struct block sum = {{0}};
    for (int at = 0; at < BANDS; at++) {
        struct block band;
        reads[at](job, &band);
        add(&sum, weights[at], &band);
    }
    mix_write_output(job, &sum);
}
