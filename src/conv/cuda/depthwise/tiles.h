/* Depthwise layers of any kernel, in both layouts, out of shared memory.
 *
 * A block has some channels, and brings a *tile* of their rows and columns in one plane to shared
 * memory. Each thread then takes a strip of columns in a few rows through the taps, by *pieces* of
 * a row of them. There are two kinds of kernel:
 *
 * - *Copied* tiles arrive by vectors, as they lie in the tensor, while the block works on the last
 *   one. They serve layers without strides or dilation.
 * - *Gathered* tiles arrive by elements, and are widened to float32. A piece's taps and a strip's
 *   columns must meet neighbours there. So under a stride, a spread or a dilation, the columns are
 *   sorted into *classes* by their remainder. The rows of a tile are all of one class. */
#ifndef HD_CONV_CUDA_DEPTHWISE_TILES_H
#define HD_CONV_CUDA_DEPTHWISE_TILES_H

#include "conv/cuda/parameters.h"
#include "cuda/divisor.h"

/* A thread's columns and its rows in forward and backward data, the most taps in a piece, and the
 * registers. Strips of 7 words keep neighbours out of each other's banks. */
enum {
    HD_COPIED_STRIP = 14,
    HD_COPIED_ROWS = 2,
    HD_COPIED_PIECE = 16,
    HD_COPIED_REGISTERS = 96,
    HD_COPIED_GRADIENT_REGISTERS = 80,
    HD_COPIED_PIXEL_BYTES = 64, /* of a tile in channels last */

    HD_GATHERED_STRIP = 7,
    HD_GATHERED_ROWS = 4,
    HD_GATHERED_PIECE = 8,
    HD_GATHERED_REGISTERS = 80,
    HD_GATHERED_GRADIENT_REGISTERS = 64,
    HD_GATHERED_BATCH = 8, /* the rows that a thread moves at once */
};

/* A bit for each length of piece that the kernels have. */
#define HD_COPIED_PIECES (1 << 16 | 1 << 15 | 1 << 13 | 1 << 8 | 1 << 7 | 0x3E)
#define HD_GATHERED_PIECES 0x1FE

/* One tensor's part of a tile. */
typedef struct {
    /* In shared memory, counted in its elements. A gathered box is [channel][row][class][column]. A
     * copied one has the tensor's order. In channels first, its rows keep their place within a
     * vector, and so start up to a vector late. */
    int at, channel_pitch, row_pitch, class_pitch;

    /* A thread moves a *run* of the rows of a *spot*: a vector, an element, or two that are
     * adjacent in the tensor. */
    hd_divisor by_channels, by_columns, by_runs;
    int runs_in_all, run_rows, first_row, end_row;

    /* If it is gathered. What is outside the tensor in every tile is left out, and stays zero. */
    int spot_length;
    int first_column; /* counts through the classes, from one column before the box */
    hd_divisor by_classes;

    /* If it is copied. */
    bool is_ragged; /* a row may start within a vector */
    bool joined;    /* a channel's rows are moved as one */

    /* In the tensor: the positions from one row of the box to the next, and between the columns of
     * a class. A 1-D layer may be `folded`, so that each row goes on where the last one ends: rows
     * then count columns too. */
    hd_divisor row_step;
    int column_step, height, width;
    bool folded;
    hd_gpu_strides strides;
} hd_tile_box;

/* A launch's settings. So many blocks as `teams` says have the same channels, and take the tiles in
 * turn. */
typedef struct {
    int channels, rows, strips, row_threads, teams, classes, pairs;

    /* The digits of a block's number before its team, of a tile's before its image, and of a
     * thread's. */
    hd_divisor by_channel_blocks, by_tap_planes;
    hd_divisor by_class_blocks, by_column_blocks, by_row_classes, by_row_blocks, by_planes;
    hd_divisor by_channels, by_strips, by_classes, by_row_threads;

    int images;
    int row_pitch, tap_row_pitch; /* in the source's box, for a row of results or of taps */
    hd_divisor by_multiplier, by_row_spread, by_column_spread;
    hd_tile_box source, destination;

    hd_divisor by_tap_step, by_pieces; /* between the taps of a class of a row; how many it has */
    int piece_taps;
    int strip_columns, thread_rows;
    int stage_elements; /* from a copied box to its twin, which the next tile fills */

    /* The weights follow the boxes, as [channel][source channel][tap] with an odd pitch. */
    hd_divisor by_channel_weights, by_taps;
    int weights_at; /* in floats */
    int tap_stride; /* among the caller's weights */
} hd_depthwise_tiling;

#endif
