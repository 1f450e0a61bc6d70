/* Norms that are spelled out in means and roots, or as an instance norm between reshapes. */
#include "base/status.h"
#include "sequence/fusion/patterns.h"

#include <math.h>

enum {
    SOURCE,
    WEIGHT,
    BIAS,
};

/* ---- Layer and RMS norm ---- */

/* A bit for each of a node's axes. */
static unsigned axes_of(const hd_value *value) {
    int axes[HEDDLE_MAX_AXES], count = 0;
    unsigned bits = 0;
    if (hd_read_axes(&value->node, value->tensor.rank, axes, &count) == HEDDLE_OK)
        for (int i = 0; i < count; i++)
            bits |= 1U << axes[i];
    return bits;
}

/* The same if it is a mean that keeps its axes, and else 0. */
static unsigned axes_of_mean(const hd_value *mean) {
    return hd_is(mean, HEDDLE_NODE_REDUCE_MEAN) && mean->node.keep_axes ? axes_of(mean) : 0;
}

static const hd_value *squared(const hd_value *square) {
    const bool is_square =
        (hd_is(square, HEDDLE_NODE_POWER) && hd_scalar_of(square->operands[1]) == 2) ||
        (hd_is(square, HEDDLE_NODE_MULTIPLY) && square->operands[0] == square->operands[1]);
    return is_square && hd_same_sizes(&square->operands[0]->tensor, &square->tensor)
               ? square->operands[0]
               : NULL;
}

static const hd_value *under_root(const hd_value *root) {
    return hd_is(root, HEDDLE_NODE_SQRT) ? root->operands[0] : NULL;
}

/* What the value's operand `i` is divided by the root of; or NULL. */
static const hd_value *divided_by_root(const hd_value *value, int i) {
    const hd_value *other = value->operands[!i];
    if (hd_is(value, HEDDLE_NODE_DIVIDE))
        return i == 0 ? under_root(other) : NULL;
    if (hd_is(other, HEDDLE_NODE_RECIPROCAL))
        return under_root(other->operands[0]);
    if (hd_is(other, HEDDLE_NODE_DIVIDE) && hd_scalar_of(other->operands[0]) == 1)
        return under_root(other->operands[1]);
    return hd_is(other, HEDDLE_NODE_POWER) && hd_scalar_of(other->operands[1]) == -0.5F
               ? other->operands[0]
               : NULL;
}

/* The x of x - mean(x); or NULL. */
static hd_value *centred(const hd_value *difference, unsigned axes) {
    if (!hd_is(difference, HEDDLE_NODE_SUBTRACT))
        return NULL;
    hd_value *x = difference->operands[0], *mean = difference->operands[1];
    return axes_of_mean(mean) == axes && mean->operands[0] == x ? x : NULL;
}

/* `value` divides `top` by the root of `sum`. */
static bool recognize_quotient(hd_value *value, hd_value *top, const hd_value *sum) {
    if (!hd_is(sum, HEDDLE_NODE_ADD))
        return false;
    const bool epsilon_first = sum->operands[0]->known;
    const hd_value *mean = sum->operands[epsilon_first];
    heddle_node node = HEDDLE_NODE_INIT;
    node.epsilon = hd_scalar_of(sum->operands[!epsilon_first]);
    node.axis_count = mean->node.axis_count;
    memcpy(node.axes, mean->node.axes, sizeof node.axes);
    const unsigned axes = axes_of_mean(mean);
    const hd_value *base = axes && node.epsilon > 0 ? squared(mean->operands[0]) : NULL;
    hd_value *x = base ? centred(top, axes) : NULL;
    node.kind = x && x == centred(base, axes) ? HEDDLE_NODE_LAYER_NORM : HEDDLE_NODE_RMS_NORM;
    if (node.kind == HEDDLE_NODE_LAYER_NORM)
        return hd_become(value, node, &x, 1);
    return base == top && hd_become(value, node, &top, 1);
}

