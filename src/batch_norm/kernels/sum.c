/* The first sweep: the sums of slabs. */
#include "batch_norm/kernels/form.h"

enum {
    CHAINS = 4,         /* a plane's sums are spread over so many vectors, against latency */
    ANCHOR_VALUES = 64, /* of a plane, whose mean is its anchor */
    ROWS_AT_ONCE = 8,   /* between a column's loads and stores of its sums; also for its anchor */
    AHEAD_FLOATS = 512,
};

typedef struct {
    vec first, second;
} sum_pair;

HD_INLINE void add_vector(const hd_sweep *s, bool backward, int64_t index, int64_t lanes,
                          vec anchor, sum_pair *sums) {
    const vec d =
        vec_keep_first(vec_load_as(s->dtype, s->x, index, lanes) - anchor, lanes, vec_zero());
    const vec term = backward ? load_gradient(s, index, lanes) : d;
    sums->first += term;
    sums->second = vec_fma(term, d, sums->second);
}

/* ---- Planes ---- */

HD_INLINE float plane_anchor(const hd_sweep *s, int64_t start, int64_t length) {
    const int64_t count = length < LANES ? length : hd_min(length, ANCHOR_VALUES) / LANES * LANES;
    const vec share = vec_splat(1 / (float)count);
    if (length < LANES)
        return vec_sum(vec_load_as(s->dtype, s->x, start, length) * share);
    vec mean = vec_zero();
    for (int64_t at = 0; at < count; at += LANES)
        mean = vec_fma(vec_load_as(s->dtype, s->x, start + at, LANES), share, mean);
    return vec_sum(mean);
}

HD_INLINE sum_pair sum_plane(const hd_sweep *s, bool backward, hd_patch patch, vec anchor) {
    const int64_t step = (int64_t)CHAINS * LANES;
    sum_pair chains[CHAINS] = {0};
    for (int64_t row = 0; row < patch.rows; row++) {
        int64_t at = patch.start + row * patch.stride;
        const int64_t end = at + patch.length;
        for (; at + step <= end; at += step) {
            HD_UNROLL
            for (int64_t i = 0; i < CHAINS; i++) {
                if (i * LANES % HD_LINE_FLOATS == 0)
                    fetch_inputs(s, backward, at + i * LANES + AHEAD_FLOATS);
                add_vector(s, backward, at + i * LANES, LANES, anchor, &chains[i]);
            }
        }
        for (; at + LANES <= end; at += LANES) {
            fetch_inputs(s, backward, at + AHEAD_FLOATS);
            add_vector(s, backward, at, LANES, anchor, &chains[0]);
        }
        if (at < end)
            add_vector(s, backward, at, end - at, anchor, &chains[1]);
    }
    return (sum_pair){(chains[0].first + chains[1].first) + (chains[2].first + chains[3].first),
                      (chains[0].second + chains[1].second) +
                          (chains[2].second + chains[3].second)};
}

HD_INLINE void sum_planes(hd_sweep s, bool backward, hd_patch patch, int64_t planes, int64_t plane,
                          hd_partials sums) {
    for (int64_t i = 0; i < planes; i++, patch.start += plane) {
        if (!backward)
            sums.anchor[i] = plane_anchor(&s, patch.start, patch.length);
        const sum_pair found = sum_plane(&s, backward, patch, vec_splat(sums.anchor[i]));
        sums.first[i] = vec_sum(found.first);
        sums.second[i] = vec_sum(found.second);
    }
}

static void planes(const hd_sweep *sweep, hd_patch patch, int64_t count, int64_t plane,
                   hd_partials sums) {
    IN_ITS_FORM(sum_planes, sweep, patch, count, plane, sums);
}

/* ---- Columns ---- */

static void begin_columns(const hd_sweep *s, hd_patch patch, hd_partials sums) {
    memset(sums.first, 0, (size_t)patch.length * sizeof(float));
    memset(sums.second, 0, (size_t)patch.length * sizeof(float));
    const int64_t rows = hd_min(patch.rows, ROWS_AT_ONCE);
    const vec share = vec_splat(1 / (float)rows);
    for (int64_t at = 0; at < patch.length && !s->dy; at += LANES) {
        const int64_t lanes = hd_min(patch.length - at, LANES);
        vec mean = vec_zero();
        for (int64_t row = 0; row < rows; row++)
            mean =
                vec_fma(vec_load_as(s->dtype, s->x, patch.start + row * patch.stride + at, lanes),
                        share, mean);
        vec_store_first(sums.anchor + at, mean, lanes);
    }
}

HD_INLINE void add_rows(const hd_sweep *s, bool backward, hd_patch rows, int64_t at, int64_t lanes,
                        int64_t ahead, hd_partials sums) {
    const vec anchor = vec_load_first(sums.anchor + at, lanes);
    sum_pair found = {0};
    for (int64_t row = 0, index = rows.start + at; row < rows.rows; row++, index += rows.stride) {
        fetch_inputs(s, backward, index + ahead);
        add_vector(s, backward, index, lanes, anchor, &found);
    }
    vec_store_first(sums.first + at, vec_load_first(sums.first + at, lanes) + found.first, lanes);
    vec_store_first(sums.second + at, vec_load_first(sums.second + at, lanes) + found.second,
                    lanes);
}

HD_INLINE void sum_columns(hd_sweep s, bool backward, hd_patch patch, hd_partials sums) {
    const int64_t ahead =
        hd_round_up(hd_divide_up(2 * AHEAD_FLOATS, patch.length), ROWS_AT_ONCE) * patch.stride;
    for (int64_t row = 0; row < patch.rows; row += ROWS_AT_ONCE) {
        hd_patch rows = {patch.start + row * patch.stride, ROWS_AT_ONCE, patch.length,
                         patch.stride};
        int64_t at = 0;
        for (; at + LANES <= patch.length && row + ROWS_AT_ONCE <= patch.rows; at += LANES)
            add_rows(&s, backward, rows, at, LANES, ahead, sums);
        rows.rows = hd_min(patch.rows - row, ROWS_AT_ONCE);
        for (; at < patch.length; at += LANES)
            add_rows(&s, backward, rows, at, hd_min(patch.length - at, LANES), ahead, sums);
    }
}

static void columns(const hd_sweep *sweep, hd_patch patch, hd_partials sums) {
    begin_columns(sweep, patch, sums);
    IN_ITS_FORM(sum_columns, sweep, patch, sums);
}

const hd_summing_kernels HD_KERNEL(hd_batch_norm_sum) = {planes, columns};
