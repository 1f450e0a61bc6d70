/* Test data, and the comparison of a result with its reference. */
#ifndef CHECK_REFERENCE_COMPARE_H
#define CHECK_REFERENCE_COMPARE_H

#include <stdint.h>

/* The next number of the repeatable sequence that `*state` holds. Any value is a good seed. */
uint64_t reference_random(uint64_t *state);

/* From that sequence: a whole number below `count`, and a number from 0 to below 1. */
int64_t reference_below(uint64_t *state, int64_t count);
double reference_share(uint64_t *state);

/* Fills `values` from that sequence, evenly between -1 and 1. */
void reference_fill(float *values, int64_t count, uint64_t *state);

/* The relative L2 error |actual - expected| / |expected| over the finite expected values. It is
 * infinite, never NaN, unless NaN, +Inf and -Inf stand in the same places on both sides. */
double reference_error(const float *actual, const double *expected, int64_t count);

/* The same for sums, whose terms have `squares` as the total of their squares. Its root is the norm
 * that they have by chance, and takes the place of |expected| where that is less: a sum that
 * cancels still has the rounding of its terms. */
double reference_error_of_sums(const float *actual, const double *expected, int64_t count,
                               double squares);

#endif
