#include "sequence/nodes/attention.h"

#include "base/arithmetic.h"
#include "simd/math.h"

#include <float.h>
#include <math.h>

/* One query's mask, as numbers to add. */
HD_INLINE const float *mask_row(const hd_scores *s, int64_t query, float *room) {
    const int64_t start = query * s->mask_query_stride, step = s->mask_key_stride;
    if (s->mask_dtype == HEDDLE_FLOAT32) {
        const float *numbers = (const float *)s->mask + start;
        for (int64_t key = 0; key < s->keys && step != 1; key++)
            room[key] = numbers[key * step];
        return step == 1 ? numbers : room;
    }
    const uint8_t *counts = (const uint8_t *)s->mask + start;
    for (int64_t key = 0; key < s->keys; key++)
        room[key] = counts[key * step] ? 0 : -INFINITY;
    return room;
}

HD_INLINE vec store_scores(float *row, const float *mask, vec scale, int64_t at, int64_t lanes) {
    const vec products = vec_load(row + at);
    const vec scores =
        mask ? vec_fma(products, scale, vec_load_first(mask + at, lanes)) : products * scale;
    const vec kept = vec_keep_first(scores, lanes, vec_splat(-INFINITY));
    vec_store(row + at, kept);
    return kept;
}

/* Turns a row's products into scores, which are -Inf past the visible ones, and gives their top. It
 * is never -Inf, so that masked keys weigh 0 and not NaN. */
HD_INLINE float score_row(const hd_scores *s, float *row, const float *mask, int64_t visible) {
    const vec scale = vec_splat(s->scale);
    vec top = vec_splat(-FLT_MAX);
    int64_t at = 0;
    for (; at + LANES <= visible; at += LANES)
        top = vec_at_least(top, store_scores(row, mask, scale, at, LANES));
    if (at < visible) {
        top = vec_at_least(top, store_scores(row, mask, scale, at, visible - at));
        at += LANES;
    }
    for (; at < s->keys; at += LANES)
        vec_store(row + at, vec_splat(-INFINITY));
    return vec_top(top);
}

HD_INLINE vec exponentiate(float *scores, int vectors, vec top) {
    vec e[MAX_EXPONENTIALS], total = vec_zero();
    HD_UNROLL
    for (int64_t i = 0; i < vectors; i++)
        e[i] = vec_load(scores + i * LANES) - top;
    vec_exp_each(e, vectors);
    HD_UNROLL
    for (int64_t i = 0; i < vectors; i++) {
        vec_store(scores + i * LANES, e[i]);
        total = i ? total + e[i] : e[i];
    }
    return total;
}

HD_INLINE vec exponentiate_row(float *row, int64_t keys, vec top) {
    const int64_t step = (int64_t)MAX_EXPONENTIALS * LANES;
    vec total = vec_zero();
    int64_t at = 0;
    for (; at + step - LANES < keys; at += step)
        total += exponentiate(row + at, MAX_EXPONENTIALS, top);
    for (; at < keys; at += LANES)
        total += exponentiate(row + at, 1, top);
    return total;
}

HD_INLINE void raise_top(const hd_attended *kept, int64_t query, float top) {
    const vec shrinking = vec_exp(vec_splat(kept->tops[query] - top));
    float *sums = kept->sums + query * kept->stride;
    for (int64_t at = 0; at < kept->channels; at += LANES)
        vec_store(sums + at, vec_load(sums + at) * shrinking);
    kept->totals[query] *= shrinking[0];
    kept->tops[query] = top;
}

/* Each stage has a loop of its own, in which the long chains of short rows overlap. */
static void weigh(const hd_scores *scores, const hd_attended *attended) {
    const hd_scores s = *scores; /* which no store can then change */
    const hd_attended kept = *attended;
    float room[HD_MOST_BLOCK_KEYS];
    vec totals[HD_MOST_STRIP_QUERIES];
    for (int64_t i = 0; i < kept.queries; i++) {
        float *row = s.products + i * s.stride;
        const int64_t visible = hd_min(s.visible + i, s.keys);
        const float top = s.mask ? score_row(&s, row, mask_row(&s, i, room), visible)
                                 : score_row(&s, row, NULL, visible);
        if (s.first)
            kept.tops[i] = top;
        else if (top > kept.tops[i])
            raise_top(&kept, i, top);
    }
    for (int64_t i = 0; i < kept.queries; i++)
        totals[i] = exponentiate_row(s.products + i * s.stride, s.keys, vec_splat(kept.tops[i]));
    for (int64_t i = 0; i < kept.queries; i++)
        kept.totals[i] = (s.first ? 0 : kept.totals[i]) + vec_sum(totals[i]);
}

static void finish(const hd_attended *attended, bool empty_rows_are_zero, float *to,
                   int64_t stride) {
    const hd_attended kept = *attended;
    for (int64_t i = 0; i < kept.queries; i++, to += stride) {
        const float *sums = kept.sums + i * kept.stride, total = kept.totals[i];
        const vec factor = vec_splat(total == 0 && empty_rows_are_zero ? 0 : 1 / total);
        int64_t at = 0;
        for (; at + LANES <= kept.channels; at += LANES)
            vec_store(to + at, vec_load(sums + at) * factor);
        if (at < kept.channels)
            vec_store_first(to + at, vec_load(sums + at) * factor, kept.channels - at);
    }
}

const hd_attention_kernels HD_KERNEL(hd_attention) = {weigh, finish};
