/* Attention. A thread takes a block of one head's queries through the keys, block by block: it
 * packs those keys and their values, and then each *strip* of the queries makes its scores, weighs
 * them, and adds up the values. So only one strip's scores exist at a time. */
#include "sequence/nodes/attention.h"

#include "base/status.h"
#include "matmul/blocking.h"
#include "sequence/kind.h"
#include "sequence/nodes/matrices.h"

#include <math.h>

enum {
    QUERY,
    KEY,
    VALUE,
    MASK,
};

enum {
    PACKED_FLOATS = 1 << 16, /* of a block's keys and values together, unless heads are wide */
    LEAST_BLOCK_KEYS = 128,
    KEPT_FLOATS = 1 << 16, /* of a block's sums, likewise */
    LEAST_BLOCK_STRIPS = 8,
    MOST_BLOCK_STRIPS = 16,
    FETCHED = 4, /* matrices, while a block of keys is worked on */
};

typedef struct {
    hd_multiplier by_keys, by_values;
    hd_work work;
    float scale;
    bool causal, empty_rows_are_zero;
    int64_t strip_queries, strips, block_strips, block_keys;
    int64_t sums_stride;
    int64_t keys_at, values_at, scores_at, sums_at, tops_at, totals_at; /* in a thread's scratch */
} attention;

/* ---- Running ---- */

/* A thread's work on one head. */
typedef struct {
    const hd_step_job *job;
    const attention *plan;
    char *scratch;
    int64_t number;
    heddle_range block; /* of queries */
    hd_matrix queries;
    bool has_next; /* the thread goes on to the next head */
} head;

static float *floats_at(const head *h, int64_t offset) {
    return (float *)(h->scratch + offset);
}

/* What so many queries keep, from the block's query `first` on. */
static hd_attended attended(const head *h, int64_t first, int64_t count) {
    const attention *a = h->plan;
    return (hd_attended){count,
                         floats_at(h, a->tops_at) + first,
                         floats_at(h, a->totals_at) + first,
                         floats_at(h, a->sums_at) + first * a->sums_stride,
                         hd_columns_of(&h->job->step->result),
                         a->sums_stride};
}

static void find_mask(const head *h, int64_t query, int64_t key, hd_scores *scores) {
    const hd_step *step = h->job->step;
    const hd_tensor *mask = &step->operands[MASK];
    scores->mask_dtype = mask->dtype;
    scores->mask_query_stride = mask->strides[mask->rank - 2];
    scores->mask_key_stride = mask->strides[mask->rank - 1];
    const int64_t offset = hd_batch_offset(mask, &step->result, h->number) +
                           query * scores->mask_query_stride + key * scores->mask_key_stride;
    scores->mask = (const char *)h->job->operands[MASK] + offset * hd_dtype_bytes(mask->dtype);
}

typedef struct {
    int64_t first, count;
    hd_right_matrix transposed, values;

    /* Its products take turns to fetch these, each a part. */
    hd_prefetch ahead[FETCHED];
    int64_t products, products_done;
} key_block;

static hd_prefetch next_fetch(key_block *keys) {
    const int64_t done = keys->products_done++;
    return hd_next_part(&keys->ahead[done % FETCHED], hd_divide_up(keys->products - done, FETCHED));
}

/* The strip begins at the block's query `first`. */
static void attend_strip(const head *h, int64_t first, key_block *keys) {
    const attention *a = h->plan;
    const int64_t query = h->block.first + first;
    const hd_matrix queries = hd_some_rows(h->queries, query, a->strip_queries);
    const int64_t visible = a->causal ? query + 1 - keys->first : keys->count;
    const int64_t seen = hd_min(visible + queries.rows - 1, keys->count);
    if (seen <= 0)
        return;
    hd_scores scores = {floats_at(h, a->scores_at), seen,     a->block_keys,
                        keys->first == 0,           a->scale, .visible = visible};
    if (h->job->operands[MASK])
        find_mask(h, query, keys->first, &scores);
    const hd_attended kept = attended(h, first, queries.rows);
    hd_right_matrix transposed = keys->transposed;
    transposed.matrix.columns =
        hd_min(hd_round_up(seen, a->by_keys.kernel->packing.width), keys->count);
    hd_multiply(&a->by_keys, queries, transposed, scores.products, scores.stride, false,
                next_fetch(keys));
    HD_KERNELS_FOR(hd_attention, a->by_keys.isa)->weigh(&scores, &kept);
    hd_multiply(&a->by_values, (hd_matrix){scores.products, queries.rows, seen, scores.stride, 1},
                keys->values, kept.sums, kept.stride, !scores.first, next_fetch(keys));
}

static hd_matrix results_of(const head *h) {
    const hd_tensor *result = &h->job->step->result;
    const int64_t stride = result->strides[result->rank - 2];
    const int64_t start = hd_batch_offset(result, result, h->number) + h->block.first * stride;
    return (hd_matrix){(float *)h->job->result + start, h->block.count, hd_columns_of(result),
                       stride, 1};
}

