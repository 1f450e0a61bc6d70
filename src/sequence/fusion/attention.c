/* Attention that is spelled out as two matrix products around a softmax. */
#include "sequence/fusion/patterns.h"

#include <math.h>

/* ---- The scores ---- */

enum {
    MOST_LINKS = 6 /* sums and reshapes between the product and the softmax */
};

typedef struct {
    hd_value *product;
    double scale;
    hd_value *first_sum, *first_mask; /* if a mask is added */
} scores;

/* Follows reshapes, and sums that do not broadcast the scores, back to a multiple of a product. */
static scores read_scores(hd_value *value, int links) { /* NOLINT(misc-no-recursion) */
    const bool is_sum = hd_is_sole(value, HEDDLE_NODE_ADD);
    if (!is_sum && !hd_is_sole(value, HEDDLE_NODE_RESHAPE)) {
        scores found = {.scale = 1};
        found.product = hd_unscaled(value, &found.scale);
        return hd_is_sole(found.product, HEDDLE_NODE_MATMUL) ? found : (scores){0};
    }
    for (int i = 0; i <= is_sum && links > 0; i++) {
        scores found = read_scores(value->operands[i], links - 1);
        if (!found.product ||
            (is_sum && !hd_same_sizes(&value->operands[i]->tensor, &value->tensor)))
            continue;
        if (is_sum && !found.first_sum) {
            found.first_sum = value;
            found.first_mask = value->operands[!i];
        }
        return found;
    }
    return (scores){0};
}

/* Without the product, the first sum only broadcasts its mask. What follows it then adds up all the
 * masks, such as Swin's biases and its shifted windows. */
static void leave_out_product(const scores *s) {
    hd_set_operands(s->first_sum, (hd_value *[]){s->first_mask, NULL}, 2);
    s->first_sum->kind = hd_kind_of_node(HEDDLE_NODE_EXPAND);
    s->first_sum->node.kind = HEDDLE_NODE_EXPAND;
}

/* ---- Transpositions ---- */

static heddle_node transposition(int rank) {
    heddle_node node = HEDDLE_NODE_INIT;
    node.kind = HEDDLE_NODE_PERMUTE;
    for (; node.axis_count < rank; node.axis_count++)
        node.axes[node.axis_count] =
            node.axis_count < rank - 2 ? node.axis_count : 2 * rank - 3 - node.axis_count;
    return node;
}

static bool is_transposition(const hd_value *value) {
    const int rank = value->tensor.rank;
    int axes[HEDDLE_MAX_AXES], count = 0;
    if (!hd_is_sole(value, HEDDLE_NODE_PERMUTE) || rank < 2 ||
        (!value->node.axis_count && rank > 2) ||
        hd_read_axes(&value->node, rank, axes, &count) != HEDDLE_OK)
        return false;
    for (int i = 0; i < value->node.axis_count; i++)
        if (axes[i] != transposition(rank).axes[i])
            return false;
    return true;
}

static hd_tensor transposed(const hd_tensor *tensor) {
    return hd_permuted(tensor, hd_order_ending_in(tensor->rank, tensor->rank - 2));
}

/* Makes a value that has lost its reader the transpose of an earlier one. */
static hd_value *reuse_as_transpose(hd_value *place, hd_value *source) {
    *place = (hd_value){.operands = place->operands,
                        .origin = place->origin,
                        .tensor = transposed(&source->tensor),
                        .readers = 1};
    hd_become(place, transposition(source->tensor.rank), &source, 1);
    return place;
}

/* ---- The pattern ---- */

/* Makes `value`, which reads the softmax, its product with the values. The keys are a view of the
 * first product's second operand, and take that product's place. */
static bool become_attention(hd_value *value, const hd_value *softmax, hd_value *values) {
    if (!hd_is_sole(softmax, HEDDLE_NODE_SOFTMAX) ||
        (softmax->node.axis + 1) % softmax->tensor.rank)
        return false;
    hd_value *last = softmax->operands[0];
    scores s = read_scores(last, MOST_LINKS);
    if (!s.product || !hd_same_sizes(&s.product->tensor, &softmax->tensor))
        return false;
    hd_value *query = hd_unscaled(s.product->operands[0], &s.scale);
    hd_value *columns = hd_unscaled(s.product->operands[1], &s.scale);
    heddle_node node = HEDDLE_NODE_INIT;
    node.kind = HEDDLE_NODE_ATTENTION;
    node.scale = (float)s.scale;
    node.empty_rows_are_zero = false;
    if (query->tensor.rank < 2 || columns->tensor.rank < 2 || values->tensor.rank < 2 ||
        !isnormal(node.scale))
        return false;

    const bool joins_masks = s.first_sum && s.first_sum != last;
    hd_value key = {.tensor = transposed(&columns->tensor)};
    columns->readers++;
    const bool became = hd_become(
        value, node, (hd_value *[]){query, &key, values, joins_masks ? last : s.first_mask}, 4);
    if (became && joins_masks)
        leave_out_product(&s);
    if (became)
        value->operands[1] = reuse_as_transpose(s.product, columns);
    columns->readers--;
    return became;
}

/* With channels before pixels, as in YOLO, it is v softmax(...)^T, the transpose of attention to
 * v^T. That takes the place of the transposed softmax, and v^T that of the softmax. */
static void recognize_transposed(hd_value *value) {
    hd_value *columns = value->operands[0], *attention = value->operands[1];
    if (!is_transposition(attention) || columns->tensor.rank < 2 ||
        columns >= attention->operands[0])
        return;
    hd_value *softmax = attention->operands[0], values = {.tensor = transposed(&columns->tensor)};
    const hd_tensor before = attention->tensor;
    attention->tensor = transposed(&value->tensor);
    if (!become_attention(attention, softmax, &values)) {
        attention->tensor = before;
        return;
    }
    attention->operands[2] = reuse_as_transpose(softmax, columns);
    hd_become(value, transposition(value->tensor.rank), &attention, 1);
}

void hd_recognize_attention(hd_value *value) {
    if (hd_is(value, HEDDLE_NODE_MATMUL) &&
        !become_attention(value, value->operands[0], value->operands[1]))
        recognize_transposed(value);
}
