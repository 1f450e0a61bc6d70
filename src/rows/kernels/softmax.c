/* Softmax and log-softmax of a tile. */
#include "rows/kernels/sweep.h"
#include "rows/problem.h"

#include <float.h>
#include <math.h>

/* ---- Forward ---- */

typedef struct {
    const float *x;
    float *exponentials;
    const char *next;
    bool scaled;            /* a constant wherever a row's steps are inlined */
    vec scale, top, finish; /* the last is a factor, or for log-softmax what to subtract */
    vec chains[CHAINS];
} forward_row;

HD_INLINE forward_row row_of(const hd_tile *tile, int64_t index, bool scaled, float top) {
    const int64_t start = index * tile->columns;
    return (forward_row){tile->source + start,
                         tile->exponentials ? tile->exponentials + start : NULL,
                         tile->next_source + start * (int64_t)sizeof(float),
                         scaled,
                         vec_splat(tile->problem->scale),
                         .top = vec_splat(top)};
}

/* The product is rounded, as the top must cancel itself exactly. */
HD_INLINE vec logits(const forward_row *row, int64_t at, int64_t lanes) {
    const vec x = vec_load_first(row->x + at, lanes);
    return vec_keep_first(row->scaled ? x * row->scale : x, lanes, vec_splat(-INFINITY));
}

HD_INLINE void raise_top(void *state, int64_t at, int vectors, int64_t lanes) {
    forward_row *row = state;
    HD_UNROLL
    for (int64_t i = 0; i < vectors; i++)
        row->chains[i] = vec_at_least(row->chains[i], logits(row, at + i * LANES, lanes));
}

/* A top is never -Inf, so that masked values add 0 to the sum and not NaN. */
HD_INLINE void find_tops(const hd_tile *tile, bool scaled, float *tops) {
    for (int64_t i = 0; i < tile->rows; i++) {
        forward_row row = row_of(tile, i, scaled, 0);
        row.chains[0] = row.chains[1] = row.chains[2] = row.chains[3] = vec_splat(-FLT_MAX);
        sweep(0, tile->columns, raise_top, &row);
        tops[i] = vec_top(vec_at_least(vec_at_least(row.chains[0], row.chains[1]),
                                       vec_at_least(row.chains[2], row.chains[3])));
    }
}

HD_INLINE void add_exponentials(void *state, int64_t at, int vectors, int64_t lanes) {
    forward_row *row = state;
    vec e[CHAINS];
    fetch_ahead(row->next, at, vectors, false);
    HD_UNROLL
    for (int64_t i = 0; i < vectors; i++)
        e[i] = logits(row, at + i * LANES, lanes) - row->top;
    vec_exp_each(e, vectors);
    row->chains[0] += vectors == CHAINS ? (e[0] + e[1]) + (e[2] + e[3]) : e[0];
    HD_UNROLL
    for (int64_t i = 0; i < vectors; i++)
        if (row->exponentials)
            vec_store_first(row->exponentials + at + i * LANES, e[i], lanes);
}

/* A loop of its own, where the sums across the lanes of short rows overlap. */
static void finish_sums(int64_t rows, const float *tops, const vec *sums, hd_summary *summaries) {
    for (int64_t i = 0; i < rows; i++)
        summaries[i] = (hd_summary){tops[i], .first = vec_sum(sums[i])};
}

HD_INLINE void summarize_rows(const hd_tile *shared, hd_summary *summaries, bool scaled) {
    const hd_tile tile = *shared; /* which no store can then change */
    float tops[HD_MAX_TILE_ROWS];
    vec sums[HD_MAX_TILE_ROWS];
    find_tops(&tile, scaled, tops);
    for (int64_t i = 0; i < tile.rows; i++) {
        forward_row row = row_of(&tile, i, scaled, tops[i]);
        sweep(0, tile.columns, add_exponentials, &row);
        sums[i] = row.chains[0];
    }
    finish_sums(tile.rows, tops, sums, summaries);
}

static void summarize_forward(const hd_tile *tile, hd_summary *summaries) {
    if (tile->problem->scale == 1)
        summarize_rows(tile, summaries, false);
    else
        summarize_rows(tile, summaries, true);
}

HD_INLINE vec from_exponentials(const void *state, int64_t at, int64_t lanes) {
    const forward_row *row = state;
    return vec_load_first(row->exponentials + at, lanes) * row->finish;
}

HD_INLINE vec softmax(const void *state, int64_t at, int64_t lanes) {
    const forward_row *row = state;
    return vec_exp(logits(row, at, lanes) - row->top) * row->finish;
}

HD_INLINE vec log_softmax(const void *state, int64_t at, int64_t lanes) {
    const forward_row *row = state;
    return logits(row, at, lanes) - row->top - row->finish;
}

