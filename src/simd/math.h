/* Words of the vocabulary for sums across lanes and for exponentials:
 *
 *   vec_sum(v), vec_top(v)           the sum and the largest of the lanes
 *   vec_lane_numbers()               0, 1, 2, ...
 *   vec_keep_first(v, n, other)      the first n lanes of v, and `other` in the rest
 *   vec_rounded(product)             the same, but never fused with what follows, nor reordered
 *   vec_exp(v)                       for v up to 88; it keeps a NaN, and is 0 below the normals
 *   vec_exp_each(vs, n)              the same in place, on up to 4 vectors whose steps take turns
 *
 * An exponential is good to 3 + |v| / 4 units in the last place, and without FMA to 3 + 2|v|. */
#ifndef HD_SIMD_MATH_H
#define HD_SIMD_MATH_H

#include "simd/simd.h"

enum {
    MAX_EXPONENTIALS = 4
};

HD_INLINE float vec_sum(vec v) {
    HD_UNROLL
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        v += vec_swap(v, distance);
    return v[0];
}

HD_INLINE float vec_top(vec v) {
    HD_UNROLL
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        v = vec_at_least(v, vec_swap(v, distance));
    return v[0];
}

HD_INLINE vec_int vec_lane_numbers(void) {
    vec_int numbers = {0};
    HD_UNROLL
    for (int i = 0; i < LANES; i++)
        numbers[i] = i;
    return numbers;
}

HD_INLINE vec vec_keep_first(vec v, int64_t count, vec other) {
    return count == LANES ? v : vec_choose(vec_lane_numbers() < (int32_t)count, v, other);
}

HD_INLINE vec vec_rounded(vec v) {
#if defined(__x86_64__) && !defined(HD_EMULATE_AVX512)
    __asm__ volatile("" : "+v"(v));
#elif defined(__aarch64__)
    __asm__ volatile("" : "+w"(v));
#else
    __asm__ volatile("" : "+m"(v));
#endif
    return v;
}

/* exp(v) = 2^n 2^r, where n is v / ln 2 rounded, and r is the rest. Adding `shifter` does the
 * rounding and leaves n + 127, a float's exponent field, in the low bits. At the clamp that field
 * is 0, which makes the result 0. The polynomial has the least relative error for |r| <= 1 / 2.
 */
HD_INLINE void vec_exp_each(vec *v, int count) {
    static const float coefficients[] = {0.00132647352F, 0.00967151714F, 0.0555073358F,
                                         0.240222426F,   0.693146974F,   1};
    const vec shifter = vec_splat(0x1.8p23F + 127), inverse_ln2 = vec_splat(1.44269504F);
    vec shifted[MAX_EXPONENTIALS], r[MAX_EXPONENTIALS];
    HD_UNROLL
    for (int i = 0; i < count; i++) {
        r[i] = vec_at_least(v[i], vec_splat(-88));
        shifted[i] = vec_fma(r[i], inverse_ln2, shifter);
    }
    HD_UNROLL
    for (int i = 0; i < count; i++) {
        r[i] = vec_fma(r[i], inverse_ln2, shifter - shifted[i]);
        v[i] = vec_splat(coefficients[0]);
    }
    HD_UNROLL
    for (int term = 1; term < 6; term++) {
        HD_UNROLL
        for (int i = 0; i < count; i++)
            v[i] = vec_rounded(vec_fma(r[i], v[i], vec_splat(coefficients[term])));
    }
    HD_UNROLL
    for (int i = 0; i < count; i++)
        v[i] *= (vec)((vec_bits)shifted[i] << 23);
}

HD_INLINE vec vec_exp(vec v) {
    vec_exp_each(&v, 1);
    return v;
}

#endif
