/* A convolution problem with its tensors, each between guard pages, and its float64 result. The
 * tensors are floats, which in a 16-bit problem hold values of that type. */
#ifndef TESTS_SUPPORT_CONV_CASE_H
#define TESTS_SUPPORT_CONV_CASE_H

#include "check/reference/compare.h"
#include "check/reference/conv.h"
#include "plan/plan.h"
#include "support/test.h"

typedef struct {
    heddle_conv_problem problem;
    reference_conv_sizes sizes;
    uint64_t seed;
    bool with_bias;  /* or with its gradient */
    bool bias_alone; /* backward weights gets neither x nor dweight */
    bool in_place;   /* the addend is the result; for backward weights, the gradients accumulate */
    float *x, *dy, *weights, *bias, *addend, *slopes;
    float *result, *dbias;
    double *expected;
    double *allowed;              /* each value's share of its pixel's error, or its tap's */
    double squares, bias_squares; /* of all terms of the result, and of dbias */
} conv_case;

/* Square, NHWC, batch 1, stride 1. */
heddle_conv_problem square_problem(int64_t in_channels, int64_t out_channels, int64_t size,
                                   int64_t kernel, int64_t padding);

/* The same with a depth. */
heddle_conv_problem cubic_problem(int64_t in_channels, int64_t out_channels, int64_t size,
                                  int64_t kernel, int64_t padding);

/* From the words of a plan file, such as "channels=8:8 size=9x9". */
HD_PRINTF(1) heddle_conv_problem problem_from(const char *format, ...);

/* A number from `least` to `most`. */
int64_t pick(uint64_t *state, int64_t least, int64_t most);

/* Fills the inputs from `seed`, with small integers if `integers`: sums of those are exact. */
conv_case case_create(const heddle_conv_problem *problem, uint64_t seed, bool integers);
void case_free(conv_case *c);

void fill(float *values, int64_t count, float value);

/* The offset of a value in a tensor of the problem's layout. */
int64_t offset_of(const heddle_conv_problem *problem, int64_t channels, int64_t height,
                  int64_t width, int64_t channel, int64_t y, int64_t x);

/* Computes `expected` from the inputs as they now are, once they are rounded to the problem's type.
 */
void case_expect(conv_case *c);

/* Poisons the result and runs the plan, in a guarded workspace. `context` may give a pool. */
void case_run(conv_case *c, const heddle_conv_plan *plan, const heddle_context *context);

/* The largest error of a pixel, or for backward weights of a tap, over what docs/accuracy.md
 * promises there. Values that should not be finite are left out. */
double case_share_of_promise(const conv_case *c);

/* Fails, with a description of the case and the plan, unless the result keeps that promise and its
 * relative L2 error is within `tolerance`. Both leave out one rounding to a 16-bit type. */
void case_compare(const conv_case *c, const heddle_conv_plan *plan, double tolerance);

/* A plan for this machine. `algorithm` may be NULL, and `threads` 0. */
heddle_conv_plan *plan_for(const heddle_conv_problem *problem, const char *algorithm, int threads);

/* A fact of a convolution's explanation; -1 if it has none of that name. */
int64_t conv_fact(const heddle_conv_plan *plan, const char *name);

/* What the plan's solver declares of itself. */
const hd_solver *solver_of(const heddle_conv_plan *plan);

/* Runs and compares every algorithm that accepts the case, on every instruction set. Its tolerance
 * goes by whether its solver is `exact`. */
void case_check_all(conv_case *c, double exact_tolerance, double inexact_tolerance);

#endif
