/* Words of the vocabulary for elementary functions. All keep a NaN.
 *
 *   vec_abs(v), vec_with_sign(size, of)    the latter for a `size` that is not negative
 *   vec_between(v, low, high)              v held between two floats
 *   vec_polynomial(v, coefficients, n)     the highest power's coefficient comes first
 *   vec_exp_any(v), vec_log(v), vec_erf(v) over all of float32, with the C library's results at
 *                                          zero and the infinities
 *   vec_exp_within(v)                      quicker, for -88 <= v <= 89: it is 0 below -87.68, and
 *                                          infinite above 88.37
 *   vec_exp_plus_one(v)                    for the same v: quicker still, and an ulp less accurate
 *   vec_expm1_within(v)                    exp(v) - 1 for -88 <= v <= 88
 *   vec_exp2_within(v)                     2^v for -127 <= v <= 127, to 3 units in the last place
 *   vec_log1p(v)                           log(1 + v) for finite v > -1
 *
 * On every 1021st float, vec_exp_any(), vec_log() and vec_erf() are within 1.2, 0.8 and 3.1 units
 * in the last place. Each polynomial has the least largest error of its degree. */
#ifndef HD_SIMD_ELEMENTARY_H
#define HD_SIMD_ELEMENTARY_H

#include "base/arithmetic.h"
#include "simd/simd.h"

#include <float.h>
#include <math.h>

HD_INLINE vec vec_abs(vec v) {
    return (vec)((vec_bits)v & 0x7FFFFFFF);
}

HD_INLINE vec vec_with_sign(vec size, vec of) {
    return (vec)((vec_bits)size | ((vec_bits)of & 0x80000000));
}

HD_INLINE vec vec_between(vec v, float low, float high) {
    return vec_at_most(vec_at_least(v, vec_splat(low)), vec_splat(high));
}

HD_INLINE vec vec_polynomial(vec v, const float *coefficients, int count) {
    vec sum = vec_splat(coefficients[0]);
    HD_UNROLL
    for (int i = 1; i < count; i++)
        sum = vec_fma(sum, v, vec_splat(coefficients[i]));
    return sum;
}

/* ---- Exponentials ---- */

/* Adding this rounds to a whole number n, and leaves n + 127, a float's exponent field, in the low
 * bits. */
#define EXPONENT_SHIFTER (0x1.8p23F + 127)

/* ln 2 in two parts. Products of the first with an exponent are exact, even without FMA. */
#define LN2_HIGH 0.693359375F
#define LN2_LOW (-2.12194440e-4F)

HD_INLINE vec power_of_two(vec shifted) {
    return (vec)((vec_bits)shifted << 23);
}

/* exp(v) = 2^n exp(rest), where |rest| <= ln 2 / 2. */
typedef struct {
    vec shifted; /* n + EXPONENT_SHIFTER */
    vec rest;
} exponential;

HD_INLINE exponential reduce_exponential(vec v) {
    const vec shifted = vec_fma(v, vec_splat(1.44269504F), vec_splat(EXPONENT_SHIFTER));
    const vec n = shifted - EXPONENT_SHIFTER;
    return (exponential){shifted,
                         vec_fma(n, vec_splat(-LN2_LOW), vec_fma(n, vec_splat(-LN2_HIGH), v))};
}

/* exp(rest) = 1 + rest + rest^2 times this. */
HD_INLINE vec curve_of_rest(exponential e) {
    static const float curve[] = {0.00138825341F, 0.00836654473F, 0.0416672006F, 0.166665435F,
                                  0.49999997F};
    return vec_polynomial(e.rest, curve, HD_COUNT(curve));
}

HD_INLINE vec exp_of_rest(exponential e) {
    return vec_fma(vec_fma(curve_of_rest(e), e.rest, vec_splat(1)), e.rest, vec_splat(1));
}

HD_INLINE vec vec_exp_within(vec v) {
    const exponential e = reduce_exponential(v);
    return exp_of_rest(e) * power_of_two(e.shifted);
}

