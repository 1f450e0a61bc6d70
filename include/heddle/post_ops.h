/* Post-ops change each value v of a convolution's or a layer's result, in order, after the bias.
 * All let NaN through. Zero times an infinity is NaN, so SiLU, both GELUs, hardswish and mish give
 * NaN at -Inf, as PyTorch does. */
#ifndef HEDDLE_POST_OPS_H
#define HEDDLE_POST_OPS_H

#include "heddle/base.h"

HEDDLE_BEGIN_DECLARATIONS

#define HEDDLE_MAX_POST_OPS 8

typedef enum heddle_post_op_kind {
    HEDDLE_POST_RELU = 0,    /* v < 0 ? slope * v : v; a slope of 0 takes -Inf to 0 as well */
    HEDDLE_POST_CLAMP = 1,   /* v held between low and high */
    HEDDLE_POST_SUM = 2,     /* v + scale * addend */
    HEDDLE_POST_SILU = 3,    /* v * sigmoid(v) */
    HEDDLE_POST_SIGMOID = 4, /* 1 / (1 + exp(-v)) */
    HEDDLE_POST_TANH = 5,
    HEDDLE_POST_GELU = 6,        /* v * (1 + erf(v / sqrt(2))) / 2 */
    HEDDLE_POST_GELU_TANH = 7,   /* v * (1 + tanh(sqrt(2 / pi) * (v + 0.044715 * v^3))) / 2 */
    HEDDLE_POST_HARDSWISH = 8,   /* v * clamp(v / 6 + 1 / 2, 0, 1) */
    HEDDLE_POST_HARDSIGMOID = 9, /* clamp(v / high + 1 / 2, 0, 1); high must be positive */
    HEDDLE_POST_ELU = 10,        /* v < 0 ? scale * (exp(v) - 1) : v */
    HEDDLE_POST_SOFTPLUS = 11,   /* log(1 + exp(scale * v)) / scale; scale must not be 0 */
    HEDDLE_POST_MISH = 12,       /* v * tanh(log(1 + exp(v))) */
    HEDDLE_POST_PRELU = 13,      /* v < 0 ? slopes[channel] * v : v */
    HEDDLE_POST_LINEAR = 14,     /* v * scale + low */
    HEDDLE_POST_PRODUCT = 15,    /* v * addend */
} heddle_post_op_kind;

/* Start one from its kind's initializer: a sum whose scale is left at 0 adds nothing. */
typedef struct heddle_post_op {
    heddle_post_op_kind kind;
    float slope, low, high, scale; /* each kind reads only its own */
} heddle_post_op;

/* Any kind with PyTorch's defaults: a plain ReLU, a clamp from 0 to 6, a sum with a scale of 1. */
/* clang-format off */
#define HEDDLE_POST_OP_INIT(kind) {kind, 0, 0, 6, 1}
#define HEDDLE_POST_RELU_INIT HEDDLE_POST_OP_INIT(HEDDLE_POST_RELU)
#define HEDDLE_POST_CLAMP_INIT HEDDLE_POST_OP_INIT(HEDDLE_POST_CLAMP)
#define HEDDLE_POST_SUM_INIT HEDDLE_POST_OP_INIT(HEDDLE_POST_SUM)

/* For the post_ops of a problem or a layer, so that setting only a kind gives its defaults too. */
#define HEDDLE_POST_OPS_INIT                                                                       \
    {HEDDLE_POST_RELU_INIT, HEDDLE_POST_RELU_INIT, HEDDLE_POST_RELU_INIT, HEDDLE_POST_RELU_INIT,   \
     HEDDLE_POST_RELU_INIT, HEDDLE_POST_RELU_INIT, HEDDLE_POST_RELU_INIT, HEDDLE_POST_RELU_INIT}
/* clang-format on */

/* Whether a run with these post-ops takes an addend, and whether it takes slopes. */
HEDDLE_API bool heddle_post_ops_read_addend(const heddle_post_op *ops, int64_t count);
HEDDLE_API bool heddle_post_ops_read_slopes(const heddle_post_op *ops, int64_t count);

/* ---- By name, for programs that read post-ops from their users ---- */

#define HEDDLE_POST_OP_MAX_NUMBERS 4

/* A post-op is written as its name, and then numbers for the members that it reads. */
typedef struct heddle_post_op_info {
    const char *name;
    const char *numbers[HEDDLE_POST_OP_MAX_NUMBERS + 1]; /* those members' names, and then NULL */
    size_t required; /* so many numbers must be given; the others have defaults */
    bool reads_addend, reads_slopes;
} heddle_post_op_info;

/* The kinds count up from 0, and this gives NULL past the last. The library owns the result. */
HEDDLE_API const heddle_post_op_info *heddle_post_op_describe(int kind);

/* Fails for an unknown name, and for too few or too many numbers. Planning checks their values. */
HEDDLE_API heddle_status heddle_post_op_from_name(const char *name, const float *numbers,
                                                  size_t count, heddle_post_op *op);

HEDDLE_END_DECLARATIONS

#endif
