/* Comparisons, choices and remainders of sizes. Exporters write them into the sizes of every
 * broadcast and padding, and each would cut a region. A sequence has no such nodes, so they are
 * spelled out in its arithmetic on known whole numbers, which costs a run nothing. */
#include "translate/translation.h"

static heddle_value cast(translation *t, heddle_value x, heddle_dtype dtype) {
    heddle_node step = node_of_kind(HEDDLE_NODE_CAST);
    step.dtype = dtype;
    return EMIT(t, step, x);
}

static heddle_value whole_input(translation *t, size_t place) {
    const value *given = about(t, input(t, place));
    if (!given->known || given->tensor.dtype == HEDDLE_FLOAT32 ||
        given->tensor.dtype == HEDDLE_FLOAT64)
        return decline(t, "Heddle has this operation only for whole numbers that come from sizes");
    return cast(t, input(t, place), HEDDLE_INT64);
}

/* 1 where the number is 0, and else 0. */
static heddle_value is_zero(translation *t, heddle_value x) {
    const heddle_value one = literal(t, &(heddle_tensor){HEDDLE_INT64, .data = &(int64_t){1}});
    return APPLY(t, HEDDLE_NODE_SUBTRACT, one, cast(t, cast(t, x, HEDDLE_BOOL), HEDDLE_INT64));
}

heddle_value translate_equal(translation *t) {
    const heddle_value a = whole_input(t, 0), b = whole_input(t, 1);
    return cast(t, is_zero(t, APPLY(t, HEDDLE_NODE_SUBTRACT, a, b)), HEDDLE_BOOL);
}

/* a is less than b where their maximum is not a, and greater where their minimum is not. */
heddle_value translate_order(translation *t) {
    const heddle_value a = whole_input(t, 0), b = whole_input(t, 1);
    return cast(t, APPLY(t, HEDDLE_NODE_SUBTRACT, APPLY(t, t->kind, a, b), a), HEDDLE_BOOL);
}

heddle_value translate_where(translation *t) {
    const heddle_value holds = whole_input(t, 0), a = whole_input(t, 1), b = whole_input(t, 2);
    const heddle_value first = APPLY(t, HEDDLE_NODE_MULTIPLY, a, holds);
    const heddle_value second = APPLY(t, HEDDLE_NODE_MULTIPLY, b, is_zero(t, holds));
    return cast(t, APPLY(t, HEDDLE_NODE_ADD, first, second), about(t, input(t, 1))->tensor.dtype);
}

/* It has the sign of a. */
static heddle_value remainder_of(translation *t, heddle_value a, heddle_value b) {
    const heddle_value quotient = APPLY(t, HEDDLE_NODE_DIVIDE, a, b);
    return APPLY(t, HEDDLE_NODE_SUBTRACT, a, APPLY(t, HEDDLE_NODE_MULTIPLY, quotient, b));
}

heddle_value translate_mod(translation *t) {
    const heddle_value a = whole_input(t, 0), b = whole_input(t, 1);
    heddle_value result = remainder_of(t, a, b);
    if (!integer_attribute(t, "fmod", 0)) /* then it has the sign of b */
        result = remainder_of(t, APPLY(t, HEDDLE_NODE_ADD, result, b), b);
    return cast(t, result, about(t, input(t, 0))->tensor.dtype);
}
