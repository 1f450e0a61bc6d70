/* Depthwise layers of any kernel, in both layouts, out of shared memory.
 *
 * A block widens a *tile* of some channels, rows and columns of one plane to float32 in shared
 * memory. Each thread then takes a strip of columns in a few rows through the taps, by *pieces* of
 * a row of them. The results return to memory the same way.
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
    HD_TILE_RUN = 10,        /* the most rows that a thread moves at once */
    HD_TILE_REGISTERS = 80,
    HD_TILE_GRADIENT_REGISTERS = 64,
};

/* One tensor's part of a tile. In shared memory it is [channel][row][class][column]. */
typedef struct {
    hd_divisor by_columns, by_classes, by_runs; /* the columns are those of all classes */
    int rows, run_rows;
    int at, channel_pitch, row_pitch, class_pitch; /* in floats */

    /* In the tensor: the positions from one row of the box to the next, and between the columns of
     * a class. A 1-D layer may be `folded`, so that each row goes on where the last one ends: rows
     * then count columns too. */
    hd_divisor row_step;
    int column_step, height, width;
    bool folded;
    hd_gpu_strides strides;
} hd_tile_box;

/* A launch's settings. */
typedef struct {
    int channels, rows, strips, classes, row_threads, teams;

    /* The digits of a tile's number before its image, and of a thread's. */
    hd_divisor by_channel_blocks, by_class_blocks, by_column_blocks, by_row_classes, by_row_blocks,
        by_planes;
    hd_divisor by_tap_planes; /* of a gradient's block */
    hd_divisor by_channels, by_strips, by_classes, by_row_threads;

    hd_gpu_axis row_axis; /* the layer's; in a 1-D layer, that of the images or the folds */
    int images;
    int row_pitch, tap_row_pitch; /* in the source's box, for a row of results or of taps */
    hd_divisor by_multiplier, by_row_spread, by_column_spread, by_plane_taps;
    hd_tile_box source, destination;

    hd_divisor by_tap_step,
        by_pieces; /* between the taps of a class of a row; and how many it has */
    int piece_taps;
    int square;     /* the size of a square kernel without strides, or 0 */
    int tap_stride; /* among the caller's weights, where a plane's taps are evenly spaced */
    int weights_at; /* as [channel][tap of a plane], with an odd pitch */
} hd_tiling;

#endif
