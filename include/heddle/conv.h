/* Convolution in one, two or three dimensions, as deep learning defines it (the kernel is not
 * flipped). In two:
 *
 *   y[n, o, i, j] = bias[o] + sum over c, p, q of
 *                   weight[o, c, p, q] * x[n, first + c, row(i, p), column(j, q)]
 *
 * where `first` is the first input channel of o's group, row(i, p) is
 * i * stride + p * dilation - pad_before, likewise the column, and x is zero outside its edges.
 *
 *   x, dx              batch x in_channels x height.input x width.input
 *   y, dy              batch x out_channels x output height x output width
 *   weight, dweight    out_channels x (in_channels / groups) x height.kernel x width.kernel
 *
 * A 1-D layer is an image of one row. A 3-D layer has a depth axis before the height in all three
 * tensors, and HEDDLE_NCHW and HEDDLE_NHWC then mean NCDHW and NDHWC.
 *
 * All tensors are dense, have the problem's dtype, and need only the alignment of an element. Sums
 * and post-ops are in float32, and a 16-bit result is rounded once. */
#ifndef HEDDLE_CONV_H
#define HEDDLE_CONV_H

#include "heddle/dtype.h"
#include "heddle/plan.h"
#include "heddle/post_ops.h"
#include "heddle/run.h"

HEDDLE_BEGIN_DECLARATIONS

/* ---- Describe ---- */

/* No size, stride, dilation or padding may pass the first limit, no tensor the second, and no
 * kernel's number of taps the third. */
#define HEDDLE_CONV_MAX_SIZE INT64_C(2147483647)
#define HEDDLE_CONV_MAX_ELEMENTS (INT64_C(1) << 44)
#define HEDDLE_CONV_MAX_TAPS (INT64_C(1) << 20)

/* A GPU takes a layer whose groups have at most 32 input and 32 output channels, or at most 4 of
 * either. The others are best left to cuDNN. */
#define HEDDLE_CONV_GPU_GROUP_CHANNELS 32
#define HEDDLE_CONV_GPU_FEW_CHANNELS 4

typedef enum heddle_conv_pass {
    HEDDLE_CONV_FORWARD = 0,
    /* The gradient of x. This is also transposed convolution, from dy to dx; its output padding is
     * the choice among the input sizes that give the same output size. */
    HEDDLE_CONV_BACKWARD_DATA = 1,
    /* The gradients of the weights and the bias. It takes no post-ops. */
    HEDDLE_CONV_BACKWARD_WEIGHTS = 2,
} heddle_conv_pass;

typedef struct heddle_conv_axis {
    int64_t input, kernel;
    int64_t stride, dilation;      /* 1 is dense */
    int64_t pad_before, pad_after; /* a negative one crops */
} heddle_conv_axis;

/* The shapes are always those of the forward pass. */
typedef struct heddle_conv_problem {
    size_t struct_size;
    heddle_conv_pass pass;
    heddle_layout layout;        /* of x, y, their gradients and the addend; NHWC is faster */
    heddle_layout weight_layout; /* of the weights and their gradient */

    /* True if runs will be given the result of heddle_conv_pack(), as suits inference. False if
     * they will be given plain weights, whose packing is then part of each run and of its cost. */
    bool packed_weights;

    int64_t batch;                     /* may be 0 */
    int64_t in_channels, out_channels; /* totals over the groups */
    int64_t groups;
    heddle_conv_axis height, width;

    heddle_post_op post_ops[HEDDLE_MAX_POST_OPS];
    int64_t post_op_count;

    heddle_conv_axis depth; /* by default one plane and one tap, which is a 2-D problem */
    heddle_dtype dtype;     /* float32, float16 or bfloat16 */

    /* A GPU may round the factors of float32 products to TF32, which has 10 bits of mantissa, for
     * its tensor cores. A CPU ignores this. */
    bool allow_tf32;

    /* On a GPU only, for mixed precision: the weights, the bias, the slopes and their gradients are
     * float32, whatever the dtype. Those that a run reads are rounded to the dtype first. */
    bool float32_parameters;
} heddle_conv_problem;

/* clang-format off */
#define HEDDLE_CONV_PROBLEM_INIT                                                                   \
    {sizeof(heddle_conv_problem), HEDDLE_CONV_FORWARD, HEDDLE_NCHW, HEDDLE_NCHW, false,            \
     1, 0, 0, 1, {0, 1, 1, 1, 0, 0}, {0, 1, 1, 1, 0, 0}, HEDDLE_POST_OPS_INIT, 0,                  \
     {1, 1, 1, 1, 0, 0}, HEDDLE_FLOAT32, false, false}
/* clang-format on */

/* Checks a problem, and gives the depth, height and width of its y. */
HEDDLE_API heddle_status heddle_conv_output_sizes(const heddle_conv_problem *problem,
                                                  int64_t sizes[3]);

/* The same without the depth. */
HEDDLE_API heddle_status heddle_conv_output_size(const heddle_conv_problem *problem,
                                                 int64_t *height, int64_t *width);

/* ---- Plan ---- */

