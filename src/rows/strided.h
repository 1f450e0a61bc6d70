/* The CPU's kernel for a softmax along an axis that is not the last. Each lane has a row. */
#ifndef HD_ROWS_STRIDED_H
#define HD_ROWS_STRIDED_H

#include "heddle/rows.h"
#include "rows/tensors.h"
#include "simd/shape.h"

enum {
    HD_STRIDED_ROWS = 128 /* the most in one call */
};

typedef struct {
    /* Takes `rows` neighbouring rows, of which the first begins at element `start`. */
    void (*run)(const heddle_rows_problem *problem, const hd_rows_tensors *tensors, int64_t start,
                int64_t rows);
} hd_strided_kernels;

HD_DECLARE_KERNELS(hd_strided_kernels, hd_strided);

#endif
