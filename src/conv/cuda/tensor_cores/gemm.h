/* Convolution as an implicit matrix product, for layers with few channels in a group or a tensor.
 *
 * A row of the product is a *cell*: a few neighbouring pixels of the destination, its *phases*,
 * that read one *window* of the source. A column is a channel of a phase. The depth goes through
 * the window, in *chunks* of 16 bytes: some channels of one pixel, or up to four of each of a
 * *pair*. A *bundle* of groups counts as one group. Wherever a phase has no tap or a channel
 * belongs to another group, the matrix of weights has a zero.
 *
 * A warp works on a *panel* of up to 32 columns, from one, two or four bundles. A block keeps to a
 * *slab* of panels, and walks through *tiles* of cells. It copies the *patch* of the source under a
 * tile to shared memory, one *slice* of the depth at a time. There, each chunk of the product is
 * at the sum of an offset for its cell and one for its depth, whatever the strides. */
#ifndef HD_CONV_CUDA_TENSOR_CORES_GEMM_H
#define HD_CONV_CUDA_TENSOR_CORES_GEMM_H

#include "conv/cuda/tensor_cores/tiling.h"

enum {
    HD_GEMM_WARPS = 16, /* the most in a block */
    HD_GEMM_WARP_CELLS = 32,
    HD_GEMM_STAGE_BYTES = 32 * 32 * 4, /* through which a warp's sums leave */
    HD_GEMM_REGISTERS = 80,
    HD_GEMM_WIDE_REGISTERS = 128, /* the latter for float32 and gradients */

    /* Backward weights: a warp sums so many rows of a panel's matrix. They end up in shared memory,
     * with one more for the bias. */
    HD_GEMM_WARP_DEPTH = 48,
    HD_GEMM_SUMS_PITCH = 33,
    HD_GEMM_SUMS_BYTES = (HD_GEMM_WARP_DEPTH + 1) * HD_GEMM_SUMS_PITCH * 4,
};

/* How shared memory holds a box: the patch, or the cells themselves. */
typedef struct {
    /* Its positions are numbered as *slots*. A row's columns are dealt into `split` runs of `run`
     * slots, so that neighbouring cells read neighbouring slots. */
    hd_divisor run, split, slots;
    int table; /* where shared memory has a Slot for each */

    int pairs;                        /* a flag */
    int vectors;                      /* a flag: an aligned tensor's chunks are whole and aligned */
    int channels, bundle_channels;    /* in the tensor */
    hd_divisor chunks, bundle_chunks; /* in the box */

    /* A slot's chunks are adjacent. So that eight neighbouring slots have a chunk in different
     * banks, their distance is an odd number of chunks, or else each has them in another order: the
     * chunk at a is moved to a ^ (a >> swizzle_shift & swizzle_mask). */
    int slot_bytes, swizzle_shift, swizzle_mask;
} hd_chunks;

/* What the planner chooses. */
typedef struct {
    int bundle;  /* groups */
    int fold[2]; /* a cell has so many times the rows and columns that it needs */
    int panels;  /* in a slab */
    int slices;  /* of a bundle's chunks, or with `sliced_rows` of the window's rows */
    int tile[HD_BOX_AXES];
    int warps, buffers;
    int depth_warps; /* backward weights: those that share a panel's rows. Others share the cells */
    int sliced_rows;
    int octets; /* a panel has at most 8 times so many columns */
} hd_gemm_choice;

typedef struct {
    hd_gemm_choice choice;
    hd_tiling tiling;
    hd_chunks patch, cells;

    /* Position i of a window is i * spacing from its start. Phase p reads it with the tap
     * (i * spacing * spread + lead - p * stride) / dilation, if there is one. */
    struct {
        hd_divisor positions, phases, dilation;
        int step, spacing, lead;
    } window[HD_BOX_AXES - 1];

    hd_divisor group_outputs, bundle_outputs;
    hd_divisor bundle_panels;         /* 1 if a panel has several bundles */
    int panel_bundles, bundle_octets; /* the latter: a bundle's columns in a panel, over 8 */
    hd_divisor panel_columns, slab_panels;
    int window_chunks;       /* in a slice */
    hd_divisor depth;        /* the same, rounded up to whole products */
    hd_divisor depth_ranges; /* backward weights: the slabs that share those chunks */

    /* Places in shared memory, which begins with the buffers. */
    int second_buffer, dy, weights, stages, stage_bytes, cell_offsets, depth_offsets, columns;
} hd_gemm;

#endif
