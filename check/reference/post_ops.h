/* Post-ops in float64. */
#ifndef CHECK_REFERENCE_POST_OPS_H
#define CHECK_REFERENCE_POST_OPS_H

#include "heddle/post_ops.h"

typedef struct {
    double value;
    double gain;  /* about how much the chain enlarges an error of the value; at least 1 */
    double added; /* the magnitudes to which its own rounding errors are in proportion */
} reference_finished;

/* What a chain makes of one value, which has its bias already. */
reference_finished reference_post_ops(const heddle_post_op *ops, int64_t count, double value,
                                      double addend, double slope);

/* The derivative of a chain that reads no tensor. Near a kink, rounding would decide its side. */
double reference_slope(const heddle_post_op *ops, int64_t count, double value);
bool reference_is_near_a_kink(const heddle_post_op *op, double input);

#endif
