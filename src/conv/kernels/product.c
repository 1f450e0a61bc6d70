#include "conv/product.h"

#include "conv/kernels/tile.h"

HD_INLINE void multiply_rows(const void *argument, int64_t first, int64_t end, int rows,
                             int vectors, prefetcher *ahead) {
    const hd_product *product = argument;
    for (int64_t row = first; row < end; row += rows) {
        const float *sources[HD_TILE_ROWS];
        HD_UNROLL
        for (int r = 0; r < rows; r++)
            sources[r] = product->matrix + (row + r) * product->row_stride;
        vec tile[TILE_SIZE];
        begin_tile(tile, rows * vectors, ahead);
        multiply_tile(tile, rows, vectors, sources, 1, product->panel, product->depth, ahead);
        float *sums = product->sums + row * product->sums_stride;
        if (product->accumulate)
            add_sums(tile, rows, vectors, sums, product->sums_stride);
        store_sums(tile, rows, vectors, sums, product->sums_stride);
    }
}

static void multiply(const hd_product *product) {
    for_each_tile(multiply_rows, product, product->rows, product->width / LANES, product->depth,
                  product->prefetch);
}

const hd_product_kernels HD_KERNEL(hd_product) = {multiply};
