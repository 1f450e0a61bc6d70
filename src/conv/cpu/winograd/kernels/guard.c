/* Measuring weights and pixels for Winograd's guard. */
#include "conv/cpu/winograd/guard.h"

#include "simd/math.h"

#include <math.h>

enum {
    MOST_VECTORS = 4 /* of channels-first pixels, that are measured together */
};

HD_INLINE vec magnitude(vec v) {
    return (vec)((vec_int)v & INT32_MAX);
}

/* Halves the vectors from 2 * distance. Each then holds the partial sums of two. */
HD_INLINE void merge_lanes(vec v[LANES], int distance) {
    const vec_int second = (vec_lane_numbers() & distance) != 0;
    HD_UNROLL
    for (int i = 0; i < distance % LANES; i++)
        v[i] = vec_choose(second, v[i + distance], v[i]) +
               vec_swap(vec_choose(second, v[i], v[i + distance]), distance);
}

/* Lane i becomes the sum of the lanes of v[i], added in the order of sum_vectors(). As a loop, the
 * rounds would be unrolled too late for GCC to keep `v` in registers. */
HD_INLINE vec sum_each(vec v[LANES]) {
    merge_lanes(v, 8);
    merge_lanes(v, 4);
    merge_lanes(v, 2);
    merge_lanes(v, 1);
    return v[0];
}

HD_INLINE vec sum_vectors(vec v[LANES]) {
    HD_UNROLL
    for (int distance = LANES / 2; distance > 0; distance /= 2) {
        HD_UNROLL
        for (int i = 0; i < distance; i++)
            v[i] += v[i + distance];
    }
    return v[0];
}

HD_INLINE void clear(vec *v, int count) {
    HD_UNROLL
    for (int i = 0; i < count; i++)
        v[i] = vec_zero();
}

/* A line of one source channel's sums, from number `first` on. The first line comes last, as it has
 * the squares of all taps. `before` leads to the channel before, unless it is 0. */
HD_INLINE void sum_line(const float *row, int64_t before, int64_t taps, int64_t width,
                        int64_t first, vec squares[3], float *sums) {
    vec totals[HD_LINE_FLOATS];
    clear(totals, HD_LINE_FLOATS);
    for (int64_t at = 0; at < width; at += LANES) {
        HD_UNROLL
        for (int i = 0; i < HD_LINE_FLOATS; i++) {
            const int64_t tap = first + i - HD_TAP_SUMS;
            if (!hd_inside(tap, taps))
                continue;
            const vec weights = vec_load(row + tap * width + at);
            totals[i] += magnitude(weights);
            squares[(i + 1) % 3] = vec_fma(weights, weights, squares[(i + 1) % 3]);
        }
        if (first == 0 && before) {
            const float *from = row + taps / 2 * width + at;
            const vec middle = vec_load(from);
            totals[HD_REPEATED] +=
                vec_choose(middle == vec_load(from - before), magnitude(middle), vec_zero());
        }
    }
    if (first == 0)
        totals[HD_SQUARES] = squares[0] + squares[1] + squares[2];
    HD_UNROLL
    for (int i = 0; i < HD_LINE_FLOATS; i += LANES) {
        const int64_t count = hd_min(LANES, hd_weight_sums(taps) - first - i);
        if (count > 0)
            vec_store_first(sums + first + i, sum_each(totals + i), count);
    }
}

HD_INLINE void sum_sources(const float *rows, int64_t sources, int64_t planes, int64_t taps,
                           int64_t width, float *sums) {
    const int64_t count = hd_weight_sums(taps), stride = taps * width;
    for (int64_t i = 0; i < sources * planes; i++) {
        vec squares[3];
        clear(squares, 3);
        for (int64_t first = (count - 1) & -HD_LINE_FLOATS; first >= 0; first -= HD_LINE_FLOATS)
            sum_line(rows + i * stride, i < planes ? 0 : planes * stride, taps, width, first,
                     squares, sums + i * count);
    }
}

static void sum_weights(const float *rows, int64_t sources, int64_t planes, int64_t taps,
                        int64_t width, float *sums) {
    if (taps == 9)
        sum_sources(rows, sources, planes, 9, width, sums);
    else
        sum_sources(rows, sources, planes, taps, width, sums);
}

/* ---- Pixels ---- */

/* Without `high`, sizes are plain sums, and there is no `lower`. */
typedef struct {
    const float *high, *low;
    float *upper, *lower;
} sizing;

/* An address that may lie beyond the tensor. */
HD_INLINE void fetch_beyond(const float *address, int64_t floats) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    prefetch_to_l1((const void *)((uintptr_t)address + (uintptr_t)floats * sizeof(float)));
}

