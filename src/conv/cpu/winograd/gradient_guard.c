/* Judging the tiles of backward weights. guard.h derives the bounds. */
#include "conv/cpu/winograd/size_maps.h"

#include <math.h>

enum {
    /* As in guard.c, for sums over 128 tiles. It covers tiles that are all alike, and round alike.
     */
    ROUNDINGS_IN_GRADIENT = 20,
    /* The promise is about the sum over all tiles, so one may use what the others of its block have
     * to spare. The limit keeps an outlier in one channel from using that of all channels. */
    MOST_OVERDRAFT = 16,
};

static double gain_to_taps(const hd_axis_gains *gains, hd_span span) {
    float totals[HD_MAX_TAPS] = {0};
    for (int p = span.first; p < span.end; p++)
        for (int tap = 0; tap < HD_MAX_TAPS; tap++)
            totals[tap] += gains->to_tap[p][tap];
    return hd_largest(totals, HD_MAX_TAPS);
}

typedef struct {
    hd_map_row x[HD_MAX_TAPS][HD_MAX_POINTS], x_tops[HD_MAX_TAPS]; /* rings */
    hd_map_row sums[HD_MAX_KERNEL_TAPS]; /* of |dy||x| in each tap, over the planes so far */
    heddle_range sources, destinations;
} gradient_maps;

/* Adds to the maps' sums and to the tiles' `needs`, which are still without the gains. The rings
 * hold the planes of x that this one meets. */
static void weigh_plane(const hd_measured_strip *s, int64_t plane, gradient_maps *m) {
    const hd_tile_block *block = s->block;
    const hd_conv *conv = block->job->conv;
    hd_map_row dy[HD_MAX_POINTS], dy_tops;
    hd_map_sizes(s, true, plane, m->destinations, NULL, dy, NULL);
    s->kernels->find_tops(dy, block->tiling.rows.outputs, s->columns, dy_tops);
    for (int64_t tap = 0; tap < conv->planes.kernel; tap++)
        s->kernels->sum_taps(&block->tiling, m->x[(plane + tap) % conv->planes.kernel], dy,
                             s->columns, plane > 0, m->sums + tap * hd_plane_taps(conv));

    const double x_floor = (double)m->sources.count * HD_UNDERFLOW;
    const double dy_floor = (double)m->destinations.count * HD_UNDERFLOW;
    for (hd_tile *tile = s->tiles; tile < s->tiles + s->count; tile++) {
        const int64_t column = hd_column_of(s, tile);
        const hd_span span = tile->column;
        double x_top = 0;
        for (int64_t i = 0; i < conv->planes.kernel; i++) {
            const double top = hd_largest(m->x_tops[i] + column, block->tiling.columns.points);
            x_top = top > x_top ? top : x_top;
        }
        const double dy_top = hd_largest(dy_tops + column + span.first, span.end - span.first);
        const double size =
            (x_top + x_floor) * (dy_top + dy_floor) + x_floor * (double)m->destinations.count;
        if (!(x_top < HD_LARGEST_SIZE && dy_top < HD_LARGEST_SIZE && size < HD_LARGEST_SIZE))
            tile->direct = hd_all_planes(&block->list);
        else if (x_top > 0 && dy_top > 0)
            tile->needs += (float)size;
    }
}

static float least_tap(hd_map_row *sums, int64_t taps, int64_t column, hd_span span) {
    float least = INFINITY;
    for (int64_t tap = 0; tap < taps; tap++) {
        float total = 0;
        for (int j = span.first; j < span.end; j++)
            total += sums[tap][column + j];
        least = total < least ? total : least;
    }
    return least;
}

/* A tile is weighed over all planes of its block, and goes direct in all or in none. */
static void weigh_strip(const hd_measured_strip *s, gradient_maps *m) {
    const hd_tile_block *block = s->block;
    const hd_conv *conv = block->job->conv;
    const int64_t taps = conv->planes.kernel;
    for (int64_t read = 0; read < block->list.planes.count + taps - 1; read++) {
        hd_map_sizes(s, false, read, m->sources, NULL, m->x[read % taps], NULL);
        s->kernels->find_tops(m->x[read % taps], block->tiling.rows.points, s->source_columns,
                              m->x_tops[read % taps]);
        if (read >= taps - 1)
            weigh_plane(s, read - (taps - 1), m);
    }
    const double row_gain = gain_to_taps(&block->gains->rows, s->tiles->row);
    for (hd_tile *tile = s->tiles; tile < s->tiles + s->count; tile++) {
        if (tile->direct || tile->needs == 0)
            continue;
        tile->needs = (float)(ROUNDINGS_IN_GRADIENT * HD_ROUNDING_SHARE * tile->needs *
                              sqrt(row_gain * gain_to_taps(&block->gains->columns, tile->column)));
        tile->brings = least_tap(m->sums, conv->taps, hd_column_of(s, tile), tile->column);
    }
}

void hd_weigh_gradient_tiles(const hd_tile_block *block, heddle_range tiles, heddle_range sources,
                             heddle_range destinations) {
    gradient_maps maps;
    maps.sources = sources;
    maps.destinations = destinations;
    for (int64_t first = tiles.first, end = first + tiles.count; first < end;) {
        const hd_measured_strip s = hd_measured_strip_at(block, first, end);
        weigh_strip(&s, &maps);
        first += s.count;
    }
}

void hd_judge_gradient_tiles(hd_tile_list *list) {
    hd_tile *const end = list->tiles + list->count;
    const uint32_t all = hd_all_planes(list);
    double spare = 0;
    for (hd_tile *tile = list->tiles; tile < end; tile++) {
        tile->direct |= tile->needs > MOST_OVERDRAFT * tile->brings ? all : 0;
        spare += tile->direct ? 0 : (double)tile->brings - tile->needs;
    }
    for (hd_tile *tile = list->tiles; spare < 0 && tile < end; tile++)
        tile->direct |= tile->needs > tile->brings ? all : 0;
}
