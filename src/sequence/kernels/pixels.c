#include "sequence/pixels.h"

#include "base/arithmetic.h"
#include "conv/kernels/store.h"

#include <math.h>

enum {
    TILE = 4 /* vectors or pixels at a time, to hide the latency of each step */
};

typedef int32_t lane_bits __attribute__((vector_size(sizeof(vec))));

/* A NaN in either stays: a comparison's true is all ones, which is a NaN as well. */
HD_INLINE vec larger(vec so_far, vec v) {
    const lane_bits is_nan = v != v; /* NOLINT(misc-redundant-expression) */
    return (vec)((lane_bits)vec_at_least(so_far, v) | is_nan);
}

/* Rows are reduced on their own first, which keeps the rounding of a large window's sum small. */
HD_INLINE void reduce_vectors(const hd_patch *patch, bool maximum, float divisor, int64_t channel,
                              int vectors, int64_t lanes, float *result) {
    const vec start = vec_splat(maximum ? -INFINITY : 0);
    vec total[TILE] = {start, start, start, start};
    for (int64_t row = 0; row < patch->rows; row++) {
        vec sum[TILE] = {start, start, start, start};
        for (int64_t column = 0; column < patch->columns; column++) {
            const float *pixel = patch->first + row * patch->row_step + column * patch->column_step;
            HD_UNROLL
            for (int64_t v = 0; v < vectors; v++) {
                const vec value = vec_load_first(pixel + channel + v * LANES, lanes);
                if (maximum)
                    total[v] = larger(total[v], value);
                else
                    sum[v] += value;
            }
        }
        HD_UNROLL
        for (int v = 0; v < vectors; v++)
            total[v] = maximum ? total[v] : total[v] + sum[v];
    }
    HD_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        vec_store_first(result + channel + v * LANES,
                        maximum ? total[v] : total[v] / vec_splat(divisor), lanes);
}

HD_INLINE void reduce(const hd_patch *patch, bool maximum, float divisor, float *result) {
    const int64_t tile_channels = (int64_t)TILE * LANES;
    int64_t channel = 0;
    for (; channel + tile_channels <= patch->channels; channel += tile_channels)
        reduce_vectors(patch, maximum, divisor, channel, TILE, LANES, result);
    for (; channel < patch->channels; channel += LANES)
        reduce_vectors(patch, maximum, divisor, channel, 1,
                       hd_min(LANES, patch->channels - channel), result);
}

static void maximum(const hd_patch *patch, float *result) {
    reduce(patch, true, 1, result);
}

static void average(const hd_patch *patch, float divisor, float *result) {
    reduce(patch, false, divisor, result);
}

HD_INLINE void pointwise_tile(const float *source, tile_shape shape, const float *scale,
                              const hd_sink *sink) {
    const vec factor = scale ? load_vector(shape, scale, 0) : vec_splat(1);
    vec tile[TILE];
    HD_UNROLL
    for (int r = 0; r < TILE; r++)
        tile[r] = has_row(shape, r) ? load_vector(shape, source + shape.places[r], 0) * factor
                                    : vec_zero();
    store_tile(tile, shape, sink);
}

static void pointwise(const float *source, int64_t first, int64_t count, int64_t channels,
                      const float *scale, const hd_sink *sink) {
    for (int64_t pixel = 0; pixel < count; pixel += TILE) {
        int64_t places[TILE];
        for (int r = 0; r < TILE; r++)
            places[r] = (first + pixel + r) * channels;
        for (int64_t channel = 0; channel < channels; channel += LANES) {
            const int64_t rows = hd_min(TILE, count - pixel);
            const int64_t lanes = hd_min(LANES, channels - channel);
            if (rows == TILE && lanes == LANES)
                pointwise_tile(source, (tile_shape){TILE, 1, 0, TILE, LANES, places, channel},
                               scale, sink);
            else
                pointwise_tile(source, (tile_shape){TILE, 1, 0, rows, lanes, places, channel},
                               scale, sink);
        }
    }
}

HD_INLINE void transpose_square(const float *from, int64_t from_stride, float *to,
                                int64_t to_stride) {
    vec square[LANES];
    HD_UNROLL
    for (int i = 0; i < LANES; i++)
        square[i] = vec_load(from + i * from_stride);
    vec_transpose(square);
    HD_UNROLL
    for (int i = 0; i < LANES; i++)
        vec_store(to + i * to_stride, square[i]);
}

/* The last squares overlap those before them. */
static void transpose(const float *from, int64_t from_stride, int64_t rows, int64_t columns,
                      float *to, int64_t to_stride) {
    if (rows < LANES || columns < LANES) {
        for (int64_t row = 0; row < rows; row++)
            for (int64_t column = 0; column < columns; column++)
                to[column * to_stride + row] = from[row * from_stride + column];
        return;
    }
    for (int64_t c = 0; c < columns; c += LANES) {
        for (int64_t r = 0; r < rows; r += LANES) {
            const int64_t row = hd_min(r, rows - LANES), column = hd_min(c, columns - LANES);
            transpose_square(from + row * from_stride + column, from_stride,
                             to + column * to_stride + row, to_stride);
        }
    }
}

const hd_pixel_kernels HD_KERNEL(hd_pixels) = {maximum, average, pointwise, transpose};
