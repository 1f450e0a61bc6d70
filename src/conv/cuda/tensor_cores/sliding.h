/* 3x3 layers with narrow groups in channels last, by warps that keep their weights in registers.
 *
 * The columns of all images are laid side by side, with their padding between them, and cut into
 * *strips* of 16. The strips are laid end to end in the same way, which gives one run of rows for a
 * *slab* of channels. Each warp slides down its own part of that. It loads each row of the source
 * once, and adds it to the three rows of the destination that read it. A *bundle* of groups, of 16,
 * 24 or 32 channels, counts as one group with zeros among its weights. */
#ifndef HD_CONV_CUDA_TENSOR_CORES_SLIDING_H
#define HD_CONV_CUDA_TENSOR_CORES_SLIDING_H

#include "cuda/divisor.h"

#include <stdbool.h>

enum {
    HD_SLIDING_COLUMNS = 16,
    HD_SLIDING_RING_ROWS = 6, /* that a warp has in shared memory, or on their way there */
    HD_SLIDING_WARPS = 8,     /* the most in a block */
    HD_SLIDING_REGISTERS = 255,
};

/* A slab's channels in the source and in the destination: 64 bytes if registers allow. */
#define HD_SLIDING_INPUTS(bundle, element_bytes)                                                   \
    ((bundle) == 16 && (element_bytes) == 2 ? 32 : (bundle))
#define HD_SLIDING_OUTPUTS(bundle, element_bytes, gradient)                                        \
    ((bundle) == 32 && ((element_bytes) == 4 || (gradient))                                        \
         ? 16                                                                                      \
         : HD_SLIDING_INPUTS(bundle, element_bytes))

typedef struct {
    int warps, rows; /* in a block; that each of them gives */
    hd_divisor slabs, group_channels;
    hd_divisor width, height; /* from one image to the next, and from one strip to the next */
    int warp_bytes;           /* of shared memory, which begins with them */
} hd_sliding;

#endif
