/* Layer norm and RMS norm of a tile. With n for the normalised x, and g = dy * weight:
 *
 *   dx = (g - mean(g) - n * mean(g * n)) / deviation      RMS norm has no mean(g)
 *   dweight = sum of dy * n over the rows                 dbias = sum of dy */
#include "rows/kernels/sweep.h"

#include <math.h>

enum {
    SAMPLED_SHARE = 32
};

typedef struct {
    const float *x, *dy, *dsum, *weight, *bias;
    float *dweight, *dbias;
    const char *next_x, *coming_result, *next_dy;

    /* n = (x - anchor) * factor + shift. The mean stays in two parts, as one float would round it.
     */
    vec anchor, factor, shift;
    vec mean_g, mean_gn;
    vec first[CHAINS], second[CHAINS], g[2], g_times_d[2];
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
                      tile->coming_result + bytes,
                      .next_dy = backward ? tile->next_dy + bytes : NULL};
}

HD_INLINE vec deviation(const norm_row *row, int64_t at, int64_t lanes) {
    return vec_keep_first(vec_load_first(row->x + at, lanes) - row->anchor, lanes, vec_zero());
}

HD_INLINE vec weighted(const norm_row *row, vec v, int64_t at, int64_t lanes) {
    return row->weight ? v * vec_load_first(row->weight + at, lanes) : v;
}

/* ---- The first pass ---- */

HD_INLINE void add_value(norm_row *row, int64_t at, int64_t lanes, int chain) {
    row->first[chain] += vec_load_first(row->x + at, lanes);
}

HD_INLINE void add_square(norm_row *row, int64_t at, int64_t lanes, int chain) {
    fetch_ahead(row->next_x, at, chain);
    fetch_ahead(row->coming_result, at, chain);
    const vec x = vec_load_first(row->x + at, lanes);
    row->second[chain] = vec_fma(x, x, row->second[chain]);
}

HD_INLINE void add_moments(norm_row *row, int64_t at, int64_t lanes, int chain) {
    fetch_ahead(row->next_x, at, chain);
    fetch_ahead(row->coming_result, at, chain);
    const vec d = deviation(row, at, lanes);
    row->first[chain] += d;
    row->second[chain] = vec_fma(d, d, row->second[chain]);
}

HD_INLINE void add_gradient_moments(norm_row *row, int64_t at, int64_t lanes, int chain) {
    fetch_ahead(row->next_x, at, chain);
    fetch_ahead(row->coming_result, at, chain);
    fetch_ahead(row->next_dy, at, chain);
    const vec d = deviation(row, at, lanes);
    const vec g = weighted(row, vec_load_first(row->dy + at, lanes), at, lanes);
    const int pair = chain % 2; /* four chains of each would not fit 16 registers */
    row->first[pair] += d;
    row->second[pair] = vec_fma(d, d, row->second[pair]);
    row->g[pair] += g;
    row->g_times_d[pair] = vec_fma(g, d, row->g_times_d[pair]);
}

static bool is_centered(const hd_tile *tile) {
    return tile->problem->operation == HEDDLE_LAYER_NORM;
}

/* The mean of a sample lies within sqrt(width / sample) deviations of the row's, which is near
 * enough that the squares around it keep their precision. */
static void find_anchors(const hd_tile *tile, hd_summary *summaries) {
    const int64_t sample =
        tile->columns <= SAMPLED_SHARE ? 1 : hd_round_up(tile->columns / SAMPLED_SHARE, LANES);
    const float inverse_sample = 1 / (float)sample;
    for (int64_t i = 0; i < tile->rows; i++) {
        norm_row row = row_of(tile, i, false);
        if (!is_centered(tile) || sample == 1) {
            summaries[i].anchor = is_centered(tile) ? row.x[0] : 0;
            continue;
        }
        SWEEP(sample, add_value, &row);
        summaries[i].anchor = sum_chains(row.first) * inverse_sample;
    }
}

static void summarize_forward(const hd_tile *tile, hd_summary *summaries) {
    if (!is_centered(tile)) {
        for (int64_t i = 0; i < tile->rows; i++) {
            norm_row row = row_of(tile, i, false);
            SWEEP(tile->columns, add_square, &row);
            summaries[i] = (hd_summary){.second = sum_chains(row.second)};
        }
        return;
    }
    find_anchors(tile, summaries);
    for (int64_t i = 0; i < tile->rows; i++) {
        norm_row row = row_of(tile, i, false);
        row.anchor = vec_splat(summaries[i].anchor);
        SWEEP(tile->columns, add_moments, &row);
        summaries[i].first = sum_chains(row.first);
        summaries[i].second = sum_chains(row.second);
    }
}

