/* Layer norm and RMS norm of a tile. With n for the normalised x, and g = dy * weight:
 *
 *   dx = (g - mean(g) - n * mean(g * n)) / deviation      RMS norm has no mean(g)
 *   dweight = sum of dy * n over the rows                 dbias = sum of dy */
#include "rows/kernels/sweep.h"

#include <math.h>

enum {
    SAMPLED_SHARE = 32
};

/* What is set in `terms` is a constant wherever a row's steps are inlined. */
enum {
    CENTERED = 1,
    WEIGHTED = 2,
    BIASED = 4,
};

static const unsigned possible_terms[] = {0,
                                          WEIGHTED,
                                          BIASED,
                                          WEIGHTED | BIASED,
                                          CENTERED,
                                          CENTERED | WEIGHTED,
                                          CENTERED | BIASED,
                                          CENTERED | WEIGHTED | BIASED};

typedef struct {
    const float *x, *dy, *dsum, *weight, *bias;
    float *dweight, *dbias;
    const char *next_x, *next_dy;
    unsigned terms;
    bool near; /* next_x is just ahead, and not in the next tile */

    /* n = (x - anchor) * factor + shift. One float would round the mean, so it has two parts. */
    vec anchor, factor, shift;
    vec mean_g, mean_gn;
    vec first[2], second[2], g[2], g_times_d[2]; /* more chains would not fit 16 registers */
} norm_row;

HD_INLINE norm_row row_of(const hd_tile *tile, int64_t index, bool backward) {
    const int64_t start = index * tile->columns, bytes = start * (int64_t)sizeof(float);
    return (norm_row){tile->source + start,
                      backward ? tile->dy + start : NULL,
                      backward && tile->dsum ? tile->dsum + start : NULL,
                      tile->weight,
                      tile->bias,
                      tile->dweight,
                      tile->dbias,
                      tile->next_source + bytes,
                      backward ? tile->next_dy + bytes : NULL,
                      .terms = CENTERED};
}

static bool is_centered(const hd_tile *tile) {
    return tile->problem->operation == HEDDLE_LAYER_NORM;
}

HD_INLINE vec deviation(const norm_row *row, int64_t at, int64_t lanes) {
    const vec x = vec_load_first(row->x + at, lanes);
    return row->terms & CENTERED ? vec_keep_first(x - row->anchor, lanes, vec_zero()) : x;
}

HD_INLINE vec weighted(const norm_row *row, vec v, int64_t at, int64_t lanes) {
    return row->weight ? v * vec_load_first(row->weight + at, lanes) : v;
}

/* ---- The first pass ---- */

HD_INLINE void add_values(void *state, int64_t at, int vectors, int64_t lanes) {
    norm_row *row = state;
    HD_UNROLL
    for (int64_t i = 0; i < vectors; i++)
        row->first[i % 2] += vec_load_first(row->x + at + i * LANES, lanes);
}

HD_INLINE void add_moments(void *state, int64_t at, int vectors, int64_t lanes) {
    norm_row *row = state;
    fetch_ahead(row->next_x, at, vectors, row->near);
    HD_UNROLL
    for (int64_t i = 0; i < vectors; i++) {
        const vec d = deviation(row, at + i * LANES, lanes);
        row->first[i % 2] += d;
        row->second[i % 2] = vec_fma(d, d, row->second[i % 2]);
    }
}

HD_INLINE void add_gradient_moments(void *state, int64_t at, int vectors, int64_t lanes) {
    norm_row *row = state;
    add_moments(row, at, vectors, lanes);
    fetch_ahead(row->next_dy, at, vectors, false);
    HD_UNROLL
    for (int64_t i = 0; i < vectors; i++) {
        const int64_t column = at + i * LANES;
        const vec g = weighted(row, vec_load_first(row->dy + column, lanes), column, lanes);
        row->g[i % 2] += g;
        row->g_times_d[i % 2] = vec_fma(g, deviation(row, column, lanes), row->g_times_d[i % 2]);
    }
}

HD_INLINE float sum_pair(const vec pair[2]) {
    return vec_sum(pair[0] + pair[1]);
}

/* The rows' moments, lane by lane. What waits on a long chain of steps, such as a sum across lanes
 * or a root, has a loop of its own, where the chains of short rows overlap. */
typedef struct {
    float anchors[HD_MAX_TILE_ROWS];
    vec first[HD_MAX_TILE_ROWS], second[HD_MAX_TILE_ROWS];
} moments;

