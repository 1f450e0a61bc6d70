/* What the guard's verdicts on data and on gradients share: maps of the sizes of a strip's pixels.
 */
#ifndef HD_CONV_CPU_WINOGRAD_SIZE_MAPS_H
#define HD_CONV_CPU_WINOGRAD_SIZE_MAPS_H

#include "conv/cpu/winograd/guard.h"

#include <string.h>

/* One rounding, over the promised error. */
#define HD_ROUNDING_SHARE (0x1p-24 / 1e-4)

/* The transforms multiply by less than 2^12, and a gradient sums at most 2^12 tiles before it is
 * folded. Sizes and their products below this cannot overflow. */
#define HD_LARGEST_SIZE 0x1p100

/* Tiles side by side. Row and column 0 of its maps are those of the first tile's transform. */
typedef struct {
    const hd_tile_block *block;
    const hd_guard_kernels *kernels;
    hd_tile *tiles;
    int64_t count;
    int64_t columns, source_columns; /* of its outputs, and of what they read */
} hd_measured_strip;

static inline hd_measured_strip hd_measured_strip_at(const hd_tile_block *block, int64_t first,
                                                     int64_t end) {
    hd_tile *tiles = block->list.tiles + first;
    const int64_t count = hd_strip_length(tiles, block->list.tiles + end, block->tiling);
    const int64_t last = tiles[count - 1].column.origin - tiles->column.origin;
    return (hd_measured_strip){
        block, HD_KERNELS_FOR(hd_guard, block->job->isa), tiles,
        count, last + block->tiling.columns.outputs,      last + block->tiling.columns.points};
}

static inline int64_t hd_column_of(const hd_measured_strip *s, const hd_tile *tile) {
    return tile->column.origin - s->tiles->column.origin;
}

/* Maps the sizes of what the strip reads of the source or of dy, with zeros round it. Without
 * `weights` they are plain, and there is no lower map. */
static inline void hd_map_sizes(const hd_measured_strip *s, bool dy, int64_t deeper,
                                heddle_range channels, const hd_weight_sizes *weights,
                                hd_map_row *upper, hd_map_row *lower) {
    const hd_patch patch =
        (dy ? hd_dy_patch : hd_source_patch)(s->block, (hd_strip){s->tiles, s->count, deeper});
    memset(upper, 0, (size_t)s->block->tiling.rows.points * sizeof *upper);
    if (weights)
        memset(lower, 0, (size_t)s->block->tiling.rows.points * sizeof *lower);
    for (int64_t i = 0; i < patch.rows.count; i++) {
        const int64_t row = patch.rows.first + i, column = patch.columns.first;
        const hd_pixel_run run = {patch.data + i * patch.row + channels.first * patch.channel,
                                  patch.columns.count,
                                  channels.count,
                                  patch.pixel,
                                  patch.channel,
                                  patch.row};
        if (weights)
            s->kernels->size_weighted(&run, weights->values,
                                      weights->values + hd_low_at(s->block->job->conv),
                                      upper[row] + column, lower[row] + column);
        else
            s->kernels->size_plain(&run, upper[row] + column);
    }
}

static inline float hd_largest(const float *values, int64_t count) {
    float top = 0;
    for (int64_t i = 0; i < count; i++)
        top = values[i] > top ? values[i] : top;
    return top;
}

#endif
