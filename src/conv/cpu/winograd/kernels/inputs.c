/* From pixels to positions: the input transform, and that of dy. */
#include "conv/cpu/winograd/kernels/positions.h"

/* Some channels of a tile's pixels. Pixel (i, j) of its transform is at `start` plus i and j times
 * the strides. Those outside the ranges count as zeros. */
typedef struct {
    const float *data;
    int64_t start, row, pixel;
    heddle_range rows, columns;
    int64_t channels; /* from `start` on */
} pixels;

HD_INLINE pixels pixels_of(const hd_patch *patch, const hd_strip *strip, const hd_tile *tile) {
    const int64_t first =
        patch->columns.first - (tile->column.origin - strip->tiles->column.origin);
    return (pixels){patch->data,
                    -patch->rows.first * patch->row - first * patch->pixel,
                    patch->row,
                    patch->pixel,
                    patch->rows,
                    {first, patch->columns.count},
                    0};
}

HD_INLINE bool holds(heddle_range range, int64_t index) {
    return hd_inside(index - range.first, range.count);
}

HD_INLINE bool covers(heddle_range range, int64_t count) {
    return range.first <= 0 && range.first + range.count >= count;
}

HD_INLINE const float *pixel_at(pixels p, int64_t i, int64_t j) {
    return p.data + (p.start + i * p.row + j * p.pixel);
}

/* GCC would otherwise load a pixel again for each use. By then it may have left L1, where all rows
 * of an image tend to share one set. */
HD_INLINE vec load_once(const float *from) {
    typedef vec unaligned __attribute__((aligned(sizeof(float)), may_alias));
    return *(const volatile unaligned *)from;
}

/* One vector of so many pixels of a column. A `whole` one has all of them, and all their lanes. The
 * others do without a branch for each pixel, which would multiply the code. */
HD_INLINE void load_column(pixels p, int count, int j, int64_t vector, bool whole, vec *values) {
    if (whole) {
        HD_UNROLL
        for (int i = 0; i < count; i++)
            values[i] = load_once(pixel_at(p, i, j) + vector * LANES);
        return;
    }
    if (p.channels >= HD_LINE_FLOATS && holds(p.columns, j)) {
        HD_UNROLL
        for (int i = 0; i < count; i++) {
            const int32_t present = -(int32_t)holds(p.rows, i);
            const int64_t row = p.rows.first + ((i - p.rows.first) & present);
            values[i] = (vec)((vec_int)vec_load(pixel_at(p, row, j) + vector * LANES) & present);
        }
        return;
    }
    vec some[HD_MAX_POINTS];
    const int64_t lanes = hd_min(LANES, p.channels - vector * LANES);
    const int64_t end = holds(p.columns, j) ? hd_min(p.rows.first + p.rows.count, count) : 0;
    HD_UNROLL
    for (int i = 0; i < count; i++)
        some[i] = vec_zero();
#pragma GCC unroll 1
    for (int64_t i = p.rows.first; i < end; i++)
        some[i] = vec_load_first(pixel_at(p, i, j) + vector * LANES, lanes);
    HD_UNROLL
    for (int i = 0; i < count; i++)
        values[i] = some[i];
}

HD_INLINE void clear_column(hd_transform down, half_transformed half, int j) {
    for (int i = 0; i < down.points; i++)
        for (int v = 0; v < LINE_VECTORS; v++)
            half[i][v][j] = vec_zero();
}

HD_INLINE void store_positions(hd_transform t, const vec *values, position_line to, ends used,
                               int64_t offset) {
    HD_UNROLL
    for (int point = 0; point < t.points; point++)
        if (uses_point(used, t, point))
            vec_store(position_at(to, t, point) + offset, values[point]);
}

/* Where the second half of a transform goes. */
typedef struct {
    const tile_rows *rows;
    hd_transform down;
    int first_row, end_row;
    ends columns;
} targets;

