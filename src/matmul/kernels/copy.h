/* Copying into an operand. */
#ifndef HD_MATMUL_KERNELS_COPY_H
#define HD_MATMUL_KERNELS_COPY_H

#include "simd/simd.h"

/* Stores whole vectors, the last one padded with zeros. */
HD_INLINE void copy_values(const float *from, int64_t count, float *to) {
    int64_t at = 0;
    for (; at + LANES <= count; at += LANES)
        vec_store(to + at, vec_load(from + at));
    if (at < count)
        vec_store(to + at, vec_load_first(from + at, count - at));
}

#endif