static hd_prefetch some_of(const head *h, int operand, int64_t number, int64_t first,
                           int64_t most) {
    return hd_prefetch_of(hd_some_rows(hd_operand_matrix(h->job, operand, number), first, most));
}

/* The keys and values from `key` on; or after the last, the result and the next head's start. Heads
 * that are interleaved have short rows, which the CPU does not fetch ahead by itself. */
static void choose_fetches(const head *h, int64_t key, bool is_last, hd_prefetch ahead[FETCHED]) {
    if (is_last && h->block.count > 1)
        ahead[2] = hd_prefetch_of(results_of(h));
    if (is_last && !h->has_next)
        return;
    for (int operand = KEY; operand <= VALUE; operand++)
        ahead[operand - KEY] =
            some_of(h, operand, h->number + is_last, is_last ? 0 : key, h->plan->block_keys);
    if (is_last)
        ahead[3] = some_of(h, QUERY, h->number + 1, 0, h->block.count);
}

static void attend_block(const head *h) {
    const attention *a = h->plan;
    const hd_matrix keys = hd_operand_matrix(h->job, KEY, h->number);
    const hd_matrix values = hd_operand_matrix(h->job, VALUE, h->number);
    const int64_t end = a->causal ? hd_min(keys.rows, h->block.first + h->block.count) : keys.rows;
    for (int64_t key = 0; key < end; key += a->block_keys) {
        const int64_t count = hd_min(a->block_keys, end - key);
        key_block block = {key, count,
                           hd_prepare_right(&a->by_keys,
                                            hd_transposed(hd_some_rows(keys, key, count)),
                                            floats_at(h, a->keys_at)),
                           hd_prepare_right(&a->by_values, hd_some_rows(values, key, count),
                                            floats_at(h, a->values_at)),
                           .products = 2 * hd_divide_up(h->block.count, a->strip_queries)};
        choose_fetches(h, key + count, key + count == end, block.ahead);
        for (int64_t first = 0; first < h->block.count; first += a->strip_queries)
            attend_strip(h, first, &block);
    }
    const hd_matrix results = results_of(h);
    const hd_attended kept = attended(h, 0, h->block.count);
    HD_KERNELS_FOR(hd_attention, a->by_keys.isa)
        ->finish(&kept, a->empty_rows_are_zero, (float *)results.data, results.row_stride);
}

static void attend_strips(const hd_step_job *job, heddle_range items, int worker) {
    const attention *a = job->settings;
    const heddle_range own = hd_strips_in(a->work, items);
    for (int64_t at = own.first, end = at + own.count, strips = 0; at < end; at += strips) {
        const int64_t strip = at % a->strips, first = strip * a->strip_queries;
        strips = hd_even_block(hd_min(a->strips - strip, end - at), a->block_strips);
        head h = {job, a, hd_own_scratch(job, worker), .number = at / a->strips};
        h.queries = hd_operand_matrix(job, QUERY, h.number);
        h.block = (heddle_range){first, hd_min(strips * a->strip_queries, h.queries.rows - first)};
        h.has_next = strip + strips == a->strips && at + strips < end;
        attend_block(&h);
    }
}

static void run(const hd_step_job *job) {
    const attention *a = job->settings;
    hd_share_items(job, a->work.items, job->step->multiply_adds / job->target->simd.lanes,
                   attend_strips);
}

/* ---- Planning ---- */

static heddle_status check(const heddle_node *node) {
    if (!isfinite(node->scale))
        return HD_FAIL(HEDDLE_INVALID, "scale is %g, but must be finite", node->scale);
    return HEDDLE_OK;
}

/* Keys or values as if each of the query's heads had its own. */
static hd_tensor ungrouped(hd_tensor stack, const hd_tensor *query) {
    if (stack.rank < 3 || query->rank < 3)
        return stack;
    const int64_t heads = query->sizes[query->rank - 3], own = stack.sizes[stack.rank - 3];
    if (own > 0 && heads % own == 0)
        stack.sizes[stack.rank - 3] = heads;
    return stack;
}

/* The sizes of all scores, to which a mask broadcasts. */
static hd_tensor scores_of(const hd_value *value) {
    hd_tensor scores = value->tensor;
    scores.sizes[scores.rank - 1] = hd_rows_of(&value->operands[KEY]->tensor);
    return scores;
}

