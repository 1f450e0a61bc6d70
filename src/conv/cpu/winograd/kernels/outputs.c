/* From products to pixels: the output transform. */
#include "conv/cpu/winograd/kernels/positions.h"

#include "conv/cpu/winograd/set_aside.h"
#include "epilogue/kernels/store.h"

HD_INLINE void load_positions(hd_transform t, position_line from, ends used, int64_t offset,
                              vec *values) {
    HD_UNROLL
    for (int point = 0; point < t.points; point++)
        values[point] = uses_point(used, t, point) ? vec_load(position_at(from, t, point) + offset)
                                                   : vec_zero();
}

/* A tile's products. */
typedef struct {
    tile_rows rows;
    hd_tiling tiling;
    ends down, across;
} tile_products;

HD_INLINE void transform_columns(hd_transform down, const tile_products *from, int64_t channel,
                                 half_transformed half) {
    const hd_transform across = from->tiling.columns;
    const ends used = from->down;
    const int first = !from->across.first, end = across.points - !from->across.last;
    HD_UNROLL
    for (int i = 0; i < down.outputs; i++) {
        for (int v = 0; first && v < LINE_VECTORS; v++)
            half[i][v][0] = vec_zero();
        for (int v = 0; end < across.points && v < LINE_VECTORS; v++)
            half[i][v][end] = vec_zero();
    }
    for (int j = first; j < end; j++) {
        const position_line column = column_of_positions(&from->rows, across, j, channel);
        HD_UNROLL
        for (int i = 0; i < down.points; i++)
            prefetch_to_l1(position_at(column, down, i) + LEAD);
#pragma GCC unroll 1
        for (int64_t v = 0; v < LINE_VECTORS; v++) {
            vec m[HD_MAX_POINTS], y[HD_MAX_OUTPUTS];
            load_positions(down, column, used, v * LANES, m);
            output_transform(down, m, y);
            HD_UNROLL
            for (int i = 0; i < down.outputs; i++)
                half[i][v][j] = y[i];
        }
    }
}

/* The matrices' rows are padded to whole lines, so this takes a whole line from `channel` on. */
__attribute__((noinline)) static void transform_half(const tile_products *from, int64_t channel,
                                                     half_transformed half) {
    WITH_CONSTANT(from->tiling.rows, transform_columns, from, channel, half);
}

HD_INLINE tile_products products_of(const hd_tile_block *block, hd_matrices products,
                                    const hd_tile *tile, int64_t deeper) {
    return (tile_products){rows_of(block, products, tile, deeper), block->tiling,
                           ends_of(tile->row, block->tiling.rows),
                           ends_of(tile->column, block->tiling.columns)};
}

HD_INLINE int64_t place_of(const hd_strip *strip, const hd_tile *tile, const hd_strip_sink *to) {
    return to->place + (tile->column.origin - strip->tiles->column.origin) * to->column;
}

/* ---- Straight from the registers ---- */

HD_INLINE void store_tile_rows(hd_transform across, const tile_products *from, const hd_tile *tile,
                               int64_t channels, int64_t place, const hd_strip_sink *to) {
    const hd_span rows = tile->row, columns = tile->column;
    const hd_sink sink = *to->sink; /* which the stores cannot alias */
    const int64_t row = to->row;
    int64_t places[HD_MAX_OUTPUTS];
    for (int64_t channel = 0; channel < channels; channel += HD_LINE_FLOATS) {
        half_transformed half;
        transform_half(from, channel, half);
        for (int i = rows.first; i < rows.end; i++) {
            vec values[HD_MAX_OUTPUTS * LINE_VECTORS];
            HD_UNROLL
            for (int v = 0; v < LINE_VECTORS; v++) {
                vec y[HD_MAX_OUTPUTS];
                output_transform(across, half[i][v], y);
                HD_UNROLL
                for (int j = 0; j < across.outputs; j++)
                    values[j * LINE_VECTORS + v] = y[j];
            }
            HD_UNROLL
            for (int j = 0; j < across.outputs; j++)
                places[j] = place + i * row + j * to->column;
            const tile_shape shape = {across.outputs, LINE_VECTORS, columns.first, columns.end,
                                      LANES,          places,       channel};
            store_tile(values, shape, &sink);
        }
    }
}

/* For whole lines of channels, and three taps across. */
static void store_strip(const hd_tile_block *block, const hd_strip *strip, hd_matrices products,
                        int64_t channels, const hd_strip_sink *to) {
    const int points = block->tiling.columns.points;
    for (const hd_tile *tile = strip->tiles; tile < strip->tiles + strip->count; tile++) {
        const tile_products from = products_of(block, products, tile, strip->deeper);
        const int64_t place = place_of(strip, tile, to);
        if (points == 8)
            store_tile_rows(TRANSFORM(8, 3), &from, tile, channels, place, to);
        else if (points == 6)
            store_tile_rows(TRANSFORM(6, 3), &from, tile, channels, place, to);
        else
            store_tile_rows(TRANSFORM(4, 3), &from, tile, channels, place, to);
    }
}

