/* Group norm on random tensors, compared with the reference. */
#ifndef CHECK_TRIAL_GROUP_NORM_H
#define CHECK_TRIAL_GROUP_NORM_H

#include "check/trial/tensor.h"

enum {
    GROUP_NORM_CHECK_BYTES_PER_ELEMENT = 48 /* at most, with the reference's doubles */
};

/* The members of heddle_group_norm_args, and the workspace. */
typedef enum {
    GROUP_X,
    GROUP_DY,
    GROUP_Y,
    GROUP_DX,
    GROUP_WEIGHT,
    GROUP_BIAS,
    GROUP_DWEIGHT,
    GROUP_DBIAS,
    GROUP_MEAN,
    GROUP_INVSTD,
    GROUP_WORKSPACE,
    GROUP_TENSORS,
} group_norm_role;

/* Sets of tensors have bit 1 << role for each. */
typedef struct {
    heddle_group_norm_problem problem;
    int device;
    bool in_place;
    unsigned omitted; /* optional tensors to leave out */
    int offset;       /* of all tensors past a cache line, in elements */
    double center;    /* of x's values, which lie within 4 of it */
    uint64_t seed;
} group_norm_recipe;

typedef struct {
    group_norm_recipe recipe;
    const heddle_group_norm_plan *plan;
    tensor tensors[GROUP_TENSORS]; /* one that is written in place is absent */
} group_norm_trial;

/* The tensors that a recipe writes. */
unsigned group_norm_outputs(const group_norm_recipe *recipe);

/* What a role's tensor is in a problem. */
heddle_dtype group_norm_dtype(const heddle_group_norm_problem *problem, group_norm_role role);
int64_t group_norm_count(const heddle_group_norm_problem *problem, group_norm_role role);

/* With one pointer for each role but the workspace. */
heddle_group_norm_args group_norm_args(void *const *pointers);

/* Makes the tensors and fills the inputs, which the caller may then change. */
group_norm_trial group_norm_trial_start(const group_norm_recipe *recipe,
                                        const heddle_group_norm_plan *plan);
void group_norm_trial_free(group_norm_trial *trial);

/* Where an output is. */
const tensor *group_norm_trial_output(const group_norm_trial *trial, group_norm_role role);

/* Only runs the plan of a trial. */
heddle_status group_norm_trial_run(void *argument);

/* Runs, and returns the largest tensor_error() of any output. It is infinite if a guard is broken.
 */
double group_norm_trial_check(group_norm_trial *trial);

#endif