HD_INLINE void add_values(sizing s, vec values, vec high, vec low, vec *upper, vec *lower) {
    values = magnitude(values);
    *upper = s.high ? vec_fma(values, high, *upper) : *upper + values;
    if (s.high)
        *lower = vec_fma(values, low, *lower);
}

/* Channels-last pixels go in groups that fill a vector with their sizes. */
HD_INLINE int group_of(sizing s) {
    return s.high ? LANES / 2 : LANES;
}

HD_INLINE void size_group(hd_pixel_run run, sizing s, int64_t first, int64_t count, bool whole) {
    const int group = group_of(s);
    const float *pixels = run.data + first * run.pixel_stride;
    vec sums[LANES];
    clear(sums, LANES);
    int64_t channel = 0;
    do {
        const int64_t lanes = whole ? LANES : hd_min(LANES, run.channels - channel);
        const vec high = s.high ? vec_load(s.high + channel) : vec_zero();
        const vec low = s.high ? vec_load(s.low + channel) : vec_zero();
        HD_UNROLL
        for (int i = 0; i < group; i++) {
            const float *from = pixels + hd_min(i, count - 1) * run.pixel_stride + channel;
            fetch_beyond(from, 2 * run.pixel_stride * group);
            add_values(s, vec_load_first(from, lanes), high, low, &sums[i],
                       &sums[(group + i) % LANES]);
        }
        channel += LANES;
    } while (channel < run.channels);
    const vec sizes = sum_each(sums);
    vec_store(s.upper + first, sizes);
    if (s.high)
        vec_store(s.lower + first, vec_swap(sizes, group));
}

HD_INLINE void size_channels_last(hd_pixel_run run, sizing s) {
    const int group = group_of(s);
    int64_t first = 0;
    for (; run.channels % LANES == 0 && first + group <= run.pixels; first += group)
        size_group(run, s, first, group, true);
    for (; first < run.pixels; first += group)
        size_group(run, s, first, hd_min(group, run.pixels - first), false);
}

/* Sum i takes the channels that lane i takes above. Each vector has `lanes` pixels. */
HD_INLINE void size_vectors(hd_pixel_run run, sizing s, int64_t first, int vectors, int64_t lanes) {
    vec uppers[MOST_VECTORS][LANES], lowers[MOST_VECTORS][LANES];
    for (int64_t i = 0; i < LANES; i++) {
        vec up[MOST_VECTORS], down[MOST_VECTORS];
        clear(up, vectors);
        clear(down, vectors);
        for (int64_t channel = i; channel < run.channels; channel += LANES) {
            const float *from = run.data + channel * run.channel_stride + first;
            const vec high = vec_splat(s.high ? s.high[channel] : 0);
            const vec low = vec_splat(s.high ? s.low[channel] : 0);
            fetch_beyond(from, run.row_stride + (int64_t)vectors * LANES - 1);
            HD_UNROLL
            for (int64_t v = 0; v < vectors; v++) {
                if (v * LANES % HD_LINE_FLOATS == 0)
                    fetch_beyond(from + v * LANES, run.row_stride);
                add_values(s, vec_load_first(from + v * LANES, lanes), high, low, &up[v], &down[v]);
            }
        }
        HD_UNROLL
        for (int v = 0; v < vectors; v++) {
            uppers[v][i] = up[v];
            lowers[v][i] = down[v];
        }
    }
    HD_UNROLL
    for (int64_t v = 0; v < vectors; v++) {
        vec_store(s.upper + first + v * LANES, sum_vectors(uppers[v]));
        if (s.high)
            vec_store(s.lower + first + v * LANES, sum_vectors(lowers[v]));
    }
}

/* The last vectors overlap those before them. */
HD_INLINE void size_channels_first(hd_pixel_run run, sizing s) {
    int64_t first = 0;
    if (run.pixels < LANES) {
        size_vectors(run, s, 0, 1, run.pixels);
        return;
    }
    const int64_t wide = (int64_t)MOST_VECTORS * LANES;
    for (; run.pixels >= wide && run.pixels - first > wide / 2; first += wide)
        size_vectors(run, s, hd_min(first, run.pixels - wide), MOST_VECTORS, LANES);
    for (; first < run.pixels; first += LANES)
        size_vectors(run, s, hd_min(first, run.pixels - LANES), 1, LANES);
}

HD_INLINE void size_pixels(const hd_pixel_run *run, sizing s) {
    if (run->channel_stride == 1)
        size_channels_last(*run, s);
    else
        size_channels_first(*run, s);
    vec_store(s.upper + run->pixels, vec_zero());
    if (s.high)
        vec_store(s.lower + run->pixels, vec_zero());
}

