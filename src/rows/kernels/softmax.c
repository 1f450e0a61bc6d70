/* Softmax and log-softmax of a tile. */
#include "rows/kernels/sweep.h"

#include <float.h>
#include <math.h>

/* ---- Forward ---- */

typedef struct {
    const float *x;
    float *exponentials;
    const char *next, *coming_y;
    vec scale, top, finish; /* the last is a factor, or for log-softmax what to subtract */
    vec chains[CHAINS];
} forward_row;

/* The top must cancel itself exactly. */
HD_INLINE vec scaled(const forward_row *row, int64_t at, int64_t lanes) {
    const vec t = vec_rounded(vec_load_first(row->x + at, lanes) * row->scale);
    return vec_keep_first(t, lanes, vec_splat(-INFINITY));
}

HD_INLINE vec below_top(const forward_row *row, int64_t at, int64_t lanes) {
    return scaled(row, at, lanes) - row->top;
}

HD_INLINE void find_top(forward_row *row, int64_t at, int64_t lanes, int chain) {
    row->chains[chain] = vec_at_least(row->chains[chain], scaled(row, at, lanes));
}

/* Of one vector or of CHAINS. */
HD_INLINE void add_exponentials(forward_row *row, int64_t at, int count, int64_t lanes) {
    vec e[CHAINS];
    HD_UNROLL
    for (int i = 0; i < count; i++) {
        fetch_ahead(row->next, at + (int64_t)i * LANES, i);
        fetch_ahead(row->coming_y, at + (int64_t)i * LANES, i);
        e[i] = below_top(row, at + (int64_t)i * LANES, lanes);
    }
    vec_exp_each(e, count);
    row->chains[0] += count == CHAINS ? (e[0] + e[1]) + (e[2] + e[3]) : e[0];
    HD_UNROLL
    for (int i = 0; i < count; i++)
        if (row->exponentials)
            vec_store_first(row->exponentials + at + (int64_t)i * LANES, e[i], lanes);
}

HD_INLINE float sum_exponentials(forward_row *row, int64_t columns) {
    int64_t at = 0;
    for (; at + (int64_t)CHAINS * LANES <= columns; at += (int64_t)CHAINS * LANES)
        add_exponentials(row, at, CHAINS, LANES);
    for (; at + LANES <= columns; at += LANES)
        add_exponentials(row, at, 1, LANES);
    if (at < columns)
        add_exponentials(row, at, 1, columns - at);
    return vec_sum(row->chains[0]);
}

/* The top is never -Inf, so that masked values add 0 to the sum and not NaN. */
static void summarize_forward(const hd_tile *tile, hd_summary *summaries) {
    const int64_t rows = tile->rows, columns = tile->columns;
    const vec scale = vec_splat(tile->problem->scale), lowest = vec_splat(-FLT_MAX);
    for (int64_t i = 0; i < rows; i++) {
        forward_row row = {tile->source + i * columns, .scale = scale,
                           .chains = {lowest, lowest, lowest, lowest}};
        SWEEP(columns, find_top, &row);
        summaries[i].anchor = vec_top(vec_at_least(vec_at_least(row.chains[0], row.chains[1]),
                                                   vec_at_least(row.chains[2], row.chains[3])));
    }
    for (int64_t i = 0; i < rows; i++) {
        forward_row row = {tile->source + i * columns,
                           tile->exponentials ? tile->exponentials + i * columns : NULL,
                           tile->next_source + i * columns * (int64_t)sizeof(float),
                           tile->coming_result + i * columns * (int64_t)sizeof(float),
                           scale,
                           .top = vec_splat(summaries[i].anchor)};
        summaries[i].first = sum_exponentials(&row, columns);
    }
}

HD_INLINE vec from_exponentials(const forward_row *row, int64_t at, int64_t lanes) {
    return vec_load_first(row->exponentials + at, lanes) * row->finish;
}

HD_INLINE vec softmax(const forward_row *row, int64_t at, int64_t lanes) {
    return vec_exp(below_top(row, at, lanes)) * row->finish;
}

HD_INLINE vec log_softmax(const forward_row *row, int64_t at, int64_t lanes) {
    return below_top(row, at, lanes) - row->finish;
}

static void write_forward(const hd_tile *tile, const hd_summary *summaries) {
    const heddle_rows_problem problem = *tile->problem;
    const int64_t columns = tile->columns;
    for (int64_t i = 0; i < tile->rows; i++) {
        const float sum = summaries[i].first;
        float *y = tile->result + i * columns;
        forward_row row = {tile->source + i * columns, .scale = vec_splat(problem.scale),
                           .top = vec_splat(summaries[i].anchor),
                           .finish = vec_splat(sum == 0 && problem.zero_masked_rows ? 0 : 1 / sum)};
        if (tile->exponentials) {
            row.exponentials = tile->exponentials + i * columns;
            WRITE_ROW(y, columns, tile->stream, from_exponentials, &row);
        } else if (problem.operation == HEDDLE_SOFTMAX) {
            WRITE_ROW(y, columns, tile->stream, softmax, &row);
        } else {
            row.finish = vec_splat(logf(sum));
            WRITE_ROW(y, columns, tile->stream, log_softmax, &row);
        }
    }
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

HD_INLINE void add_gradient(backward_row *row, int64_t at, int64_t lanes, int chain) {
    fetch_ahead(row->next_y, at, chain);
    fetch_ahead(row->next_dy, at, chain);
    const vec dy = vec_load_first(row->dy + at, lanes);
    row->chains[chain] += row->logarithmic ? dy : dy * vec_load_first(row->y + at, lanes);
}

static void summarize_backward(const hd_tile *tile, hd_summary *summaries) {
    for (int64_t i = 0; i < tile->rows; i++) {
        backward_row row = backward_row_of(tile, i);
        SWEEP(tile->columns, add_gradient, &row);
        summaries[i].first = sum_chains(row.chains);
    }
}

HD_INLINE vec gradient(const backward_row *row, int64_t at, int64_t lanes) {
    const vec y = vec_load_first(row->y + at, lanes), dy = vec_load_first(row->dy + at, lanes);
    return row->scale * (row->logarithmic ? dy - vec_exp(y) * row->sum : y * (dy - row->sum));
}

static void write_backward(const hd_tile *tile, const hd_summary *summaries) {
    const int64_t columns = tile->columns;
    for (int64_t i = 0; i < tile->rows; i++) {
        backward_row row = backward_row_of(tile, i);
        row.sum = vec_splat(summaries[i].first);
        float *dx = tile->result + i * columns;
        WRITE_ROW(dx, columns, tile->stream, gradient, &row);
    }
}

const hd_tile_kernels HD_KERNEL(hd_softmax) = {{summarize_forward, write_forward},
                                               {summarize_backward, write_backward}};
