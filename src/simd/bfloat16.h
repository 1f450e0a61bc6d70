/* Words of the vocabulary for AVX512-BF16. A `vec_pairs` holds 32 bfloat16, two to a lane.
 *
 *   pairs_load_first(p, n)      the first n values, 0 <= n <= 32, and zeros
 *   pairs_store_first(p, v, n)
 *   pairs_interleaved(even, odd)  the upper 16 bits of both floats of each lane
 *   pairs_of_rounded(a, b)      the floats of a and then of b, rounded; a denormal gives zero
 *   pairs_widen(v, half)        the first 16 values, or the last, as floats
 *   vec_dot_pairs(sum, a, b)    adds both products of each lane; denormals count as zero
 *   vec_all_finite(v)
 *
 * With HD_EMULATE_AMX they are plain C. */
#ifndef HD_SIMD_BFLOAT16_H
#define HD_SIMD_BFLOAT16_H

#include "simd/halves.h"

#include <math.h>

typedef vec_bits vec_pairs;

HD_INLINE vec_pairs pairs_load(const void *from) {
    return (vec_pairs)vec_load(from);
}

HD_INLINE void pairs_store(void *to, vec_pairs v) {
    vec_store(to, (vec)v);
}

/* The values of a lane as floats. */
HD_INLINE vec pairs_even(vec_pairs v) {
    return (vec)(v << 16);
}

HD_INLINE vec pairs_odd(vec_pairs v) {
    return (vec)(v & 0xFFFF0000);
}

HD_INLINE vec pairs_widen(vec_pairs v, int half) {
    const union {
        vec_pairs whole;
        vec_halves halves[2];
    } parts = {v};
    return widen_bfloat16(parts.halves[half]);
}

#ifndef HD_EMULATE_AMX
HD_INLINE __mmask32 first_halves(int64_t count) {
    return (__mmask32)((UINT64_C(1) << count) - 1);
}

HD_INLINE vec_pairs pairs_load_first(const void *from, int64_t count) {
    return (vec_pairs)_mm512_maskz_loadu_epi16(first_halves(count), from);
}

HD_INLINE void pairs_store_first(void *to, vec_pairs v, int64_t count) {
    _mm512_mask_storeu_epi16(to, first_halves(count), (__m512i)v);
}

HD_INLINE vec_pairs pairs_interleaved(vec even, vec odd) {
    return (vec_pairs)_mm512_mask_shuffle_epi8((__m512i)odd, 0x3333333333333333, (__m512i)even,
                                               _mm512_set4_epi32(0x0F0E, 0x0B0A, 0x0706, 0x0302));
}

HD_INLINE vec_pairs pairs_of_rounded(vec a, vec b) {
    return (vec_pairs)_mm512_cvtne2ps_pbh(b, a);
}

HD_INLINE vec vec_dot_pairs(vec sum, vec_pairs a, vec_pairs b) {
    return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
}

HD_INLINE bool vec_all_finite(vec v) {
    enum {
        NAN_OR_INFINITE = 0x99
    };
    return !_mm512_fpclass_ps_mask(v, NAN_OR_INFINITE);
}
#else
HD_INLINE vec_pairs pairs_load_first(const void *from, int64_t count) {
    vec_pairs v = {0};
    memcpy(&v, from, (size_t)count * sizeof(uint16_t));
    return v;
}

HD_INLINE void pairs_store_first(void *to, vec_pairs v, int64_t count) {
    memcpy(to, &v, (size_t)count * sizeof(uint16_t));
}

HD_INLINE vec_pairs pairs_joined(vec_halves first, vec_halves second) {
    const union {
        vec_halves halves[2];
        vec_pairs whole;
    } parts = {{first, second}};
    return parts.whole;
}

HD_INLINE vec_pairs pairs_interleaved(vec even, vec odd) {
    return (vec_bits)even >> 16 | ((vec_bits)odd & 0xFFFF0000);
}

HD_INLINE vec vec_flushed(vec v) {
    const vec_bits bits = (vec_bits)v;
    const vec_int is_normal = -(vec_int)(bits & 0x7F800000) >> 31;
    return (vec)(bits & ((vec_bits)is_normal | 0x80000000));
}

HD_INLINE vec_pairs pairs_of_rounded(vec a, vec b) {
    return pairs_joined(narrow_bfloat16(vec_flushed(a)), narrow_bfloat16(vec_flushed(b)));
}

/* A product of two bfloat16 needs no rounding, so this is a fused multiply-add. */
HD_INLINE vec vec_add_flushed_product(vec sum, vec a, vec b) {
    return vec_flushed(sum + vec_flushed(a) * vec_flushed(b));
}

HD_INLINE vec vec_dot_pairs(vec sum, vec_pairs a, vec_pairs b) {
    sum = vec_add_flushed_product(sum, pairs_odd(a), pairs_odd(b));
    return vec_add_flushed_product(sum, pairs_even(a), pairs_even(b));
}

HD_INLINE bool vec_all_finite(vec v) {
    return isfinite(vec_sum(v * 0));
}
#endif

#endif
