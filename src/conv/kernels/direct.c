#include "conv/direct.h"

#include "conv/kernels/store.h"
#include "conv/kernels/tile.h"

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
        float *partial = product->partial + pixel * width;
        if (!product->first)
            add_sums(tile, rows, vectors, partial, width);
        if (!product->last) {
            store_sums(tile, rows, vectors, partial, width);
            continue;
        }
        const tile_shape shape = {.rows = rows,
                                  .vectors = vectors,
                                  .end_row = rows,
                                  .last_lanes = product->channels - (width - LANES),
                                  .places = product->places + pixel,
                                  .offset = product->channel};
        store_tile(tile, shape, product->sink);
    }
}

static void multiply(const hd_direct_product *product) {
    for_each_tile(multiply_pixels, product, product->pixels, hd_divide_up(product->channels, LANES),
                  product->segments * product->depth, product->prefetch);
}

const hd_direct_kernels HD_KERNEL(hd_direct) = {multiply};
