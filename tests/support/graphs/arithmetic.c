/* Recipes for one product, norm or pointwise node. */
#include "support/graphs/recipes.h"

#include <math.h>

enum {
    WORK_PER_ELEMENT = 128 /* multiply-adds of a layer, for each element that a value may have */
};

static heddle_value maybe_vector(graph *g, int64_t count, double middle) {
    return chance(g, 3) ? HEDDLE_NO_VALUE : add_vector(g, count, middle, 0.5);
}

static double weight_amplitude(int64_t terms) {
    return 2 / sqrt((double)hd_max(terms, 1));
}

/* ---- Products ---- */

heddle_node plain_conv(graph *g, heddle_value x, int64_t kernel, int64_t stride, int64_t groups) {
    heddle_node node = node_of(HEDDLE_NODE_CONV);
    node.window_count = rank_of(g, x) - 2;
    need(g, node.window_count >= 1 && node.window_count <= 3 && groups >= 1);
    node.groups = groups;
    for (int i = 0; i < node.window_count; i++)
        node.windows[i] = (heddle_window){kernel, stride, 1, kernel / 2, (kernel - 1) / 2};
    return node;
}

heddle_value add_conv(graph *g, heddle_node node, heddle_value x, int64_t channels) {
    const bool transposed = node.kind == HEDDLE_NODE_TRANSPOSED_CONV;
    const int64_t inputs = size_of(g, x, 1);
    reference_tensor sizes = {
        HEDDLE_FLOAT32,
        rank_of(g, x),
        {transposed ? inputs : channels, (transposed ? channels : inputs) / node.groups},
        NULL};
    for (int i = 0; i < node.window_count; i++) {
        sizes.sizes[2 + i] = node.windows[i].kernel;
        node.windows[i].kernel = 1; /* The weight's sizes give it. */
    }
    const int64_t taps = reference_size_between(&sizes, 2, sizes.rank);
    need(g, reference_elements(tensor_of(g, x)) * taps * channels / node.groups <=
                WORK_PER_ELEMENT * g->most_elements);
    heddle_value weight = add_parameter(g, sizes, 0, weight_amplitude(inputs / node.groups * taps));
    if (chance(g, 30))
        weight = APPLY(g, MULTIPLY, weight, add_along(g, weight, 0, 1));
    g->values[weight].is_parameter = true;
    return ADD_NODE(g, node, x, weight, maybe_vector(g, channels, 0));
}

heddle_value draw_conv(graph *g, heddle_value x) {
    const int64_t inputs = size_of(g, x, 1);
    heddle_node node = plain_conv(g, x, 1, 1, chance(g, 2) ? draw_divisor(g, inputs) : 1);
    node.kind = chance(g, 4) ? HEDDLE_NODE_TRANSPOSED_CONV : HEDDLE_NODE_CONV;
    node.padding = chance(g, 4) ? (heddle_padding)between(g, 1, 2) : HEDDLE_PADDING_GIVEN;
    for (heddle_window *w = node.windows; w < node.windows + node.window_count; w++) {
        w->kernel = ONE_OF(g, int64_t, 3, 3, 1, 2, 4, 5);
        w->stride = ONE_OF(g, int64_t, 1, 1, 1, 2, 2, 3);
        w->dilation = 1 + chance(g, 5);
        w->pad_before = between(g, 0, w->kernel) - chance(g, 10);
        w->pad_after = between(g, 0, w->kernel) - chance(g, 10);
    }
    return add_conv(g, node, x, node.groups * between(g, 1, 1 + 24 / node.groups));
}

