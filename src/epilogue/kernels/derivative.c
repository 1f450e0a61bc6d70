/* Each function takes an activation's input, and has the gradient as its operands' tensor. */
#include "epilogue/derivative.h"

#include "epilogue/kernels/curves.h"

HD_INLINE vec back_relu(vec v, post_operands with) {
    const vec below = vec_choose(with.slope == 0, vec_zero(), with.tensor * with.slope);
    return vec_choose(v <= 0, below, with.tensor);
}

HD_INLINE vec back_clamp(vec v, post_operands with) {
    return vec_choose((v <= with.low) | (v >= with.high), vec_zero(), with.tensor);
}

/* The derivative of v * sigmoid(u), where `rate` is v times that of u. */
HD_INLINE vec gated_slope(vec u, vec rate, post_operands with) {
    const vec gate = post_sigmoid(u, with);
    return gate * vec_fma(rate, 1 - gate, vec_splat(1));
}

HD_INLINE vec back_silu(vec v, post_operands with) {
    return with.tensor * gated_slope(v, v, with);
}

HD_INLINE vec back_sigmoid(vec v, post_operands with) {
    const vec small = post_sigmoid(-vec_abs(v), with);
    return with.tensor * small * (1 - small);
}

HD_INLINE vec back_tanh(vec v, post_operands with) {
    return 4 * back_sigmoid(v + v, with);
}

/* The normal distribution, and v times its density. */
HD_INLINE vec back_gelu(vec v, post_operands with) {
    const vec share = vec_fma(vec_erf(v * 0.707106781F), vec_splat(0.5F), vec_splat(0.5F));
    const vec bell = vec_exp_within(vec_at_least(v * v * -0.5F, vec_splat(-88)));
    return with.tensor * vec_fma(v * 0.398942280F, bell, share);
}

/* See post_gelu_tanh(). Past the bounds the gate is 0 or 1. */
HD_INLINE vec back_gelu_tanh(vec v, post_operands with) {
    const float linear = 1.59576912F, cubic = 0.0713548163F;
    v = vec_between(v, -11, 11);
    return with.tensor *
           gated_slope(v * (linear + cubic * v * v), v * (linear + 3 * cubic * v * v), with);
}

HD_INLINE void map(post_function *function, post_operands with, const float *input, const float *dy,
                   float *to, int64_t count) {
    for (int64_t at = 0; at < count; at += LANES) {
        const int64_t lanes = hd_min(LANES, count - at);
        with.tensor = vec_load_first(dy + at, lanes);
        vec_store_first(to + at, function(vec_load_first(input + at, lanes), with), lanes);
    }
}

#define MAP_IF_KIND(derived, name)                                                                 \
    if (op->kind == (derived))                                                                     \
        map(back_##name, operands_of(op), input, dy, to, count);

static void back(const heddle_post_op *op, const float *input, const float *dy, float *to,
                 int64_t count) {
    HD_DERIVED(MAP_IF_KIND)
}

const hd_derivative_kernels HD_KERNEL(hd_derivative) = {back};