/* ---- Through an array, as storing takes too much code to have for each transform ---- */

enum {
    STAGED_CHANNELS = 4 * HD_LINE_FLOATS,
    STAGED_PIXELS = HD_MAX_OUTPUTS * HD_MAX_OUTPUTS,
};

HD_INLINE void stage_outputs(hd_transform t, const vec *products, hd_span span, float *staged) {
    vec y[HD_MAX_OUTPUTS];
    output_transform(t, products, y);
    HD_UNROLL
    for (int64_t j = 0; j < t.outputs; j++)
        if (j >= span.first && j < span.end)
            vec_store(staged + (j - span.first) * STAGED_CHANNELS, y[j]);
}

HD_INLINE void stage_rows(hd_transform across, hd_span rows, hd_span columns, half_transformed half,
                          float *staged) {
    for (int i = rows.first; i < rows.end; i++) {
#pragma GCC unroll 1
        for (int64_t v = 0; v < LINE_VECTORS; v++)
            stage_outputs(across, half[i][v], columns, staged + v * LANES);
        staged += (int64_t)(columns.end - columns.first) * STAGED_CHANNELS;
    }
}

HD_INLINE void stage_single_axis(hd_transform t, position_line from, hd_span span, int64_t channels,
                                 float *staged) {
#pragma GCC unroll 1
    for (int64_t channel = 0; channel < channels; channel += LANES) {
        vec m[HD_MAX_POINTS];
        load_positions(t, from, ends_of(span, t), channel, m);
        stage_outputs(t, m, span, staged + channel);
    }
}

/* The tile's pixels follow each other in `staged`. */
HD_INLINE void stage_tile(const hd_tile_block *block, const hd_tile *tile, int64_t deeper,
                          hd_matrices products, int64_t channels, float *staged) {
    const hd_tiling tiling = block->tiling;
    if (hd_has_single_axis(tiling)) {
        const bool across = tiling.rows.points == 1;
        const position_line from = only_positions(block, products, tile, deeper);
        WITH_CONSTANT(across ? tiling.columns : tiling.rows, stage_single_axis, from,
                      across ? tile->column : tile->row, channels, staged);
        return;
    }
    const tile_products from = products_of(block, products, tile, deeper);
    for (int64_t channel = 0; channel < channels; channel += HD_LINE_FLOATS) {
        half_transformed half;
        transform_half(&from, channel, half);
        WITH_CONSTANT(tiling.columns, stage_rows, tile->row, tile->column, half, staged + channel);
    }
}

/* For up to STAGED_CHANNELS channels. */
static void stage_strip(const hd_tile_block *block, const hd_strip *strip, hd_matrices products,
                        int64_t channels, const hd_strip_sink *to) {
    _Alignas(HD_LINE_BYTES) float staged[STAGED_PIXELS * STAGED_CHANNELS];
    int64_t places[STAGED_PIXELS], pixels = 0;
    const int64_t most = (int64_t)block->tiling.rows.outputs * block->tiling.columns.outputs;
    const hd_tile *last = strip->tiles + strip->count - 1;
    for (const hd_tile *tile = strip->tiles; tile <= last; tile++) {
        stage_tile(block, tile, strip->deeper, products, channels,
                   staged + pixels * STAGED_CHANNELS);
        const int64_t place = place_of(strip, tile, to), row = to->row, column = to->column;
        for (int64_t i = tile->row.first; i < tile->row.end; i++)
#pragma GCC unroll 1
            for (int64_t j = tile->column.first; j < tile->column.end; j++)
                places[pixels++] = place + i * row + j * column;
        if (tile == last || pixels + most > STAGED_PIXELS) {
            HD_KERNEL(hd_patch).store(staged, STAGED_CHANNELS, places, pixels, channels, to->sink);
            pixels = 0;
        }
    }
}

static void transform_outputs(const hd_tile_block *block, const hd_strip *strip,
                              heddle_range channels, const hd_strip_sink *to) {
    hd_matrices products = block->products;
    products.data += channels.first - block->first_channel;
    const bool straight = block->tiling.columns.taps == 3 && block->tiling.rows.points > 1;
    int64_t done = straight ? hd_round_down(channels.count, HD_LINE_FLOATS) : 0;
    if (done)
        store_strip(block, strip, products, done, to);
    for (products.data += done; done < channels.count;
         done += STAGED_CHANNELS, products.data += STAGED_CHANNELS) {
        const hd_sink sink = hd_sink_from_channel(*to->sink, done);
        stage_strip(block, strip, products, hd_min(STAGED_CHANNELS, channels.count - done),
                    &(hd_strip_sink){&sink, to->place, to->row, to->column});
    }
}

const hd_output_kernels HD_KERNEL(hd_winograd_outputs) = {transform_outputs};
