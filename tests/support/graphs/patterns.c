/* Recipes for the blocks of real networks, which fusion looks for, and for near misses of them. */
#include "support/graphs/recipes.h"

static heddle_value add_plain_conv(graph *g, heddle_value x, int64_t kernel, int64_t channels) {
    return add_conv(g, plain_conv(g, x, kernel, 1, 1), x, channels);
}

static heddle_value add_depthwise(graph *g, heddle_value x, int64_t stride) {
    const int64_t channels = size_of(g, x, 1), kernel = ONE_OF(g, int64_t, 3, 3, 5, 7);
    return add_conv(g, plain_conv(g, x, kernel, stride, channels), x, channels);
}

static heddle_value add_concat(graph *g, const heddle_value *parts, int64_t count) {
    return add_node(g, node_along(HEDDLE_NODE_CONCAT, 1), parts, count);
}

/* ---- What follows a layer ---- */

static heddle_value draw_affine(graph *g, heddle_value x) {
    const heddle_node_kind kind =
        ONE_OF(g, heddle_node_kind, HEDDLE_NODE_ADD, HEDDLE_NODE_MULTIPLY, HEDDLE_NODE_SUBTRACT,
               HEDDLE_NODE_DIVIDE, HEDDLE_NODE_PRELU);
    const int rank = rank_of(g, x), axis = chance(g, 3) ? rank - 1 : rank > 1;
    const heddle_value numbers = chance(g, 3) || rank == 0
                                     ? add_scalar(g, ONE_OF(g, double, 0.5, -1.5, 1))
                                     : add_along(g, x, axis, chance(g, 4) ? -1 : 1);
    return kind == HEDDLE_NODE_DIVIDE ? APPLY(g, DIVIDE, x, numbers)
                                      : add_either_way(g, kind, x, numbers);
}

static heddle_value draw_residual(graph *g, heddle_value x) {
    const heddle_node_kind kind = ONE_OF(g, heddle_node_kind, HEDDLE_NODE_ADD, HEDDLE_NODE_ADD,
                                         HEDDLE_NODE_SUBTRACT, HEDDLE_NODE_MULTIPLY);
    heddle_value other = find_like(g, x, -1);
    if (chance(g, 3))
        other = chance(g, 2) ? add_number(g, HEDDLE_NODE_MULTIPLY, other, 0.5)
                             : draw_activation(g, other);
    return add_either_way(g, kind, x, other);
}

static heddle_value add_norm_and_activation(graph *g, heddle_value x) {
    x = chance(g, 3) ? x : draw_batch_norm(g, x);
    return chance(g, 5) ? x : draw_activation(g, x);
}

heddle_value draw_tail(graph *g, heddle_value x) {
    for (int64_t left = between(g, 0, chance(g, 12) ? 14 : 4); left > 0; left--) {
        recipe *const next = ONE_OF(g, recipe *, draw_activation, draw_activation, draw_affine,
                                    draw_affine, draw_residual, draw_residual, draw_batch_norm);
        x = next == draw_batch_norm && rank_of(g, x) < 2 ? x : next(g, x);
    }
    return x;
}

heddle_value draw_layer(graph *g, heddle_value x) {
    const int64_t kernel = ONE_OF(g, int64_t, 3, 1);
    const int64_t channels = chance(g, 2) ? size_of(g, x, 1) : draw_channels(g);
    x = chance(g, 6)   ? draw_conv(g, x)
        : chance(g, 6) ? add_depthwise(g, x, 1)
                       : add_conv(g, plain_conv(g, x, kernel, 1 + chance(g, 6), 1), x, channels);
    return draw_tail(g, chance(g, 2) ? draw_batch_norm(g, x) : x);
}

/* ---- Blocks of convolutions ---- */

static heddle_value add_excitation(graph *g, heddle_value x) {
    const int rank = rank_of(g, x);
    need(g, rank >= 3 && rank <= 5);
    heddle_value gate = nearly(g, x);
    gate = chance(g, 2)
               ? add_mean(g, gate, 2, rank)
               : APPLY(g, ADAPTIVE_AVERAGE_POOL, gate, add_list(g, (int64_t[]){1, 1, 1}, rank - 2));
    const int64_t narrow = between(g, 1, 12), channels = chance(g, 12) ? 1 : size_of(g, x, 1);
    if (chance(g, 3)) {
        gate = ADD_NODE(g, node_along(HEDDLE_NODE_FLATTEN, 1), gate);
        gate = add_linear(g, draw_activation(g, add_linear(g, gate, narrow)), channels);
        gate = APPLY(g, RESHAPE, gate, add_list(g, (int64_t[]){-1, channels, 1, 1, 1}, rank));
    } else {
        gate =
            add_plain_conv(g, draw_activation(g, add_plain_conv(g, gate, 1, narrow)), 1, channels);
    }
    gate = add_activation(g, gate, chance(g, 2) ? HEDDLE_POST_SIGMOID : HEDDLE_POST_HARDSIGMOID);
    return add_either_way(g, HEDDLE_NODE_MULTIPLY, x, gate);
}

