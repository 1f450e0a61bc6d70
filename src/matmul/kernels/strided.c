/* The float32 kernel for strided matrices. */
#include "matmul/kernels/copy.h"
#include "matmul/kernels/tile.h"

enum {
    PANEL_WIDTH = TILE_VECTORS * LANES
};

HD_INLINE void multiply_rows(const hd_strided_product *product, int64_t row_stride,
                             int64_t depth_stride, int64_t more_segments, int64_t first,
                             int64_t end, int rows, int vectors, prefetcher *ahead) {
    for (int64_t row = first; row < end; row += rows) {
        vec tile[TILE_SIZE];
        begin_tile(tile, rows * vectors, ahead);
        int64_t segment = 0;
        do {
            const float *sources[HD_TILE_ROWS];
            HD_UNROLL
            for (int r = 0; r < rows; r++)
                sources[r] =
                    product->matrix + segment * product->segment_stride + (row + r) * row_stride;
            multiply_tile(tile, rows, vectors, sources, depth_stride,
                          product->panel + segment * product->depth * vectors * LANES,
                          product->depth, ahead, FETCH_EAGERLY);
        } while (segment++ < more_segments);
        keep_sums(tile, rows, vectors, product->sums + row * product->sums_stride,
                  product->sums_stride, product->accumulate);
    }
}

HD_INLINE void plain_rows(const void *argument, int64_t first, int64_t end, int rows, int vectors,
                          prefetcher *ahead) {
    const hd_strided_product *product = argument;
    multiply_rows(product, product->stride, 1, product->more_segments, first, end, rows, vectors,
                  ahead);
}

HD_INLINE void transposed_rows(const void *argument, int64_t first, int64_t end, int rows,
                               int vectors, prefetcher *ahead) {
    const hd_strided_product *product = argument;
    multiply_rows(product, 1, product->stride, 0, first, end, rows, vectors, ahead);
}

static void multiply(const hd_strided_product *product) {
    for_each_tile(plain_rows, product, product->rows, product->width / LANES,
                  product->depth * (1 + product->more_segments), product->prefetch, FETCH_EAGERLY);
}

static void multiply_transposed(const hd_strided_product *product) {
    for_each_tile(transposed_rows, product, product->rows, product->width / LANES, product->depth,
                  product->prefetch, FETCH_EAGERLY);
}

static void pack_rows(const float *from, int64_t stride, heddle_range rows, int64_t channels,
                      float *panels, int64_t depth) {
    const int64_t whole = hd_round_down(channels, PANEL_WIDTH);
    const int64_t last_width = hd_round_up(channels - whole, LANES);
    for (int64_t row = rows.first; row < rows.first + rows.count; row++, from += stride) {
        for (int64_t first = 0; first < whole; first += PANEL_WIDTH)
            copy_values(from + first, PANEL_WIDTH, panels + first * depth + row * PANEL_WIDTH);
        copy_values(from + whole, channels - whole, panels + whole * depth + row * last_width);
    }
}

const hd_strided_kernels HD_KERNEL(hd_strided_product) = {multiply, multiply_transposed, pack_rows};
