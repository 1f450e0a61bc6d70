#include "conv/direct.h"

#include "conv/kernels/store.h"
#include "conv/kernels/tile.h"

HD_INLINE void finish_as(const hd_direct_product *product, const float *sums, int64_t pixel,
                         int rows, int vectors) {
    vec tile[TILE_SIZE];
    HD_UNROLL
    for (int64_t i = 0; i < (int64_t)HD_TILE_ROWS * vectors; i++)
        tile[i] = i / vectors < rows ? vec_load(sums + i * LANES) : vec_zero();
    const tile_shape shape = {.rows = HD_TILE_ROWS,
                              .vectors = vectors,
                              .end_row = rows,
                              .last_lanes = product->channels - (int64_t)(vectors - 1) * LANES,
                              .places = product->places + pixel,
                              .offset = product->channel};
    store_tile(tile, shape, product->sink);
}

/* Out of line, or the registers that post-ops need would be taken from the product's loop. */
__attribute__((noinline)) static void finish(const hd_direct_product *product, const float *sums,
                                             int64_t pixel, int rows, int vectors) {
    if (vectors == TILE_VECTORS && rows == HD_TILE_ROWS)
        finish_as(product, sums, pixel, HD_TILE_ROWS, TILE_VECTORS);
    else if (TILE_VECTORS >= 4 && vectors == 4)
        finish_as(product, sums, pixel, rows, 4);
    else if (TILE_VECTORS >= 3 && vectors == 3)
        finish_as(product, sums, pixel, rows, 3);
    else if (vectors == 2)
        finish_as(product, sums, pixel, rows, 2);
    else
        finish_as(product, sums, pixel, rows, 1);
}

/* Most results get at most a bias and a plain ReLU, which take no registers. */
HD_INLINE bool is_simple(const hd_sink *sink) {
    return sink->post_op_count == 0 || (sink->post_op_count == 1 && is_plain_relu(sink->post_ops));
}

HD_INLINE void finish_simply(vec *tile, tile_shape shape, const hd_sink *sink) {
    if (sink->bias)
        add_bias(tile, shape, sink->bias);
    if (sink->post_op_count)
        apply_plain_relu(tile, shape);
    write_tile(tile, shape, sink);
}

HD_INLINE void prefetch_destination(tile_shape shape, const float *data) {
    HD_UNROLL
    for (int r = 0; r < shape.rows; r++) {
        HD_UNROLL
        for (int at = 0; at < shape.vectors * LANES; at += HD_LINE_FLOATS)
            prefetch_to_l1(data + shape.places[r] + shape.offset + at);
    }
}

HD_INLINE void multiply_pixels(const void *argument, int64_t first, int64_t end, int rows,
                               int vectors, prefetcher *ahead) {
    const hd_direct_product *product = argument;
    const int64_t width = (int64_t)vectors * LANES;
    const bool simple = product->last && product->channels == width && is_simple(product->sink);
    for (int64_t pixel = first; pixel < end; pixel += rows) {
        const tile_shape shape = {
            rows, vectors, 0, rows, LANES, product->places + pixel, product->channel};
        if (product->last && !product->sink->stream)
            prefetch_destination(shape, product->sink->data);
        vec tile[TILE_SIZE];
        begin_tile(tile, rows * vectors, ahead);
        for (int64_t segment = 0; segment < product->segments; segment++) {
            const float *sources[HD_TILE_ROWS];
            HD_UNROLL
            for (int r = 0; r < rows; r++)
                sources[r] =
                    product->table[segment * product->table_stride + pixel + r] + product->offset;
            multiply_tile(tile, rows, vectors, sources, 1,
                          product->panel + segment * product->depth * width, product->depth, ahead);
        }
        /* A product of one piece keeps no sums, so all its tiles can pass through the same lines.
         */
        float *sums = product->partial + (product->first && product->last ? 0 : pixel * width);
        if (!product->first)
            add_sums(tile, rows, vectors, sums, width);
        if (simple) {
            finish_simply(tile, shape, product->sink);
            continue;
        }
        store_sums(tile, rows, vectors, sums, width);
        if (product->last)
            finish(product, sums, pixel, rows, vectors);
    }
}

static void multiply(const hd_direct_product *product) {
    for_each_tile(multiply_pixels, product, product->pixels, hd_divide_up(product->channels, LANES),
                  product->segments * product->depth, product->prefetch);
}

const hd_direct_kernels HD_KERNEL(hd_direct) = {multiply};
