/* The arithmetic of the post-ops that are too long to compile into every kernel, on one vector.
 * Each must let NaN through. Those that are v times a gate leave that v unbounded, and their gate
 * reaches 0 exactly, so that -Inf gives NaN. */
#ifndef HD_EPILOGUE_KERNELS_CURVES_H
#define HD_EPILOGUE_KERNELS_CURVES_H

#include "epilogue/kernels/post_ops.h"
#include "simd/elementary.h"

/* factor / (1 + exp(-v)), for v >= -89, where the exponential is infinite. */
HD_INLINE vec times_sigmoid(vec factor, vec v) {
    return factor / vec_exp_plus_one(-vec_at_most(v, vec_splat(20)));
}

HD_INLINE vec post_silu(vec v, post_operands with) {
    (void)with;
    return times_sigmoid(v, vec_at_least(v, vec_splat(-89)));
}

HD_INLINE vec post_sigmoid(vec v, post_operands with) {
    (void)with;
    return times_sigmoid(vec_splat(1), vec_at_least(v, vec_splat(-89)));
}

HD_INLINE vec post_tanh(vec v, post_operands with) {
    (void)with;
    const vec a = vec_at_most(vec_abs(v), vec_splat(10)), grown = vec_expm1_within(a + a);
    return vec_with_sign(grown / (grown + 2), v);
}

/* v P(v) = max(v, 0) - a P(-a), where P is the normal distribution and a = |v|. The polynomial is
 * log2 P(-a), fitted for the absolute error of P. It falls below -127 before a is 12. */
HD_INLINE vec post_gelu(vec v, post_operands with) {
    (void)with;
    static const float log_tail[] = {-2.83450868e-06F, 3.93728842e-05F, -0.000186157544F,
                                     -0.000136990871F, 0.00706349127F,  -0.0524962284F,
                                     -0.45920819F,     -1.15110517F,    -1};
    const vec a = vec_at_most(vec_abs(v), vec_splat(12));
    const vec exponent = vec_polynomial(a, log_tail, HD_COUNT(log_tail));
    const vec tail = vec_exp2_within(vec_at_least(exponent, vec_splat(-127)));
    return vec_fma(vec_at_most(v, -a), tail, vec_at_least(v, vec_zero()));
}

/* (1 + tanh(u)) / 2 is the sigmoid of 2 u, and u = sqrt(2 / pi) (v + 0.044715 v^3). At the bound on
 * v, 2 u is -88.9. */
HD_INLINE vec post_gelu_tanh(vec v, post_operands with) {
    (void)with;
    const vec x = vec_at_least(v, vec_splat(-10.069F));
    return times_sigmoid(v, x * vec_fma(x * x, vec_splat(0.0713548163F), vec_splat(1.59576912F)));
}

HD_INLINE vec post_hardswish(vec v, post_operands with) {
    (void)with;
    return v * vec_between((v + 3) * (1.0F / 6), 0, 1);
}

HD_INLINE vec post_hardsigmoid(vec v, post_operands with) {
    return vec_between((v + with.high * 0.5F) / with.high, 0, 1);
}

HD_INLINE vec post_elu(vec v, post_operands with) {
    return vec_if_negative(v, with.scale * vec_expm1_within(vec_between(v, -20, 0)));
}

/* Past 20 the result is v, as in PyTorch. */
HD_INLINE vec post_softplus(vec v, post_operands with) {
    const vec z = v * with.scale;
    const vec bend = vec_log1p(vec_exp_any(-vec_abs(z)));
    return vec_choose(z > 20, v, (vec_at_least(z, vec_zero()) + bend) / with.scale);
}

/* tanh(log(1 + e)) = n / (n + 2), where n = e (e + 2). */
HD_INLINE vec post_mish(vec v, post_operands with) {
    (void)with;
    const vec e = vec_exp_within(vec_between(v, -88, 20)), n = vec_fma(e, e, e + e);
    return v * (n / (n + 2));
}

HD_INLINE vec post_prelu(vec v, post_operands with) {
    return vec_if_negative(v, v * with.tensor);
}

HD_INLINE vec post_linear(vec v, post_operands with) {
    return vec_fma(v, with.scale, with.low);
}

HD_INLINE vec post_product(vec v, post_operands with) {
    return v * with.tensor;
}

#endif
