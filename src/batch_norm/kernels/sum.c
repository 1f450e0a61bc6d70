/* The first sweep: the sums of slabs. */
#include "batch_norm/kernels/variants.h"

enum {
    CHAINS = HD_PLANE_STREAMS, /* a plane's sums are spread over so many vectors, against latency */
    ANCHOR_VALUES = 64,        /* of a plane, whose mean is its anchor */
    ANCHOR_ROWS = 8,           /* the same for a column */
    STREAMS = 8, /* of x and dy together, between a column's loads and stores of its sums */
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

/* It samples one row for each HD_SLAB_VALUES, as a larger slab could stray further from it. */
HD_INLINE float plane_anchor(const hd_sweep *s, hd_patch patch) {
    if (patch.length < LANES)
        return vec_sum(vec_load_as(s->dtype, s->x, patch.start, patch.length) /
                       (float)patch.length);
    const int64_t rows = hd_divide_up(patch.rows * patch.length, HD_SLAB_VALUES);
    const int64_t count = hd_round_down(hd_min(patch.length, ANCHOR_VALUES), LANES);
    const vec share = vec_splat(1 / (float)(rows * count));
    vec mean = vec_zero();
    for (int64_t row = 0; row < rows; row++, patch.start += patch.stride)
        for (int64_t at = 0; at < count; at += LANES)
            mean = vec_fma(vec_load_as(s->dtype, s->x, patch.start + at, LANES), share, mean);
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

/* The whole lines of CHAINS rows side by side, each into a chain of its own. */
HD_INLINE void add_streams(const hd_sweep *s, bool backward, hd_patch rows, vec anchor,
                           sum_pair *chains) {
    for (int64_t at = rows.start; at + HD_LINE_FLOATS <= rows.start + rows.length;
         at += HD_LINE_FLOATS) {
        HD_UNROLL
        for (int64_t row = 0; row < CHAINS; row++) {
            lead_stream(s, backward, at + row * rows.stride);
            HD_UNROLL
            for (int64_t i = 0; i < HD_LINE_FLOATS; i += LANES)
                add_vector(s, backward, at + row * rows.stride + i, LANES, anchor, &chains[row]);
        }
    }
}

HD_INLINE sum_pair sum_plane(const hd_sweep *s, bool backward, hd_patch patch, vec anchor) {
    const int64_t step = (int64_t)CHAINS * LANES;
    sum_pair chains[CHAINS] = {0};
    for (int64_t row = 0; row < patch.rows; row++) {
        int64_t at = patch.start + row * patch.stride;
        const int64_t end = at + patch.length;
        if (row < hd_round_down(patch.rows, CHAINS)) {
            if (row % CHAINS == 0)
                add_streams(s, backward,
                            (hd_patch){at, CHAINS, patch.length, .stride = patch.stride}, anchor,
                            chains);
            at += hd_round_down(patch.length, HD_LINE_FLOATS);
        }
        for (; at + step <= end; at += step) {
            HD_UNROLL
            for (int64_t i = 0; i < CHAINS; i++)
                add_vector(s, backward, at + i * LANES, LANES, anchor, &chains[i]);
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

HD_INLINE void sum_planes(hd_sweep s, bool backward, hd_patch patch, hd_partials sums) {
    for (int64_t i = 0; i < patch.planes; i++, patch.start += patch.plane) {
        if (!backward)
            sums.anchor[i] = plane_anchor(&s, patch);
        const sum_pair found = sum_plane(&s, backward, patch, vec_splat(sums.anchor[i]));
        sums.first[i] = vec_sum(found.first);
        sums.second[i] = vec_sum(found.second);
    }
}

/* ---- Columns ---- */

/* A patch's rows take turns from far apart, so that each goes on where its last one ended.
 * Prefetchers follow such streams, but not a walk down neighbouring rows. */
HD_INLINE hd_patch spread_rows(hd_patch patch, int64_t rows) {
    return (hd_patch){patch.start, rows, patch.length, .stride = patch.rows / rows * patch.stride};
}

HD_INLINE void anchor_columns(const hd_sweep *s, hd_patch rows, int64_t at, int64_t lanes,
                              float *anchors) {
    const vec share = vec_splat(1 / (float)rows.rows);
    vec mean = vec_zero();
    for (int64_t row = 0; row < rows.rows; row++)
        mean = vec_fma(vec_load_as(s->dtype, s->x, rows.start + row * rows.stride + at, lanes),
                       share, mean);
    vec_store_first(anchors + at, mean, lanes);
}

/* Takes in CHAINS whole vectors of each row from a column on, or one vector of so many lanes. */
HD_INLINE void add_rows(const hd_sweep *s, bool backward, hd_patch rows, int64_t at, int vectors,
                        int64_t lanes, hd_partials sums) {
    vec anchors[CHAINS];
    sum_pair found[CHAINS];
    HD_UNROLL
    for (int64_t i = 0, column = at; i < vectors; i++, column += LANES) {
        anchors[i] = vec_load_first(sums.anchor + column, lanes);
        found[i] = (sum_pair){vec_load_first(sums.first + column, lanes),
                              vec_load_first(sums.second + column, lanes)};
    }
    for (int64_t row = 0, index = rows.start + at; row < rows.rows; row++, index += rows.stride) {
        HD_UNROLL
        for (int64_t i = 0; i < (int64_t)vectors * LANES; i += HD_LINE_FLOATS)
            lead_stream(s, backward, index + i);
        HD_UNROLL
        for (int64_t i = 0; i < vectors; i++)
            add_vector(s, backward, index + i * LANES, lanes, anchors[i], &found[i]);
    }
    HD_UNROLL
    for (int64_t i = 0; i < vectors; i++) {
        vec_store_first(sums.first + at + i * LANES, found[i].first, lanes);
        vec_store_first(sums.second + at + i * LANES, found[i].second, lanes);
    }
}

HD_INLINE void sum_columns(hd_sweep s, bool backward, hd_patch patch, hd_partials sums) {
    const int64_t step = (int64_t)CHAINS * LANES, whole = hd_round_down(patch.length, LANES);
    memset(sums.first, 0, (size_t)patch.length * sizeof(float));
    memset(sums.second, 0, (size_t)patch.length * sizeof(float));
    const int64_t streams = STREAMS / (1 + backward);
    const int64_t turns = patch.rows / streams, rest = patch.rows % streams;
    hd_patch rows = spread_rows(patch, streams);
    for (int64_t turn = 0; turn < turns + !!rest; turn++, rows.start += patch.stride) {
        if (turn == turns)
            rows = (hd_patch){patch.start + turns * streams * patch.stride, rest,
                              .stride = patch.stride};
        int64_t at = 0;
        for (; at + step <= whole; at += step)
            add_rows(&s, backward, rows, at, CHAINS, LANES, sums);
        for (; at < whole; at += LANES)
            add_rows(&s, backward, rows, at, 1, LANES, sums);
        if (at < patch.length)
            add_rows(&s, backward, rows, at, 1, patch.length - at, sums);
    }
}

DEFINE_FORMS(add_planes, sum_planes, hd_partials)
DEFINE_FORMS(add_columns, sum_columns, hd_partials)

static void columns(const hd_sweep *s, const hd_patch *patch, const hd_partials *sums) {
    const hd_patch sample = spread_rows(*patch, hd_min(patch->rows, ANCHOR_ROWS));
    if (!s->dy) {
        const hd_sweep own = *s;
        int64_t at = 0;
        for (; at + LANES <= sample.length; at += LANES)
            anchor_columns(&own, sample, at, LANES, sums->anchor);
        if (at < sample.length)
            anchor_columns(&own, sample, at, sample.length - at, sums->anchor);
    }
    add_columns(s, patch, sums);
}

/* ---- Short planes ---- */

HD_INLINE float add_up(const float *values, int64_t count) {
    vec sum = vec_zero();
    for (int64_t at = 0; at < count; at += LANES)
        sum += vec_load_first(values + at, hd_min(count - at, LANES));
    return vec_sum(sum);
}

static void add_joined_planes(const hd_sweep *s, const hd_patch *patch, hd_partials sums) {
    _Alignas(HD_LINE_BYTES) float arrays[3][HD_JOINED_COLUMNS + LANES];
    const int64_t plane = patch->plane;
    for (int64_t i = 0; i < patch->planes; i++) {
        if (!s->dy)
            sums.anchor[i] = plane_anchor(s, (hd_patch){patch->start + i * plane, patch->rows,
                                                        plane, .stride = patch->stride});
        spread(arrays[0] + i * plane, plane, sums.anchor[i]);
    }
    add_columns(s, patch, &(hd_partials){arrays[0], arrays[1], arrays[2]});
    for (int64_t i = 0; i < patch->planes; i++) {
        sums.first[i] = add_up(arrays[1] + i * plane, plane);
        sums.second[i] = add_up(arrays[2] + i * plane, plane);
    }
}

static void planes(const hd_sweep *s, const hd_patch *patch, const hd_partials *sums) {
    if (!joins_planes(s, patch)) {
        add_planes(s, patch, sums);
        return;
    }
    for (int64_t i = 0; i < patch->planes;) {
        const hd_patch joined = join_planes(patch, i);
        add_joined_planes(s, &joined,
                          (hd_partials){sums->anchor + i, sums->first + i, sums->second + i});
        i += joined.planes;
    }
}

const hd_summing_kernels HD_KERNEL(hd_batch_norm_sum) = {planes, columns};
