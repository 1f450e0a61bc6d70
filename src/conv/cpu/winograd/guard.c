/* Judging the tiles of forward and backward data, a strip at a time. guard.h derives the bounds. */
#include "conv/cpu/winograd/size_maps.h"

#include <math.h>

/* The roundings of two axes' transforms come to 1.1. Each step of a sum over the channels adds 0.4,
 * in squares, at worst of the whole: that is when the first channel is far the largest. Where all
 * channels give the same term, the steps round the same way, and add up as they are. The factor
 * over that is for inputs whose signs follow a row of B, and for chance, which evens out over
 * filters that differ. tests/conv/test_guard.c looks for inputs on which it is too small. */
static double roundings_in_data(const hd_tile_block *block, const hd_weight_sizes *weights) {
    const hd_conv *conv = block->job->conv;
    const bool cubic = block->tiling.cubic;
    const int64_t terms = conv->source_channels * (cubic ? 1 : conv->planes.kernel);
    const int64_t depth = terms <= HD_MAX_WINOGRAD_DEPTH
                              ? terms
                              : hd_min(conv->source_channels, HD_MAX_WINOGRAD_DEPTH);
    const double steps = (double)(depth + hd_divide_up(terms, depth));
    const double dropped = block->job->plan->winograd.on_tiles ? HD_SPLIT_ROUNDINGS : 0;
    const double usual =
        sqrt(1.1 * 1.1 * (cubic ? 1.5 : 1) + 0.4 * 0.4 * steps + dropped * dropped) +
        (weights->repeat ? steps / 4 : 0);
    const int64_t filters = weights->alike ? 1 : conv->destination_channels;
    return usual * (2 + 4 / sqrt((double)filters));
}

enum {
    RING = HD_CUBE_POINTS /* of planes: as many as a cube reads, or any kernel */
};

typedef struct {
    double tolerance; /* what a window's sum must be, for an error whose gain and size are 1 */
    double floor, largest_root; /* the latter of the columns' gains */
    hd_map_row uppers[RING][HD_MAX_POINTS], lowers[RING][HD_MAX_POINTS]; /* rings */
    hd_map_row upper_sum[HD_MAX_POINTS], windows[HD_MAX_OUTPUTS];
    hd_map_row *upper;          /* over all planes of the kernel */
    hd_map_row *reaching[RING]; /* the planes that make up `upper`, each times its factor */
    const float *factors;
    int64_t planes;
    hd_map_row tops, least; /* by column; the least window is taken over its row's gain */
} data_maps;

/* As if all pixels were as large as the largest. Nearly every tile passes so. */
static bool passes_roughly(const hd_gains *gains, const data_maps *m, hd_span span, int64_t column,
                           float top) {
    const double needed = m->tolerance * (top + m->floor);
    bool passes = true;
    for (int j = span.first; j < span.end; j++)
        passes &= m->least[column + j] >= needed * gains->columns.root[j];
    return passes;
}

/* The planes of a cube are rounded apart, so their squares add up. */
static double squared_size(const hd_tile_block *block, const data_maps *m, int row,
                           int64_t column) {
    double size = m->upper[row][column] + m->floor, squares = 0;
    if (!block->tiling.cubic)
        return size * size;
    for (int64_t i = 0; i < m->planes; i++) {
        size = m->factors[i] * (m->reaching[i][row][column] + m->floor);
        squares += size * size;
    }
    return squares;
}

static bool passes_closely(const hd_tile_block *block, const data_maps *m, const hd_tile *tile,
                           int64_t column) {
    const hd_gains *gains = block->gains;
    const int rows = block->tiling.rows.points, points = block->tiling.columns.points;
    double sizes[HD_MAX_POINTS][HD_MAX_POINTS];
    for (int p = 0; p < rows; p++)
        for (int q = 0; q < points; q++)
            sizes[p][q] = squared_size(block, m, p, column + q);
    for (int i = tile->row.first; i < tile->row.end; i++) {
        double by_column[HD_MAX_POINTS] = {0};
        for (int p = 0; p < rows; p++)
            for (int q = 0; q < points; q++)
                by_column[q] += gains->rows.from_pixel[i][p] * sizes[p][q];
        for (int j = tile->column.first; j < tile->column.end; j++) {
            double squares = 0;
            for (int q = 0; q < points; q++)
                squares += gains->columns.from_pixel[j][q] * by_column[q];
            const double window = m->windows[i][column + j];
            if (!(window * window >= m->tolerance * m->tolerance * squares))
                return false;
        }
    }
    return true;
}

