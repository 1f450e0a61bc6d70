/* Where a kernel's sums go, and what happens to them on the way. */
#ifndef HD_EPILOGUE_SINK_H
#define HD_EPILOGUE_SINK_H

#include "heddle/post_ops.h"

typedef struct {
    float *data;
    const float *bias;   /* by channel, or NULL */
    const float *addend; /* laid out like `data` */
    const heddle_post_op *post_ops;
    int64_t post_op_count;
    bool stream;         /* store past the caches; every pixel starts on a cache line */
    const float *slopes; /* by channel, for a PReLU */
    bool channels_first; /* a tile's rows are channels, and row 0 has slopes[0] */
} hd_sink;

static inline bool hd_is_plain_relu(const heddle_post_op *op) {
    return op->kind == HEDDLE_POST_RELU && op->slope == 0;
}

/* How many of the first post-ops make a *short chain*: a sum, a plain ReLU or a clamp, or the first
 * and then one of the others. */
static inline int64_t hd_short_chain_length(const hd_sink *sink) {
    const heddle_post_op *ops = sink->post_ops;
    const int64_t sums = sink->post_op_count > 0 && ops[0].kind == HEDDLE_POST_SUM;
    return sums + (sums < sink->post_op_count &&
                   (ops[sums].kind == HEDDLE_POST_CLAMP || hd_is_plain_relu(&ops[sums])));
}

/* The same sink, with `channel` as its channel 0. Channels last only. */
static inline hd_sink hd_sink_from_channel(hd_sink sink, int64_t channel) {
    sink.data += channel;
    sink.bias = sink.bias ? sink.bias + channel : NULL;
    sink.addend = sink.addend ? sink.addend + channel : NULL;
    sink.slopes = sink.slopes ? sink.slopes + channel : NULL;
    return sink;
}

/* A channels-first result goes in two steps: into this sink in scratch memory, whose channel 0 is
 * `channel`, and from there through a transposition that applies the post-ops. */
static inline hd_sink hd_staging_sink(const hd_sink *sink, float *scratch, int64_t channel) {
    return (hd_sink){.data = scratch, .bias = sink->bias ? sink->bias + channel : NULL};
}

#endif
