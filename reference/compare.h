/* Test data, and the comparison of a result with its reference. */
#ifndef REFERENCE_COMPARE_H
#define REFERENCE_COMPARE_H

#include <stdint.h>

/* The next number of the repeatable sequence that `*state` holds. Any value is a good seed. */
uint64_t reference_random(uint64_t *state);

/* Fills `values` from that sequence, evenly between -1 and 1. */
void reference_fill(float *values, int64_t count, uint64_t *state);

/* The relative L2 error |actual - expected| / |expected| over the finite expected values. It is
 * infinite, never NaN, unless NaN, +Inf and -Inf stand in the same places on both sides. */
double reference_error(const float *actual, const double *expected, int64_t count);

#endif
