/* The plain matrix product of a strided matrix and a panel, into scratch memory. */
#ifndef HD_CONV_PRODUCT_H
#define HD_CONV_PRODUCT_H

#include "conv/tile.h"

/* sums[r * sums_stride + c] = the sum over k < depth of
 *                             matrix[r * stride + k] * panel[k * width + c] */
typedef struct {
    const float *matrix;
    int64_t rows, depth, stride; /* at least one row */
    const float *panel;
    int64_t width; /* whole vectors, a tile's at most */
    float *sums;
    int64_t sums_stride;
    bool accumulate;
    hd_prefetch prefetch[HD_PREFETCHES];
} hd_product;

typedef struct {
    void (*multiply)(const hd_product *product);
    void (*multiply_transposed)(const hd_product *product); /* by matrix[k * stride + r] */
} hd_product_kernels;

HD_DECLARE_KERNELS(hd_product_kernels, hd_product);

#endif
