/* Division by a number that the host knows, in three instructions. */
#ifndef HD_CUDA_DIVISOR_H
#define HD_CUDA_DIVISOR_H

#include <stdint.h>

/* For n from 0 to 2^31 - 1, n / value is (n + (n * multiplier >> 32)) >> shift. */
typedef struct {
    int value, shift;
    unsigned multiplier;
} hd_divisor;

static inline hd_divisor hd_divisor_of(int64_t value) {
    int shift = 0;
    while (INT64_C(1) << shift < value)
        shift++;
    const uint64_t excess = (UINT64_C(1) << shift) - (uint64_t)value;
    const hd_divisor divisor = {(int)value, shift,
                                (unsigned)((excess << 32) / (uint64_t)value + 1)};
    return divisor;
}

#ifdef __CUDACC__
__device__ __forceinline__ int operator/(int n, const hd_divisor &divisor) {
    return static_cast<int>((n + __umulhi(n, divisor.multiplier)) >> divisor.shift);
}

__device__ __forceinline__ int operator%(int n, const hd_divisor &divisor) {
    return n - n / divisor * divisor.value;
}

/* Returns n % divisor, and leaves n / divisor. */
__device__ __forceinline__ int take_digit(int &n, const hd_divisor &divisor) {
    const int digit = n % divisor;
    n = n / divisor;
    return digit;
}
#endif

#endif