heddle_value add_linear(graph *g, heddle_value x, int64_t outputs) {
    const int64_t inputs = size_of(g, x, -1);
    const double amplitude = weight_amplitude(inputs);
    if (chance(g, 4)) { /* as ONNX spells it */
        const reference_tensor sizes = {HEDDLE_FLOAT32, 2, {inputs, outputs}, NULL};
        x = APPLY(g, MATMUL, x, add_parameter(g, sizes, 0, amplitude));
        return add_either_way(g, HEDDLE_NODE_ADD, x, add_vector(g, outputs, 0, 0.5));
    }
    const reference_tensor sizes = {HEDDLE_FLOAT32, 2, {outputs, inputs}, NULL};
    const heddle_value weight = add_parameter(g, sizes, 0, amplitude);
    return APPLY(g, LINEAR, x, weight, maybe_vector(g, outputs, 0));
}

heddle_value draw_linear(graph *g, heddle_value x) {
    return draw_tail(g, add_linear(g, x, draw_channels(g)));
}

/* Some of the first `count` axes become 1, and some leading ones may go. */
static reference_tensor thinned(graph *g, reference_tensor t, int count) {
    for (int axis = 0; axis < count; axis++)
        t.sizes[axis] = chance(g, 3) ? 1 : t.sizes[axis];
    const int dropped = chance(g, 3) ? (int)between(g, 0, count) : 0;
    t.rank -= dropped;
    for (int axis = 0; axis < t.rank; axis++)
        t.sizes[axis] = t.sizes[axis + dropped];
    return t;
}

static heddle_value add_transpose(graph *g, heddle_value x) {
    const int rank = rank_of(g, x);
    need(g, rank >= 2);
    int order[] = {0, 1, 2, 3, 4, 5, 6, 7};
    order[rank - 1] = rank - 2;
    order[rank - 2] = rank - 1;
    return add_permutation(g, x, order);
}

heddle_value draw_matmul(graph *g, heddle_value x) {
    const int rank = rank_of(g, x);
    const int64_t depth = size_of(g, x, -1);
    if (rank == 1 || chance(g, 6)) {
        const bool is_left = chance(g, 2);
        const heddle_value vector =
            add_vector(g, size_of(g, x, is_left && rank > 1 ? -2 : -1), 0, 0.3);
        return is_left ? APPLY(g, MATMUL, vector, x) : APPLY(g, MATMUL, x, vector);
    }
    if (chance(g, 2)) {
        const heddle_value product =
            APPLY(g, MATMUL, x, add_transpose(g, find_like(g, x, rank - 2)));
        return APPLY(g, MULTIPLY, product, add_scalar(g, weight_amplitude(depth) / 2));
    }
    reference_tensor sizes = *tensor_of(g, x);
    const bool is_left = chance(g, 3);
    sizes.sizes[is_left ? rank - 1 : rank - 2] = size_of(g, x, is_left ? -2 : -1);
    sizes.sizes[is_left ? rank - 2 : rank - 1] = draw_channels(g);
    const heddle_value other =
        add_parameter(g, thinned(g, sizes, rank - 2), 0, weight_amplitude(depth));
    return draw_tail(g, is_left ? APPLY(g, MATMUL, other, x) : APPLY(g, MATMUL, x, other));
}

static heddle_value add_mask(graph *g, heddle_value query, heddle_value key) {
    reference_tensor sizes = *tensor_of(g, query);
    sizes.sizes[sizes.rank - 1] = size_of(g, key, -2);
    sizes.dtype = chance(g, 2) ? HEDDLE_BOOL : HEDDLE_FLOAT32;
    const heddle_value mask = add_parameter(g, thinned(g, sizes, sizes.rank), 0, 2);
    g->values[mask].leaf.has_holes = chance(g, 2);
    graph_evaluate(g, &g->values[mask]);
    return mask;
}

