/* Batch norm on random tensors, compared with the reference. */
#ifndef CHECK_TRIAL_BATCH_NORM_H
#define CHECK_TRIAL_BATCH_NORM_H

#include "check/trial/tensor.h"

enum {
    BATCH_NORM_CHECK_BYTES_PER_ELEMENT = 64 /* at most, with the reference's doubles */
};

/* The members of heddle_batch_norm_args, and the workspace. */
typedef enum {
    NORM_X,
    NORM_ADDEND,
    NORM_DY,
    NORM_Y,
    NORM_DX,
    NORM_DADDEND,
    NORM_MASK,
    NORM_WEIGHT,
    NORM_BIAS,
    NORM_DWEIGHT,
    NORM_DBIAS,
    NORM_RUNNING_MEAN,
    NORM_RUNNING_VAR,
    NORM_MEAN,
    NORM_INVSTD,
    NORM_CONV_BIAS,
    NORM_FOLDED_BIAS,
    NORM_MOMENTS,
    NORM_SUMS,
    NORM_WORKSPACE,
    NORM_TENSORS,
} batch_norm_role;

/* Sets of tensors have bit 1 << role for each. */
typedef struct {
    heddle_batch_norm_problem problem;
    int device;
    bool adds; /* there is an addend, or its gradient */
    bool in_place;
    unsigned omitted;    /* optional tensors to leave out */
    unsigned misaligned; /* tensors that start `offset` elements past a cache line */
    int offset;
    uint64_t seed;
} batch_norm_recipe;

typedef struct {
    batch_norm_recipe recipe;
    const heddle_batch_norm_plan *plan;
    tensor tensors[NORM_TENSORS]; /* one that is written in place is absent */
} batch_norm_trial;

/* The tensors that a recipe reads, and those that it writes. */
unsigned batch_norm_inputs(const batch_norm_recipe *recipe);
unsigned batch_norm_outputs(const batch_norm_recipe *recipe);

/* What a role's tensor is in a problem. */
heddle_dtype batch_norm_dtype(const heddle_batch_norm_problem *problem, batch_norm_role role);
int64_t batch_norm_count(const heddle_batch_norm_problem *problem, batch_norm_role role);

/* With one pointer for each role but the workspace. */
heddle_batch_norm_args batch_norm_args(void *const *pointers);

/* Makes the tensors, and fills the inputs' host copies, which the caller may then change. */
batch_norm_trial batch_norm_trial_start(const batch_norm_recipe *recipe,
                                        const heddle_batch_norm_plan *plan);
void batch_norm_trial_free(batch_norm_trial *trial);

/* Where an output is. */
const tensor *batch_norm_trial_output(const batch_norm_trial *trial, batch_norm_role role);

/* Only runs the plan of a trial. It is a heddle_cuda_work. */
heddle_status batch_norm_trial_run(void *argument);

/* Uploads, runs, downloads, and returns the largest tensor_error() of any output. It is infinite if
 * a guard is broken. */
double batch_norm_trial_check(batch_norm_trial *trial);

#endif
