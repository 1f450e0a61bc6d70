/* The float32 kernel for the windows of patches. */
#include "matmul/kernels/tile.h"

HD_INLINE void plain_rows(const void *argument, int64_t first, int64_t end, int rows, int vectors,
                          prefetcher *ahead) {
    const hd_window_product *product = argument;
    const int64_t width = (int64_t)vectors * LANES;
    const int64_t window_end = product->tap_rows * HD_PATCH_ROW;
    const int64_t row_end = product->tap_columns * HD_LINE_FLOATS;
    for (int64_t pixel = first; pixel < end; pixel += rows) {
        const float *windows[HD_TILE_ROWS];
        HD_UNROLL
        for (int r = 0; r < rows; r++)
            windows[r] = product->patches + product->windows[pixel + r];
        vec tile[TILE_SIZE];
        begin_tile(tile, rows * vectors, ahead);
        for (int64_t source = 0; source < product->sources; source++) {
            const float *panel = product->panel + source * product->source_taps * width;
#pragma GCC unroll 1
            for (int64_t start = source; start < window_end; start += HD_PATCH_ROW) {
                advance(&ahead[HD_NEXT_PANEL]);
#pragma GCC unroll 1
                for (int64_t at = start; at < start + row_end; at += HD_LINE_FLOATS, panel += width)
                    multiply_step(tile, rows, vectors, windows, at, panel);
            }
        }
        keep_sums(tile, rows, vectors, product->sums + pixel * product->stride, product->stride,
                  product->accumulate);
    }
}

static void multiply(const hd_window_product *product) {
    for_each_tile(plain_rows, product, product->pixels, product->width / LANES,
                  product->sources * product->tap_rows * STEPS_PER_TURN, product->prefetch,
                  FETCH_LIGHTLY);
}

typedef struct {
    int64_t source, row, column;
} tap;

HD_INLINE tap tap_after(const hd_window_product *product, tap t) {
    if (++t.column < product->tap_columns)
        return t;
    return t.row + 1 < product->tap_rows ? (tap){t.source, t.row + 1, 0}
                                         : (tap){t.source + 1, 0, 0};
}

/* A row is one tap of one source channel, and a step is a pixel. */
HD_INLINE void transposed_rows(const void *argument, int64_t first, int64_t end, int rows,
                               int vectors, prefetcher *ahead) {
    const hd_window_product *product = argument;
    const int64_t tap_row = first / product->tap_columns;
    tap t = {tap_row / product->tap_rows, tap_row % product->tap_rows,
             first % product->tap_columns};
    for (int64_t row = first; row < end; row += rows) {
        const float *taps[HD_TILE_ROWS], *panel = product->panel;
        float *sums[HD_TILE_ROWS];
        HD_UNROLL
        for (int r = 0; r < rows; r++, t = tap_after(product, t)) {
            taps[r] =
                product->patches + t.source + t.row * HD_PATCH_ROW + t.column * HD_LINE_FLOATS;
            sums[r] = product->sums +
                      (t.source * product->source_taps + t.row * product->tap_columns + t.column) *
                          product->stride;
            prefetch_row(sums[r], vectors);
        }
        vec tile[TILE_SIZE];
        begin_tile(tile, rows * vectors, ahead);
        for (int64_t pixel = 0; pixel < product->pixels; pixel++, panel += (int64_t)vectors * LANES)
            multiply_step(tile, rows, vectors, taps, product->windows[pixel], panel);
        HD_UNROLL
        for (int64_t r = 0; r < rows; r++)
            keep_sums(tile + r * vectors, 1, vectors, sums[r], 0, product->accumulate);
    }
}

static void multiply_transposed(const hd_window_product *product) {
    for_each_tile(transposed_rows, product,
                  product->tap_rows * product->tap_columns * product->sources,
                  product->width / LANES, product->pixels, product->prefetch, FETCH_LIGHTLY);
}

const hd_window_kernels HD_KERNEL(hd_window_product) = {multiply, multiply_transposed};
