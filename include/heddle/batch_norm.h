/* Batch normalization, on the CPU or a GPU. For each channel, over the batch and space:
 *
 *   y = relu((x - mean) * invstd * weight + bias + addend)      invstd = 1 / sqrt(variance + eps)
 *
 * The weight, the bias, the addend and the ReLU are each optional. Elements are worked on in
 * float32. Tensors are dense, and need only the alignment of an element. */
#ifndef HEDDLE_BATCH_NORM_H
#define HEDDLE_BATCH_NORM_H

#include "heddle/dtype.h"
#include "heddle/plan.h"
#include "heddle/post_ops.h"
#include "heddle/run.h"

HEDDLE_BEGIN_DECLARATIONS

/* ---- Describe ---- */

/* No size and no tensor may pass the first, and no channel count the second. */
#define HEDDLE_BATCH_NORM_MAX_ELEMENTS (INT64_C(1) << 40)
#define HEDDLE_BATCH_NORM_MAX_CHANNELS (INT64_C(1) << 30)

typedef enum heddle_batch_norm_pass {
    HEDDLE_BATCH_NORM_TRAINING = 0,  /* by the batch's statistics */
    HEDDLE_BATCH_NORM_INFERENCE = 1, /* by the running ones */
    HEDDLE_BATCH_NORM_BACKWARD = 2,
    HEDDLE_BATCH_NORM_BACKWARD_FROZEN = 3, /* the statistics did not depend on x */

    /* Training in stages, for a batch that is spread over processes. Each takes the moments of its
     * share, which may be empty; gathers those of all; merges them; and applies the result. */
    HEDDLE_BATCH_NORM_MOMENTS = 4,
    HEDDLE_BATCH_NORM_MERGE = 5, /* `batch` counts the shares, and `space` is ignored */
    HEDDLE_BATCH_NORM_APPLY = 6,

    /* Its backward pass. Between the two stages, add up the sums of all processes. */
    HEDDLE_BATCH_NORM_BACKWARD_SUMS = 7,
    HEDDLE_BATCH_NORM_BACKWARD_APPLY = 8,

    /* Folds inference into the convolution before it. x and y are that one's weights, in either of
     * their layouts: NCHW with a `batch` of 1, and with `space` weights for each output channel. */
    HEDDLE_BATCH_NORM_FOLD = 9,
} heddle_batch_norm_pass;

typedef struct heddle_batch_norm_problem {
    size_t struct_size;
    heddle_batch_norm_pass pass;
    heddle_layout layout;
    heddle_dtype dtype; /* float32, float16 or bfloat16 */

    /* Whether the weight, the bias, their gradients and the running statistics are float32 whatever
     * `dtype` is. */
    bool float32_parameters;
    bool relu;

    /* `space` is the product of all other axes. Any size may be 0, but training refuses a channel
     * of exactly one value. */
    int64_t batch, channels, space;
    float eps;

    /* On a GPU only: other activations, in place of `relu` and the addend. They are given as for
     * group norm, in the passes that read dy or write y, but not in FOLD. */
    int64_t post_op_count;
    heddle_post_op post_ops[HEDDLE_MAX_POST_OPS];
} heddle_batch_norm_problem;

/* clang-format off */
#define HEDDLE_BATCH_NORM_PROBLEM_INIT                                                             \
    {sizeof(heddle_batch_norm_problem), HEDDLE_BATCH_NORM_TRAINING, HEDDLE_NCHW, HEDDLE_FLOAT32,   \
     true, false, 1, 0, 1, 1e-5F, 0, HEDDLE_POST_OPS_INIT}
/* clang-format on */

/* "training", "backward_frozen" and so on; NULL for a value that is no pass. */
HEDDLE_API const char *heddle_batch_norm_pass_name(heddle_batch_norm_pass pass);

/* The length of a ReLU's mask for a tensor of so many elements. Bit i % 32 of word i / 32 is clear
 * if the ReLU's input at place i in memory was zero or negative. Spare bits are clear. */
