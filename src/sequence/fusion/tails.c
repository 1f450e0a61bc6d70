/* Tails: the nodes after a convolution, a matrix product or a norm that its step does on the way
 * out. A scale for each channel goes into the packed weights, and a shift into the bias. */
#include "base/status.h"
#include "sequence/fusion/fusion.h"
#include "sequence/nodes/batch_norm.h"
#include "sequence/nodes/conv.h"

#include <math.h>

/* A try to give the work of `value` to the step of `head`, one of its operands. */
typedef struct {
    const hd_graph *graph;
    hd_value *value, *head;
    hd_value *other; /* the value's second operand */
    hd_tail tail;    /* the head's, with that work in it if `joins` */
    bool joins;
} attempt;

static int channel_axis(const attempt *a) {
    return a->tail.order.axes[a->head->tensor.rank - 1];
}

static int64_t channel_count(const attempt *a) {
    return a->head->tensor.sizes[channel_axis(a)];
}

static void add_post_op(attempt *a, heddle_post_op op) {
    a->joins = a->tail.post_op_count < HEDDLE_MAX_POST_OPS;
    if (a->joins)
        a->tail.post_ops[a->tail.post_op_count++] = op;
}

/* v * scale + shift. A shift of -0 changes no value, not even the sign of a zero. */
static void add_line(attempt *a, float scale, float shift) {
    heddle_post_op op = HEDDLE_POST_OP_INIT(HEDDLE_POST_LINEAR);
    op.scale = scale;
    op.low = shift;
    heddle_post_op *last = &a->tail.post_ops[hd_max(a->tail.post_op_count - 1, 0)];
    if (!isfinite(scale) || !isfinite(shift))
        return;
    if (a->tail.post_op_count && last->kind == HEDDLE_POST_LINEAR && last->low == 0 && scale == 1) {
        last->low = shift;
        a->joins = true;
    } else {
        add_post_op(a, op);
    }
}

/* ---- Numbers for each channel ---- */

static float number_for(const attempt *a, const hd_value *constant, int64_t channel) {
    const hd_tensor *tensor = &constant->tensor;
    const int axis = channel_axis(a) - (a->head->tensor.rank - tensor->rank);
    const int64_t stride = axis >= 0 && tensor->sizes[axis] > 1 ? tensor->strides[axis] : 0;
    return ((const float *)hd_constant_data(tensor))[channel * stride];
}

static hd_affine affine_for(const attempt *a, int64_t channel) {
    if (hd_is(a->value, HEDDLE_NODE_BATCH_NORM))
        return hd_batch_norm_affine(a->value, channel);
    const float number = number_for(a, a->other, channel);
    return hd_is(a->value, HEDDLE_NODE_MULTIPLY) ? (hd_affine){number, 0}
           : hd_is(a->value, HEDDLE_NODE_ADD)    ? (hd_affine){1, number}
                                                 : (hd_affine){1, -number};
}

/* A number that is not finite would meet the sums' terms in another order, so it is not folded. */
static heddle_status fold(attempt *a, bool scales) {
    hd_conv_layer layer;
    HD_TRY(hd_describe_layer(a->head, &layer));
    if (a->tail.post_op_count || a->head->operands[2] || (scales && !layer.weights))
        return HEDDLE_OK;
    float *scale = NULL, *bias = NULL;
    HD_TRY(HD_TAKE(a->graph->region, scales * channel_count(a), &scale));
    HD_TRY(HD_TAKE(a->graph->region, channel_count(a), &bias));
    for (int64_t c = 0; c < channel_count(a); c++) {
        const hd_affine affine = affine_for(a, c);
        bias[c] = (float)((a->tail.bias ? a->tail.bias[c] : 0) * affine.scale + affine.shift);
        if (scales)
            scale[c] = (float)((a->tail.scale ? a->tail.scale[c] : 1) * affine.scale);
        if (!isfinite(bias[c]) || (scales && !isfinite(scale[c])))
            return HEDDLE_OK;
    }
    a->tail.bias = bias;
    if (scales) {
        a->tail.scale = scale;
        a->tail.scaled_through = a->value - a->graph->values;
    }
    a->joins = true;
    return HEDDLE_OK;
}

static heddle_status join_batch_norm(attempt *a) {
    const bool scales = a->value->operands[2] || a->value->operands[3];
    return channel_axis(a) == 1 && hd_has_fixed_parameters(a->value) ? fold(a, scales) : HEDDLE_OK;
}

static heddle_status join_slopes(attempt *a) {
    if (a->tail.slopes)
        return HEDDLE_OK;
    float *slopes = NULL;
    HD_TRY(HD_TAKE(a->graph->region, channel_count(a), &slopes));
    for (int64_t c = 0; c < channel_count(a); c++)
        slopes[c] = number_for(a, a->other, c);
    a->tail.slopes = slopes;
    add_post_op(a, (heddle_post_op)HEDDLE_POST_OP_INIT(HEDDLE_POST_PRELU));
    return HEDDLE_OK;
}

/* ---- Addends ---- */

