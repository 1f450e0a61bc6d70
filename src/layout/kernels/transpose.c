#include "layout/transpose.h"

#include "base/arithmetic.h"
#include "epilogue/kernels/store.h"

/* Loads `count` rows of `length` floats, and transposes them. The rest of the square is zero. */
HD_INLINE void load_transposed(const float *from, int64_t stride, int64_t count, int64_t length,
                               vec square[LANES]) {
    HD_UNROLL
    for (int i = 0; i < LANES; i++)
        square[i] = i < count ? vec_load_first(from + i * stride, length) : vec_zero();
    vec_transpose(square);
}

/* For LANES or more of both rows and columns. The last squares overlap those before them, which is
 * quicker than masks. */
HD_INLINE void transpose_squares(const float *from, int64_t from_stride, int64_t rows,
                                 int64_t columns, float *to, int64_t to_stride) {
    for (int64_t c = 0; c < columns; c += LANES) {
        for (int64_t r = 0; r < rows; r += LANES) {
            const int64_t row = hd_min(r, rows - LANES), column = hd_min(c, columns - LANES);
            vec square[LANES];
            load_transposed(from + row * from_stride + column, from_stride, LANES, LANES, square);
            float *corner = to + column * to_stride + row;
            HD_UNROLL
            for (int i = 0; i < LANES; i++)
                vec_store(corner + i * to_stride, square[i]);
        }
    }
}

static void transpose(const float *from, int64_t from_stride, int64_t rows, int64_t columns,
                      float *to, int64_t to_stride) {
    if (rows >= LANES && columns >= LANES) {
        transpose_squares(from, from_stride, rows, columns, to, to_stride);
        return;
    }
    for (int64_t row = 0; row < rows; row++)
        for (int64_t column = 0; column < columns; column++)
            to[column * to_stride + row] = from[row * from_stride + column];
}

/* ---- Into scratch ---- */

/* Stores a whole vector for each pixel, however few channels it has. */
static void gather_padded(const float *from, int64_t plane, int64_t channels, int64_t pixels,
                          float *to, int64_t stride) {
    for (int64_t p = 0; p < pixels; p += LANES) {
        vec square[LANES];
        load_transposed(from + p, plane, channels, hd_min(LANES, pixels - p), square);
        HD_UNROLL
        for (int i = 0; i < LANES; i++)
            if (p + i < pixels)
                vec_store(to + (p + i) * stride, square[i]);
    }
}

/* A vector of channels at a time, as more planes side by side would crowd a set of L1. If the
 * stride is not whole vectors, a pixel's last vector runs into the next pixels. Going from the last
 * channels to the first puts their own values over it. */
static void gather(const hd_transposition *shape, const float *tensor, float *scratch) {
    for (int64_t c = hd_round_down(shape->channels - 1, LANES); c >= 0; c -= LANES) {
        const float *from = tensor + shape->start + c * shape->plane;
        const int64_t channels = hd_min(LANES, shape->channels - c);
        if (channels == LANES && shape->pixels >= LANES)
            transpose_squares(from, shape->plane, LANES, shape->pixels, scratch + c, shape->stride);
        else
            gather_padded(from, shape->plane, channels, shape->pixels, scratch + c, shape->stride);
    }
}

/* ---- Out of scratch ---- */

HD_INLINE void scatter_square(const float *from, int64_t stride, int64_t pixels, int64_t channels,
                              const int64_t *places, int64_t offset, const hd_sink *sink) {
    vec square[LANES];
    load_transposed(from, stride, pixels, LANES, square);
    store_tile(square, (tile_shape){LANES, 1, 0, channels, pixels, places, offset}, sink);
}

static void scatter(const hd_transposition *shape, const float *scratch, const hd_sink *sink) {
    if (!sink->post_op_count && shape->pixels >= LANES && shape->channels >= LANES) {
        transpose(scratch, shape->stride, shape->pixels, shape->channels, sink->data + shape->start,
                  shape->plane);
        return;
    }
    hd_sink unbiased = {.data = sink->data,
                        .addend = sink->addend,
                        .post_ops = sink->post_ops,
                        .post_op_count = sink->post_op_count,
                        .channels_first = true};
    int64_t places[LANES];
    for (int i = 0; i < LANES; i++)
        places[i] = i * shape->plane;
    for (int64_t c = 0; c < shape->channels; c += LANES) {
        unbiased.slopes = sink->slopes ? sink->slopes + shape->first_channel + c : NULL;
        for (int64_t p = 0; p < shape->pixels; p += LANES) {
            const float *from = scratch + p * shape->stride + c;
            const int64_t offset = shape->start + c * shape->plane + p;
            const int64_t pixels = hd_min(LANES, shape->pixels - p);
            const int64_t channels = hd_min(LANES, shape->channels - c);
            if (pixels == LANES && channels == LANES)
                scatter_square(from, shape->stride, LANES, LANES, places, offset, &unbiased);
            else
                scatter_square(from, shape->stride, pixels, channels, places, offset, &unbiased);
        }
    }
}

static void fence(void) {
    vec_stream_fence();
}

const hd_transpose_kernels HD_KERNEL(hd_transpose) = {transpose, gather, scatter, fence};
