/* Networks mostly ask for a sum, a ReLU or a clamp, or the first and then one of the others. Such a
 * chain needs no loop and hardly a register, so a kernel can apply it without spilling. Any other
 * post-op keeps the chain from being `whole`, and the kernel must then call store_tile(). */
#ifndef HD_EPILOGUE_KERNELS_SHORT_CHAIN_H
#define HD_EPILOGUE_KERNELS_SHORT_CHAIN_H

#include "epilogue/kernels/store.h"

#include <math.h>

typedef struct {
    bool whole; /* there is no more to the sink's post-ops than this */
    bool sums, bounds;
    float scale, low, high;
} short_chain;

HD_INLINE short_chain short_chain_of(const hd_sink *sink) {
    const int64_t length = hd_short_chain_length(sink);
    short_chain chain = {
        .whole = length == sink->post_op_count, .low = -INFINITY, .high = INFINITY};
    for (int64_t i = 0; i < length; i++) {
        const heddle_post_op *op = &sink->post_ops[i];
        if (op->kind == HEDDLE_POST_SUM) {
            chain.sums = true;
            chain.scale = op->scale;
        } else {
            chain.bounds = true;
            chain.low = op->kind == HEDDLE_POST_CLAMP ? op->low : 0;
            chain.high = op->kind == HEDDLE_POST_CLAMP ? op->high : INFINITY;
        }
    }
    return chain;
}

HD_INLINE void apply_sum(vec *tile, tile_shape shape, const float *addend, vec scale) {
    apply(tile, shape, post_sum, (post_operands){.scale = scale}, true, addend);
}

HD_INLINE void apply_bounds(vec *tile, tile_shape shape, vec low, vec high) {
    apply(tile, shape, post_clamp, (post_operands){.low = low, .high = high}, false, NULL);
}

/* As store_tile(), for a chain that is whole. */
HD_INLINE void store_tile_by_chain(vec *tile, tile_shape shape, const hd_sink *sink,
                                   const short_chain *chain) {
    if (sink->bias)
        add_bias(tile, shape, sink->bias);
    if (chain->sums)
        apply_sum(tile, shape, sink->addend, vec_splat(chain->scale));
    if (chain->bounds)
        apply_bounds(tile, shape, vec_splat(chain->low), vec_splat(chain->high));
    write_tile(tile, shape, sink);
}

#endif