static heddle_status shape(hd_value *value) {
    const hd_tensor *query = &value->operands[QUERY]->tensor, *key = &value->operands[KEY]->tensor,
                    *values = &value->operands[VALUE]->tensor;
    if (query->rank < 2 || key->rank < 2 || values->rank < 2)
        return HD_FAIL(HEDDLE_INVALID, "the query, the key and the value each need two axes");
    if (!hd_columns_of(query))
        return HD_FAIL(HEDDLE_INVALID, "the query's last size is 0");
    HD_TRY(hd_check_equal("the key's last size", hd_columns_of(key), hd_columns_of(query)));
    HD_TRY(hd_check_equal("the number of values", hd_rows_of(values), hd_rows_of(key)));
    hd_tensor *result = &value->tensor;
    result->rank = 0;
    for (int i = QUERY; i <= VALUE; i++) {
        const hd_tensor stack = ungrouped(value->operands[i]->tensor, query);
        HD_TRY(hd_broadcast_batch(result, &stack));
    }
    if (value->operands[MASK])
        HD_TRY(hd_broadcast_batch(result, &value->operands[MASK]->tensor));
    result->sizes[result->rank++] = hd_rows_of(query);
    result->sizes[result->rank++] = hd_columns_of(values);
    const hd_tensor scores = scores_of(value);
    hd_tensor masked = scores;
    if (value->operands[MASK] && (!hd_broadcast_sizes(&masked, &value->operands[MASK]->tensor) ||
                                  !hd_same_sizes(&masked, &scores)))
        return HD_FAIL(HEDDLE_INVALID, "the mask does not broadcast to the scores' sizes, %s",
                       hd_sizes_of(&scores).text);
    return HEDDLE_OK;
}

/* The cut of the keys follows from the sizes alone, so no result depends on the threads. */
static attention cut(const hd_target *target, const hd_value *value, hd_step *step) {
    const int64_t queries = hd_rows_of(&step->result), channels = hd_columns_of(&step->result);
    const int64_t keys = hd_rows_of(&step->operands[KEY]);
    const int64_t depth = hd_columns_of(&step->operands[KEY]);
    attention a = {hd_multiplier_for(target, value, queries, depth, keys),
                   hd_multiplier_for(target, value, queries, keys, channels),
                   .strip_queries = hd_even_block(queries, HD_MOST_STRIP_QUERIES)};
    if (a.by_keys.split || a.by_values.split)
        a.strip_queries = HD_SPLIT_WIDTH;
    a.strips = hd_divide_up(queries, a.strip_queries);
    a.work = hd_work_of(target, hd_matrices_in(&step->result) * a.strips, a.strip_queries);
    a.sums_stride = hd_padded_channels(a.by_values.kernel, channels);
    a.block_strips = hd_clamp(KEPT_FLOATS / (a.strip_queries * a.sums_stride), LEAST_BLOCK_STRIPS,
                              MOST_BLOCK_STRIPS);
    const int64_t most_keys =
        hd_clamp(PACKED_FLOATS / (depth + channels), LEAST_BLOCK_KEYS, HD_MOST_BLOCK_KEYS);
    a.block_keys = hd_round_up(hd_even_block(keys, most_keys), HD_MAX_PANEL_WIDTH);

    int64_t *bytes = &step->worker_bytes;
    const int64_t block_queries = hd_min(a.block_strips * a.strip_queries, queries);
    a.keys_at = hd_reserve(bytes, hd_right_bytes(&a.by_keys, depth, a.block_keys), 1);
    a.values_at = hd_reserve(bytes, hd_right_bytes(&a.by_values, a.block_keys, channels), 1);
    a.scores_at = hd_reserve(bytes, a.strip_queries * a.block_keys, sizeof(float));
    a.sums_at = hd_reserve(bytes, block_queries * a.sums_stride, sizeof(float));
    a.tops_at = hd_reserve(bytes, block_queries, sizeof(float));
    a.totals_at = hd_reserve(bytes, block_queries, sizeof(float));
    step->multiply_adds = (double)(hd_matrices_in(&step->result) * queries) * (double)keys *
                          (double)(depth + channels);
    return a;
}

static heddle_status schedule_attention(hd_schedule *schedule, hd_value *value) {
    if (!hd_rows_of(&value->operands[KEY]->tensor))
        return hd_schedule_empty_sums(schedule, value);
    hd_step step = {.algorithm = "attention", .run = run};
    for (int i = QUERY; i <= VALUE; i++)
        HD_TRY(hd_arrange_matrices(schedule, value->operands[i], &step.operands[i]));
    if (value->operands[MASK]) {
        const hd_tensor scores = scores_of(value);
        step.operands[MASK] = hd_broadcast(&value->operands[MASK]->tensor, &scores);
    }
    const hd_order order =
        hd_order_following(&value->operands[QUERY]->tensor, &value->tensor, value->tensor.rank - 1);
    HD_TRY(hd_place_value(schedule, value, order, HD_ANY_ROWS));
    step.result = value->tensor;

    attention a = cut(schedule->target, value, &step);
    const double depth = (double)hd_columns_of(&step.operands[QUERY]);
    a.scale = value->node.scale != 0 ? value->node.scale : (float)(1 / sqrt(depth));
    a.causal = value->node.causal;
    a.empty_rows_are_zero = value->node.empty_rows_are_zero;
    return hd_add_step(schedule, &step, &a, sizeof a);
}

const hd_kind hd_attention_kind = {.operands = {{"query", HD_FLOATS, false},
                                                {"key", HD_FLOATS, false},
                                                {"value", HD_FLOATS, false},
                                                {"mask", HD_MASK, true}},
                                   .check = check,
                                   .shape = shape,
                                   .schedule = schedule_attention};