/* A sum also takes over a product of its addend with a number. */
static void join_addend(attempt *a) {
    const bool sums = !hd_is(a->value, HEDDLE_NODE_MULTIPLY);
    heddle_post_op op = HEDDLE_POST_OP_INIT(sums ? HEDDLE_POST_SUM : HEDDLE_POST_PRODUCT);
    hd_value *addend = a->other;
    if (a->tail.addend || !hd_same_sizes(&addend->tensor, &a->head->tensor))
        return;
    for (int i = 0; i < 2 && sums && addend == a->other && hd_is_sole(addend, HEDDLE_NODE_MULTIPLY);
         i++) {
        const float factor = hd_scalar_of(addend->operands[i]);
        if (isfinite(factor) && hd_same_sizes(&addend->operands[!i]->tensor, &addend->tensor)) {
            op.scale = factor;
            addend = addend->operands[!i];
        }
    }
    op.scale *= hd_is(a->value, HEDDLE_NODE_SUBTRACT) ? -1 : 1;
    a->tail.addend = addend;
    add_post_op(a, op);
}

/* ---- Arithmetic ---- */

/* One number is a post-op even where it could go into the weights: a count that is then scaled
 * keeps its bits. */
static void join_scalar(attempt *a) {
    const float number = hd_scalar_of(a->other);
    if (hd_is(a->value, HEDDLE_NODE_MULTIPLY))
        add_line(a, number, -0.0F);
    else if (hd_is(a->value, HEDDLE_NODE_ADD) || hd_is(a->value, HEDDLE_NODE_SUBTRACT))
        add_line(a, 1, hd_is(a->value, HEDDLE_NODE_ADD) ? number : -number);
    else if (hd_is(a->value, HEDDLE_NODE_DIVIDE) && fabsf(frexpf(number, &(int){0})) == 0.5F &&
             isnormal(1 / number))
        add_line(a, 1 / number, -0.0F);
}

static heddle_status join_arithmetic(attempt *a) {
    const bool multiplies = hd_is(a->value, HEDDLE_NODE_MULTIPLY);
    const bool shifts = hd_is(a->value, HEDDLE_NODE_ADD) || hd_is(a->value, HEDDLE_NODE_SUBTRACT);
    const bool is_scalar = !isnan(hd_scalar_of(a->other));
    if (a->head->kind->tail == HD_WHOLE_TAIL) {
        const bool by_channel = hd_is_constant_along(a->other, &a->head->tensor, channel_axis(a));
        if (by_channel && hd_is(a->value, HEDDLE_NODE_PRELU))
            return join_slopes(a);
        if (by_channel && !is_scalar && (shifts || (multiplies && a->other->fixed)))
            HD_TRY(fold(a, multiplies));
        if (!a->joins && !is_scalar && (shifts || multiplies))
            join_addend(a);
    }
    if (is_scalar)
        join_scalar(a);
    return HEDDLE_OK;
}

/* ---- Views ---- */

/* A layer can make a view of its result at once, if the channels stay an axis. What follows the
 * view can then join too. */
static void join_view(attempt *a) {
    hd_tensor result = a->head->tensor, view = a->value->tensor;
    hd_lay_out(&result, a->tail.order);
    result.offset = 0;
    if (a->tail.addend || channel_count(a) == 1 || hd_elements(&view) != hd_elements(&result) ||
        !a->value->kind->view(a->value, &result, &view))
        return;
    const hd_order order = hd_order_of(&view);
    a->joins = view.offset == 0 && hd_lies(&view, order, HD_DENSE) &&
               view.sizes[order.axes[view.rank - 1]] == channel_count(a);
    a->tail.order = order;
}

/* ---- The whole ---- */

static heddle_status try_to_join(attempt *a) {
    const hd_value *value = a->value, *head = a->head;
    if (!head->kind || head->kind->tail == HD_NO_TAIL || head->readers != 1)
        return HEDDLE_OK;
    a->tail = head->tail;
    const bool is_layer = head->kind->tail == HD_WHOLE_TAIL;
    if (value->kind->view && is_layer)
        join_view(a);
    else if (value->kind->view || !hd_same_sizes(&value->tensor, &head->tensor))
        return HEDDLE_OK;
    else if (hd_is(value, HEDDLE_NODE_ACTIVATION))
        add_post_op(a, value->node.activation);
    else if (hd_is(value, HEDDLE_NODE_BATCH_NORM) && is_layer)
        return join_batch_norm(a);
    else if (value->kind == hd_kind_of_node(HEDDLE_NODE_ADD))
        return join_arithmetic(a);
    return HEDDLE_OK;
}

/* The value becomes the head, with its longer tail. */
static void take_over(const attempt *a) {
    hd_value *value = a->value, *head = a->head;
    if (a->tail.addend != head->tail.addend)
        a->tail.addend->readers++;
    hd_set_operands(value, head->operands, head->operand_count);
    value->kind = head->kind;
    value->node = head->node;
    value->origin = head->origin;
    value->tail = a->tail;
}

heddle_status hd_join_tail(const hd_graph *graph, hd_value *value) {
    if (hd_is(value, HEDDLE_NODE_MATMUL) && hd_is_layer(value))
        return hd_make_linear(value);

    /* Of two operands that could take a sum or a product, the later one is made last anyway. */
    hd_value **operands = value->operands;
    const bool commutes = hd_is(value, HEDDLE_NODE_ADD) || hd_is(value, HEDDLE_NODE_MULTIPLY);
    const int first = commutes && operands[1] > operands[0];
    for (int i = 0; i <= commutes; i++) {
        attempt a = {graph, value, operands[i ^ first], .other = operands[!(i ^ first)]};
        HD_TRY(try_to_join(&a));
        if (a.joins) {
            take_over(&a);
            break;
        }
    }
    return HEDDLE_OK;
}
