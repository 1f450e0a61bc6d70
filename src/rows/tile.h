/* The CPU's kernels for contiguous rows. They work on a tile of floats that fits a cache: a few
 * short rows, a long one, or a segment of one. A first pass sums up each row, and a second one
 * writes it. A row's result depends on nothing but its values: neither on its place in the tile or
 * in memory, nor on which pass sums it up. */
#ifndef HD_ROWS_TILE_H
#define HD_ROWS_TILE_H

#include "heddle/rows.h"
#include "simd/shape.h"

enum {
    HD_MAX_TILE_ROWS = 64
};

/* Of a row or a segment, by operation:
 *
 *                     anchor           first                 second
 *   softmax           the largest t    sum of exp(t - anchor)
 *     backward                         sum of y * dy or of dy
 *   layer norm        near the mean    sum of d = x - anchor   sum of d * d
 *   RMS norm          0                                        sum of d * d
 *
 * The backward pass of a norm also sums g = dy * weight, and g * d. */
typedef struct {
    float anchor, first, second, g, g_times_d;
} hd_summary;

typedef struct {
    const heddle_rows_problem *problem;
    int64_t rows, columns;
    const float *source, *dy, *dsum; /* rows x columns, as is the result */
    const float *weight, *bias;      /* for the tile's columns; each may be NULL */
    float *result;
    float *dweight, *dbias; /* to add to; both or neither are NULL */

    /* Unless NULL, a softmax's first pass leaves its exponentials here for the second. */
    float *exponentials;

    /* What the first pass prefetches, as much as the tile holds: the next tile's inputs. It is
     * never read, and need not all exist. */
    const char *next_source, *next_dy;
    bool stream;
} hd_tile;

typedef struct {
    void (*summarize)(const hd_tile *tile, hd_summary *summaries);
    void (*write)(const hd_tile *tile, const hd_summary *summaries);

    /* Only forward. Writes `count` tiles of this size, which follow each other in `source` and
     * `result`, and sums up the tile after each meanwhile. It leaves the last such summaries. */
    void (*overlap)(const hd_tile *first, int64_t count, hd_summary *summaries);
} hd_tile_passes;

typedef struct {
    hd_tile_passes forward, backward;
} hd_tile_kernels;

HD_DECLARE_KERNELS(hd_tile_kernels, hd_softmax);
HD_DECLARE_KERNELS(hd_tile_kernels, hd_norm);

#endif
