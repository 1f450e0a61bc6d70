#include "rows/tile.h"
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

static void fence(void) {
    vec_stream_fence();
}

const hd_convert_kernels HD_KERNEL(hd_convert) = {widen, narrow, fence};
