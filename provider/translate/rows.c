/* Matrix products, attention, softmax and the norms. */
#include "translate/translation.h"

heddle_value translate_gemm(translation *t) {
    heddle_value a = input(t, 0);
    if (integer_attribute(t, "transA", 0))
        a = APPLY(t, HEDDLE_NODE_PERMUTE, a);
    const int kind = integer_attribute(t, "transB", 0) ? HEDDLE_NODE_LINEAR : HEDDLE_NODE_MATMUL;
    const heddle_value product =
        multiplied(t, APPLY(t, kind, a, input(t, 1)), float_attribute(t, "alpha", 1));
    const float beta = float_attribute(t, "beta", 1);
    if (input(t, 2) == NONE || beta == 0)
        return product;
    return APPLY(t, HEDDLE_NODE_ADD, product, multiplied(t, input(t, 2), beta));
}

/* ---- Attention ---- */

static heddle_value swap_heads_and_positions(translation *t, heddle_value x) {
    heddle_node step = node_of_kind(HEDDLE_NODE_PERMUTE);
    set_axes(t, &(integers){{0, 2, 1, 3}, 4}, &step);
    return EMIT(t, step, x);
}

/* From batch x positions x (heads * size) to batch x heads x positions x size. */
static heddle_value split_heads(translation *t, heddle_value x, int64_t heads) {
    return swap_heads_and_positions(t, reshaped(t, x, (int64_t[]){0, 0, heads, -1}, 4));
}

heddle_value translate_attention(translation *t) {
    heddle_node step = node_of_kind(t->kind);
    step.causal = integer_attribute(t, "is_causal", 0);
    step.scale = float_attribute(t, "scale", 0);
    const int64_t heads = integer_attribute(t, "q_num_heads", 0);
    const int64_t key_heads = integer_attribute(t, "kv_num_heads", 0);
    ignore_attribute(t, "qk_matmul_output_mode"); /* of the fourth output */
    if (float_attribute(t, "softcap", 0) != 0 || (has_attribute(t, "scale") && !(step.scale > 0)) ||
        integer_attribute(t, "softmax_precision", 1) != ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT ||
        integer_attribute(t, "left_window_size", -1) != -1 ||
        integer_attribute(t, "right_window_size", -1) != -1)
        return decline(t, "it has a soft cap, a window, or an unusual scale or precision");
    for (size_t i = 4; i < t->input_count; i++)
        if (input(t, i) != NONE)
            return decline(t, "it has a cache of keys and values");

    heddle_value query = input(t, 0), key = input(t, 1), values = input(t, 2);
    const int rank = about(t, query)->tensor.rank;
    if (rank != 4 && (rank != 3 || heads < 1 || key_heads < 1))
        return decline(t, "its query's rank is not known");
    /* From opset 24 on, a mask that is too short is padded, not broadcast. */
    const heddle_tensor *mask = &about(t, input(t, 3))->tensor, *keys = &about(t, key)->tensor;
    if (input(t, 3) != NONE && t->opset >= 24 && mask->rank && keys->rank == rank &&
        mask->sizes[mask->rank - 1] != keys->sizes[rank - 2])
        return decline(t, "its mask may be shorter than its keys");
    if (rank == 4)
        return EMIT(t, step, query, key, values, input(t, 3));
    query = split_heads(t, query, heads);
    key = split_heads(t, key, key_heads);
    values = split_heads(t, values, key_heads);
    const heddle_value result = EMIT(t, step, query, key, values, input(t, 3));
    return reshaped(t, swap_heads_and_positions(t, result), (int64_t[]){0, 0, -1}, 3);
}

/* ---- Softmax ---- */

/* Before opset 13, it is over all axes from `axis` on. */
heddle_value translate_softmax(translation *t) {
    const heddle_value x = input(t, 0);
    heddle_node step = node_of_kind(t->kind);
    step.axis = integer_attribute(t, "axis", t->opset < 13 ? 1 : -1);
    if (t->opset >= 13 || step.axis == -1 || step.axis == about(t, x)->tensor.rank - 1)
        return EMIT(t, step, x);

    heddle_node flatten = node_of_kind(HEDDLE_NODE_FLATTEN);
    flatten.axis = step.axis;
    step.axis = -1;
    const heddle_value rows = EMIT(t, step, EMIT(t, flatten, x));
    return APPLY(t, HEDDLE_NODE_RESHAPE, rows, APPLY(t, HEDDLE_NODE_SHAPE, x));
}

/* ---- Norms ---- */

static heddle_node norm(translation *t) {
    heddle_node step = node_of_kind(t->kind);
    step.epsilon = float_attribute(t, "epsilon", 1e-5F);
    if (integer_attribute(t, "stash_type", 1) != ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT)
        decline(t, "its stash_type is not float32");
    return step;
}

heddle_value translate_batch_norm(translation *t) {
    ignore_attribute(t, "momentum");
    if (integer_attribute(t, "training_mode", 0) || !integer_attribute(t, "spatial", 1))
        return decline(t, "it trains, or is not spatial");
    return EMIT(t, norm(t), input(t, 0), input(t, 3), input(t, 4), input(t, 1), input(t, 2));
}

/* Whether a weight or a bias has exactly the sizes of the normalized axes, as far as is known. */
static bool covers_rows(const translation *t, heddle_value parameter, int64_t axis) {
    const heddle_tensor *x = &about(t, input(t, 0))->tensor, *own = &about(t, parameter)->tensor;
    if (parameter == NONE)
        return true;
    bool covers = own->rank > 0 && own->rank == (axis < 0 ? -axis : x->rank - axis);
    for (int i = 1; covers && i <= own->rank; i++) {
        const int64_t size = own->sizes[own->rank - i];
        covers = size > 1 || (i <= x->rank && size == 1 && x->sizes[x->rank - i] == 1);
    }
    return covers;
}

heddle_value translate_layer_norm(translation *t) {
    heddle_node step = norm(t);
    step.axis = integer_attribute(t, "axis", -1);
    const heddle_value weight = input(t, 1), bias = input(t, 2);
    if (step.axis < -HEDDLE_MAX_AXES)
        return decline(t, "its axis is out of range");
    if (covers_rows(t, weight, step.axis) && covers_rows(t, bias, step.axis))
        return EMIT(t, step, input(t, 0), weight, bias);
    const heddle_value scaled = APPLY(t, HEDDLE_NODE_MULTIPLY, EMIT(t, step, input(t, 0)), weight);
    return bias == NONE ? scaled : APPLY(t, HEDDLE_NODE_ADD, scaled, bias);
}

heddle_value translate_group_norm(translation *t) {
    heddle_node step = norm(t);
    step.groups = integer_attribute(t, "num_groups", 1);
    return EMIT(t, step, input(t, 0), input(t, 1), input(t, 2));
}
