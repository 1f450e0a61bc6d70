/* Parallel branches, as RepVGG, MobileOne and FastViT have them until they are reparameterized.
 * Convolutions of one source, and that source itself, go through batch norms and constant scales,
 * and are summed. That is one convolution, with the widest branch's window and the summed weights.
 *
 * The sequence keeps those weights for all its plans. So they depend only on what is fixed: sizes
 * and padding decide whether a plan merges the branches, and never where their taps go. */
#include "base/status.h"
#include "sequence/fusion/patterns.h"
#include "sequence/nodes/batch_norm.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_TERMS = 16,
    MOST_DEPTH = 20, /* of an expression, which bounds the search */
};

typedef struct {
    const hd_value *conv; /* NULL for the source itself */
    double factor;
} term;

/* One channel of a value, as a shift plus multiples of convolutions. */
typedef struct {
    const hd_value *value;
    int64_t channel;
    hd_value *source;
    term terms[MOST_TERMS];
    int count;
    int steps; /* that its branches take if they stay apart */
    double shift;
} linear_sum;

/* ---- Reading the sum ---- */

static bool is_by_channel(const linear_sum *sum, const hd_value *value) {
    return value->fixed && hd_is_constant_along(value, &sum->value->tensor, 1);
}

static double number_of(const linear_sum *sum, const hd_value *constant) {
    const int64_t index[HEDDLE_MAX_AXES] = {0, sum->channel};
    return (double)hd_number_in(constant, index, sum->value->tensor.rank);
}

static bool add_term(linear_sum *sum, hd_value *source, term added) {
    if (sum->count == MOST_TERMS || (sum->source && sum->source != source))
        return false;
    sum->source = source;
    sum->terms[sum->count++] = added;
    return true;
}

/* Adds a multiple of the value. False if that is no sum of branches from the same source. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool gather(linear_sum *sum, hd_value *value, double factor, int depth) {
    if (is_by_channel(sum, value)) {
        sum->shift += factor * number_of(sum, value);
        return true;
    }
    if (depth == MOST_DEPTH || !hd_same_sizes(&value->tensor, &sum->value->tensor))
        return false;
    if (depth > 0 && value->readers > 1)
        return add_term(sum, value, (term){NULL, factor});

    hd_value **operands = value->operands;
    const bool adds = hd_is(value, HEDDLE_NODE_ADD);
    if (adds || hd_is(value, HEDDLE_NODE_SUBTRACT))
        return gather(sum, operands[0], factor, depth + 1) &&
               gather(sum, operands[1], adds ? factor : -factor, depth + 1);
    for (int i = 0; i < 2 && hd_is(value, HEDDLE_NODE_MULTIPLY); i++)
        if (is_by_channel(sum, operands[i]))
            return gather(sum, operands[!i], factor * number_of(sum, operands[i]), depth + 1);
    if (hd_is(value, HEDDLE_NODE_BATCH_NORM) && hd_has_fixed_parameters(value)) {
        const hd_affine affine = hd_batch_norm_affine(value, sum->channel);
        sum->shift += factor * affine.shift;
        sum->steps += operands[0]->readers > 1;
        return gather(sum, operands[0], factor * affine.scale, depth + 1);
    }
    if (!hd_is(value, HEDDLE_NODE_CONV) || !operands[1]->fixed || operands[2])
        return false;
    sum->shift += value->tail.bias ? factor * value->tail.bias[sum->channel] : 0;
    sum->steps++;
    return add_term(sum, operands[0], (term){value, factor});
}

static bool read_channel(hd_value *value, int64_t channel, linear_sum *sum) {
    *sum = (linear_sum){value, .channel = channel};
    return gather(sum, value, 1, 0);
}

/* ---- The windows ---- */

static const hd_tensor *weight_of(const hd_value *conv) {
    return &conv->operands[1]->tensor;
}

static int64_t taps_of(const hd_tensor *weight) {
    return hd_size_between(weight, 2, weight->rank);
}

/* Whether a branch's taps are the middle ones of the wide convolution's. */
static bool is_centred_in(const hd_value *wide, const hd_value *conv) {
    for (int64_t i = 0; i < wide->node.window_count; i++) {
        const heddle_window outer = wide->node.windows[i];
        const heddle_window inner = conv ? conv->node.windows[i] : (heddle_window){1, 1, 1, 0, 0};
        const int64_t margins = outer.kernel - inner.kernel;
        if (margins < 0 || margins % 2 || inner.stride != outer.stride ||
            (inner.kernel > 1 && inner.dilation != outer.dilation) ||
            outer.pad_before - inner.pad_before != margins / 2 * outer.dilation)
            return false;
    }
    return !conv || conv->node.groups == wide->node.groups;
}