static void summarize_backward(const hd_tile *tile, hd_summary *summaries) {
    find_anchors(tile, summaries);
    for (int64_t i = 0; i < tile->rows; i++) {
        norm_row row = row_of(tile, i, true);
        row.anchor = vec_splat(summaries[i].anchor);
        SWEEP(tile->columns, add_gradient_moments, &row);
        summaries[i].first = is_centered(tile) ? sum_chains(row.first) : 0;
        summaries[i].second = sum_chains(row.second);
        summaries[i].g = is_centered(tile) ? vec_sum(row.g[0] + row.g[1]) : 0;
        summaries[i].g_times_d = vec_sum(row.g_times_d[0] + row.g_times_d[1]);
    }
}

/* ---- The second pass ---- */

/* A loop of its own, so that short rows do not each wait for a root and a division. */
static void find_factors(const hd_tile *tile, const hd_summary *summaries, float *factors) {
    const float inverse_width = 1 / (float)tile->problem->width, eps = tile->problem->eps;
    for (int64_t i = 0; i < tile->rows; i++) {
        const float rest_of_mean = summaries[i].first * inverse_width;
        const float variance = summaries[i].second * inverse_width - rest_of_mean * rest_of_mean;
        factors[i] = 1 / sqrtf((variance < 0 ? 0 : variance) + eps);
    }
}

HD_INLINE vec normalized(const norm_row *row, int64_t at, int64_t lanes) {
    return vec_fma(vec_load_first(row->x + at, lanes) - row->anchor, row->factor, row->shift);
}

HD_INLINE vec output(const norm_row *row, int64_t at, int64_t lanes) {
    return vec_fma(normalized(row, at, lanes), vec_load_first(row->weight + at, lanes),
                   vec_load_first(row->bias + at, lanes));
}

HD_INLINE vec unbiased_output(const norm_row *row, int64_t at, int64_t lanes) {
    return normalized(row, at, lanes) * vec_load_first(row->weight + at, lanes);
}

HD_INLINE vec unweighted_output(const norm_row *row, int64_t at, int64_t lanes) {
    const vec n = normalized(row, at, lanes);
    return row->bias ? n + vec_load_first(row->bias + at, lanes) : n;
}

/* Also adds to the columns' sums. */
HD_INLINE vec gradient(const norm_row *row, int64_t at, int64_t lanes) {
    const vec n = normalized(row, at, lanes), dy = vec_load_first(row->dy + at, lanes);
    if (row->dweight) {
        vec_store_first(row->dweight + at, vec_fma(dy, n, vec_load_first(row->dweight + at, lanes)),
                        lanes);
        vec_store_first(row->dbias + at, dy + vec_load_first(row->dbias + at, lanes), lanes);
    }
    const vec dx = (weighted(row, dy, at, lanes) - row->mean_g - n * row->mean_gn) * row->factor;
    return row->dsum ? dx + vec_load_first(row->dsum + at, lanes) : dx;
}

HD_INLINE void write_rows(const hd_tile *shared, const hd_summary *summaries, bool backward) {
    const hd_tile tile = *shared; /* which no store can then change */
    const float inverse_width = 1 / (float)tile.problem->width;
    float factors[HD_MAX_TILE_ROWS];
    find_factors(&tile, summaries, factors);
    for (int64_t i = 0; i < tile.rows; i++) {
        const float rest_of_mean = summaries[i].first * inverse_width;
        float *result = tile.result + i * tile.columns;
        norm_row row = row_of(&tile, i, backward);
        row.anchor = vec_splat(summaries[i].anchor);
        row.factor = vec_splat(factors[i]);
        row.shift = vec_splat(-rest_of_mean * factors[i]);
        if (backward) {
            const float g_times_rest = summaries[i].g * rest_of_mean;
            row.mean_g = vec_splat(summaries[i].g * inverse_width);
            row.mean_gn =
                vec_splat((summaries[i].g_times_d - g_times_rest) * inverse_width * factors[i]);
            WRITE_ROW(result, tile.columns, tile.stream, gradient, &row);
        } else if (!tile.weight) {
            WRITE_ROW(result, tile.columns, tile.stream, unweighted_output, &row);
        } else if (!tile.bias) {
            WRITE_ROW(result, tile.columns, tile.stream, unbiased_output, &row);
        } else {
            WRITE_ROW(result, tile.columns, tile.stream, output, &row);
        }
    }
}

static void write_forward(const hd_tile *tile, const hd_summary *summaries) {
    write_rows(tile, summaries, false);
}

static void write_backward(const hd_tile *tile, const hd_summary *summaries) {
    write_rows(tile, summaries, true);
}

const hd_tile_kernels HD_KERNEL(hd_norm) = {{summarize_forward, write_forward},
                                            {summarize_backward, write_backward}};