HD_INLINE targets targets_of(const tile_rows *rows, hd_tiling tiling, const hd_tile *tile) {
    return (targets){rows, tiling.rows, tile->row.first, hd_end_point(tile->row, tiling.rows),
                     ends_of(tile->column, tiling.columns)};
}

HD_INLINE void transform_rows(hd_transform across, transform_function *function,
                              half_transformed half, targets to, int64_t channel, int64_t vectors) {
#pragma GCC unroll 1
    for (int i = to.first_row; i < to.end_row; i++) {
        const position_line row = row_of_positions(to.rows, to.down, i, channel);
        HD_UNROLL
        for (int j = 0; j < across.points; j++)
            prefetch_to_l1(position_at(row, across, j) + LEAD);
#pragma GCC unroll 1
        for (int64_t v = 0; v < vectors; v++) {
            vec t[HD_MAX_POINTS];
            function(across, half[i][v], t);
            store_positions(across, t, row, to.columns, v * LANES);
        }
    }
}

/* ---- The source ---- */

/* `lead` goes from a pixel to the line that is read after this one. */
HD_INLINE void transform_input_columns(hd_transform down, pixels p, int columns, bool whole,
                                       int64_t lead, half_transformed half) {
    const int64_t vectors = whole ? LINE_VECTORS : vectors_in_line(p.channels);
#pragma GCC unroll 1
    for (int j = 0; j < columns; j++) {
        if (!holds(p.columns, j)) {
            clear_column(down, half, j);
            continue;
        }
        HD_UNROLL
        for (int i = 0; i < down.points; i++)
            if (whole)
                prefetch_to_l1(pixel_at(p, i, j) + lead);
#pragma GCC unroll 1
        for (int64_t v = 0; v < vectors; v++) {
            vec d[HD_MAX_POINTS], t[HD_MAX_POINTS];
            load_column(p, down.points, j, v, whole, d);
            input_transform(down, d, t);
            HD_UNROLL
            for (int i = 0; i < down.points; i++)
                half[i][v][j] = t[i];
        }
    }
}

static void transform_tile(const hd_tile_block *block, const hd_tile *tile, int64_t deeper,
                           pixels p, hd_matrices inputs) {
    const hd_tiling tiling = block->tiling;
    const tile_rows rows = rows_of(block, inputs, tile, deeper);
    const targets to = targets_of(&rows, tiling, tile);
    const bool all_rows = covers(p.rows, tiling.rows.points);
    for (int64_t channel = 0; p.channels > 0; channel += HD_LINE_FLOATS) {
        half_transformed half;
        const int64_t lead =
            p.channels > HD_LINE_FLOATS ? LEAD : tiling.columns.outputs * p.pixel - channel;
        if (all_rows && p.channels >= HD_LINE_FLOATS)
            WITH_CONSTANT_POINTS(tiling.rows, transform_input_columns, p, tiling.columns.points,
                                 true, lead, half);
        else
            WITH_CONSTANT_POINTS(tiling.rows, transform_input_columns, p, tiling.columns.points,
                                 false, 0, half);
        WITH_CONSTANT_POINTS(tiling.columns, transform_rows, input_transform, half, to, channel,
                             vectors_in_line(p.channels));
        p.start += HD_LINE_FLOATS;
        p.channels -= HD_LINE_FLOATS;
    }
}

HD_INLINE void transform_single_axis(hd_transform t, const float *from, int64_t stride,
                                     int64_t channels, position_line to, ends used) {
    for (int64_t channel = 0; channel < channels; channel += LANES) {
        vec d[HD_MAX_POINTS], v[HD_MAX_POINTS];
        HD_UNROLL
        for (int point = 0; point < t.points; point++)
            d[point] = vec_load(from + point * stride + channel);
        input_transform(t, d, v);
        store_positions(t, v, to, used, channel);
    }
}