/* Whole weights promise exact results, which a sum with others would not keep. */
static bool is_mask(const hd_value *conv) {
    for (int64_t i = 0; i < hd_elements(weight_of(conv)); i++) {
        const float weight = (float)hd_number_at(conv->operands[1], i);
        if (weight != truncf(weight))
            return false;
    }
    return true;
}

/* The convolution that can take in all other terms, or NULL. */
static const hd_value *find_widest(const linear_sum *sum) {
    const hd_value *wide = NULL;
    for (const term *t = sum->terms; t < sum->terms + sum->count; t++)
        if (t->conv && (!wide || taps_of(weight_of(t->conv)) > taps_of(weight_of(wide))))
            wide = t->conv;
    for (const term *t = sum->terms; wide && t < sum->terms + sum->count; t++)
        if (!is_centred_in(wide, t->conv) || (t->conv && is_mask(t->conv)))
            return NULL;
    return wide;
}

/* ---- The weights ---- */

/* `filter` is that of the sum's channel, and lies as `summed` says. */
static void add_to_filter(const linear_sum *sum, term added, hd_tensor summed, double *filter) {
    const int64_t inputs = summed.sizes[1], taps = taps_of(&summed);
    if (!added.conv) {
        filter[sum->channel % inputs * taps + taps / 2] += added.factor;
        return;
    }
    const hd_tensor *weight = weight_of(added.conv);
    for (int axis = 2; axis < summed.rank; axis++)
        summed = hd_narrowed(&summed, axis, (summed.sizes[axis] - weight->sizes[axis]) / 2,
                             weight->sizes[axis]);
    const float *own = (const float *)hd_constant_data(weight) + sum->channel * weight->strides[0];
    for (int64_t tap = 0; tap < taps_of(weight); tap++) {
        const float *from = own + hd_offset_of(weight, weight->rank, tap);
        double *to = filter + summed.offset + hd_offset_of(&summed, summed.rank, tap);
        for (int64_t i = 0; i < inputs; i++)
            to[i * taps] += added.factor * from[i * weight->strides[1]];
    }
}

/* Keeps none if one is not finite: that would meet other pixels and padding than its branch does.
 */
static heddle_status sum_weights(hd_value *value, const hd_tensor *summed) {
    const int64_t length = hd_size_between(summed, 1, summed->rank);
    float *weights = calloc((size_t)hd_elements(summed), sizeof *weights);
    double *filter = calloc((size_t)length, sizeof *filter);
    const bool allocated = weights && filter;
    bool finite = allocated;
    for (int64_t channel = 0; finite && channel < summed->sizes[0]; channel++) {
        linear_sum sum;
        read_channel(value, channel, &sum);
        for (int i = 0; i < sum.count; i++)
            add_to_filter(&sum, sum.terms[i], *summed, filter);
        for (int64_t i = 0; i < length; i++) {
            weights[channel * length + i] = (float)filter[i];
            finite &= isfinite(weights[channel * length + i]) != 0;
            filter[i] = 0;
        }
    }
    free(filter);
    if (finite)
        hd_keep_summed_taps(value, weights);
    else
        free(weights);
    return allocated
               ? HEDDLE_OK
               : HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate the weights of summed layers");
}

/* False if one is not finite. */
static bool sum_biases(hd_value *value, float *bias) {
    for (int64_t channel = 0; channel < value->tensor.sizes[1]; channel++) {
        linear_sum sum;
        read_channel(value, channel, &sum);
        bias[channel] = (float)sum.shift;
        if (!isfinite(bias[channel]))
            return false;
    }
    return true;
}

/* ---- The whole ---- */

heddle_status hd_merge_branches(const hd_graph *graph, hd_value *value) {
    linear_sum sum;
    if (graph->is_capped || value->tensor.rank < 3 ||
        !(hd_is(value, HEDDLE_NODE_ADD) || hd_is(value, HEDDLE_NODE_SUBTRACT)) ||
        !read_channel(value, 0, &sum) || sum.steps < 2)
        return HEDDLE_OK;
    const hd_value *wide = find_widest(&sum);
    if (!wide)
        return HEDDLE_OK;

    float *bias = NULL;
    HD_TRY(HD_TAKE(graph->region, value->tensor.sizes[1], &bias));
    if (!sum_biases(value, bias))
        return HEDDLE_OK;
    hd_tensor summed = *weight_of(wide);
    summed.offset = 0;
    hd_lay_out(&summed, hd_plain_order());
    if (!value->origin->summed_taps)
        HD_TRY(sum_weights(value, &summed));
    if (!value->origin->summed_taps)
        return HEDDLE_OK;

    hd_value *weight = NULL;
    HD_TRY(hd_summed_weight(graph, value, summed, &weight));
    value->kind = wide->kind;
    value->node = wide->node;
    value->tail = (hd_tail){.bias = bias, .order = wide->tail.order};
    hd_set_operands(value, (hd_value *[]){sum.source, weight, NULL}, 3);
    return HEDDLE_OK;
}
