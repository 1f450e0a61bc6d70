/* The kernels of pooling and reductions, which fold many values into their sum or their maximum.
 * Steps count floats. */
#ifndef HD_SEQUENCE_NODES_FOLDS_H
#define HD_SEQUENCE_NODES_FOLDS_H

#include "simd/shape.h"

#include <stdint.h>

typedef struct {
    int64_t count, step;
} hd_run;

/* Windows of one shape, side by side, over pixels whose channels are adjacent. */
typedef struct {
    const float *first;
    hd_run taps[3];
    int64_t channels;
    hd_run windows;
    int64_t result_step;
    float divisor; /* of a sum */
} hd_patch;

/* Long folds go through *totals* in float64: in float32, 2^20 values of 0.7 have a mean of 0.6927.
 * An array of totals has room for a multiple of HD_TOTALS_MULTIPLE. */
enum {
    HD_TOTALS_MULTIPLE = HD_AVX512_LANES
};

typedef struct {
    /* In float32 throughout, so a sum must be short. */
    void (*windows)(const hd_patch *patch, float *result);

    void (*start)(double *totals, int64_t count);

    /* Folds the terms from first + i * outputs.step on into total i. One of the steps is 1. */
    void (*take)(const float *first, hd_run terms, hd_run outputs, double *totals);

    /* Folds several arrays of `count` totals into one of results. Their step counts totals. */
    void (*finish)(const double *totals, hd_run arrays, int64_t count, double divisor,
                   float *result);
} hd_fold;

typedef struct {
    hd_fold sum, maximum;
} hd_fold_kernels;

HD_DECLARE_KERNELS(hd_fold_kernels, hd_folds);

static inline const hd_fold *hd_fold_for(heddle_isa isa, bool maximum) {
    const hd_fold_kernels *kernels = HD_KERNELS_FOR(hd_folds, isa);
    return maximum ? &kernels->maximum : &kernels->sum;
}

#endif
