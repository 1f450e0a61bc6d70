/* Convolution as plain float64 loops, to check the library against.
 *
 * The problem must have passed heddle_conv_output_sizes(). Tensors have the problem's layouts.
 * They are float32 whatever its dtype says. Plain weights are read whatever its packed_weights
 * says, and nothing is written through `args`.
 */
#ifndef CHECK_REFERENCE_CONV_H
#define CHECK_REFERENCE_CONV_H

#include "heddle/conv.h"

/* The number of values in each tensor of a problem. */
typedef struct {
    int64_t x, y, weights;
    int64_t result; /* y, dx or dweight, by the pass */
    int64_t bias;   /* or dbias */
} reference_conv_sizes;

reference_conv_sizes reference_conv_measure(const heddle_conv_problem *problem);

/* Computes the pass's y, dx or dweight into `result`. The gradient overwrites, whatever
 * args->accumulate says. */
void reference_conv(const heddle_conv_problem *problem, const heddle_conv_args *args,
                    double *result);

/* One value of the same, by its index in memory: for spot checks of large results. */
double reference_conv_at(const heddle_conv_problem *problem, const heddle_conv_args *args,
                         int64_t index);

/* That value, with the sizes of what was summed for it. */
typedef struct {
    double value;
    double magnitudes, squares; /* the sums of |w x| and of (w x)^2 over its products */
    double added;               /* the magnitudes of its bias and its scaled addends */
} reference_sum;

reference_sum reference_conv_sum_at(const heddle_conv_problem *problem,
                                    const heddle_conv_args *args, int64_t index);

/* The relative L2 error that any algorithm stays within on random tensors. */
double reference_conv_tolerance(const heddle_conv_problem *problem);

/* Returns the sum of the squares of all its terms. */
double reference_conv_dbias(const heddle_conv_problem *problem, const float *dy, double *dbias);

#endif
