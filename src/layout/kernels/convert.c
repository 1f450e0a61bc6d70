#include "layout/convert.h"

#include "base/arithmetic.h"
#include "simd/halves.h"

HD_INLINE void widen_vector(heddle_dtype dtype, const void *from, const void *addend, float *to,
                            int64_t at, int64_t lanes) {
    vec v = vec_load_as(dtype, from, at, lanes);
    if (addend)
        v = vec_round_to(dtype, v + vec_load_as(dtype, addend, at, lanes));
    vec_store_first(to + at, v, lanes);
}

static void widen(heddle_dtype dtype, const void *from, const void *addend, float *to,
                  int64_t count) {
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        widen_vector(dtype, from, addend, to, at, LANES);
    if (at < count)
        widen_vector(dtype, from, addend, to, at, count - at);
}

static void narrow(heddle_dtype dtype, const float *from, void *to, int64_t count) {
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        vec_store_as(dtype, to, at, vec_load(from + at), LANES);
    if (at < count)
        vec_store_as(dtype, to, at, vec_load_first(from + at, count - at), count - at);
}

/* ---- Channels first ---- */

/* One side of a transposition: its rows are `stride` elements apart. */
typedef struct {
    heddle_dtype dtype;
    int64_t stride;
} side;

HD_INLINE void transpose_square(side source, const void *from, side result, void *to, int64_t row,
                                int64_t rows, int64_t column, int64_t columns) {
    vec square[LANES];
    HD_UNROLL
    for (int i = 0; i < LANES; i++)
        square[i] =
            i < rows ? vec_load_as(source.dtype, from, (row + i) * source.stride + column, columns)
                     : vec_zero();
    vec_transpose(square);
    HD_UNROLL
    for (int i = 0; i < LANES; i++)
        if (i < columns)
            vec_store_as(result.dtype, to, (column + i) * result.stride + row, square[i], rows);
}

/* Part of a vector of 16-bit floats is slow to move. So the last square of a plane overlaps the one
 * before it, and a plane of less than a vector is left to the caller. `widens` must be a constant.
 */
HD_INLINE void transpose_planes(const hd_planar_pixels *shape, const void *from, void *to,
                                bool widens) {
    const side planes = {shape->dtype, shape->plane}, floats = {HEDDLE_FLOAT32, shape->channels};
    for (int64_t c = 0; c < shape->channels; c += LANES) {
        const int64_t channels = hd_min(LANES, shape->channels - c);
        for (int64_t next = 0; next < shape->pixels && shape->pixels >= LANES; next += LANES) {
            const int64_t p = hd_min(next, shape->pixels - LANES);
            if (widens)
                transpose_square(planes, from, floats, to, c, channels, p, LANES);
            else
                transpose_square(floats, from, planes, to, p, LANES, c, channels);
        }
    }
}

static void widen_planes(const hd_planar_pixels *shape, const void *from, float *to) {
    transpose_planes(shape, from, to, true);
    for (int64_t c = 0; c < shape->channels && shape->pixels < LANES; c++)
        for (int64_t p = 0; p < shape->pixels; p++)
            to[p * shape->channels + c] = hd_get_element(shape->dtype, from, c * shape->plane + p);
}

static void narrow_planes(const hd_planar_pixels *shape, const float *from, void *to) {
    transpose_planes(shape, from, to, false);
    for (int64_t c = 0; c < shape->channels && shape->pixels < LANES; c++)
        for (int64_t p = 0; p < shape->pixels; p++)
            hd_set_element(shape->dtype, to, c * shape->plane + p, from[p * shape->channels + c]);
}

static void fence(void) {
    vec_stream_fence();
}

const hd_convert_kernels HD_KERNEL(hd_convert) = {widen, narrow, widen_planes, narrow_planes,
                                                  fence};