heddle_value draw_attention(graph *g, heddle_value x) {
    const int rank = rank_of(g, x);
    need(g, rank >= 2 && g->values[x].largest < 8);
    heddle_value key = find_like(g, x, rank - 2);
    if (chance(g, 2)) {
        reference_tensor sizes = *tensor_of(g, x);
        sizes.sizes[rank - 2] = between(g, 1, chance(g, 4) ? 200 : 20);
        if (rank > 2)
            sizes.sizes[rank - 3] = draw_divisor(g, sizes.sizes[rank - 3]);
        key = add_source(g, thinned(g, sizes, (int)hd_max(rank - 3, 0)));
    }
    const heddle_value value = find_like(g, key, rank_of(g, key) - 1);
    heddle_node node = node_of(HEDDLE_NODE_ATTENTION);
    node.scale = chance(g, 2) ? 0.125F : 0;
    node.causal = chance(g, 3);
    node.empty_rows_are_zero = !chance(g, 4);
    return ADD_NODE(g, node, x, key, value, chance(g, 2) ? add_mask(g, x, key) : HEDDLE_NO_VALUE);
}

/* ---- Norms ---- */

static heddle_node norm_of(graph *g, heddle_node_kind kind) {
    heddle_node node = node_of(kind);
    node.epsilon = ONE_OF(g, float, 0.1F, 0.02F, 0.5F);
    return node;
}

heddle_value draw_batch_norm(graph *g, heddle_value x) {
    const int64_t channels = size_of(g, x, 1);
    heddle_value operands[] = {x, add_vector(g, channels, 0, 0.5), 0, 0, 0};
    operands[2] = add_vector(g, channels, 1, 0.5);
    operands[3] = maybe_vector(g, channels, chance(g, 4) ? 0 : 1);
    operands[4] = maybe_vector(g, channels, 0);
    return add_node(g, norm_of(g, HEDDLE_NODE_BATCH_NORM), operands, HD_COUNT(operands));
}

heddle_value draw_layer_norm(graph *g, heddle_value x) {
    const int rank = rank_of(g, x), axes = chance(g, 3) ? (int)between(g, 1, rank) : 1;
    reference_tensor sizes = {HEDDLE_FLOAT32, axes, {0}, NULL};
    for (int i = 0; i < axes; i++)
        sizes.sizes[i] = size_of(g, x, i - axes);
    heddle_node node = norm_of(g, chance(g, 3) ? HEDDLE_NODE_RMS_NORM : HEDDLE_NODE_LAYER_NORM);
    node.axis = spelled(g, rank - axes, rank);
    if (chance(g, 4)) { /* the axes are listed, and some may be left out */
        for (int i = axes - 1; i >= 0; i--) {
            if (i == 0 || chance(g, 2))
                node.axes[node.axis_count++] = spelled(g, rank - axes + i, rank);
            else
                sizes.sizes[i] = 1;
        }
    }
    const heddle_value weight = chance(g, 3) ? HEDDLE_NO_VALUE : add_parameter(g, sizes, 1, 0.5);
    const heddle_value bias = chance(g, 3) ? HEDDLE_NO_VALUE : add_parameter(g, sizes, 0, 0.5);
    return ADD_NODE(g, node, x, weight, bias);
}

heddle_value draw_group_norm(graph *g, heddle_value x) {
    const int64_t channels = size_of(g, x, 1);
    heddle_node node =
        norm_of(g, chance(g, 3) ? HEDDLE_NODE_INSTANCE_NORM : HEDDLE_NODE_GROUP_NORM);
    node.groups = draw_divisor(g, channels);
    const heddle_value weight = maybe_vector(g, channels, 1);
    return ADD_NODE(g, node, x, weight, maybe_vector(g, channels, 0));
}

heddle_value draw_softmax(graph *g, heddle_value x) {
    const heddle_node_kind kind = chance(g, 3) ? HEDDLE_NODE_LOG_SOFTMAX : HEDDLE_NODE_SOFTMAX;
    return ADD_NODE(g, node_along(kind, between(g, -rank_of(g, x), rank_of(g, x) - 1)), x);
}

/* ---- Pointwise ---- */

heddle_value add_along(graph *g, heddle_value x, int axis, double middle) {
    const int rank = rank_of(g, x), first = chance(g, 2) ? axis : 0;
    const int64_t size = size_of(g, x, axis);
    reference_tensor sizes = {HEDDLE_FLOAT32, rank - first, {1, 1, 1, 1, 1, 1, 1, 1}, NULL};
    sizes.sizes[axis - first] = size;
    return add_parameter(g, sizes, middle, 0.5);
}

