/* Operations that normalise each row of a tensor, on the CPU or a GPU. With t = scale * x:
 *
 *   softmax       y = exp(t) / sum(exp(t))
 *   log-softmax   y = t - log(sum(exp(t)))
 *   layer norm    y = (x - mean(x)) / sqrt(variance(x) + eps) * weight + bias
 *   RMS norm      y = x / sqrt(mean(x * x) + eps) * weight
 *
 * All arithmetic is in float32. Tensors are dense, and need only the alignment of an element. */
#ifndef HEDDLE_ROWS_H
#define HEDDLE_ROWS_H

#include "heddle/dtype.h"
#include "heddle/plan.h"
#include "heddle/run.h"

HEDDLE_BEGIN_DECLARATIONS

/* ---- Describe ---- */

/* No size and no tensor may pass this. */
#define HEDDLE_ROWS_MAX_ELEMENTS (INT64_C(1) << 40)

typedef enum heddle_rows_operation {
    HEDDLE_SOFTMAX = 0,
    HEDDLE_LOG_SOFTMAX = 1,
    HEDDLE_LAYER_NORM = 2,
    HEDDLE_RMS_NORM = 3,
} heddle_rows_operation;

typedef enum heddle_rows_pass {
    HEDDLE_ROWS_FORWARD = 0,
    HEDDLE_ROWS_BACKWARD = 1,
} heddle_rows_pass;

typedef struct heddle_rows_problem {
    size_t struct_size;
    heddle_rows_operation operation;
    heddle_rows_pass pass;
    heddle_dtype dtype;      /* float32, float16 or bfloat16 */
    bool float32_parameters; /* the weight, the bias and their gradients, whatever `dtype` is */

    /* For softmax: a row of nothing but -Inf gives zeros. Otherwise it gives NaN, as does any row
     * with a NaN or +Inf. */
    bool zero_masked_rows;

    /* Tensors are outer x width x inner, and rows lie along the middle axis. Any size may be 0. The
     * norms need an `inner` of 1. */
    int64_t outer, width, inner;

    float scale; /* for softmax and log-softmax */
    float eps;   /* for the norms */
} heddle_rows_problem;

/* clang-format off */
#define HEDDLE_ROWS_PROBLEM_INIT                                                                   \
    {sizeof(heddle_rows_problem), HEDDLE_SOFTMAX, HEDDLE_ROWS_FORWARD, HEDDLE_FLOAT32, false,      \
     false, 1, 0, 1, 1.0F, 1e-5F}
/* clang-format on */

/* "softmax", "log_softmax", "layer_norm" or "rms_norm"; NULL for any other value. */
HEDDLE_API const char *heddle_rows_operation_name(heddle_rows_operation operation);

/* ---- Plan ---- */

/* A plan is immutable and holds no tensor: many threads may run it at once. On one machine, and
 * with pointers of the same alignment, it gives the same bits on every run. */
typedef struct heddle_rows_plan heddle_rows_plan;

/* Returns HEDDLE_UNSUPPORTED, with the reason, if the options leave no algorithm. */
HEDDLE_API heddle_status heddle_rows_plan_create(const heddle_rows_problem *problem,
                                                 const heddle_plan_options *options,
                                                 heddle_rows_plan **plan);
HEDDLE_API void heddle_rows_plan_free(heddle_rows_plan *plan);

HEDDLE_API const char *heddle_rows_plan_algorithm(const heddle_rows_plan *plan);
HEDDLE_API size_t heddle_rows_plan_workspace_bytes(const heddle_rows_plan *plan);
HEDDLE_API heddle_status heddle_rows_plan_explain(const heddle_rows_plan *plan,
                                                  heddle_explanation **explanation);

/* ---- Run ---- */

/* Members in brackets may be NULL, and those that are not listed must be:
 *
 *                                 reads                              writes
 *   (log-)softmax     forward     x                                  y
 *                     backward    y, dy                              dx
 *   layer, RMS norm   forward     x, [residual], [weight], [bias]    y, [sum]
 *                     backward    x, dy, [dsum], [weight]            dx, [dweight], [dbias]
 *
 * RMS norm has no bias. With a residual, a norm's input is x + residual, rounded to the dtype, and
 * `sum` receives it. The backward pass then takes that sum as its x, and adds dsum, the gradient
 * that reached the sum by other ways, to dx, which is the gradient of both x and the residual.
 *
 * To work in place, y, sum or dx may each be exactly one of the inputs of its shape. Nothing that
 * is written may overlap anything otherwise. */
typedef struct heddle_rows_args {
    size_t struct_size;
    const void *x, *residual, *dy, *dsum;
    const void *weight, *bias; /* `width` values each */
    void *y, *sum, *dx;
    void *dweight, *dbias;
} heddle_rows_args;

/* clang-format off */
#define HEDDLE_ROWS_ARGS_INIT \
    {sizeof(heddle_rows_args), NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL}
/* clang-format on */

HEDDLE_API heddle_status heddle_rows_run(const heddle_rows_plan *plan, const heddle_rows_args *args,
                                         const heddle_context *context);

HEDDLE_END_DECLARATIONS

#endif
