/* Where a kernel's sums go, and what happens to them on the way. */
#ifndef HD_CONV_SINK_H
#define HD_CONV_SINK_H

#include "heddle/conv.h"

typedef struct {
    float *data;
    const float *bias;   /* by channel, or NULL */
    const float *addend; /* laid out like `data` */
    const heddle_post_op *post_ops;
    int64_t post_op_count;
    bool stream; /* store past the caches; every pixel starts on a cache line */
} hd_sink;

/* The same sink, with `channel` as its channel 0. Channels last only. */
static inline hd_sink hd_sink_from_channel(hd_sink sink, int64_t channel) {
    sink.data += channel;
    sink.bias = sink.bias ? sink.bias + channel : NULL;
    sink.addend = sink.addend ? sink.addend + channel : NULL;
    return sink;
}

/* A channels-first result goes in two steps: into this sink in scratch memory, whose channel 0 is
 * `channel`, and from there through a transposition that applies the post-ops. */
static inline hd_sink hd_staging_sink(const hd_sink *sink, float *scratch, int64_t channel) {
    return (hd_sink){.data = scratch, .bias = sink->bias ? sink->bias + channel : NULL};
}

#endif
