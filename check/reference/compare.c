#include "check/reference/compare.h"

#include <math.h>

/* Two steps of Knuth's 64-bit linear congruential generator, of which only the top halves are
 * random enough to keep. */
uint64_t reference_random(uint64_t *state) {
    uint64_t bits = 0;
    for (int half = 0; half < 2; half++) {
        *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
        bits = bits << 32 | *state >> 32;
    }
    return bits;
}

int64_t reference_below(uint64_t *state, int64_t count) {
    return (int64_t)(reference_random(state) % (uint64_t)count);
}

double reference_share(uint64_t *state) {
    return (double)(reference_random(state) >> 11) * 0x1p-53;
}

void reference_fill(float *values, int64_t count, uint64_t *state) {
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(2 * reference_share(state) - 1);
}

double reference_error(const float *actual, const double *expected, int64_t count) {
    return reference_error_of_sums(actual, expected, count, 0);
}

double reference_error_of_sums(const float *actual, const double *expected, int64_t count,
                               double squares) {
    double difference = 0, size = 0;
    for (int64_t i = 0; i < count; i++) {
        if (isfinite(expected[i]) && isfinite(actual[i])) {
            difference += (actual[i] - expected[i]) * (actual[i] - expected[i]);
            size += expected[i] * expected[i];
        } else if (actual[i] != expected[i] && !(isnan(actual[i]) && isnan(expected[i]))) {
            return INFINITY;
        }
    }
    return difference == 0 ? 0 : sqrt(difference / fmax(size, squares));
}