__attribute__((nonnull)) static void size_weighted(const hd_pixel_run *run, const float *high,
                                                   const float *low, float *upper, float *lower) {
    size_pixels(run, (sizing){high, low, upper, lower});
}

static void size_plain(const hd_pixel_run *run, float *sizes) {
    size_pixels(run, (sizing){.upper = sizes});
}

/* ---- Maps ---- */

static float find_tops(hd_map_row *map, int rows, int64_t columns, float *tops) {
    vec all = vec_zero();
    for (int64_t column = 0; column < columns; column += LANES) {
        vec top = vec_zero();
        for (int row = 0; row < rows; row++) {
            const vec sizes = vec_load(map[row] + column);
            top = vec_at_least(top, vec_choose(sizes < INFINITY, sizes, vec_splat(INFINITY)));
        }
        vec_store(tops + column, top);
        all = vec_at_least(all, top);
    }
    return vec_top(all);
}

static void add_maps(hd_map_row *const *maps, const float *factors, int64_t count, int rows,
                     int64_t columns, hd_map_row *sums) {
    for (int row = 0; row < rows; row++) {
        for (int64_t column = 0; column < columns; column += LANES) {
            vec sum = vec_load(maps[0][row] + column) * factors[0];
            for (int64_t i = 1; i < count; i++)
                sum += vec_load(maps[i][row] + column) * factors[i];
            vec_store(sums[row] + column, sum);
        }
    }
}

HD_INLINE vec sum_window(hd_map_row *map, int64_t column, int64_t tap_rows, int64_t tap_columns,
                         const float *taps) {
    vec sum = vec_zero();
    for (int64_t i = 0; i < tap_rows; i++)
        for (int64_t j = 0; j < tap_columns; j++)
            sum = vec_fma(vec_splat(*taps++), vec_load(map[i] + column + j), sum);
    return sum;
}

static float sum_windows(const hd_conv *conv, hd_map_row *const *maps, heddle_range rows,
                         int64_t columns, const float *taps, const float *scales, hd_map_row *sums,
                         float *least) {
    vec all = vec_splat(INFINITY);
    const int64_t planes = conv->planes.kernel, tap_rows = conv->rows.kernel;
    const int64_t tap_columns = conv->columns.kernel;
    for (int64_t column = 0; column < columns; column += LANES) {
        vec smallest = vec_splat(INFINITY);
        for (int64_t row = rows.first; row < rows.first + rows.count; row++) {
            vec sum = vec_zero();
            for (int64_t i = 0; i < planes; i++) {
                const float *own = taps + i * tap_rows * tap_columns;
                sum += tap_rows == 3 && tap_columns == 3
                           ? sum_window(maps[i] + row, column, 3, 3, own)
                           : sum_window(maps[i] + row, column, tap_rows, tap_columns, own);
            }
            vec_store(sums[row] + column, sum);
            smallest = vec_at_most(smallest, sum * scales[row]);
        }
        vec_store(least + column, smallest);
        all = vec_at_most(all, vec_keep_first(smallest, hd_min(LANES, columns - column), all));
    }
    return -vec_top(-all);
}

static void sum_taps(const hd_tiling *tiling, hd_map_row *source, hd_map_row *dy, int64_t columns,
                     bool accumulate, hd_map_row *sums) {
    const hd_transform down = tiling->rows, across = tiling->columns;
    for (int64_t column = 0; column < columns; column += LANES) {
        for (int i = 0; i < down.taps; i++) {
            vec totals[HD_MAX_TAPS];
            HD_UNROLL
            for (int j = 0; j < HD_MAX_TAPS; j++)
                totals[j] = accumulate && j < across.taps
                                ? vec_load(sums[i * across.taps + j] + column)
                                : vec_zero();
            for (int row = 0; row < down.outputs; row++) {
                HD_UNROLL
                for (int j = 0; j < HD_MAX_TAPS; j++)
                    if (j < across.taps)
                        totals[j] = vec_fma(vec_load(dy[row] + column),
                                            vec_load(source[row + i] + column + j), totals[j]);
            }
            HD_UNROLL
            for (int j = 0; j < HD_MAX_TAPS; j++)
                if (j < across.taps)
                    vec_store(sums[i * across.taps + j] + column, totals[j]);
        }
    }
}

const hd_guard_kernels HD_KERNEL(hd_guard) = {sum_weights, size_weighted, size_plain, find_tops,
                                              add_maps,    sum_windows,   sum_taps};
