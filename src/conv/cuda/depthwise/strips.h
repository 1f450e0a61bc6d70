/* Depthwise layers with 3x3, 5x5 or 7x7 taps in a plane, channels last, out of registers.
 *
 * A warp has a *chunk* of 32 channels, one for each lane. It takes a *strip* of a few columns and
 * some rows, and walks down it. The source's rows reach it through a ring in shared memory, some
 * steps ahead. Each is read once, and meets every row of taps. A dilated layer is walked as its
 * sub-images. */
#ifndef HD_CONV_CUDA_DEPTHWISE_STRIPS_H
#define HD_CONV_CUDA_DEPTHWISE_STRIPS_H

#include "cuda/divisor.h"

/* A launch's settings. A block has `warps` for each of its `chunks`. So many blocks as `teams` says
 * have the same channels, and their warps take the strips in turn. */
typedef struct {
    int chunks, warps, teams, strip_rows, strip_columns;

    /* The digits of a block's number, before its team; and those of a strip's, before its image. */
    hd_divisor by_channel_blocks, by_tap_planes;
    hd_divisor by_column_dilation, by_columns, by_planes, by_row_dilation, by_rows;

    hd_divisor by_chunks, by_taps;
    unsigned column_bytes; /* from one to the next of a strip, in both tensors */
    int ring_bytes;        /* of a warp; the weights follow those of all */
} hd_strip_walk;

/* The kernels: their role, the size of the kernel, its stride and spread, a strip's columns, the
 * steps in a ring, and the registers. `flat` is for forward and backward data with one plane,
 * `deep` for those with any planes, and `gradient` for backward weights. */
/* clang-format off */
#define HD_STRIP_KERNELS(ROW)          \
    ROW(flat,     3, 1, 1,  7, 4,  72) \
    ROW(flat,     3, 1, 1, 14, 4, 128) \
    ROW(flat,     3, 2, 1,  7, 3,  80) \
    ROW(flat,     3, 1, 2, 16, 4, 128) \
    ROW(flat,     5, 1, 1,  7, 4, 128) \
    ROW(flat,     5, 1, 1, 14, 4, 168) \
    ROW(flat,     5, 2, 1,  7, 3, 128) \
    ROW(flat,     5, 1, 2, 14, 4, 168) \
    ROW(flat,     7, 1, 1,  7, 4, 168) \
    ROW(flat,     7, 2, 1,  7, 3, 168) \
    ROW(flat,     7, 1, 2,  8, 4, 168) \
    ROW(deep,     3, 1, 1, 16, 4, 128) \
    ROW(deep,     5, 1, 1, 16, 4, 168) \
    ROW(deep,     5, 1, 1,  8, 4,  96) \
    ROW(deep,     7, 1, 1,  8, 4, 128) \
    ROW(gradient, 3, 1, 1,  7, 3,  72) \
    ROW(gradient, 3, 1, 1, 14, 3, 128) \
    ROW(gradient, 3, 2, 1,  7, 3,  80) \
    ROW(gradient, 5, 1, 1,  7, 3, 128) \
    ROW(gradient, 5, 1, 1, 14, 3, 168) \
    ROW(gradient, 5, 2, 1,  7, 3, 128) \
    ROW(gradient, 7, 1, 1,  7, 3, 168) \
    ROW(gradient, 7, 2, 1,  7, 3, 168)
/* clang-format on */

#endif
