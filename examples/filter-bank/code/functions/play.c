/* A hash (FNV-1a, by words) stands in for the converter. */
#include <app/functions/play.h>

uint32_t played_hash = 2166136261U;
int played_blocks;

void play_function(audio_job *job) {
    struct block output;
    play_read_output(job, &output);
    if (played_blocks == BLOCKS) {
        return;
    }
    for (int at = 0; at < SAMPLES; at++) {
        uint32_t bits;
        memcpy(&bits, &output.samples[at], sizeof bits);
        played_hash = (played_hash ^ bits) * 16777619U;
    }
    played_blocks++;
}
