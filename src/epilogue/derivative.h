/* Taking a gradient back through an activation. */
#ifndef HD_EPILOGUE_DERIVATIVE_H
#define HD_EPILOGUE_DERIVATIVE_H

#include "heddle/post_ops.h"
#include "simd/shape.h"

/* The post-ops that have a derivative, each as back_<name>() of kernels/derivative.c. */
/* clang-format off */
#define HD_DERIVED(ROW)                   \
    ROW(HEDDLE_POST_RELU,      relu)      \
    ROW(HEDDLE_POST_CLAMP,     clamp)     \
    ROW(HEDDLE_POST_SILU,      silu)      \
    ROW(HEDDLE_POST_SIGMOID,   sigmoid)   \
    ROW(HEDDLE_POST_TANH,      tanh)      \
    ROW(HEDDLE_POST_GELU,      gelu)      \
    ROW(HEDDLE_POST_GELU_TANH, gelu_tanh)
/* clang-format on */

/* "relu, clamp, ..." */
#define HD_COMMA_AND_NAME(kind, name) ", " #name
#define HD_DERIVED_NAMES (&HD_DERIVED(HD_COMMA_AND_NAME)[2])

#define HD_OR_IS_KIND(derived, name) || kind == (derived)

static inline bool hd_has_derivative(heddle_post_op_kind kind) {
    return false HD_DERIVED(HD_OR_IS_KIND);
}

typedef struct {
    /* to = dy times the post-op's derivative at `input`. It may be either of them. At a kink, and
     * for a NaN, it is PyTorch's. */
    void (*back)(const heddle_post_op *op, const float *input, const float *dy, float *to,
                 int64_t count);
} hd_derivative_kernels;

HD_DECLARE_KERNELS(hd_derivative_kernels, hd_derivative);

#endif
