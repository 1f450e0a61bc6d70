/* Views, copies, and the operators with which exporters compute shapes. */
#include "translate/translation.h"

heddle_value translate_identity(translation *t) {
    return unchanged(t, input(t, 0));
}

heddle_value translate_along_axis(translation *t) {
    heddle_node step = node_of_kind(t->kind);
    step.axis = integer_attribute(t, "axis", 0);
    return emit_shaped(t, step, 0, t->graph->nodes[t->index].inputs, t->input_count);
}

/* In the order DCR, a block's position counts before the channel. */
heddle_value translate_depth_to_space(translation *t) {
    static const char *const orders[] = {"DCR", "CRD", NULL};
    heddle_node step = node_of_kind(t->kind);
    step.factor = integer_attribute(t, "blocksize", 1);
    if (step.factor < 1 || step.factor > INT32_MAX)
        return decline(t, "its blocksize is out of range");
    heddle_node shuffle = node_of_kind(HEDDLE_NODE_CHANNEL_SHUFFLE);
    shuffle.groups = step.factor * step.factor;
    const bool channel_first = choice_attribute(t, "mode", orders);
    return EMIT(t, step, channel_first ? input(t, 0) : EMIT(t, shuffle, input(t, 0)));
}

heddle_value translate_reshape(translation *t) {
    heddle_node step = node_of_kind(t->kind);
    step.zero_keeps_size = !integer_attribute(t, "allowzero", 0);
    return EMIT_SHAPED(t, step, input(t, 0), input(t, 1));
}

heddle_value translate_flatten(translation *t) {
    heddle_node step = node_of_kind(t->kind);
    step.axis = integer_attribute(t, "axis", 1);
    return EMIT(t, step, input(t, 0));
}

heddle_value translate_squeeze(translation *t) {
    heddle_node step = node_of_kind(t->kind);
    read_axes(t, 1, &step);
    if (input(t, 1) != NONE && !step.axis_count)
        return decline(t, "its list of axes is empty");
    return EMIT(t, step, input(t, 0));
}

heddle_value translate_transpose(translation *t) {
    heddle_node step = node_of_kind(t->kind);
    const integers order = integers_attribute(t, "perm");
    set_axes(t, &order, &step);
    return EMIT(t, step, input(t, 0));
}

/* Going backwards, ONNX moves a start before the first position onto it, where Python takes
 * nothing. And ONNX Runtime reads the largest end as the start of the axis. */
static void check_backward_slices(translation *t, const integers *steps) {
    for (int64_t i = 0; i < steps->count; i++) {
        if (steps->items[i] >= 0)
            continue;
        const integers starts = constant_integers(t, 1), ends = constant_integers(t, 2);
        if (starts.items[i] < -1 || ends.items[i] == INT32_MAX || ends.items[i] == INT64_MAX)
            decline(t, "it goes backwards between unusual bounds");
    }
}

heddle_value translate_slice(translation *t) {
    heddle_node step = node_of_kind(t->kind);
    read_axes(t, 3, &step);
    if (t->opset < 10) {
        const integers starts = integers_attribute(t, "starts"),
                       ends = integers_attribute(t, "ends");
        const heddle_value first = integers_literal(t, starts.items, starts.count);
        return EMIT(t, step, input(t, 0), first, integers_literal(t, ends.items, ends.count));
    }
    if (about(t, input(t, 1))->from_data)
        return decline(t, "its starts come from data, and each would need a plan");
    const integers steps = constant_integers(t, 4);
    check_backward_slices(t, &steps);
    return EMIT_SHAPED(t, step, input(t, 0), input(t, 1), input(t, 2),
                       steps.count ? input(t, 4) : NONE);
}

heddle_value translate_split(translation *t) {
    heddle_node step = node_of_kind(t->kind);
    step.axis = integer_attribute(t, "axis", 0);
    step.parts = (int64_t)t->output_count;
    if (integer_attribute(t, "num_outputs", step.parts) != step.parts)
        return decline(t, "num_outputs is not the number of its outputs");
    const integers listed = integers_attribute(t, "split");
    heddle_value sizes = is_empty_constant(t, input(t, 1)) ? NONE : input(t, 1);
    if (listed.count)
        sizes = integers_literal(t, listed.items, listed.count);
    for (; step.part < step.parts; step.part++)
        t->outputs[step.part].made = EMIT_SHAPED(t, step, input(t, 0), sizes);
    return NONE;
}

heddle_value translate_expand(translation *t) {
    return EMIT_SHAPED(t, node_of_kind(t->kind), input(t, 0), input(t, 1));
}

heddle_value translate_constant_of_shape(translation *t) {
    return EMIT_SHAPED(t, node_of_kind(t->kind), number_attribute(t, "value"), input(t, 0));
}

heddle_value translate_shape(translation *t) {
    const heddle_value sizes = APPLY(t, t->kind, input(t, 0));
    const int64_t start = integer_attribute(t, "start", 0);
    const int64_t end = integer_attribute(t, "end", INT64_MAX);
    return start == 0 && end == INT64_MAX ? sizes : part_of(t, sizes, start, end);
}

heddle_value translate_cast(translation *t) {
    heddle_node step = node_of_kind(t->kind);
    ignore_attribute(t, "saturate"); /* these two are for 8-bit floats */
    ignore_attribute(t, "round_mode");
    if (!dtype_from_onnx(integer_attribute(t, "to", 0), &step.dtype))
        return decline(t, "it casts to a type that Heddle does not take");
    const value *x = about(t, input(t, 0));
    if (x->tensor.dtype == step.dtype)
        return unchanged(t, input(t, 0));
    return x->known ? EMIT(t, step, input(t, 0)) : decline(t, "it casts data, and not sizes");
}
