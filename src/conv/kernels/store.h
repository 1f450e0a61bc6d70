/* Storing a tile of sums through a sink: bias, post-ops, and the store itself. */
#ifndef HD_CONV_KERNELS_STORE_H
#define HD_CONV_KERNELS_STORE_H

#include "conv/sink.h"
#include "simd/simd.h"

#include <math.h>

/* Vector v of row r goes to places[r] + offset + v * LANES. Only the rows from first_row to before
 * end_row exist, and only `last_lanes` lanes of each row's last vector. `rows` and `vectors` must
 * be constants. */
typedef struct {
    int rows, vectors;
    int64_t first_row, end_row;
    int64_t last_lanes;
    const int64_t *places;
    int64_t offset; /* also the index of the first bias */
} tile_shape;

HD_INLINE bool has_row(tile_shape shape, int row) {
    return row >= shape.first_row && row < shape.end_row;
}

HD_INLINE vec load_vector(tile_shape shape, const float *row, int64_t vector) {
    const float *from = row + shape.offset + vector * LANES;
    return vector == shape.vectors - 1 ? vec_load_first(from, shape.last_lanes) : vec_load(from);
}

HD_INLINE void add_bias(vec *tile, tile_shape shape, const float *bias) {
    HD_UNROLL
    for (int v = 0; v < shape.vectors; v++) {
        const vec values = load_vector(shape, bias, v);
        HD_UNROLL
        for (int r = 0; r < shape.rows; r++)
            tile[r * shape.vectors + v] += values;
    }
}

HD_INLINE void add_scaled(vec *tile, tile_shape shape, const float *addend, vec scale) {
    HD_UNROLL
    for (int r = 0; r < shape.rows; r++) {
        if (!has_row(shape, r))
            continue;
        HD_UNROLL
        for (int v = 0; v < shape.vectors; v++)
            tile[r * shape.vectors + v] = vec_fma(load_vector(shape, addend + shape.places[r], v),
                                                  scale, tile[r * shape.vectors + v]);
    }
}

HD_INLINE bool is_plain_relu(const heddle_post_op *op) {
    return op->kind == HEDDLE_POST_RELU && op->slope == 0;
}

HD_INLINE void apply_bounds(vec *tile, int count, vec low, vec high) {
    HD_UNROLL
    for (int i = 0; i < count; i++)
        tile[i] = vec_at_most(vec_at_least(tile[i], low), high);
}

HD_INLINE void apply_plain_relu(vec *tile, tile_shape shape) {
    HD_UNROLL
    for (int i = 0; i < shape.rows * shape.vectors; i++)
        tile[i] = vec_at_least(tile[i], vec_zero());
}

HD_INLINE void apply_post_op(vec *tile, tile_shape shape, const heddle_post_op *op,
                             const float *addend) {
    const int count = shape.rows * shape.vectors;
    if (op->kind == HEDDLE_POST_SUM) {
        add_scaled(tile, shape, addend, vec_splat(op->scale));
    } else if (op->kind == HEDDLE_POST_CLAMP) {
        apply_bounds(tile, count, vec_splat(op->low), vec_splat(op->high));
    } else if (is_plain_relu(op)) {
        apply_plain_relu(tile, shape);
    } else {
        HD_UNROLL
        for (int i = 0; i < count; i++)
            tile[i] = vec_if_negative(tile[i], tile[i] * vec_splat(op->slope));
    }
}

/* Networks mostly ask for a sum, a ReLU or a clamp, or the first and then one of the others. Such a
 * chain needs no loop and hardly a register, so a kernel can apply it without spilling. */
typedef struct {
    bool whole; /* there is no more to the sink's post-ops than this */
    bool sums, bounds;
    float scale, low, high;
} short_chain;

HD_INLINE short_chain short_chain_of(const hd_sink *sink) {
    short_chain chain = {.low = -INFINITY, .high = INFINITY};
    int64_t taken = 0;
    if (taken < sink->post_op_count && sink->post_ops[taken].kind == HEDDLE_POST_SUM) {
        chain.sums = true;
        chain.scale = sink->post_ops[taken++].scale;
    }
    if (taken < sink->post_op_count) {
        const heddle_post_op *op = &sink->post_ops[taken];
        const bool clamps = op->kind == HEDDLE_POST_CLAMP;
        chain.bounds = clamps || is_plain_relu(op);
        chain.low = clamps ? op->low : 0;
        chain.high = clamps ? op->high : INFINITY;
    }
    chain.whole = taken + chain.bounds == sink->post_op_count;
    return chain;
}

HD_INLINE void write_rows(const vec *tile, tile_shape shape, float *data, bool stream) {
    HD_UNROLL
    for (int r = 0; r < shape.rows; r++) {
        if (!has_row(shape, r))
            continue;
        float *row = data + shape.places[r] + shape.offset;
        HD_UNROLL
        for (int64_t v = 0; v < shape.vectors; v++) {
            const vec value = tile[(int64_t)r * shape.vectors + v];
            if (stream)
                vec_stream(row + v * LANES, value);
            else if (v == shape.vectors - 1)
                vec_store_first(row + v * LANES, value, shape.last_lanes);
            else
                vec_store(row + v * LANES, value);
        }
    }
}

HD_INLINE void write_tile(const vec *tile, tile_shape shape, const hd_sink *sink) {
    if (sink->stream)
        write_rows(tile, shape, sink->data, true);
    else
        write_rows(tile, shape, sink->data, false);
}

HD_INLINE void store_tile(vec *tile, tile_shape shape, const hd_sink *sink) {
    if (sink->bias)
        add_bias(tile, shape, sink->bias);
    for (int64_t i = 0; i < sink->post_op_count; i++)
        apply_post_op(tile, shape, &sink->post_ops[i], sink->addend);
    write_tile(tile, shape, sink);
}

#endif
