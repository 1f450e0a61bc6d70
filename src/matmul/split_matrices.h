/* Split products of plain matrices, which are split into scratch memory first. */
#ifndef HD_MATMUL_SPLIT_MATRICES_H
#define HD_MATMUL_SPLIT_MATRICES_H

#include "matmul/matrix.h"
#include "matmul/split.h"

/* The room that a right matrix takes. hd_split_matrix_bytes() gives that of a left one. */
static inline int64_t hd_split_panels_bytes(int pieces, int64_t depth, int64_t columns) {
    return hd_times(hd_chunks(depth) * hd_divide_up(columns, HD_SPLIT_WIDTH),
                    hd_step_bytes(pieces));
}

/* A product of one tap that has neither operands nor a sink yet. */
hd_split_product hd_empty_split_product(const hd_split_kernel *kernel);

/* Each gives the product an operand. It sums over the columns of the left one. */
void hd_split_left(const hd_split_kernel *kernel, hd_matrix left, void *room,
                   hd_split_product *product);
void hd_split_right(const hd_split_kernel *kernel, hd_matrix right, void *room,
                    hd_split_product *product);

/* The same for a right matrix of that size which has been split already. */
void hd_use_split_right(const hd_split_kernel *kernel, const void *panels, int64_t depth,
                        int64_t columns, hd_split_product *product);

/* Sets `sums` to the product, or adds that to them. */
void hd_multiply_split(const hd_split_kernel *kernel, hd_split_product product, float *sums,
                       int64_t stride, bool accumulate);

#endif
