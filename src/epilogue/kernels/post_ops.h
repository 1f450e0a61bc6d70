/* The arithmetic of the post-ops that are compiled into every kernel, on one vector. Each must let
 * NaN through. */
#ifndef HD_EPILOGUE_KERNELS_POST_OPS_H
#define HD_EPILOGUE_KERNELS_POST_OPS_H

#include "heddle/post_ops.h"
#include "simd/simd.h"

/* The members of a heddle_post_op in every lane, and the tensor that the post-op's row asks for. */
typedef struct {
    vec slope, low, high, scale;
    vec tensor;
} post_operands;

typedef vec post_function(vec v, post_operands with);

HD_INLINE post_operands operands_of(const heddle_post_op *op) {
    return (post_operands){vec_splat(op->slope), vec_splat(op->low), vec_splat(op->high),
                           vec_splat(op->scale), vec_zero()};
}

/* For a slope other than 0, which would take -Inf to NaN. */
HD_INLINE vec post_relu(vec v, post_operands with) {
    return vec_if_negative(v, v * with.slope);
}

HD_INLINE vec post_plain_relu(vec v, post_operands with) {
    (void)with;
    return vec_at_least(v, vec_zero());
}

HD_INLINE vec post_clamp(vec v, post_operands with) {
    return vec_at_most(vec_at_least(v, with.low), with.high);
}

HD_INLINE vec post_sum(vec v, post_operands with) {
    return vec_fma(with.tensor, with.scale, v);
}

#endif
