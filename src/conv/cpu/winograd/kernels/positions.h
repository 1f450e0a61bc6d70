/* What the kernels for inputs and for outputs share. Both transform a tile's columns first, into a
 * small array, and then its rows. Each of those halves knows only its own axis as a constant. */
#ifndef HD_CONV_CPU_WINOGRAD_KERNELS_POSITIONS_H
#define HD_CONV_CPU_WINOGRAD_KERNELS_POSITIONS_H

#include "conv/cpu/winograd/kernels/transforms.h"

/* The kernels take a cache line of channels at a time, so that each line is touched once. */
enum {
    LINE_VECTORS = HD_LINE_FLOATS / LANES,
    LEAD = HD_LINE_FLOATS, /* there are more matrices than the hardware follows streams */
};

typedef vec half_transformed[HD_MAX_POINTS][LINE_VECTORS][HD_MAX_POINTS];

/* Of so many channels, those in one line. */
HD_INLINE int64_t vectors_in_line(int64_t channels) {
    return LINE_VECTORS == 1 ? 1 : hd_min(LINE_VECTORS, (channels + LANES - 1) / LANES);
}

/* Whether a tile uses its first point along an axis, and its last. */
typedef struct {
    bool first, last;
} ends;

HD_INLINE ends ends_of(hd_span span, hd_transform t) {
    return (ends){span.first == 0, span.end == t.outputs};
}

HD_INLINE bool uses_point(ends used, hd_transform t, int point) {
    const int kind = hd_kind_of(point, t);
    return kind == 1 || (kind == 0 ? used.first : used.last);
}

/* Where a tile's row would be in the first matrix, if that were of each kind. */
typedef struct {
    float *starts[HD_KINDS][HD_KINDS];
    int64_t down, across; /* floats from one position to the next */
} tile_rows;

HD_INLINE tile_rows rows_of(const hd_tile_block *block, hd_matrices matrices, const hd_tile *tile,
                            int64_t deeper) {
    tile_rows rows = {.down = block->tiling.columns.points * matrices.plane,
                      .across = matrices.plane};
    HD_UNROLL
    for (int i = 0; i < HD_KINDS; i++) {
        HD_UNROLL
        for (int j = 0; j < HD_KINDS; j++)
            rows.starts[i][j] =
                matrices.data +
                (tile->slots[i][j] + deeper * block->list.rows[i][j]) * matrices.row;
    }
    return rows;
}

/* The positions of a row or a column of a tile, or all those of a tile with a single axis. */
typedef struct {
    float *starts[HD_KINDS];
    int64_t stride;
} position_line;

HD_INLINE float *position_at(position_line line, hd_transform t, int point) {
    return line.starts[hd_kind_of(point, t)] + point * line.stride;
}

HD_INLINE position_line row_of_positions(const tile_rows *rows, hd_transform down, int i,
                                         int64_t channel) {
    float *const *starts = rows->starts[hd_kind_of(i, down)];
    const int64_t offset = i * rows->down + channel;
    return (position_line){{starts[0] + offset, starts[1] + offset, starts[2] + offset},
                           rows->across};
}

HD_INLINE position_line column_of_positions(const tile_rows *rows, hd_transform across, int j,
                                            int64_t channel) {
    const int kind = hd_kind_of(j, across);
    const int64_t offset = j * rows->across + channel;
    return (position_line){{rows->starts[0][kind] + offset, rows->starts[1][kind] + offset,
                            rows->starts[2][kind] + offset},
                           rows->down};
}

HD_INLINE position_line only_positions(const hd_tile_block *block, hd_matrices matrices,
                                       const hd_tile *tile, int64_t deeper) {
    const bool across = block->tiling.rows.points == 1;
    position_line line = {.stride = matrices.plane};
    HD_UNROLL
    for (int kind = 0; kind < HD_KINDS; kind++) {
        const int i = across ? 1 : kind, j = across ? kind : 1;
        line.starts[kind] =
            matrices.data + (tile->slots[i][j] + deeper * block->list.rows[i][j]) * matrices.row;
    }
    return line;
}

#endif
