/* Words of the vocabulary for sums across lanes and for exponentials:
 *
 *   vec_sum(v), vec_top(v)           the sum and the largest of the lanes
 *   vec_keep_first(v, n, other)      the first n lanes of v, and `other` in the rest
 *   vec_rounded(product)             the same, but never fused with the arithmetic that follows
 *   vec_exp(v)                       for v up to 88, to 3 units in the last place; it keeps a NaN,
 *                                    and is 0 where a float would be subnormal */
#ifndef HD_SIMD_MATH_H
#define HD_SIMD_MATH_H

#include "simd/simd.h"

typedef int32_t vec_int __attribute__((vector_size(sizeof(vec))));
typedef uint32_t vec_bits __attribute__((vector_size(sizeof(vec))));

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

HD_INLINE vec vec_keep_first(vec v, int64_t count, vec other) {
    if (count == LANES)
        return v;
    vec_int lane = {0};
    HD_UNROLL
    for (int i = 0; i < LANES; i++)
        lane[i] = i;
    const vec_int kept = lane < (int32_t)count;
    return (vec)(((vec_int)v & kept) | ((vec_int)other & ~kept));
}

HD_INLINE vec vec_rounded(vec v) {
#if defined(__x86_64__) && !defined(HD_EMULATE_AVX512)
    __asm__("" : "+v"(v));
#else
    __asm__("" : "+m"(v));
#endif
    return v;
}

/* exp(v) = 2^n exp(r), where n is v / ln 2 rounded, and r = v - n ln 2. Adding `shifter` does the
 * rounding and leaves n + 127, a float's exponent field, in the low bits. At the clamp that field
 * is 0, which makes the result 0. The polynomial has the least relative error for |r| <= ln 2 / 2.
 */
HD_INLINE vec vec_exp(vec v) {
    const vec shifter = vec_splat(0x1.8p23F + 127);
    v = vec_at_least(v, vec_splat(-88));
    const vec shifted = vec_fma(v, vec_splat(1.44269504F), shifter), n = shifted - shifter;
    vec r = vec_fma(n, vec_splat(-0x1.62e4p-1F), v);
    r = vec_fma(n, vec_splat(-0x1.7f7d1cp-20F), r);
    vec p = vec_fma(r, vec_splat(0.0082903197F), vec_splat(0.0418979488F));
    p = vec_fma(r, p, vec_splat(0.166676357F));
    p = vec_fma(r, p, vec_splat(0.499991506F));
    p = vec_fma(r, p, vec_splat(0.999999702F));
    p = vec_fma(r, p, vec_splat(1));
    return p * (vec)((vec_bits)shifted << 23);
}

#endif
