/* The first sweep: the sums of slabs. */
#include "batch_norm/kernels/form.h"

enum {
    CHAINS = 4,         /* a plane's sums are spread over so many vectors, against latency */
    ANCHOR_VALUES = 64, /* of a plane, whose mean is its anchor */
    ANCHOR_ROWS = 8,    /* the same for a column */
    STREAMS = 4,        /* rows between a column's loads and stores of its sums */
};

typedef struct {
    vec first, second;
} sum_pair;

HD_INLINE void add_terms(sum_pair *sums, vec term, vec d) {
    sums->first += term;
    sums->second = vec_fma(term, d, sums->second);
}

HD_INLINE void add_vector(const hd_sweep *s, bool backward, int64_t index, int64_t lanes,
                          vec anchor, sum_pair *sums) {
    const vec d =
        vec_keep_first(vec_load_as(s->dtype, s->x, index, lanes) - anchor, lanes, vec_zero());
    add_terms(sums, backward ? load_gradient(s, index, lanes) : d, d);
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

/* Of a whole vector, which is quicker to load than a part of one. */
HD_INLINE void add_last_lanes(const hd_sweep *s, bool backward, int64_t index, int64_t lanes,
                              vec anchor, sum_pair *sums) {
    const vec d = vec_keep_first(vec_zero(), LANES - lanes,
                                 vec_load_as(s->dtype, s->x, index, LANES) - anchor);
    add_terms(sums,
              backward ? vec_keep_first(vec_zero(), LANES - lanes, load_gradient(s, index, LANES))
                       : d,
              d);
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
                    fetch_ahead(s, backward, at + i * LANES);
                add_vector(s, backward, at + i * LANES, LANES, anchor, &chains[i]);
            }
        }
        for (; at + LANES <= end; at += LANES)
            add_vector(s, backward, at, LANES, anchor, &chains[0]);
        if (at < end && patch.length >= LANES)
            add_last_lanes(s, backward, end - LANES, end - at, anchor, &chains[1]);
        else if (at < end)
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
    const int64_t rows = hd_min(patch.rows, ANCHOR_ROWS);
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
                        hd_partials sums) {
    const vec anchor = vec_load_first(sums.anchor + at, lanes);
    sum_pair found = {vec_load_first(sums.first + at, lanes),
                      vec_load_first(sums.second + at, lanes)};
    for (int64_t row = 0; row < rows.rows; row++)
        add_vector(s, backward, rows.start + row * rows.stride + at, lanes, anchor, &found);
    vec_store_first(sums.first + at, found.first, lanes);
    vec_store_first(sums.second + at, found.second, lanes);
}

/* The rows of one turn are far apart, so that each goes on where its last one ended. Prefetchers
 * follow such streams, but not a walk down neighbouring rows. */
HD_INLINE void sum_columns(hd_sweep s, bool backward, hd_patch patch, hd_partials sums) {
    const int64_t turns = hd_divide_up(patch.rows, STREAMS);
    for (int64_t turn = 0; turn < turns; turn++) {
        hd_patch rows = {patch.start + turn * patch.stride, STREAMS, patch.length,
                         turns * patch.stride};
        const bool is_full = turn + (STREAMS - 1) * turns < patch.rows;
        int64_t at = 0;
        for (; at + HD_LINE_FLOATS <= patch.length && is_full; at += HD_LINE_FLOATS) {
            for (int64_t row = 0; row < STREAMS; row++)
                fetch_ahead(&s, backward, rows.start + row * rows.stride + at);
            for (int64_t i = 0; i < HD_LINE_FLOATS; i += LANES)
                add_rows(&s, backward, rows, at + i, LANES, sums);
        }
        rows.rows = is_full ? STREAMS : hd_divide_up(patch.rows - turn, turns);
        for (; at < patch.length; at += LANES)
            add_rows(&s, backward, rows, at, hd_min(patch.length - at, LANES), sums);
    }
}

static void columns(const hd_sweep *sweep, hd_patch patch, hd_partials sums) {
    begin_columns(sweep, patch, sums);
    IN_ITS_FORM(sum_columns, sweep, patch, sums);
}

const hd_summing_kernels HD_KERNEL(hd_batch_norm_sum) = {planes, columns};