HD_INLINE vec vec_exp_plus_one(vec v) {
    static const float powers[] = {0.00829030201F, 0.0418981425F, 0.166676372F,
                                   0.499991477F,   0.999999702F,  1};
    const exponential e = reduce_exponential(v);
    return vec_fma(vec_polynomial(e.rest, powers, HD_COUNT(powers)), power_of_two(e.shifted),
                   vec_splat(1));
}

HD_INLINE vec vec_expm1_within(vec v) {
    const exponential e = reduce_exponential(v);
    const vec power = power_of_two(e.shifted);
    return vec_fma(vec_fma(e.rest * e.rest, curve_of_rest(e), e.rest), power, power - 1);
}

/* Near the ends of the range 2^n is no float, but its two halves are. */
HD_INLINE vec vec_exp_any(vec v) {
    const exponential e = reduce_exponential(vec_between(v, -104, 89));
    const vec n = e.shifted - EXPONENT_SHIFTER;
    const vec half = vec_fma(n, vec_splat(0.5F), vec_splat(EXPONENT_SHIFTER));
    return exp_of_rest(e) * power_of_two(half) *
           power_of_two(e.shifted - (half - EXPONENT_SHIFTER));
}

HD_INLINE vec vec_exp2_within(vec v) {
    static const float powers[] = {0.00132647352F, 0.00967151714F, 0.0555073358F,
                                   0.240222426F,   0.693146974F,   1};
    const vec shifted = v + EXPONENT_SHIFTER, rest = v - (shifted - EXPONENT_SHIFTER);
    return vec_polynomial(rest, powers, HD_COUNT(powers)) * power_of_two(shifted);
}

/* ---- Logarithms ---- */

/* log(2^more v) for a positive normal v, which is 2^n (1 + f) with 1 + f between the roots of 1 / 2
 * and 2. With s = f / (2 + f), log(1 + f) = 2 atanh(s), and the series' first term is f - s f. */
HD_INLINE vec log_of_normal(vec v, vec more) {
    static const float series[] = {2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3};
    const vec_bits above_root = (vec_bits)v - (vec_bits)vec_splat(0.707106781F);
    const vec n = __builtin_convertvector((vec_int)above_root >> 23, vec) + more;
    const vec f = (vec)((vec_bits)v - (above_root & 0xFF800000)) - 1;
    const vec s = f / (f + 2), square = s * s;
    const vec tail = vec_fma(square, vec_polynomial(square, series, HD_COUNT(series)), -f);
    return vec_fma(n, vec_splat(LN2_HIGH), f + vec_fma(s, tail, n * LN2_LOW));
}

HD_INLINE vec vec_log(vec v) {
    const vec_int tiny = v < FLT_MIN;
    const vec usual = log_of_normal(vec_choose(tiny, v * 0x1p23F, v),
                                    vec_choose(tiny, vec_splat(-23), vec_zero()));
    const vec unusual =
        vec_choose(v == 0, vec_splat(-INFINITY), vec_if_negative(v, vec_splat(NAN)));
    return vec_choose((v > 0) & (v <= FLT_MAX), usual, unusual);
}

/* The second term makes up for the rounding of 1 + v. */
HD_INLINE vec vec_log1p(vec v) {
    const vec sum = v + 1;
    return log_of_normal(sum, vec_zero()) + (v - (sum - 1)) / sum;
}

/* ---- The error function ---- */

/* erf(a) = -expm1(log erfc(a)), and the polynomial is log erfc(a) / a. erf(4) rounds to 1. */
HD_INLINE vec vec_erf(vec v) {
    static const float ratio[] = {9.25067798e-06F, -0.000117589167F, 0.000632641895F,
                                  -0.00166665064F, 0.00015999272F,   0.0191533025F,
                                  -0.102777906F,   -0.636619389F,    -1.12837923F};
    const vec a = vec_at_most(vec_abs(v), vec_splat(4));
    return vec_with_sign(vec_abs(vec_expm1_within(a * vec_polynomial(a, ratio, HD_COUNT(ratio)))),
                         v);
}

#endif
