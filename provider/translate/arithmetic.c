/* Element-wise operators, activations and reductions. */
#include "translate/translation.h"

#include <float.h>
#include <math.h>

heddle_value translate_plain(translation *t) {
    return APPLY(t, t->kind, input(t, 0), input(t, 1));
}

heddle_value translate_variadic(translation *t) {
    heddle_value result = t->input_count == 1 ? unchanged(t, input(t, 0)) : input(t, 0);
    for (size_t i = 1; i < t->input_count; i++)
        result = APPLY(t, t->kind, result, input(t, i));
    return result;
}

heddle_value translate_pow(translation *t) {
    heddle_value exponent = input(t, 1);
    if (about(t, input(t, 0))->tensor.dtype != HEDDLE_FLOAT32)
        return decline(t, "its base is not float32");
    if (about(t, exponent)->tensor.dtype != HEDDLE_FLOAT32)
        exponent = APPLY(t, HEDDLE_NODE_CAST, exponent);
    return APPLY(t, t->kind, input(t, 0), exponent);
}

/* ---- Activations ---- */

static heddle_post_op post_op(int kind) {
    return (heddle_post_op)HEDDLE_POST_OP_INIT((heddle_post_op_kind)kind);
}

static heddle_value activate(translation *t, heddle_post_op op, heddle_value x) {
    heddle_node step = node_of_kind(HEDDLE_NODE_ACTIVATION);
    step.activation = op;
    return EMIT(t, step, x);
}

static heddle_value clamp(translation *t, heddle_value x, float low, float high) {
    heddle_post_op op = post_op(HEDDLE_POST_CLAMP);
    op.low = low, op.high = high;
    return activate(t, op, x);
}

heddle_value translate_activation(translation *t) {
    return activate(t, post_op(t->kind), input(t, 0));
}

heddle_value translate_leaky_relu(translation *t) {
    heddle_post_op op = post_op(t->kind);
    op.slope = float_attribute(t, "alpha", 0.01F);
    return activate(t, op, input(t, 0));
}

static heddle_value bound(translation *t, size_t place, float otherwise) {
    return input(t, place) == NONE ? float_literal(t, otherwise)
                                   : reshaped(t, input(t, place), NULL, 0);
}

static bool is_computed(const translation *t, size_t place) {
    return input(t, place) != NONE && !about(t, input(t, place))->tensor.data;
}

heddle_value translate_clip(translation *t) {
    heddle_value x = input(t, 0);
    if (is_computed(t, 1) || is_computed(t, 2)) {
        x = APPLY(t, HEDDLE_NODE_MAXIMUM, x, bound(t, 1, -FLT_MAX));
        return APPLY(t, HEDDLE_NODE_MINIMUM, x, bound(t, 2, FLT_MAX));
    }
    const float low = constant_float(t, 1, float_attribute(t, "min", -FLT_MAX));
    const float high = constant_float(t, 2, float_attribute(t, "max", FLT_MAX));
    return clamp(t, x, low > high ? high : low, high);
}

heddle_value translate_gelu(translation *t) {
    static const char *const forms[] = {"none", "tanh", NULL};
    const bool by_tanh = choice_attribute(t, "approximate", forms);
    return activate(t, post_op(by_tanh ? HEDDLE_POST_GELU_TANH : t->kind), input(t, 0));
}

heddle_value translate_hard_sigmoid(translation *t) {
    const float alpha = float_attribute(t, "alpha", 0.2F), beta = float_attribute(t, "beta", 0.5F);
    if (beta == 0.5F && alpha > 0 && isnormal(1 / alpha)) {
        heddle_post_op op = post_op(t->kind);
        /* Exporters round a sixth in several ways. Only the exact form is part of a hardswish. */
        op.high = fabsf(alpha * 6 - 1) < 4 * FLT_EPSILON ? 6 : 1 / alpha;
        return activate(t, op, input(t, 0));
    }
    const heddle_value product = multiplied(t, input(t, 0), alpha);
    return clamp(t, APPLY(t, HEDDLE_NODE_ADD, product, float_literal(t, beta)), 0, 1);
}

static heddle_value elu(translation *t, float default_alpha) {
    heddle_post_op op = post_op(t->kind);
    op.scale = float_attribute(t, "alpha", default_alpha);
    return activate(t, op, input(t, 0));
}

heddle_value translate_elu(translation *t) {
    return elu(t, 1);
}

heddle_value translate_selu(translation *t) {
    return multiplied(t, elu(t, 1.67326319F), float_attribute(t, "gamma", 1.05070102F));
}

heddle_value translate_swish(translation *t) {
    const float alpha = float_attribute(t, "alpha", 1);
    if (alpha == 1)
        return translate_activation(t);
    const heddle_value gate =
        activate(t, post_op(HEDDLE_POST_SIGMOID), multiplied(t, input(t, 0), alpha));
    return APPLY(t, HEDDLE_NODE_MULTIPLY, input(t, 0), gate);
}

/* ---- Reductions ---- */

/* Over an empty axis a sequence's mean is NaN, and ONNX Runtime's is 0. A maximum that nothing
 * reads costs a run nothing, and has no plan for such sizes, so they fall back. */
static void refuse_empty_axes(translation *t, heddle_node mean, heddle_value x) {
    mean.kind = HEDDLE_NODE_REDUCE_MAX;
    EMIT(t, mean, x);
}

static heddle_value reduce(translation *t, heddle_value x) {
    heddle_node step = node_of_kind(t->kind);
    read_axes(t, 1, &step);
    step.keep_axes = integer_attribute(t, "keepdims", 1);
    if (t->kind != HEDDLE_NODE_REDUCE_SUM && element_count(&about(t, x)->tensor) == 0)
        return decline(t, "its input is empty");
    if (integer_attribute(t, "noop_with_empty_axes", 0) && !step.axis_count)
        return unchanged(t, x);
    if (t->kind == HEDDLE_NODE_REDUCE_MEAN)
        refuse_empty_axes(t, step, x);
    return EMIT(t, step, x);
}

heddle_value translate_reduce(translation *t) {
    return reduce(t, input(t, 0));
}

heddle_value translate_reduce_l2(translation *t) {
    const heddle_value squares = APPLY(t, HEDDLE_NODE_MULTIPLY, input(t, 0), input(t, 0));
    return APPLY(t, HEDDLE_NODE_SQRT, reduce(t, squares));
}
