/* Depthwise layers of any kernel, in both layouts, out of shared memory.
 *
 * A block has some channels. It widens a *tile* of their rows and columns in one plane to float32
 * in shared memory. Each thread then takes a strip of columns in a few rows through the taps, by
 * *pieces* of a row of them. The results return to memory the same way.
 *
 * A piece's taps, and a strip's columns, must meet neighbours in shared memory. So under a stride,
 * a spread or a dilation, the columns lie there sorted into *classes* by their remainder. The rows
 * of a tile are all of one class. */
#ifndef HD_CONV_CUDA_DEPTHWISE_TILES_H
#define HD_CONV_CUDA_DEPTHWISE_TILES_H

#include "conv/cuda/parameters.h"
#include "cuda/divisor.h"

enum {
    HD_TILE_STRIP = 7,       /* a thread's columns: an odd number, so neighbours meet in no bank */
    HD_TILE_THREAD_ROWS = 4, /* in forward and backward data */
    HD_TILE_PIECE = 8,       /* the most taps */
    HD_TILE_BATCH = 8,       /* the rows that a thread moves at once */
    HD_TILE_REGISTERS = 80,
    HD_TILE_GRADIENT_REGISTERS = 64,
};

/* One tensor's part of a tile. In shared memory it is [channel][row][class][column]. */
typedef struct {
    int at, channel_pitch, row_pitch, class_pitch; /* in floats */

    /* A thread moves a *run* of the rows of a *spot*: one channel of one column, or of a pair that
     * is adjacent in the tensor. Rows and columns that are outside it in every tile stay zero. */
    int spot_length, runs_in_all;
    hd_divisor by_channels, by_columns, by_runs, by_classes;
    int first_row, end_row, run_rows;
    int first_column; /* counts through the classes, from one column before the box */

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
    int channels, rows, strips, classes, row_threads, teams, pairs;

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
    int square; /* the size of a square kernel without strides, or 0 */

    /* The weights follow the boxes, as [channel][source channel][tap] with an odd pitch. */
    hd_divisor by_channel_weights, by_taps;
    int weights_at;
    int tap_stride; /* among the caller's weights */
} hd_tiling;

#endif
