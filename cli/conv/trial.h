/* A plan with random tensors to run on, and its check against the float64 reference. */
#ifndef CLI_CONV_TRIAL_H
#define CLI_CONV_TRIAL_H

#include "cli/conv/verdict.h"
#include "cli/conv/workload.h"
#include "cli/support/stopwatch.h"

typedef struct {
    const heddle_conv_problem *problem;
    const heddle_conv_plan *plan;
    float *x, *y, *weights, *bias, *addend; /* each of the first four, or its gradient */
    heddle_conv_packed *packed;
    heddle_conv_args args;
} trial;

int64_t trial_tensor_bytes(const heddle_conv_problem *problem);

/* Fails if the tensors of any layer with a plan would not fit in this machine's memory. */
void trial_require_memory(const workload *w);

trial trial_start(const heddle_conv_problem *problem, const heddle_conv_plan *plan,
                  const check_settings *settings);
timing trial_time(const trial *t, double seconds);

/* Runs it once, and judges the result. */
verdict trial_check(const trial *t, const check_settings *settings);

void trial_free(trial *t);

/* How many a direct convolution makes in any pass, those with padding included. */
double conv_multiplications(const heddle_conv_problem *problem);

#endif
