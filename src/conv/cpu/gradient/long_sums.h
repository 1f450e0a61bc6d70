/* Sums that are added to very often, as a weight gradient is over millions of pixels. Equal terms
 * round the same way each time, so a float32 sum would lose a part in 2^25 with each addition.
 * Every few hundred additions the sums are therefore moved into *totals*, and only what that
 * rounds away stays behind. The error then does not grow with their number. */
#ifndef HD_CONV_CPU_GRADIENT_LONG_SUMS_H
#define HD_CONV_CPU_GRADIENT_LONG_SUMS_H

#include <stdint.h>

typedef struct {
    float *sums;
    int64_t floats;
    struct hd_totals *totals; /* NULL if there are too few additions to need any */
} hd_long_sums;

/* The memory for the totals of so many floats, in whole lines. 0 if they are not needed. */
int64_t hd_totals_bytes(int64_t floats, int64_t most_additions);

void hd_clear_long_sums(const hd_long_sums *sums);

/* Call this after each sum has been added to at most so many times more. */
void hd_count_additions(const hd_long_sums *sums, int64_t additions);

/* Leaves the whole in `sums`. */
void hd_close_long_sums(const hd_long_sums *sums);

#endif
