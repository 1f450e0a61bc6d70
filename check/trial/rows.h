/* A row operation on random tensors, compared with the reference. */
#ifndef CHECK_TRIAL_ROWS_H
#define CHECK_TRIAL_ROWS_H

#include "check/trial/tensor.h"

enum {
    ROWS_CHECK_BYTES_PER_ELEMENT = 64 /* at most, with the reference's doubles */
};

/* The members of heddle_rows_args, and the workspace. */
typedef enum {
    ROWS_X,
    ROWS_RESIDUAL,
    ROWS_DY,
    ROWS_DSUM,
    ROWS_WEIGHT,
    ROWS_BIAS,
    ROWS_Y,
    ROWS_SUM,
    ROWS_DX,
    ROWS_DWEIGHT,
    ROWS_DBIAS,
    ROWS_WORKSPACE,
    ROWS_TENSORS,
} rows_role;

/* Sets of tensors have bit 1 << role for each. These have a value for each column. */
enum {
    ROWS_PARAMETERS = 1 << ROWS_WEIGHT | 1 << ROWS_BIAS | 1 << ROWS_DWEIGHT | 1 << ROWS_DBIAS
};

typedef struct {
    heddle_rows_problem problem;
    int device;
    bool residual; /* a norm has a residual and a sum, or dsum */
    bool in_place;
    unsigned omitted;    /* optional tensors to leave out */
    unsigned misaligned; /* tensors that start `offset` elements past a cache line */
    int offset;
    uint64_t seed;
} rows_recipe;

typedef struct {
    rows_recipe recipe;
    const heddle_rows_plan *plan;
    tensor tensors[ROWS_TENSORS]; /* one that is written in place is absent */
} rows_trial;

bool rows_is_norm(const heddle_rows_problem *problem);
heddle_dtype rows_dtype(const heddle_rows_problem *problem, rows_role role);

/* The tensors that a recipe reads, and those that it writes. */
unsigned rows_inputs(const rows_recipe *recipe);
unsigned rows_outputs(const rows_recipe *recipe);

/* With one pointer for each role but the workspace. */
heddle_rows_args rows_args(void *const *pointers);

/* Makes the tensors, and fills the inputs' host copies, which the caller may then change. */
rows_trial rows_trial_start(const rows_recipe *recipe, const heddle_rows_plan *plan);
void rows_trial_free(rows_trial *trial);

/* Where an output is. */
const tensor *rows_trial_output(const rows_trial *trial, rows_role role);

/* Only runs the plan of a trial. It is a heddle_cuda_work. */
heddle_status rows_trial_run(void *argument);

/* Uploads, runs, downloads, and returns the largest error of any value, relative to its expected
 * size plus what is usual in its tensor. It is infinite if a guard is broken, or if NaN and the
 * infinities do not stand where the reference has them. */
double rows_trial_check(rows_trial *trial);

#endif
