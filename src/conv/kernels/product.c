#include "conv/product.h"

#include "conv/kernels/tile.h"

HD_INLINE void multiply_rows(const hd_product *product, int64_t row_stride, int64_t depth_stride,
                             int64_t first, int64_t end, int rows, int vectors, prefetcher *ahead) {
    for (int64_t row = first; row < end; row += rows) {
        const float *sources[HD_TILE_ROWS];
        HD_UNROLL
        for (int r = 0; r < rows; r++)
            sources[r] = product->matrix + (row + r) * row_stride;
        vec tile[TILE_SIZE];
        begin_tile(tile, rows * vectors, ahead);
        multiply_tile(tile, rows, vectors, sources, depth_stride, product->panel, product->depth,
                      ahead, FETCH_EAGERLY);
        float *sums = product->sums + row * product->sums_stride;
        if (product->accumulate)
            add_sums(tile, rows, vectors, sums, product->sums_stride);
        store_sums(tile, rows, vectors, sums, product->sums_stride);
    }
}

HD_INLINE void plain_rows(const void *argument, int64_t first, int64_t end, int rows, int vectors,
                          prefetcher *ahead) {
    const hd_product *product = argument;
    multiply_rows(product, product->stride, 1, first, end, rows, vectors, ahead);
}

HD_INLINE void transposed_rows(const void *argument, int64_t first, int64_t end, int rows,
                               int vectors, prefetcher *ahead) {
    const hd_product *product = argument;
    multiply_rows(product, 1, product->stride, first, end, rows, vectors, ahead);
}

static void multiply(const hd_product *product) {
    for_each_tile(plain_rows, product, product->rows, product->width / LANES, product->depth,
                  product->prefetch, FETCH_EAGERLY);
}

static void multiply_transposed(const hd_product *product) {
    for_each_tile(transposed_rows, product, product->rows, product->width / LANES, product->depth,
                  product->prefetch, FETCH_EAGERLY);
}

const hd_product_kernels HD_KERNEL(hd_product) = {multiply, multiply_transposed};
