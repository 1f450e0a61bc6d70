#include "sequence/nodes/folds.h"

#include "base/arithmetic.h"
#include "simd/simd.h"

#include <math.h>

enum {
    TILE = 4, /* vectors of a window at a time, to hide the latency of each step */
    TREE = 8, /* terms that are folded in float32 before they join a total */
};

typedef enum {
    SUM,
    MAXIMUM,
} fold_kind;

/* A total for each lane of a vector. GCC keeps a vector of twice the machine's width in memory, so
 * that type only passes through conversions. */
typedef double double_vec __attribute__((vector_size(sizeof(vec)), aligned(8), may_alias));
typedef double wide_vec __attribute__((vector_size(2 * sizeof(vec))));
typedef struct {
    double_vec low, high;
} __attribute__((may_alias)) lane_totals;

typedef union {
    wide_vec whole;
    lane_totals halves;
} conversion;

HD_INLINE lane_totals widened(vec v) {
    const conversion c = {__builtin_convertvector(v, wide_vec)};
    return (lane_totals){c.halves.low, c.halves.high};
}

HD_INLINE vec narrowed(lane_totals totals) {
    return __builtin_convertvector((conversion){.halves = totals}.whole, vec);
}

HD_INLINE float neutral(fold_kind kind) {
    return kind == SUM ? 0 : -INFINITY;
}

/* A NaN in either stays: a comparison's true is all ones, which is a NaN as well. */
HD_INLINE vec fold(fold_kind kind, vec a, vec b) {
    if (kind == SUM)
        return a + b;
    return (vec)((vec_int)vec_at_least(a, b) | (b != b)); /* NOLINT(misc-redundant-expression) */
}

HD_INLINE double fold_numbers(fold_kind kind, double a, double b) {
    return kind == SUM ? a + b : b > a || isnan(b) ? b : a;
}

HD_INLINE lane_totals joined(fold_kind kind, lane_totals a, lane_totals b) {
    if (kind == SUM)
        return (lane_totals){a.low + b.low, a.high + b.high};
    return widened(fold(kind, narrowed(a), narrowed(b)));
}

HD_INLINE void fold_into(fold_kind kind, lane_totals *totals, vec v) {
    *totals =
        kind == SUM ? joined(kind, *totals, widened(v)) : widened(fold(kind, narrowed(*totals), v));
}

HD_INLINE vec load_lanes(const float *from, int64_t lanes) {
    return lanes == LANES ? vec_load(from) : vec_load_first(from, lanes);
}

/* ---- Windows ---- */

HD_INLINE void fold_tile(fold_kind kind, const hd_patch *patch, const float *first, int vectors,
                         int64_t lanes, float *result) {
    const hd_run planes = patch->taps[0], rows = patch->taps[1], columns = patch->taps[2];
    const vec start = vec_splat(neutral(kind));
    vec tile[TILE] = {start, start, start, start};
    for (int64_t plane = 0; plane < planes.count; plane++) {
        for (int64_t row = 0; row < rows.count; row++) {
            const float *left = first + plane * planes.step + row * rows.step;
            for (int64_t column = 0; column < columns.count; column++) {
                const float *pixel = left + column * columns.step;
                HD_UNROLL
                for (int64_t v = 0; v < vectors; v++)
                    tile[v] = fold(kind, tile[v], load_lanes(pixel + v * LANES, lanes));
            }
        }
    }
    HD_UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        if (kind == SUM && patch->divisor != 1)
            tile[v] /= vec_splat(patch->divisor);
        if (lanes == LANES)
            vec_store(result + v * LANES, tile[v]);
        else
            vec_store_first(result + v * LANES, tile[v], lanes);
    }
}

HD_INLINE void fold_windows(fold_kind kind, const hd_patch *given, float *results) {
    const hd_patch patch = *given; /* which no store can change */
    for (int64_t window = 0; window < patch.windows.count; window++) {
        const float *first = patch.first + window * patch.windows.step;
        float *result = results + window * patch.result_step;
        int64_t at = 0;
        for (; at + (int64_t)TILE * LANES <= patch.channels; at += (int64_t)TILE * LANES)
            fold_tile(kind, &patch, first + at, TILE, LANES, result + at);
        for (; at < patch.channels; at += LANES)
            fold_tile(kind, &patch, first + at, 1, hd_min(LANES, patch.channels - at), result + at);
    }
}

/* ---- Totals ---- */

/* A power of two of vectors, pair by pair: equal values then have an exact sum. */
HD_INLINE vec fold_tree(fold_kind kind, const float *first, int64_t count, int64_t step,
                        int64_t lanes) {
    vec terms[2 * TREE - 1];
    HD_UNROLL
    for (int64_t i = 0; i < count; i++)
        terms[i] = load_lanes(first + i * step, lanes);
    HD_UNROLL
    for (int64_t i = 0; i < count - 1; i++)
        terms[count + i] = fold(kind, terms[2 * i], terms[2 * i + 1]);
    return terms[2 * count - 2];
}

