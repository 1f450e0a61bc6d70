/* The loop behind heddle_cpu_measure_peak(). */
#ifndef HD_SIMD_PEAK_H
#define HD_SIMD_PEAK_H

#include "simd/shape.h"

typedef struct {
    /* Runs `rounds` rounds of multiply-adds on registers alone, and returns their FLOP count. */
    double (*spin)(int64_t rounds);
} hd_peak_kernels;

HD_DECLARE_KERNELS(hd_peak_kernels, hd_peak);

#endif