heddle_value draw_squeeze_and_excite(graph *g, heddle_value x) {
    return draw_layer(g, add_excitation(g, chance(g, 2) ? draw_layer(g, x) : x));
}

heddle_value draw_padded_conv(graph *g, heddle_value x) {
    heddle_node pad = node_of(HEDDLE_NODE_PAD);
    pad.fill = chance(g, 6) ? HEDDLE_FILL_REFLECT : HEDDLE_FILL_CONSTANT;
    int64_t amounts[2 * HEDDLE_MAX_AXES] = {0};
    const int rank = rank_of(g, x);
    for (int i = 0; i < 2 * rank; i++)
        amounts[i] = i % rank >= 2 ? between(g, 0, 2) - chance(g, 8) : chance(g, 20);
    const heddle_value list = add_list(g, amounts, 2 * (int64_t)rank);
    x = ADD_NODE(g, pad, x, list, chance(g, 2) ? add_scalar(g, chance(g, 4)) : HEDDLE_NO_VALUE);
    return chance(g, 5) ? draw_pool(g, x) : chance(g, 3) ? draw_conv(g, x) : draw_layer(g, x);
}

heddle_value draw_inverted_residual(graph *g, heddle_value x) {
    const int64_t stride = 1 + chance(g, 4), channels = size_of(g, x, 1);
    const int64_t wide = chance(g, 2) ? 16 * between(g, 1, 3) : between(g, 1, 50);
    heddle_value y = chance(g, 6) ? x : add_norm_and_activation(g, add_plain_conv(g, x, 1, wide));
    y = add_norm_and_activation(g, add_depthwise(g, y, stride));
    y = chance(g, 4) ? add_excitation(g, y) : y;
    const bool has_shortcut = stride == 1 && !chance(g, 3);
    y = add_plain_conv(g, y, 1, has_shortcut ? channels : between(g, 1, 24));
    y = chance(g, 2) ? draw_batch_norm(g, y) : y;
    return has_shortcut ? add_either_way(g, HEDDLE_NODE_ADD, y, x) : draw_tail(g, y);
}

/* Mostly one that fits into a window of `widest` taps. */
static heddle_value add_branch(graph *g, heddle_value x, heddle_node widest, int64_t channels) {
    heddle_node node = widest;
    for (heddle_window *w = node.windows; w < node.windows + node.window_count; w++) {
        const int64_t margin = between(g, 0, (w->kernel - 1) / 2);
        const int64_t shift = chance(g, 24);
        w->kernel -= 2 * margin;
        w->pad_before -= margin * w->dilation + shift;
        w->pad_after -= margin * w->dilation - shift;
    }
    node.groups = chance(g, 16) ? 1 : node.groups;
    return add_conv(g, node, nearly(g, x), channels);
}

/* As in RepVGG, MobileOne and FastViT. */
heddle_value draw_branches(graph *g, heddle_value x) {
    const int64_t inputs = size_of(g, x, 1), stride = 1 + chance(g, 4);
    const int64_t groups = ONE_OF(g, int64_t, 1, inputs, draw_divisor(g, inputs));
    const int64_t channels = chance(g, 4) ? groups * between(g, 1, 3) : inputs;
    heddle_node widest = plain_conv(g, x, ONE_OF(g, int64_t, 3, 3, 1, 5, 4), stride, groups);
    if (chance(g, 6)) {
        heddle_window *w = &widest.windows[0];
        *w = (heddle_window){w->kernel, stride, 2, 2 * w->pad_before, 2 * w->pad_after};
    }
    widest.padding = chance(g, 8) ? HEDDLE_PADDING_SAME_UPPER : HEDDLE_PADDING_GIVEN;
    heddle_value sum = draw_batch_norm(g, add_conv(g, widest, x, channels));
    for (int64_t left = between(g, 1, 3); left > 0; left--) {
        const bool is_bare = stride == 1 && channels == inputs && chance(g, 2);
        heddle_value y = is_bare ? x : add_branch(g, x, widest, channels);
        y = chance(g, 4) ? y : draw_batch_norm(g, y);
        sum = add_either_way(g, chance(g, 4) ? HEDDLE_NODE_SUBTRACT : HEDDLE_NODE_ADD, sum, y);
        sum = chance(g, 4) ? draw_affine(g, sum) : sum;
    }
    return draw_tail(g, sum);
}