heddle_value add_activation(graph *g, heddle_value x, heddle_post_op_kind kind) {
    heddle_node node = node_of(HEDDLE_NODE_ACTIVATION);
    node.activation.kind = kind;
    return ADD_NODE(g, node, x);
}

heddle_value draw_activation(graph *g, heddle_value x) {
    int kinds = 0;
    while (heddle_post_op_describe(kinds))
        kinds++;
    const int kind = chance(g, 3) ? HEDDLE_POST_RELU : (int)g->dice(kinds);
    if (heddle_post_op_describe(kind)->reads_addend || heddle_post_op_describe(kind)->reads_slopes)
        return draw_spelled_activation(g, x);
    heddle_node node = node_of(HEDDLE_NODE_ACTIVATION);
    node.activation.kind = (heddle_post_op_kind)kind;
    if (chance(g, 3))
        node.activation = (heddle_post_op){(heddle_post_op_kind)kind, 0.25F, -0.5F, 0.75F, 1.5F};
    return ADD_NODE(g, node, x);
}

static heddle_value add_positive(graph *g, heddle_value x) {
    const heddle_value size = APPLY(g, ABS, x);
    return APPLY(g, ADD, size, add_scalar(g, 0.5));
}

static heddle_value draw_partner(graph *g, heddle_value x) {
    reference_tensor sizes = *tensor_of(g, x);
    if (chance(g, 2))
        return find_like(g, x, -1);
    if (chance(g, 4))
        return add_scalar(g, ONE_OF(g, double, 0.5, -2, 1, 0));
    for (int axis = 0; axis < sizes.rank; axis++)
        sizes.sizes[axis] += sizes.sizes[axis] == 1 && chance(g, 4) ? 2 : 0;
    sizes = thinned(g, sizes, sizes.rank);
    return chance(g, 2) ? add_source(g, sizes) : add_parameter(g, sizes, 0, 1);
}

heddle_value draw_binary(graph *g, heddle_value x) {
    const heddle_node_kind kind = (heddle_node_kind)between(g, HEDDLE_NODE_ADD, HEDDLE_NODE_PRELU);
    if (kind == HEDDLE_NODE_POWER && chance(g, 2))
        return APPLY(g, POWER, x, add_scalar(g, ONE_OF(g, double, 2, 3, 1, 0)));
    const heddle_value other = draw_partner(g, x);
    if (kind == HEDDLE_NODE_DIVIDE)
        return APPLY(g, DIVIDE, x, add_positive(g, other));
    if (kind != HEDDLE_NODE_POWER)
        return add_either_way(g, kind, x, other);
    const heddle_value exponent = chance(g, 2) ? add_scalar(g, ONE_OF(g, double, 0.5, -0.5, -1, -2))
                                               : add_activation(g, other, HEDDLE_POST_TANH);
    return APPLY(g, POWER, add_positive(g, x), exponent);
}

heddle_value draw_unary(graph *g, heddle_value x) {
    const heddle_node node =
        node_of((heddle_node_kind)between(g, HEDDLE_NODE_NEGATE, HEDDLE_NODE_ERF));
    if (node.kind == HEDDLE_NODE_FLOOR || node.kind == HEDDLE_NODE_CEIL) /* of exact numbers only */
        return APPLY(g, ADD, x, ADD_NODE(g, node, add_source(g, *tensor_of(g, x))));
    const bool has_pole = node.kind == HEDDLE_NODE_SQRT || node.kind == HEDDLE_NODE_RECIPROCAL ||
                          node.kind == HEDDLE_NODE_LOG;
    need(g, node.kind != HEDDLE_NODE_EXP || g->values[x].magnitude < 4);
    return ADD_NODE(g, node, has_pole ? add_positive(g, x) : x);
}
