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

HD_INLINE void multiply_pixels(const void *argument, int64_t first, int64_t end, int rows,
                               int vectors, prefetcher ahead[2]) {
    const hd_direct_product *product = argument;
    const int64_t width = (int64_t)vectors * LANES;
    for (int64_t pixel = first; pixel < end; pixel += rows) {
        vec tile[TILE_SIZE];
        clear_tile(tile, rows * vectors);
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
