/* A ReLU's mask, a few bits at a time, from any bit on. */
#ifndef HD_BATCH_NORM_KERNELS_MASK_H
#define HD_BATCH_NORM_KERNELS_MASK_H

#include "simd/compare.h"
#include "simd/math.h"

/* The lanes that a ReLU lets through, a NaN's among them. */
HD_INLINE uint32_t passing_lanes(vec v, int64_t lanes) {
    return ~(uint32_t)mask_bits((vec_bytes)(v <= vec_zero()), sizeof(float)) & ((1U << lanes) - 1);
}

/* v where the mask's bits from `index` on are set, and 0 elsewhere. */
HD_INLINE vec apply_mask(const uint32_t *mask, int64_t index, int64_t lanes, vec v) {
    const uint64_t words = mask[index >> 5] | (uint64_t)mask[(index + lanes - 1) >> 5] << 32;
    vec_bits own = {0};
    HD_UNROLL
    for (int lane = 0; lane < LANES; lane++)
        own[lane] = 1U << lane;
    return (vec)((vec_int)v & ((own & (uint32_t)(words >> (index & 31))) == own));
}

/* Gathers consecutive bits into words. */
typedef struct {
    uint32_t *mask;
    int64_t word;
    int first, filled; /* the bits of that word that are this writer's so far */
    uint64_t bits;
} mask_writer;

/* The rest of a word that is not filled may be another task's. */
HD_INLINE void flush_bits(mask_writer *w, int end) {
    if (end - w->first == 32) {
        w->mask[w->word] = (uint32_t)w->bits;
    } else if (end > w->first) {
        const uint32_t own = ((1U << (end - w->first)) - 1) << w->first;
        const uint32_t old = __atomic_load_n(&w->mask[w->word], __ATOMIC_RELAXED);
        __atomic_fetch_xor(&w->mask[w->word], (old ^ (uint32_t)w->bits) & own, __ATOMIC_RELAXED);
    }
}

HD_INLINE void seek_bit(mask_writer *w, int64_t index) {
    if (index == w->word * 32 + w->filled)
        return;
    flush_bits(w, w->filled);
    *w = (mask_writer){w->mask, index >> 5, (int)(index & 31), (int)(index & 31), 0};
}

HD_INLINE void append_bits(mask_writer *w, uint32_t bits, int64_t count) {
    w->bits |= (uint64_t)bits << w->filled;
    w->filled += (int)count;
    if (w->filled >= 32) {
        flush_bits(w, 32);
        *w = (mask_writer){w->mask, w->word + 1, 0, w->filled - 32, w->bits >> 32};
    }
}

#endif
