/* A convolution on random tensors, compared with the reference. */
#ifndef CHECK_TRIAL_CONV_H
#define CHECK_TRIAL_CONV_H

#include "check/trial/tensor.h"

/* Each of the first four holds that tensor, or its gradient. */
enum {
    CONV_Y,
    CONV_X,
    CONV_WEIGHTS,
    CONV_BIAS,
    CONV_ADDEND,
    CONV_SLOPES,
    CONV_WORKSPACE, /* on a GPU */
    CONV_TENSORS
};

typedef struct {
    heddle_conv_problem problem;
    const heddle_conv_plan *plan;
    int device;
    uint64_t seed;
    tensor tensors[CONV_TENSORS];
    tensor floats[CONV_TENSORS]; /* the same values for the reference, if those are 16-bit */
    heddle_conv_packed *packed;
} conv_trial;

/* The memory that a trial takes. */
int64_t conv_trial_bytes(const heddle_conv_problem *problem);

/* How many a direct convolution makes in any pass, those with padding included. */
double conv_multiplications(const heddle_conv_problem *problem);

/* The reference is slow, so of a large result a check compares only so many values. */
int64_t conv_sample_size(const heddle_conv_problem *problem);

/* Makes and fills the tensors, and packs the weights if the problem says so. */
conv_trial conv_trial_start(const heddle_conv_problem *problem, const heddle_conv_plan *plan,
                            int device, uint64_t seed);
void conv_trial_free(conv_trial *trial);

/* Only runs the plan of a trial. It is a heddle_cuda_work. */
heddle_status conv_trial_run(void *argument);

/* Runs, and returns the relative L2 error of `compared` of the result's values. It is infinite if a
 * guard is broken, or if any value is left out, compared or not. */
double conv_trial_check(conv_trial *trial, int64_t compared);

#endif
