/* Depthwise convolution with large kernels, as products with banded matrices.
 *
 * A row of taps turns a row of the source into one of the destination by a matrix with one tap on
 * each diagonal. A warp has one channel, which shared memory holds as a *sheet* of 32-bit words.
 * Its products give 16 columns of one row in each of eight *strips*, which are runs of rows of any
 * of the tile's images. The next row of taps meets the same rows of the source one place further up
 * in the strips, so they stay in registers.
 *
 * In backward weights the product is the gradient itself. Its row p reads x from p rows further
 * down, its column q reads dy from q columns further left, and its depth goes along a row.
 *
 * A word of 16-bit values has two neighbouring columns, or in backward weights two images. */
#ifndef HD_CONV_CUDA_TENSOR_CORES_BANDED_H
#define HD_CONV_CUDA_TENSOR_CORES_BANDED_H

#include "conv/cuda/tensor_cores/tiling.h"

enum {
    HD_BANDED_STRIPS = 8,
    HD_BANDED_STRIP_ROWS = 8, /* at most */
    HD_BANDED_COLUMNS = 16,   /* that a warp takes at a time */
    HD_BANDED_TAPS = 32,      /* backward weights: the most rows and columns of taps for a block */
    HD_BANDED_REGISTERS = 80,
    HD_BANDED_WIDE_REGISTERS = 128,
};

/* How shared memory holds a box. Bytes that no word of it has are zero, and stand for padding. */
typedef struct {
    int start, sheet_bytes, image_bytes, row_bytes;
    int zeros; /* where a sheet has a row of them */
    int table; /* where shared memory has a Line for each row of each image */
    int lines, words;
    int vectors; /* a flag: an aligned tensor has whole vectors of channels */
} hd_sheets;

typedef struct {
    struct {
        int channels;              /* and warps, in a block */
        int images, rows, columns; /* of a tile */
        int strip_rows;
    } choice;
    hd_tiling tiling;
    hd_divisor chunks; /* of 16 bytes in a block's channels */
    hd_sheets source, dy;

    /* Forward and backward data. */
    hd_divisor strip_rows, image_strips, band_words;
    int column_products;         /* that a row of taps makes with a row of a tile */
    int band_bytes, stage_bytes; /* for a warp */
    int bands, stages, strip_offsets, strip_slots;

    /* Backward weights: the slabs that share the rows and the columns of taps. */
    hd_divisor tap_ranges[2];
} hd_banded;

#endif