/* Each layer reads all before it: as a list that grows, or as the last concatenation and one more.
 */
heddle_value draw_dense_block(graph *g, heddle_value x) {
    heddle_value parts[GRAPH_MOST_OPERANDS] = {chance(g, 2) ? draw_layer(g, x) : x}, all = parts[0];
    const int64_t growth = ONE_OF(g, int64_t, 4, 16, 5), layers = between(g, 1, 4);
    const bool nests = chance(g, 2), norms_first = chance(g, 3);
    for (int64_t i = 1; i <= layers; i++) {
        const heddle_value source = norms_first ? add_norm_and_activation(g, all) : all;
        parts[i] = draw_activation(g, add_plain_conv(g, source, ONE_OF(g, int64_t, 3, 1), growth));
        all =
            nests ? add_concat(g, (heddle_value[]){all, parts[i]}, 2) : add_concat(g, parts, i + 1);
    }
    const heddle_value y = add_plain_conv(g, all, 1, size_of(g, parts[0], 1));
    return APPLY(g, ADD, add_number(g, HEDDLE_NODE_MULTIPLY, y, 0.2), parts[0]);
}

/* As in YOLO and ShuffleNet. */
heddle_value draw_split_block(graph *g, heddle_value x) {
    const int64_t half = ONE_OF(g, int64_t, 8, 16, 3, 10);
    x = add_norm_and_activation(g, add_plain_conv(g, x, 1, 2 * half));
    heddle_node split = node_along(HEDDLE_NODE_SPLIT, 1);
    heddle_value parts[GRAPH_MOST_OPERANDS] = {0};
    for (split.parts = 2; split.part < 2; split.part++)
        parts[split.part] = ADD_NODE(g, split, x);
    const int64_t count = between(g, 2, 4);
    for (int64_t i = 2; i < count; i++) {
        parts[i] = add_norm_and_activation(g, add_plain_conv(g, parts[i - 1], 3, half));
        parts[i] =
            chance(g, 2) ? add_either_way(g, HEDDLE_NODE_ADD, parts[i - 1], parts[i]) : parts[i];
    }
    if (chance(g, 3)) {
        const int64_t changed = between(g, 0, count - 1);
        parts[changed] = chance(g, 2) ? draw_tail(g, parts[changed]) : parts[count - 1 - changed];
    }
    x = add_concat(g, parts, count);
    return ONE_OF(g, recipe *, draw_layer, draw_layer, draw_shuffle, draw_slice, draw_tail)(g, x);
}

heddle_value draw_pyramid(graph *g, heddle_value x) {
    heddle_value parts[4] = {chance(g, 2) ? draw_layer(g, x) : x};
    heddle_node pool = plain_conv(g, x, ONE_OF(g, int64_t, 5, 3), 1, 1);
    pool.kind = chance(g, 4) ? HEDDLE_NODE_AVERAGE_POOL : HEDDLE_NODE_MAX_POOL;
    for (int i = 1; i < 4; i++)
        parts[i] = ADD_NODE(g, pool, parts[i - 1]);
    return add_concat(g, parts, 4);
}

/* Back to x's size, beside x or on top of it; or to twice that, into a convolution. */
heddle_value draw_upsampling(graph *g, heddle_value x) {
    const int rank = rank_of(g, x);
    heddle_node node = plain_conv(g, x, 1, 1, 1);
    node.kind = HEDDLE_NODE_RESIZE;
    node.sampling =
        chance(g, 3) ? (heddle_sampling)between(g, 0, HEDDLE_SAMPLE_HALF_UP) : HEDDLE_SAMPLE_FLOOR;
    node.coordinates =
        chance(g, 3) ? (heddle_coordinates)between(g, 0, HEDDLE_ASYMMETRIC) : HEDDLE_ASYMMETRIC;
    node.as_pytorch = chance(g, 2);
    for (; node.axis_count < rank - 2; node.axis_count++)
        node.axes[node.axis_count] = 2 + node.axis_count;
    if (chance(g, 2)) {
        double scales[] = {chance(g, 8) ? 1 : 2, chance(g, 8) ? 4 : 2, 2};
        const reference_tensor list = {HEDDLE_FLOAT32, 1, {rank - 2}, scales};
        x = ADD_NODE(g, node, x, HEDDLE_NO_VALUE, add_numbers(g, list));
        return chance(g, 2) ? draw_layer(g, x)
                            : draw_tail(g, add_plain_conv(g, x, 3, draw_channels(g)));
    }
    const heddle_value small = add_conv(g, plain_conv(g, x, 3, 2, 1), x, size_of(g, x, 1));
    const heddle_value large = ADD_NODE(g, node, small, add_sizes(g, x, 2, rank));
    return chance(g, 3) ? APPLY(g, ADD, large, x) : add_concat(g, (heddle_value[]){large, x}, 2);
}