HD_INLINE void keep_moments(const norm_row *row, int64_t index, moments *m) {
    if (row->terms & CENTERED)
        m->first[index] = row->first[0] + row->first[1];
    m->second[index] = row->second[0] + row->second[1];
}

static void finish_moments(const hd_tile *tile, const moments *m, hd_summary *summaries) {
    const bool centered = is_centered(tile);
    for (int64_t i = 0; i < tile->rows; i++) {
        summaries[i].anchor = m->anchors[i];
        summaries[i].first = centered ? vec_sum(m->first[i]) : 0;
        summaries[i].second = vec_sum(m->second[i]);
    }
}

/* The mean of a sample lies within sqrt(width / sample) deviations of the row's, which is near
 * enough that the squares around it keep their precision. */
HD_INLINE float anchor_of(const float *x, int64_t columns) {
    if (columns <= SAMPLED_SHARE)
        return x[0];
    const int64_t sample = hd_round_up(columns / SAMPLED_SHARE, LANES);
    norm_row row = {.x = x};
    sweep(0, sample, add_values, &row);
    return sum_pair(row.first) / (float)sample;
}

static void find_anchors(const hd_tile *tile, const float *x, float *anchors) {
    for (int64_t i = 0; i < tile->rows; i++)
        anchors[i] = is_centered(tile) ? anchor_of(x + i * tile->columns, tile->columns) : 0;
}

HD_INLINE void summarize_rows(const hd_tile *tile, hd_summary *summaries, unsigned terms,
                              bool backward) {
    moments m;
    find_anchors(tile, tile->source, m.anchors);
    for (int64_t i = 0; i < tile->rows; i++) {
        norm_row row = row_of(tile, i, backward);
        row.terms = terms;
        row.anchor = vec_splat(m.anchors[i]);
        if (backward) {
            sweep(0, tile->columns, add_gradient_moments, &row);
            summaries[i].g = terms & CENTERED ? sum_pair(row.g) : 0;
            summaries[i].g_times_d = sum_pair(row.g_times_d);
        } else {
            sweep(0, tile->columns, add_moments, &row);
        }
        keep_moments(&row, i, &m);
    }
    finish_moments(tile, &m, summaries);
}

static void summarize_forward(const hd_tile *tile, hd_summary *summaries) {
    if (is_centered(tile))
        summarize_rows(tile, summaries, CENTERED, false);
    else
        summarize_rows(tile, summaries, 0, false);
}

static void summarize_backward(const hd_tile *tile, hd_summary *summaries) {
    if (is_centered(tile))
        summarize_rows(tile, summaries, CENTERED, true);
    else
        summarize_rows(tile, summaries, 0, true);
}

/* ---- The second pass ---- */

typedef struct {
    float factors[HD_MAX_TILE_ROWS], shifts[HD_MAX_TILE_ROWS];
} scaling;

static void find_scaling(const heddle_rows_problem *problem, int64_t rows,
                         const hd_summary *summaries, scaling *s) {
    const float inverse_width = 1 / (float)problem->width, eps = problem->eps;
    for (int64_t i = 0; i < rows; i++) {
        const float rest_of_mean = summaries[i].first * inverse_width;
        const float variance = summaries[i].second * inverse_width - rest_of_mean * rest_of_mean;
        s->factors[i] = (variance < 0 ? 0 : variance) + eps;
        s->shifts[i] = -rest_of_mean;
    }
    for (int64_t i = 0; i < rows; i++) { /* which the compiler can make of vectors */
        s->factors[i] = 1 / sqrtf(s->factors[i]);
        s->shifts[i] *= s->factors[i];
    }
}

HD_INLINE norm_row scaled_row_of(const hd_tile *tile, int64_t index, bool backward,
                                 const hd_summary *summaries, const scaling *s) {
    norm_row row = row_of(tile, index, backward);
    row.anchor = vec_splat(summaries[index].anchor);
    row.factor = vec_splat(s->factors[index]);
    row.shift = vec_splat(s->shifts[index]);
    return row;
}

HD_INLINE vec normalized(const norm_row *row, int64_t at, int64_t lanes) {
    const vec x = vec_load_first(row->x + at, lanes);
    return row->terms & CENTERED ? vec_fma(x - row->anchor, row->factor, row->shift)
                                 : x * row->factor;
}

HD_INLINE vec output(const void *state, int64_t at, int64_t lanes) {
    const norm_row *row = state;
    const vec n = normalized(row, at, lanes);
    if (!(row->terms & BIASED))
        return row->terms & WEIGHTED ? n * vec_load_first(row->weight + at, lanes) : n;
    const vec bias = vec_load_first(row->bias + at, lanes);
    return row->terms & WEIGHTED ? vec_fma(n, vec_load_first(row->weight + at, lanes), bias)
                                 : n + bias;
}