HD_INLINE void take_rows(fold_kind kind, const float *first, int64_t rows, int64_t step,
                         int64_t width, double *totals) {
    int64_t at = 0;
    for (; at + LANES <= width; at += LANES)
        fold_into(kind, (lane_totals *)(totals + at),
                  fold_tree(kind, first + at, rows, step, LANES));
    if (at < width)
        fold_into(kind, (lane_totals *)(totals + at),
                  fold_tree(kind, first + at, rows, step, width - at));
}

/* Each lane has an output of its own. */
HD_INLINE void take_across(fold_kind kind, const float *first, hd_run terms, int64_t width,
                           double *totals) {
    int64_t row = 0;
    for (; row + TREE <= terms.count; row += TREE)
        take_rows(kind, first + row * terms.step, TREE, terms.step, width, totals);
    for (; row + 2 <= terms.count; row += 2)
        take_rows(kind, first + row * terms.step, 2, terms.step, width, totals);
    if (row < terms.count)
        take_rows(kind, first + row * terms.step, 1, terms.step, width, totals);
}

/* Both take LANES or more adjacent terms of one output. */
HD_INLINE double sum_along(const float *first, int64_t count) {
    lane_totals lanes = {{0}, {0}};
    int64_t at = 0;
    for (; at + (int64_t)TREE * LANES <= count; at += (int64_t)TREE * LANES)
        fold_into(SUM, &lanes, fold_tree(SUM, first + at, TREE, LANES, LANES));
    for (; at + LANES <= count; at += LANES)
        fold_into(SUM, &lanes, vec_load(first + at));
    if (at < count)
        fold_into(SUM, &lanes, vec_load_first(first + at, count - at));
    const double_vec both = lanes.low + lanes.high;
    double sum = 0;
    HD_UNROLL
    for (int i = 0; i < LANES / 2; i += 2)
        sum += both[i] + both[i + 1];
    return sum;
}

HD_INLINE float maximum_along(const float *first, int64_t count) {
    vec lanes = vec_load(first + count - LANES);
    int64_t at = 0;
    for (; at + (int64_t)TREE * LANES <= count; at += (int64_t)TREE * LANES)
        lanes = fold(MAXIMUM, lanes, fold_tree(MAXIMUM, first + at, TREE, LANES, LANES));
    for (; at + LANES < count; at += LANES)
        lanes = fold(MAXIMUM, lanes, vec_load(first + at));
    HD_UNROLL
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        lanes = fold(MAXIMUM, lanes, vec_swap(lanes, distance));
    return lanes[0];
}

HD_INLINE double take_along(fold_kind kind, const float *first, int64_t count, double total) {
    if (count >= LANES)
        return fold_numbers(kind, total,
                            kind == SUM ? sum_along(first, count) : maximum_along(first, count));
    for (int64_t at = 0; at < count; at++)
        total = fold_numbers(kind, total, first[at]);
    return total;
}

HD_INLINE void take(fold_kind kind, const float *first, hd_run terms, hd_run outputs,
                    double *totals) {
    if (terms.step != 1) {
        take_across(kind, first, terms, outputs.count, totals);
        return;
    }
    for (int64_t i = 0; i < outputs.count; i++)
        totals[i] = take_along(kind, first + i * outputs.step, terms.count, totals[i]);
}

HD_INLINE void start(fold_kind kind, double *totals, int64_t count) {
    for (int64_t at = 0; at < count; at += LANES)
        *(lane_totals *)(totals + at) = widened(vec_splat(neutral(kind)));
}

HD_INLINE void finish(fold_kind kind, const double *totals, hd_run arrays, int64_t count,
                      double divisor, float *result) {
    for (int64_t at = 0; at < count; at += LANES) {
        lane_totals all = *(const lane_totals *)(totals + at);
        for (int64_t i = 1; i < arrays.count; i++)
            all = joined(kind, all, *(const lane_totals *)(totals + i * arrays.step + at));
        if (kind == SUM)
            all = (lane_totals){all.low / divisor, all.high / divisor};
        vec_store_first(result + at, narrowed(all), hd_min(LANES, count - at));
    }
}

#define DEFINE_FOLD(name, kind)                                                                    \
    static void name##_windows(const hd_patch *patch, float *result) {                             \
        fold_windows(kind, patch, result);                                                         \
    }                                                                                              \
    static void name##_start(double *totals, int64_t count) {                                      \
        start(kind, totals, count);                                                                \
    }                                                                                              \
    static void name##_take(const float *first, hd_run terms, hd_run outputs, double *totals) {    \
        take(kind, first, terms, outputs, totals);                                                 \
    }                                                                                              \
    static void name##_finish(const double *totals, hd_run arrays, int64_t count, double divisor,  \
                              float *result) {                                                     \
        finish(kind, totals, arrays, count, divisor, result);                                      \
    }

DEFINE_FOLD(sum, SUM)
DEFINE_FOLD(maximum, MAXIMUM)

const hd_fold_kernels HD_KERNEL(hd_folds) = {
    {sum_windows, sum_start, sum_take, sum_finish},
    {maximum_windows, maximum_start, maximum_take, maximum_finish},
};
