/* The CPU's kernel for packing. */
#ifndef HD_BITPACK_PACK_H
#define HD_BITPACK_PACK_H

#include "bitpack/task.h"
#include "simd/shape.h"

/* Bytes `first` to `end` - 1 in each of some rows of the bits. */
typedef struct {
    int64_t row, rows;
    int64_t first, end;
} hd_bit_patch;

typedef struct {
    void (*pack)(const hd_bitpack_task *task, hd_bit_patch patch);
} hd_bitpack_kernels;

HD_DECLARE_KERNELS(hd_bitpack_kernels, hd_bitpack);

#endif
