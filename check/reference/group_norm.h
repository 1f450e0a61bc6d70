/* Group norm as plain float64 loops. */
#ifndef CHECK_REFERENCE_GROUP_NORM_H
#define CHECK_REFERENCE_GROUP_NORM_H

#include "heddle/group_norm.h"

/* The members of heddle_group_norm_args, in its order. */
typedef struct {
    double *x, *dy, *y, *dx, *weight, *bias, *dweight, *dbias, *mean, *invstd;
} reference_group_norm_args;

/* As heddle_group_norm_run(), but nothing is in place. A post-op's derivative is taken by
 * differences, so it is wrong within 1e-6 of a kink. */
void reference_group_norm(const heddle_group_norm_problem *problem,
                          const reference_group_norm_args *args);

#endif
