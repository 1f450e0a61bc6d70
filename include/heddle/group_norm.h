/* Group normalization, on a CPU or a GPU. A sample's channels form groups of equal size. For each
 * group of each sample, over its channels and space:
 *
 *   y = post_ops((x - mean) * invstd * weight + bias)        invstd = 1 / sqrt(variance + eps)
 *
 * The weight and the bias have a value for each channel, and are optional. With a group for each
 * channel, this is instance normalization. Elements are worked on in float32. Tensors are dense,
 * and need only the alignment of an element. */
#ifndef HEDDLE_GROUP_NORM_H
#define HEDDLE_GROUP_NORM_H

#include "heddle/dtype.h"
#include "heddle/plan.h"
#include "heddle/post_ops.h"
#include "heddle/run.h"

HEDDLE_BEGIN_DECLARATIONS

/* ---- Describe ---- */

/* No size and no tensor may pass the first, and no channel count the second. */
#define HEDDLE_GROUP_NORM_MAX_ELEMENTS (INT64_C(1) << 40)
#define HEDDLE_GROUP_NORM_MAX_CHANNELS (INT64_C(1) << 30)

typedef enum heddle_group_norm_pass {
    HEDDLE_GROUP_NORM_FORWARD = 0,
    HEDDLE_GROUP_NORM_BACKWARD = 1,
} heddle_group_norm_pass;

typedef struct heddle_group_norm_problem {
    size_t struct_size;
    heddle_group_norm_pass pass;
    heddle_layout layout;
    heddle_dtype dtype;      /* float32, float16 or bfloat16 */
    bool float32_parameters; /* the weight, the bias and their gradients, whatever `dtype` is */

    /* `space` is the product of all other axes. Any of the first three may be 0. */
    int64_t batch, channels, space;
    int64_t groups; /* a divisor of `channels` */
    float eps;

    /* Those of the forward pass, in both passes. None may read an addend or slopes. The backward
     * pass takes at most one: a ReLU of any slope, a clamp, SiLU, either GELU, a sigmoid or tanh.
     */
    heddle_post_op post_ops[HEDDLE_MAX_POST_OPS];
    int64_t post_op_count;
} heddle_group_norm_problem;

/* clang-format off */
#define HEDDLE_GROUP_NORM_PROBLEM_INIT                                                             \
    {sizeof(heddle_group_norm_problem), HEDDLE_GROUP_NORM_FORWARD, HEDDLE_NCHW, HEDDLE_FLOAT32,    \
     true, 1, 0, 1, 1, 1e-5F, HEDDLE_POST_OPS_INIT, 0}
/* clang-format on */

/* ---- Plan ---- */

/* A plan is immutable and holds no tensor: many threads may run it at once. It gives the same bits
 * in every run on tensors of the same alignment. On a CPU so do all plans of a problem for one
 * instruction set, whatever their algorithm and threads, and a sample's y and dx do not depend on
 * the rest of its batch. */
typedef struct heddle_group_norm_plan heddle_group_norm_plan;

/* Returns HEDDLE_UNSUPPORTED, with the reason, if the options leave no algorithm. A GPU also
 * refuses a group with more channels than it holds threads, which is at least 512 for each SM. */
HEDDLE_API heddle_status heddle_group_norm_plan_create(const heddle_group_norm_problem *problem,
                                                       const heddle_plan_options *options,
                                                       heddle_group_norm_plan **plan);
HEDDLE_API void heddle_group_norm_plan_free(heddle_group_norm_plan *plan);

HEDDLE_API const char *heddle_group_norm_plan_algorithm(const heddle_group_norm_plan *plan);
HEDDLE_API size_t heddle_group_norm_plan_workspace_bytes(const heddle_group_norm_plan *plan);
HEDDLE_API heddle_status heddle_group_norm_plan_explain(const heddle_group_norm_plan *plan,
                                                        heddle_explanation **explanation);

/* ---- Run ---- */

/* Members in brackets may be NULL, and those that are not listed must be:
 *
 *              reads                                       writes
 *   FORWARD    x, [weight], [bias]                         y, [mean], [invstd]
 *   BACKWARD   dy, x, mean, invstd, [weight], [bias]       dx, [dweight], [dbias]
 *
 * The backward pass computes the post-op's input again, so with a post-op it needs the bias that
 * the forward pass had. To work in place, y may be exactly x, and dx exactly dy. Nothing that is
 * written may overlap anything otherwise. */
typedef struct heddle_group_norm_args {
    size_t struct_size;
    const void *x, *dy;
    void *y, *dx;
    const void *weight, *bias; /* a value for each channel, as in their gradients */
    void *dweight, *dbias;
    float *mean, *invstd; /* batch x groups; NaN for groups without values */
} heddle_group_norm_args;

/* clang-format off */
#define HEDDLE_GROUP_NORM_ARGS_INIT \
    {sizeof(heddle_group_norm_args), NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL}
/* clang-format on */

HEDDLE_API heddle_status heddle_group_norm_run(const heddle_group_norm_plan *plan,
                                               const heddle_group_norm_args *args,
                                               const heddle_context *context);

HEDDLE_END_DECLARATIONS

#endif
