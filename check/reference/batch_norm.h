/* Batch normalization as plain float64 loops. */
#ifndef CHECK_REFERENCE_BATCH_NORM_H
#define CHECK_REFERENCE_BATCH_NORM_H

#include "heddle/batch_norm.h"

/* As heddle_batch_norm_args, but all hold doubles, and none is in place. The mask has one for each
 * element: forward it gets the ReLU's input, and backward it lets dy through where it is not 0. */
typedef struct {
    const double *x, *addend, *dy, *weight, *bias;
    double *y, *dx, *daddend, *mask, *dweight, *dbias, *mean, *invstd, *running_mean, *running_var;
    const double *conv_bias;
    double *folded_bias, *moments, *sums;
    double momentum;
} reference_batch_norm_args;

void reference_batch_norm(const heddle_batch_norm_problem *problem,
                          const reference_batch_norm_args *args);

#endif
