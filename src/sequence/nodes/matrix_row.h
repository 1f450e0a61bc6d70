/* One row times a matrix that is read where it lies: packing would take longer than the product. */
#ifndef HD_SEQUENCE_NODES_MATRIX_ROW_H
#define HD_SEQUENCE_NODES_MATRIX_ROW_H

#include "matmul/matrix.h"
#include "simd/shape.h"

typedef struct {
    /* The row's values are adjacent. Sets `sums`, or adds to them, in whole vectors. */
    void (*multiply)(const float *row, const hd_matrix *matrix, float *sums, bool accumulate);
} hd_matrix_row_kernels;

HD_DECLARE_KERNELS(hd_matrix_row_kernels, hd_matrix_row);

#endif