static int64_t ring_size(const hd_tile_block *block) {
    return hd_weight_planes(block->job->conv, block->tiling);
}

/* Of the planes whose roundings reach this one. The ring has `read` planes so far. */
static void add_uppers(const hd_measured_strip *s, int64_t plane, int64_t read, data_maps *m) {
    const hd_tile_block *block = s->block;
    const int64_t ring = ring_size(block), in_cube = plane % hd_plane_unit(block->tiling);
    const int64_t first = plane - in_cube;
    m->upper = ring > 1 ? m->upper_sum : m->uppers[0];
    if (ring == 1)
        return;
    m->factors = block->gains->planes[in_cube];
    m->planes = read - first;
    for (int64_t i = first; i < read; i++)
        m->reaching[i - first] = m->uppers[i % ring];
    s->kernels->add_maps(m->reaching, m->factors, m->planes, block->tiling.rows.points,
                         s->source_columns, m->upper);
}

static void judge_plane(const hd_measured_strip *s, int64_t plane, const float *taps,
                        data_maps *m) {
    const hd_tile_block *block = s->block;
    const hd_conv *conv = block->job->conv;
    const hd_span rows = s->tiles->row;
    hd_map_row *lowers[HD_MAX_TAPS];
    for (int64_t i = 0; i < conv->planes.kernel; i++)
        lowers[i] = m->lowers[(plane + i) % ring_size(block)];
    const float highest =
        s->kernels->find_tops(m->upper, block->tiling.rows.points, s->source_columns, m->tops);
    const float lowest = s->kernels->sum_windows(
        conv, lowers, (heddle_range){rows.first, rows.end - rows.first}, s->columns, taps,
        block->gains->rows.inverse_root, m->windows, m->least);
    if (highest + m->floor < HD_LARGEST_SIZE &&
        lowest >= m->tolerance * (highest + m->floor) * m->largest_root)
        return; /* each tile would pass roughly */
    for (hd_tile *tile = s->tiles; tile < s->tiles + s->count; tile++) {
        const int64_t column = hd_column_of(s, tile);
        const float top = hd_largest(m->tops + column, block->tiling.columns.points);
        const bool passes =
            top + m->floor < HD_LARGEST_SIZE &&
            (top == 0 || passes_roughly(block->gains, m, tile->column, column, top) ||
             passes_closely(block, m, tile, column));
        tile->direct |= (uint32_t)!passes << plane;
    }
}

static void judge_strip(const hd_measured_strip *s, const hd_weight_sizes *weights, data_maps *m) {
    const hd_conv *conv = s->block->job->conv;
    const int64_t planes = s->block->list.planes.count, ring = ring_size(s->block);
    const int64_t unit = hd_plane_unit(s->block->tiling);
    for (int64_t plane = 0, read = 0; plane < planes; plane++) {
        const int64_t needed =
            hd_min(hd_round_up(plane + 1, unit), planes) + conv->planes.kernel - 1;
        for (; read < needed; read++)
            hd_map_sizes(s, false, read, (heddle_range){0, conv->source_channels}, weights,
                         m->uppers[read % ring], m->lowers[read % ring]);
        add_uppers(s, plane, read, m);
        judge_plane(s, plane, weights->values + hd_taps_at(conv), m);
    }
}

void hd_judge_tiles(const hd_tile_block *block, heddle_range tiles) {
    const hd_weight_sizes *weights = hd_weight_sizes_of(block->job, block->group);
    data_maps maps;
    maps.tolerance = roundings_in_data(block, weights) * HD_ROUNDING_SHARE;
    maps.floor = weights->floor * (block->tiling.cubic ? HD_CUBE_POINTS : 1);
    maps.largest_root = hd_largest(block->gains->columns.root, HD_MAX_OUTPUTS);
    for (int64_t first = tiles.first, end = first + tiles.count; first < end;) {
        const hd_measured_strip s = hd_measured_strip_at(block, first, end);
        judge_strip(&s, weights, &maps);
        first += s.count;
    }
}