heddle_value draw_normed_conv(graph *g, heddle_value x) {
    x = draw_group_norm(g, chance(g, 2) ? draw_layer(g, x) : x);
    return draw_layer(g, chance(g, 4) ? draw_tail(g, x) : draw_activation(g, x));
}

/* ---- Blocks of linear layers ---- */

static heddle_value add_perceptron(graph *g, heddle_value x) {
    const int64_t channels = size_of(g, x, -1);
    x = draw_layer_norm(g, x);
    x = add_linear(g, draw_activation(g, add_linear(g, x, draw_channels(g))), channels);
    return chance(g, 2) ? APPLY(g, MULTIPLY, x, add_vector(g, channels, 1, 0.5)) : x;
}

/* As in ConvNeXt. */
heddle_value draw_channel_mixer(graph *g, heddle_value x) {
    if (rank_of(g, x) != 4)
        return APPLY(g, ADD, x, add_perceptron(g, x));
    const heddle_value y = add_permutation(g, add_depthwise(g, x, 1), (const int[]){0, 2, 3, 1});
    return add_either_way(g, HEDDLE_NODE_ADD, x,
                          add_permutation(g, add_perceptron(g, y), (const int[]){0, 3, 1, 2}));
}

static heddle_value add_heads_attention(graph *g, const heddle_value qkv[3]) {
    if (chance(g, 2))
        return APPLY(g, ATTENTION, qkv[0], qkv[1], qkv[2]);
    const int swap[] = {0, 1, 3, 2};
    heddle_value columns = add_permutation(g, qkv[2], swap);
    heddle_value scores = APPLY(g, MATMUL, qkv[0], add_permutation(g, qkv[1], swap));
    scores = add_number(g, HEDDLE_NODE_MULTIPLY, scores, 0.25);
    for (int64_t masks = g->dice(3); masks > 0; masks--) {
        const heddle_value sizes = chance(g, 2) ? APPLY(g, SHAPE, scores) : HEDDLE_NO_VALUE;
        if (sizes != HEDDLE_NO_VALUE)
            scores = APPLY(g, RESHAPE, scores, LIST(g, 1, -1, size_of(g, scores, 1), 1));
        const heddle_value mask = add_along(g, scores, (int)between(g, 1, 3), 0);
        scores = add_either_way(g, HEDDLE_NODE_ADD, scores, mask);
        if (sizes != HEDDLE_NO_VALUE)
            scores = APPLY(g, RESHAPE, scores, sizes);
    }
    scores = ADD_NODE(g, node_along(HEDDLE_NODE_SOFTMAX, chance(g, 8) ? -2 : -1), scores);
    if (!chance(g, 3))
        return APPLY(g, MATMUL, scores, qkv[2]);
    columns = chance(g, 4) ? add_permutation(g, qkv[2], swap) : columns;
    return add_permutation(g, APPLY(g, MATMUL, columns, add_permutation(g, scores, swap)), swap);
}

/* Over an image's pixels, as in a vision transformer. */
heddle_value draw_self_attention(graph *g, heddle_value x) {
    const int64_t heads = between(g, 1, 3), depth = ONE_OF(g, int64_t, 8, 16, 5),
                  channels = size_of(g, x, 1);
    heddle_node reshape = node_of(HEDDLE_NODE_RESHAPE);
    reshape.zero_keeps_size = true;
    const int swap[] = {0, 2, 1, 3};
    const heddle_value tokens =
        add_permutation(g, ADD_NODE(g, reshape, x, LIST(g, 0, 0, -1)), swap);
    heddle_value y =
        add_linear(g, chance(g, 2) ? draw_layer_norm(g, tokens) : tokens, 3 * heads * depth);
    y = ADD_NODE(g, reshape, y, LIST(g, 0, 0, 3, heads, depth));
    y = add_permutation(g, y, (const int[]){2, 0, 3, 1, 4});
    heddle_value qkv[3];
    for (int i = 0; i < 3; i++)
        qkv[i] = APPLY(g, GATHER, y,
                       add_numbers(g, (reference_tensor){HEDDLE_INT64, .data = &(double){i}}));
    y = add_permutation(g, add_heads_attention(g, qkv), swap);
    y = add_linear(g, ADD_NODE(g, reshape, y, LIST(g, 0, 0, heads * depth)), channels);
    y = add_permutation(g, add_either_way(g, HEDDLE_NODE_ADD, tokens, y), swap);
    return APPLY(g, RESHAPE, y, APPLY(g, SHAPE, x));
}