/* The kernels work on a copy of the tile, which no store can then change. */
HD_INLINE void write_outputs(const hd_tile *shared, const hd_summary *summaries, unsigned terms) {
    const hd_tile tile = *shared;
    scaling s = {0};
    find_scaling(tile.problem, tile.rows, summaries, &s);
    for (int64_t i = 0; i < tile.rows; i++) {
        norm_row row = scaled_row_of(&tile, i, false, summaries, &s);
        row.terms = terms;
        write_row(tile.result + i * tile.columns, tile.columns, tile.stream, output, &row);
    }
}

HD_INLINE void overlap_passes(const hd_tile *first, int64_t count, hd_summary *summaries,
                              unsigned terms) {
    scaling s = {0};
    moments m = {0};
    for (hd_tile tile = *first; count > 0; count--, tile = tile_after(&tile)) {
        const float *following = tile_after(&tile).source;
        find_scaling(tile.problem, tile.rows, summaries, &s);
        find_anchors(first, following, m.anchors);
        for (int64_t i = 0; i < tile.rows; i++) {
            const float *x = following + i * tile.columns;
            norm_row row = scaled_row_of(&tile, i, false, summaries, &s);
            row.terms = terms;
            norm_row next = {x, .next_x = (const char *)x + NEAR_BYTES, .terms = terms,
                             .near = true, .anchor = vec_splat(m.anchors[i])};
            write_and_sweep(tile.result + i * tile.columns, tile.columns, tile.stream, output, &row,
                            add_moments, &next);
            keep_moments(&next, i, &m);
        }
        finish_moments(first, &m, summaries);
    }
}

static unsigned terms_of(const hd_tile *tile) {
    return (is_centered(tile) ? CENTERED : 0) | (tile->weight ? WEIGHTED : 0) |
           (tile->bias ? BIASED : 0);
}

/* Unrolling gives each set of terms its own copy. */
static void write_forward(const hd_tile *tile, const hd_summary *summaries) {
    HD_UNROLL
    for (size_t i = 0; i < HD_COUNT(possible_terms); i++)
        if (terms_of(tile) == possible_terms[i])
            write_outputs(tile, summaries, possible_terms[i]);
}

static void overlap_forward(const hd_tile *first, int64_t count, hd_summary *summaries) {
    HD_UNROLL
    for (size_t i = 0; i < HD_COUNT(possible_terms); i++)
        if (terms_of(first) == possible_terms[i])
            overlap_passes(first, count, summaries, possible_terms[i]);
}

/* Also adds to the columns' sums. */
HD_INLINE vec gradient(const void *state, int64_t at, int64_t lanes) {
    const norm_row *row = state;
    const vec n = normalized(row, at, lanes), dy = vec_load_first(row->dy + at, lanes);
    if (row->dweight) {
        vec_store_first(row->dweight + at, vec_fma(dy, n, vec_load_first(row->dweight + at, lanes)),
                        lanes);
        vec_store_first(row->dbias + at, dy + vec_load_first(row->dbias + at, lanes), lanes);
    }
    const vec dx =
        vec_fma(n, -row->mean_gn, weighted(row, dy, at, lanes) - row->mean_g) * row->factor;
    return row->dsum ? dx + vec_load_first(row->dsum + at, lanes) : dx;
}

static void write_backward(const hd_tile *shared, const hd_summary *summaries) {
    const hd_tile tile = *shared;
    const float inverse_width = 1 / (float)tile.problem->width;
    scaling s = {0};
    find_scaling(tile.problem, tile.rows, summaries, &s);
    for (int64_t i = 0; i < tile.rows; i++) {
        const float g_times_rest = summaries[i].g * (summaries[i].first * inverse_width);
        norm_row row = scaled_row_of(&tile, i, true, summaries, &s);
        row.mean_g = vec_splat(summaries[i].g * inverse_width);
        row.mean_gn =
            vec_splat((summaries[i].g_times_d - g_times_rest) * inverse_width * s.factors[i]);
        write_row(tile.result + i * tile.columns, tile.columns, tile.stream, gradient, &row);
    }
}

const hd_tile_kernels HD_KERNEL(hd_norm) = {{summarize_forward, write_forward, overlap_forward},
                                            {summarize_backward, write_backward, NULL}};