/* ---- Group norm ---- */

static bool is_all(const hd_value *value, hd_number number) {
    for (int64_t i = 0; value && i < hd_elements(&value->tensor); i++)
        if (!hd_is_constant(value) || hd_number_at(value, i) != number)
            return false;
    return true;
}

static void recognize_groups(hd_value *value) {
    const hd_value *norm = value->operands[0];
    if (!hd_is_sole(norm, HEDDLE_NODE_INSTANCE_NORM) ||
        !hd_is(norm->operands[SOURCE], HEDDLE_NODE_RESHAPE) || !is_all(norm->operands[WEIGHT], 1) ||
        !is_all(norm->operands[BIAS], 0))
        return;
    hd_value *x = norm->operands[SOURCE]->operands[0];
    heddle_node node = norm->node;
    node.kind = HEDDLE_NODE_GROUP_NORM;
    node.groups = norm->tensor.sizes[1];
    if (x->tensor.rank >= 3 && x->tensor.sizes[0] == norm->tensor.sizes[0])
        hd_become(value, node, &x, 1);
}

/* ---- Weights and biases ---- */

/* The constant as the norm takes it, if it varies along the norm's own axes alone and fills them.
 */
static bool as_parameter(const hd_value *norm, const hd_value *constant, hd_tensor *parameter) {
    const bool of_rows = hd_is(norm, HEDDLE_NODE_LAYER_NORM) || hd_is(norm, HEDDLE_NODE_RMS_NORM);
    const int rank = norm->tensor.rank;
    const unsigned own = of_rows ? axes_of(norm) : 1U << 1;
    *parameter = constant->tensor;
    hd_widen(parameter, rank);
    for (int axis = 0; axis < rank; axis++)
        if (parameter->sizes[axis] != (own >> axis & 1 ? norm->tensor.sizes[axis] : 1))
            return false;
    return hd_is_constant(constant) && parameter->rank == rank;
}

static bool is_sole_norm(const hd_value *value) {
    return hd_is_sole(value, HEDDLE_NODE_LAYER_NORM) || hd_is_sole(value, HEDDLE_NODE_RMS_NORM) ||
           hd_is_sole(value, HEDDLE_NODE_GROUP_NORM) ||
           hd_is_sole(value, HEDDLE_NODE_INSTANCE_NORM);
}

static heddle_status take_parameter(const hd_graph *graph, hd_value *value, int role) {
    const bool norm_second = !is_sole_norm(value->operands[0]);
    const hd_value *norm = value->operands[norm_second], *constant = value->operands[!norm_second];
    hd_tensor tensor;
    if (!is_sole_norm(norm) || norm->operands[role] || norm->operands[BIAS] ||
        !as_parameter(norm, constant, &tensor))
        return HEDDLE_OK;
    hd_value *operands[] = {norm->operands[SOURCE], norm->operands[WEIGHT], NULL};
    HD_TRY(HD_TAKE(graph->region, 1, &operands[role]));
    *operands[role] = *constant;
    operands[role]->tensor = tensor;
    hd_become(value, norm->node, operands, 3);
    return HEDDLE_OK;
}

heddle_status hd_recognize_norm(const hd_graph *graph, hd_value *value) {
    const bool multiplies = hd_is(value, HEDDLE_NODE_MULTIPLY);
    for (int i = 0; i < 2 && (multiplies || hd_is(value, HEDDLE_NODE_DIVIDE)); i++)
        if (recognize_quotient(value, value->operands[i], divided_by_root(value, i)))
            return HEDDLE_OK;
    if (multiplies || hd_is(value, HEDDLE_NODE_ADD))
        return take_parameter(graph, value, multiplies ? WEIGHT : BIAS);
    if (hd_is(value, HEDDLE_NODE_RESHAPE))
        recognize_groups(value);
    return HEDDLE_OK;
}
