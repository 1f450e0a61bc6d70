/* What this folder gives the registry. It is compiled for AVX-512 with BF16 alone. */
#ifndef HD_MATMUL_BFLOAT16_KERNELS_H
#define HD_MATMUL_BFLOAT16_KERNELS_H

#include "matmul/split.h"

extern const hd_splitting_kernels hd_splitting;

void hd_multiply_on_tiles(int pieces, const hd_split_product *product);
void hd_multiply_by_dots(int pieces, const hd_split_product *product);

#endif
