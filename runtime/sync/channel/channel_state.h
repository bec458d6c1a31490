/* What the parts of a channel share. */
#ifndef HEMIOLA_SYNC_CHANNEL_STATE_H
#define HEMIOLA_SYNC_CHANNEL_STATE_H

#include <hemiola/channel.h>

/* The pin of a reader that is about to take the latest buffer. */
#define HM_CHOOSING UINT32_MAX

#define HM_MOST_BUFFERS (UINT32_C(1) << 28U)

/**
 * Points `channel` into `memory`, which is aligned to a cache line and is zeros if the channel is
 * new. With NULL it only measures. The buffers lie there too, unless `values` gives an array.
 *
 * Returns the bytes that it takes, or 0 if they are too many.
 */
size_t hm_channel_lay_out(hm_channel *channel, const hm_channel_spec *spec, void *memory,
                          void *values);

/** Gives the writer's buffer to each reader that is still choosing. */
void hm_settle_pins(const hm_writer *writer);

#endif