HD_INLINE forward_row finished_row_of(const hd_tile *tile, int64_t index, bool scaled,
                                      const hd_summary *summaries) {
    forward_row row = row_of(tile, index, scaled, summaries[index].anchor);
    row.finish = vec_splat(hd_softmax_finish(tile->problem, summaries[index].first));
    return row;
}

HD_INLINE void overlap_passes(const hd_tile *first, int64_t count, hd_summary *summaries,
                              bool scaled, row_values *values) {
    for (hd_tile tile = *first; count > 0; count--, tile = tile_after(&tile)) {
        const hd_tile following = tile_after(&tile);
        float tops[HD_MAX_TILE_ROWS];
        vec sums[HD_MAX_TILE_ROWS];
        find_tops(&following, scaled, tops);
        for (int64_t i = 0; i < tile.rows; i++) {
            const forward_row row = finished_row_of(&tile, i, scaled, summaries);
            forward_row next = row_of(&following, i, scaled, tops[i]);
            write_and_sweep(tile.result + i * tile.columns, tile.columns, tile.stream, values, &row,
                            add_exponentials, &next);
            sums[i] = next.chains[0];
        }
        finish_sums(tile.rows, tops, sums, summaries);
    }
}

static void overlap_forward(const hd_tile *first, int64_t count, hd_summary *summaries) {
    if (first->problem->operation == HEDDLE_LOG_SOFTMAX)
        overlap_passes(first, count, summaries, true, log_softmax);
    else if (first->problem->scale == 1)
        overlap_passes(first, count, summaries, false, from_exponentials);
    else
        overlap_passes(first, count, summaries, true, from_exponentials);
}

HD_INLINE void write_rows(const hd_tile *shared, const hd_summary *summaries, row_values *values) {
    const hd_tile tile = *shared;
    for (int64_t i = 0; i < tile.rows; i++) {
        const forward_row row = finished_row_of(&tile, i, true, summaries);
        write_row(tile.result + i * tile.columns, tile.columns, tile.stream, values, &row);
    }
}

static void write_forward(const hd_tile *tile, const hd_summary *summaries) {
    if (tile->problem->operation == HEDDLE_LOG_SOFTMAX)
        write_rows(tile, summaries, log_softmax);
    else if (tile->exponentials)
        write_rows(tile, summaries, from_exponentials);
    else
        write_rows(tile, summaries, softmax);
}

/* ---- Backward ---- */

typedef struct {
    const float *y, *dy;
    const char *next_y, *next_dy;
    bool logarithmic;
    vec scale, sum;
    vec chains[CHAINS];
} backward_row;

HD_INLINE backward_row backward_row_of(const hd_tile *tile, int64_t index) {
    const int64_t start = index * tile->columns, bytes = start * (int64_t)sizeof(float);
    return (backward_row){tile->source + start,
                          tile->dy + start,
                          tile->next_source + bytes,
                          tile->next_dy + bytes,
                          tile->problem->operation == HEDDLE_LOG_SOFTMAX,
                          .scale = vec_splat(tile->problem->scale)};
}

HD_INLINE void add_gradients(void *state, int64_t at, int vectors, int64_t lanes) {
    backward_row *row = state;
    fetch_ahead(row->next_y, at, vectors, false);
    fetch_ahead(row->next_dy, at, vectors, false);
    HD_UNROLL
    for (int64_t i = 0; i < vectors; i++) {
        const int64_t column = at + i * LANES;
        const vec factor = row->logarithmic ? vec_splat(1) : vec_load_first(row->y + column, lanes);
        row->chains[i] = vec_fma(vec_load_first(row->dy + column, lanes), factor, row->chains[i]);
    }
}

static void summarize_backward(const hd_tile *tile, hd_summary *summaries) {
    for (int64_t i = 0; i < tile->rows; i++) {
        backward_row row = backward_row_of(tile, i);
        sweep(0, tile->columns, add_gradients, &row);
        summaries[i].first = sum_chains(row.chains);
    }
}

HD_INLINE vec gradient(const void *state, int64_t at, int64_t lanes) {
    const backward_row *row = state;
    const vec y = vec_load_first(row->y + at, lanes), dy = vec_load_first(row->dy + at, lanes);
    return row->scale *
           (row->logarithmic ? vec_fma(vec_exp(y), -row->sum, dy) : y * (dy - row->sum));
}

static void write_backward(const hd_tile *tile, const hd_summary *summaries) {
    const int64_t columns = tile->columns;
    for (int64_t i = 0; i < tile->rows; i++) {
        backward_row row = backward_row_of(tile, i);
        row.sum = vec_splat(summaries[i].first);
        float *dx = tile->result + i * columns;
        write_row(dx, columns, tile->stream, gradient, &row);
    }
}

const hd_tile_kernels HD_KERNEL(hd_softmax) = {{summarize_forward, write_forward, overlap_forward},
                                               {summarize_backward, write_backward, NULL}};