#define HEDDLE_BATCH_NORM_MASK_WORDS(elements) (((elements) + 31) / 32)

/* ---- Plan ---- */

/* A plan is immutable and holds no tensor: many threads may run it at once. On a CPU, all plans of
 * a problem for one instruction set give the same bits, whatever their algorithm and threads. On a
 * GPU, one plan does for pointers of the same alignment. */
typedef struct heddle_batch_norm_plan heddle_batch_norm_plan;

/* Returns HEDDLE_UNSUPPORTED, with the reason, if the options leave no algorithm. */
HEDDLE_API heddle_status heddle_batch_norm_plan_create(const heddle_batch_norm_problem *problem,
                                                       const heddle_plan_options *options,
                                                       heddle_batch_norm_plan **plan);
HEDDLE_API void heddle_batch_norm_plan_free(heddle_batch_norm_plan *plan);

HEDDLE_API const char *heddle_batch_norm_plan_algorithm(const heddle_batch_norm_plan *plan);
HEDDLE_API size_t heddle_batch_norm_plan_workspace_bytes(const heddle_batch_norm_plan *plan);
HEDDLE_API heddle_status heddle_batch_norm_plan_explain(const heddle_batch_norm_plan *plan,
                                                        heddle_explanation **explanation);

/* ---- Run ---- */

/* Members in brackets may be NULL, and those that are not listed must be. `running` stands for both
 * running statistics, and `saved` for mean and invstd.
 *
 *                     reads                                    writes
 *   TRAINING          x, [addend], [weight], [bias]            y, [mask], [saved], [running]
 *   INFERENCE         x, [addend], [weight], [bias], running   y, [mask]
 *   BACKWARD(_FROZEN) dy, x, mask, [weight], saved             dx, [daddend], [dweight], [dbias]
 *   MOMENTS           x                                        moments
 *   MERGE             moments                                  saved, [running]
 *   APPLY             x, [addend], [weight], [bias], saved     y, [mask]
 *   BACKWARD_SUMS     dy, x, mask, saved                       sums, [dweight], [dbias]
 *   BACKWARD_APPLY    dy, x, mask, [weight], saved, sums       dx, [daddend]
 *   FOLD              x, [conv_bias], [weight], [bias],        y, folded_bias
 *                     running
 *
 * There is a mask only with `relu`. With a post-op, the backward passes compute its input again, so
 * they all take the [weight] and the [bias] that the forward pass had. To work in place, y, dx or
 * daddend may each be exactly one of the inputs of its shape, and folded_bias may be conv_bias.
 * Nothing that is written may overlap anything otherwise. */
typedef struct heddle_batch_norm_args {
    size_t struct_size;
    const void *x, *addend, *dy;
    void *y, *dx, *daddend;
    uint32_t *mask;

    /* A value for each channel. */
    const void *weight, *bias;
    void *dweight, *dbias;
    float *mean, *invstd;
    const void *conv_bias; /* of x's dtype, as is the next */
    void *folded_bias;

    /* Each moves by `momentum` of the way to the batch's mean or unbiased variance. A batch of
     * fewer than two values for each channel leaves them as they are. */
    void *running_mean, *running_var;
    double momentum;

    /* Three rows of `channels` values each. Moments are the count, the mean, and the sum of squared
     * deviations; MERGE reads those of all shares, one after another. Sums are the count, the sum
     * of dy, and that of dy * (x - mean). */
    double *moments, *sums;
} heddle_batch_norm_args;

/* clang-format off */
#define HEDDLE_BATCH_NORM_ARGS_INIT                                                                \
    {sizeof(heddle_batch_norm_args), NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,   \
     NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0.1, NULL, NULL}
/* clang-format on */

HEDDLE_API heddle_status heddle_batch_norm_run(const heddle_batch_norm_plan *plan,
                                               const heddle_batch_norm_args *args,
                                               const heddle_context *context);

HEDDLE_END_DECLARATIONS

#endif
