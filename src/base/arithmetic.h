/* Integer arithmetic on sizes. */
#ifndef HD_BASE_ARITHMETIC_H
#define HD_BASE_ARITHMETIC_H

#include <stdint.h>

#define HD_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline int64_t hd_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t hd_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t hd_clamp(int64_t value, int64_t least, int64_t most) {
    return hd_max(least, hd_min(value, most));
}

/* For a >= 0 and b > 0, as are the two below. */
static inline int64_t hd_divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t hd_round_up(int64_t a, int64_t b) {
    return hd_divide_up(a, b) * b;
}

static inline int64_t hd_round_down(int64_t a, int64_t b) {
    return a / b * b;
}

/* Products and sums of sizes saturate here, so that one test at the end of a calculation catches
 * an overflow anywhere in it. */
#define HD_HUGE (INT64_C(1) << 60)

static inline int64_t hd_times(int64_t a, int64_t b) {
    int64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? HD_HUGE : hd_min(product, HD_HUGE);
}

static inline int64_t hd_plus(int64_t a, int64_t b) {
    return hd_min(a + b, HD_HUGE);
}

#endif
