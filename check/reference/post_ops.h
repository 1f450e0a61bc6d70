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

#endif