static void transform_inputs(const hd_tile_block *block, const hd_strip *strip,
                             const hd_patch *patch, heddle_range channels) {
    const hd_tiling tiling = block->tiling;
    const bool across = tiling.rows.points == 1;
    const hd_transform only = across ? tiling.columns : tiling.rows;
    const bool single = hd_has_single_axis(tiling) && channels.count % LANES == 0 &&
                        covers(patch->rows, tiling.rows.points);
    hd_matrices inputs = block->inputs;
    inputs.data += channels.first - block->first_source;
    for (const hd_tile *tile = strip->tiles; tile < strip->tiles + strip->count; tile++) {
        pixels p = pixels_of(patch, strip, tile);
        p.channels = channels.count;
        if (single && covers(p.columns, tiling.columns.points))
            WITH_CONSTANT_POINTS(only, transform_single_axis, pixel_at(p, 0, 0),
                                 across ? p.pixel : p.row, p.channels,
                                 only_positions(block, inputs, tile, strip->deeper),
                                 ends_of(across ? tile->column : tile->row, only));
        else
            transform_tile(block, tile, strip->deeper, p, inputs);
    }
}

/* ---- dy ---- */

/* Also gives the sum of the tile's pixels. */
HD_INLINE void transform_dy_columns(hd_transform down, pixels p, int columns, half_transformed half,
                                    float *sum) {
    const bool whole = p.channels >= HD_LINE_FLOATS && covers(p.rows, down.outputs);
#pragma GCC unroll 1
    for (int64_t v = 0; v < vectors_in_line(p.channels); v++) {
        vec all = vec_zero();
#pragma GCC unroll 1
        for (int j = 0; j < columns; j++) {
            vec y[HD_MAX_OUTPUTS], t[HD_MAX_POINTS];
            load_column(p, down.outputs, j, v, whole && holds(p.columns, j), y);
            vec total = y[0];
            HD_UNROLL
            for (int i = 1; i < down.outputs; i++)
                total += y[i];
            all += total;
            dy_transform(down, y, t);
            HD_UNROLL
            for (int i = 0; i < down.points; i++)
                half[i][v][j] = t[i];
        }
        vec_store(sum + v * LANES, all);
    }
}

/* For so many channels within one panel. */
static void transform_dy_tile(const hd_tile_block *block, const hd_tile *tile, int64_t deeper,
                              pixels p, hd_matrices panel) {
    const hd_tiling tiling = block->tiling;
    const tile_rows rows = rows_of(block, panel, tile, deeper);
    const targets to = targets_of(&rows, tiling, tile);
    float *sum = rows.starts[1][1] + hd_positions(tiling) * panel.plane;
    p.columns = (heddle_range){tile->column.first, tile->column.end - tile->column.first};
    for (int64_t channel = 0; p.channels > 0; channel += HD_LINE_FLOATS) {
        half_transformed half;
        WITH_CONSTANT(tiling.rows, transform_dy_columns, p, tiling.columns.outputs, half,
                      sum + channel);
        WITH_CONSTANT(tiling.columns, transform_rows, dy_transform, half, to, channel,
                      vectors_in_line(p.channels));
        p.start += HD_LINE_FLOATS;
        p.channels -= HD_LINE_FLOATS;
    }
}

static void transform_dy(const hd_tile_block *block, const hd_strip *strip, const hd_patch *patch,
                         heddle_range channels) {
    const int64_t width = hd_panel_width(block->job->conv);
    for (int64_t done = 0, count; done < channels.count; done += count) {
        const int64_t channel = channels.first + done;
        const hd_panel panel = hd_panel_at(block->job->conv, block->group, channel & -width);
        hd_matrices to = hd_dy_panel(block, &panel);
        to.data += channel - panel.channel;
        count = hd_min(panel.channel + width - channel, channels.count - done);
        for (const hd_tile *tile = strip->tiles; tile < strip->tiles + strip->count; tile++) {
            pixels p = pixels_of(patch, strip, tile);
            p.start += done;
            p.channels = count;
            transform_dy_tile(block, tile, strip->deeper, p, to);
        }
    }
}

const hd_input_kernels HD_KERNEL(hd_winograd_inputs) = {transform_inputs, transform_dy};
