/* A run of packing or unpacking, as the kernels of both devices take it. For C and CUDA. */
#ifndef HD_BITPACK_TASK_H
#define HD_BITPACK_TASK_H

#include "bitpack/exact_comparison.h"
#include "heddle/bitpack.h"

/* On a GPU, a block loads so many vectors of 16 bytes for each of its threads. */
enum {
    HD_BITPACK_THREADS = 128,
    HD_BITPACK_VECTORS = 8,
    HD_UNPACK_VECTORS = 4, /* or stores so many */
    HD_BITPACK_REGISTERS = 56,
    HD_BITPACK_COLUMN_REGISTERS = 80, /* with a threshold for each column */
};

typedef struct {
    /* Rows that need no padding and share their threshold are joined into one here. */
    heddle_bitpack_problem problem;
    int64_t row_bytes; /* of the bits */

    const void *x;
    uint8_t *bits, *unpacked;

    /* If `threshold` is NULL, a bit is (x > bound) != inverted, and `bound` holds an x's bytes. */
    const void *threshold;
    uint64_t bound;
    bool inverted;
} hd_bitpack_task;

/* Reverses each byte. */
HD_ANYWHERE uint64_t hd_mirror_bytes(uint64_t bits) {
    bits = (bits & 0x0F0F0F0F0F0F0F0F) << 4 | (bits >> 4 & 0x0F0F0F0F0F0F0F0F);
    bits = (bits & 0x3333333333333333) << 2 | (bits >> 2 & 0x3333333333333333);
    return (bits & 0x5555555555555555) << 1 | (bits >> 1 & 0x5555555555555555);
}

/* One byte of the bits, for a threshold of any type. */
HD_ANYWHERE uint8_t hd_pack_exactly(const hd_bitpack_task *task, int64_t row, int64_t byte) {
    const heddle_bitpack_problem *p = &task->problem;
    unsigned bits = 0;
    for (int64_t bit = 0, column = 8 * byte; bit < 8 && column < p->width; bit++, column++) {
        const int64_t index = p->threshold_kind == HEDDLE_THRESHOLD_PER_COLUMN ? column : 0;
        const hd_exact threshold = task->threshold
                                       ? hd_exact_at(p->threshold_dtype, task->threshold, index)
                                       : hd_exact_of(p->dtype, task->bound);
        const unsigned set = hd_exceeds(hd_exact_at(p->dtype, task->x, row * p->width + column),
                                        threshold) != task->inverted;
        bits |= set << (p->bit_order == HEDDLE_BIT_ORDER_BIG ? 7 - bit : bit);
    }
    return (uint8_t)bits;
}

/* The eight bytes of 0 or 1 that a byte stands for, the first in the lowest place. Each product
 * holds eight copies of the byte: nine bits apart, so that each bit tops one byte, or eight bits
 * apart. */
HD_ANYWHERE uint64_t hd_spread_bits(uint8_t byte, heddle_bit_order order) {
    if (order == HEDDLE_BIT_ORDER_BIG)
        return byte * UINT64_C(0x8040201008040201) >> 7 & 0x0101010101010101;
    const uint64_t own_bits = byte * UINT64_C(0x0101010101010101) & 0x8040201008040201;
    return (own_bits + 0x7F7F7F7F7F7F7F7F) >> 7 & 0x0101010101010101;
}

#endif
