#include "conv/transpose.h"

#include "base/arithmetic.h"
#include "conv/kernels/store.h"

HD_INLINE void gather_square(const float *from, int64_t plane, int64_t pixels, int64_t channels,
                             float *to, int64_t stride) {
    vec rows[LANES];
    HD_UNROLL
    for (int i = 0; i < LANES; i++)
        rows[i] = i < channels ? vec_load_first(from + i * plane, pixels) : vec_zero();
    vec_transpose(rows);
    HD_UNROLL
    for (int i = 0; i < LANES; i++)
        if (i < pixels)
            vec_store(to + i * stride, rows[i]);
}

/* If the stride is not whole vectors, a pixel's last vector runs into the next pixels. Going from
 * the last channels to the first puts their own values over it. */
static void gather(const hd_transposition *shape, const float *tensor, float *scratch) {
    for (int64_t c = hd_round_down(shape->channels - 1, LANES); c >= 0; c -= LANES) {
        for (int64_t p = 0; p < shape->pixels; p += LANES) {
            const float *from = tensor + shape->start + c * shape->plane + p;
            float *to = scratch + p * shape->stride + c;
            const int64_t pixels = hd_min(LANES, shape->pixels - p);
            const int64_t channels = hd_min(LANES, shape->channels - c);
            if (pixels == LANES && channels == LANES)
                gather_square(from, shape->plane, LANES, LANES, to, shape->stride);
            else
                gather_square(from, shape->plane, pixels, channels, to, shape->stride);
        }
    }
}

HD_INLINE void scatter_square(const float *from, int64_t stride, int64_t pixels, int64_t channels,
                              const int64_t *places, int64_t offset, const hd_sink *sink) {
    vec rows[LANES];
    HD_UNROLL
    for (int i = 0; i < LANES; i++)
        rows[i] = i < pixels ? vec_load(from + i * stride) : vec_zero();
    vec_transpose(rows);
    store_tile(rows, (tile_shape){LANES, 1, 0, channels, pixels, places, offset}, sink);
}

static void scatter(const hd_transposition *shape, const float *scratch, const hd_sink *sink) {
    const hd_sink unbiased = {.data = sink->data,
                              .addend = sink->addend,
                              .post_ops = sink->post_ops,
                              .post_op_count = sink->post_op_count};
    int64_t places[LANES];
    for (int i = 0; i < LANES; i++)
        places[i] = i * shape->plane;
    for (int64_t c = 0; c < shape->channels; c += LANES) {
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

const hd_transpose_kernels HD_KERNEL(hd_transpose) = {gather, scatter, fence};
