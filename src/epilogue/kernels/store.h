/* Storing a tile of sums through a sink: bias, post-ops, and the store itself. */
#ifndef HD_EPILOGUE_KERNELS_STORE_H
#define HD_EPILOGUE_KERNELS_STORE_H

#include "epilogue/activate.h"
#include "epilogue/kernels/post_ops.h"
#include "epilogue/sink.h"
#include "epilogue/table.h"

enum {
    MOST_TILE_VECTORS = 32
};

/* Vector v of row r goes to places[r] + offset + v * LANES. Only the rows from first_row to before
 * end_row exist, and only `last_lanes` lanes of each row's last vector. `rows` and `vectors` must
 * be constants, and make at most MOST_TILE_VECTORS. */
typedef struct {
    int rows, vectors;
    int64_t first_row, end_row;
    int64_t last_lanes;
    const int64_t *places;
    int64_t offset; /* also the index of the first bias and the first slope */
} tile_shape;

HD_INLINE bool has_row(tile_shape shape, int row) {
    return row >= shape.first_row && row < shape.end_row;
}

HD_INLINE vec load_vector(tile_shape shape, const float *row, int64_t vector) {
    const float *from = row + shape.offset + vector * LANES;
    return vector == shape.vectors - 1 ? vec_load_first(from, shape.last_lanes) : vec_load(from);
}

/* ---- Bias and post-ops ---- */

HD_INLINE void add_bias(vec *tile, tile_shape shape, const float *bias) {
    HD_UNROLL
    for (int v = 0; v < shape.vectors; v++) {
        const vec values = load_vector(shape, bias, v);
        HD_UNROLL
        for (int r = 0; r < shape.rows; r++)
            tile[r * shape.vectors + v] += values;
    }
}

/* `function` and `reads_addend` must be constants. */
HD_INLINE void apply(vec *tile, tile_shape shape, post_function *function, post_operands with,
                     bool reads_addend, const float *addend) {
    HD_UNROLL
    for (int r = 0; r < shape.rows; r++) {
        if (reads_addend && !has_row(shape, r))
            continue;
        HD_UNROLL
        for (int v = 0; v < shape.vectors; v++) {
            if (reads_addend)
                with.tensor = load_vector(shape, addend + shape.places[r], v);
            tile[r * shape.vectors + v] = function(tile[r * shape.vectors + v], with);
        }
    }
}

/* For a post-op that reads a tensor. */
__attribute__((noinline, unused)) static void
combine_spilled(vec *tile, tile_shape shape, const heddle_post_op *op, const float *addend,
                const float *slopes, bool channels_first) {
    vec with[MOST_TILE_VECTORS];
    for (int r = 0; r < shape.rows; r++)
        for (int v = 0; v < shape.vectors; v++)
            with[r * shape.vectors + v] = !has_row(shape, r) ? vec_zero()
                                          : hd_tensor_read_by(op->kind) == HD_READS_ADDEND
                                              ? load_vector(shape, addend + shape.places[r], v)
                                          : channels_first ? vec_splat(slopes[r])
                                                           : load_vector(shape, slopes, v);
    HD_KERNEL(hd_activation)
        .combine(op, (float *)tile, (float *)with, (float *)tile,
                 (int64_t)shape.rows * shape.vectors * LANES);
}

/* One call for the whole tile. It gets copies, so that the kernel's own may stay in registers. */
HD_INLINE void apply_out_of_line(vec *tile, tile_shape shape, const heddle_post_op *op,
                                 const hd_sink *sink) {
    const int count = shape.rows * shape.vectors;
    vec spilled[MOST_TILE_VECTORS];
    HD_UNROLL
    for (int i = 0; i < count; i++)
        spilled[i] = tile[i];
    if (hd_tensor_read_by(op->kind) == HD_READS_NOTHING) {
        HD_KERNEL(hd_activation)
            .activate(op, (float *)spilled, (float *)spilled, (int64_t)count * LANES);
    } else {
        int64_t places[MOST_TILE_VECTORS];
        HD_UNROLL
        for (int r = 0; r < shape.rows; r++)
            places[r] = has_row(shape, r) ? shape.places[r] : 0;
        shape.places = places;
        combine_spilled(spilled, shape, op, sink->addend, sink->slopes, sink->channels_first);
    }
    HD_UNROLL
    for (int i = 0; i < count; i++)
        tile[i] = spilled[i];
}

HD_INLINE void apply_post_op(vec *tile, tile_shape shape, const heddle_post_op *op,
                             const hd_sink *sink) {
    if (hd_is_plain_relu(op))
        apply(tile, shape, post_plain_relu, operands_of(op), false, NULL);
    else if (op->kind == HEDDLE_POST_RELU)
        apply(tile, shape, post_relu, operands_of(op), false, NULL);
    else if (op->kind == HEDDLE_POST_CLAMP)
        apply(tile, shape, post_clamp, operands_of(op), false, NULL);
    else if (__builtin_expect(op->kind == HEDDLE_POST_SUM, true))
        apply(tile, shape, post_sum, operands_of(op), true, sink->addend);
    else
        apply_out_of_line(tile, shape, op, sink);
}

/* ---- Storing ---- */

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
        apply_post_op(tile, shape, &sink->post_ops[i], sink);
    write_tile(tile, shape, sink);
}

#endif