/* A plan is immutable and holds no tensor: many threads may run it at once. It gives the same bits
 * on every run, however many threads turn up. */
typedef struct heddle_conv_plan heddle_conv_plan;

/* Returns HEDDLE_UNSUPPORTED, with the reasons, if the options leave no algorithm, or name a GPU
 * that does not take the layer. */
HEDDLE_API heddle_status heddle_conv_plan_create(const heddle_conv_problem *problem,
                                                 const heddle_plan_options *options,
                                                 heddle_conv_plan **plan);
HEDDLE_API void heddle_conv_plan_free(heddle_conv_plan *plan);

/* For masks and counters, see heddle_conv_plan_for_tensors(). */
HEDDLE_API const char *heddle_conv_plan_algorithm(const heddle_conv_plan *plan);
HEDDLE_API size_t heddle_conv_plan_workspace_bytes(const heddle_conv_plan *plan);
HEDDLE_API heddle_status heddle_conv_plan_explain(const heddle_conv_plan *plan,
                                                  heddle_explanation **explanation);

/* The full names of a pass's algorithms on a CPU, and of all passes' on a GPU, by index; NULL past
 * the last. */
HEDDLE_API const char *heddle_conv_algorithm_name(heddle_conv_pass pass, size_t index);
HEDDLE_API const char *heddle_conv_gpu_algorithm_name(size_t index);

/* ---- Pack ---- */

/* A copy of the weights in the form that a plan reads. It is immutable and outlives the plan. A
 * GPU's kernels read plain weights just as fast; there, packing and freeing wait for the GPU. */
typedef struct heddle_conv_packed heddle_conv_packed;

HEDDLE_API heddle_status heddle_conv_pack_tensor(const heddle_conv_plan *plan, const void *weight,
                                                 const heddle_context *context,
                                                 heddle_conv_packed **packed);

/* The short form, for float32. */
HEDDLE_API heddle_status heddle_conv_pack(const heddle_conv_plan *plan, const float *weight,
                                          const heddle_context *context,
                                          heddle_conv_packed **packed);
HEDDLE_API void heddle_conv_packed_free(heddle_conv_packed *packed);

/* Whether `plan` can run on these weights. Plans for other batch or image sizes often can. */
HEDDLE_API bool heddle_conv_packed_fits(const heddle_conv_packed *packed,
                                        const heddle_conv_plan *plan);

/* ---- Run ---- */

/* A pass ignores the members that it has no use for:
 *
 *   pass              reads                                 writes
 *   forward           x, weight or packed, bias, addend     y
 *   backward data     dy, weight or packed, bias, addend    dx
 *   backward weights  x (for dweight), dy                   dweight, dbias, or both
 *
 * What is written may overlap nothing else, except that the addend may be the result itself. */
typedef struct heddle_conv_tensors {
    size_t struct_size;
    const void *x, *dy;
    const void *weight;               /* if the problem's packed_weights is false */
    const heddle_conv_packed *packed; /* if it is true */
    const void *bias;                 /* one value per channel of the result, or NULL */
    const void *addend;               /* shaped like the result; only with a sum or a product */
    void *y, *dx, *dweight, *dbias;
    bool accumulate;    /* add to dweight and dbias instead of overwriting them */
    const void *slopes; /* one per channel of the result; only with a prelu post-op */
} heddle_conv_tensors;

/* The short form, for float32. */
typedef struct heddle_conv_args {
    size_t struct_size;
    const float *x, *dy, *weight;
    const heddle_conv_packed *packed;
    const float *bias, *addend;
    float *y, *dx, *dweight, *dbias;
    bool accumulate;
    const float *slopes;
} heddle_conv_args;

/* clang-format off */
#define HEDDLE_CONV_TENSORS_INIT                                                                   \
    {sizeof(heddle_conv_tensors), NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,      \
     false, NULL}
#define HEDDLE_CONV_ARGS_INIT                                                                      \
    {sizeof(heddle_conv_args), NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false,  \
     NULL}
/* clang-format on */

HEDDLE_API heddle_status heddle_conv_run_tensors(const heddle_conv_plan *plan,
                                                 const heddle_conv_tensors *tensors,
                                                 const heddle_context *context);
HEDDLE_API heddle_status heddle_conv_run(const heddle_conv_plan *plan, const heddle_conv_args *args,
                                         const heddle_context *context);

/* Weights that are all whole numbers, or that have a tap which is zero in every filter, are masks
 * and counters. Under "auto", packing and running notice them, and take an algorithm that is exact
 * on them in the place of one that is not. Backward weights does so if x and dy are all whole.
 *
 * This gives the plan that runs on these tensors, to name or explain: `plan` again, unless they
 * make a difference. Free it like any other. It needs only `packed` or else `weight`; for
 * backward weights it needs dy, and x if the run is to give dweight. */
HEDDLE_API heddle_status heddle_conv_plan_for_tensors(const heddle_conv_plan *plan,
                                                      const heddle_conv_tensors *tensors,
                                                      heddle_conv_plan **result);

HEDDLE_END_DECLARATIONS

#endif
