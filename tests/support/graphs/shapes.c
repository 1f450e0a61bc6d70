/* Recipes for one node that changes a tensor's shape. */
#include "support/graphs/recipes.h"

#include <math.h>

/* Gives the node some axes in any order, or none. Returns how many that stands for. */
static int draw_axes(graph *g, heddle_node *node, int rank, int *axes) {
    draw_permutation(g, rank, axes);
    node->axis_count = chance(g, 4) || rank == 0 ? 0 : between(g, 1, chance(g, 2) ? 1 : rank);
    for (int i = 0; i < node->axis_count; i++)
        node->axes[i] = spelled(g, axes[i], rank);
    for (int i = 0; i < rank && !node->axis_count; i++)
        axes[i] = i;
    return node->axis_count ? (int)node->axis_count : rank;
}

/* The same, but often the spatial axes. */
static int draw_image_axes(graph *g, heddle_node *node, int rank, int *axes) {
    if (rank < 3 || chance(g, 3))
        return draw_axes(g, node, rank, axes);
    for (node->axis_count = 0; node->axis_count < rank - 2; node->axis_count++)
        node->axes[node->axis_count] = axes[node->axis_count] = 2 + (int)node->axis_count;
    return rank - 2;
}

static int draw_axis(graph *g, heddle_value x) {
    const int rank = rank_of(g, x);
    need(g, rank > 0);
    return rank > 2 && chance(g, 2) ? 1 : (int)between(g, 0, rank - 1);
}

/* ---- Known values ---- */

heddle_value add_sizes(graph *g, heddle_value x, int first, int end) {
    const heddle_value shape = APPLY(g, SHAPE, x);
    if (end == first + 1 && chance(g, 2)) {
        const reference_tensor index = {HEDDLE_INT64, .data = &(double){first}};
        heddle_node unsqueeze = node_of(HEDDLE_NODE_UNSQUEEZE);
        unsqueeze.axis_count = 1;
        return ADD_NODE(g, unsqueeze, APPLY(g, GATHER, shape, add_numbers(g, index)));
    }
    const heddle_value starts = LIST(g, first);
    return APPLY(g, SLICE, shape, starts, LIST(g, end));
}

static heddle_value add_cast(graph *g, heddle_value x, heddle_dtype dtype) {
    heddle_node node = node_of(HEDDLE_NODE_CAST);
    node.dtype = dtype;
    return ADD_NODE(g, node, x);
}

/* x over a number that follows from one of its sizes. */
heddle_value draw_known_arithmetic(graph *g, heddle_value x) {
    const int axis = draw_axis(g, x);
    heddle_value number = add_sizes(g, x, axis, axis + 1);
    for (int64_t left = between(g, 0, 3); left > 0; left--) {
        const heddle_node_kind kind =
            ONE_OF(g, heddle_node_kind, HEDDLE_NODE_ADD, HEDDLE_NODE_SUBTRACT, HEDDLE_NODE_MULTIPLY,
                   HEDDLE_NODE_DIVIDE, HEDDLE_NODE_MAXIMUM, HEDDLE_NODE_MINIMUM);
        number = ADD_NODE(g, node_of(kind), number, LIST(g, ONE_OF(g, int64_t, 2, -3, 5)));
    }
    number = add_cast(g, number, ONE_OF(g, heddle_dtype, HEDDLE_INT32, HEDDLE_FLOAT64));
    number = APPLY(g, ABS, add_cast(g, number, HEDDLE_FLOAT32));
    number = APPLY(g, SQRT, APPLY(g, ADD, number, add_scalar(g, 1)));
    return APPLY(g, DIVIDE, x, number);
}

/* x plus what a few nodes make of a small constant. */
heddle_value draw_folded_constant(graph *g, heddle_value x) {
    heddle_value number =
        add_parameter(g, (reference_tensor){HEDDLE_FLOAT32, 3, {2, 1, 4}, NULL}, 0, 1);
    for (int64_t left = between(g, 1, 4); left > 0; left--)
        number = ONE_OF(g, recipe *, draw_unary, draw_binary, draw_gather, draw_concat,
                        draw_permute, draw_slice, draw_expand)(g, number);
    return APPLY(g, ADD, x, APPLY(g, REDUCE_MEAN, number));
}

/* ---- Windows ---- */

heddle_value draw_reduce(graph *g, heddle_value x) {
    heddle_node node =
        node_of((heddle_node_kind)between(g, HEDDLE_NODE_REDUCE_SUM, HEDDLE_NODE_REDUCE_MAX));
    int axes[HEDDLE_MAX_AXES];
    (chance(g, 3) ? draw_image_axes : draw_axes)(g, &node, rank_of(g, x), axes);
    node.keep_axes = chance(g, 2);
    const heddle_value y = ADD_NODE(g, node, x);
    return node.keep_axes && chance(g, 2) ? APPLY(g, SUBTRACT, x, y) : y;
}

heddle_value draw_pool(graph *g, heddle_value x) {
    heddle_node node = plain_conv(g, x, 1, 1, 1);
    node.kind = chance(g, 2) ? HEDDLE_NODE_AVERAGE_POOL : HEDDLE_NODE_MAX_POOL;
    node.ceil_mode = chance(g, 2);
    node.count_padding = chance(g, 2);
    node.as_pytorch = chance(g, 2);
    const bool is_whole = chance(g, 8);
    node.padding = chance(g, 6) ? (heddle_padding)between(g, 1, 2) : HEDDLE_PADDING_GIVEN;
    for (int i = 0; i < node.window_count; i++) {
        heddle_window *w = &node.windows[i];
        w->kernel =
            is_whole ? hd_max(size_of(g, x, 2 + i), 1) : between(g, 1, chance(g, 4) ? 12 : 4);
        w->stride = between(g, 1, 3);
        w->dilation = 1 + (node.kind == HEDDLE_NODE_MAX_POOL && chance(g, 4));
        w->pad_before = is_whole ? 0 : between(g, 0, w->kernel - 1);
        w->pad_after = is_whole && !chance(g, 3) ? 0 : between(g, 0, w->kernel - 1);
    }
    return ADD_NODE(g, node, x);
}

heddle_value draw_adaptive_pool(graph *g, heddle_value x) {
    need(g, rank_of(g, x) >= 3 && rank_of(g, x) <= 5);
    int64_t sizes[3] = {1, 1, 1};
    for (int i = chance(g, 3) ? 3 : 0; i < 3; i++)
        sizes[i] = between(g, 1, 7);
    return APPLY(g, ADAPTIVE_AVERAGE_POOL, x, add_list(g, sizes, rank_of(g, x) - 2));
}

heddle_value draw_resize(graph *g, heddle_value x) {
    heddle_node node = node_of(HEDDLE_NODE_RESIZE);
    int axes[HEDDLE_MAX_AXES];
    const int count = draw_image_axes(g, &node, rank_of(g, x), axes);
    need(g, count > 0);
    node.sampling =
        chance(g, 3) ? HEDDLE_SAMPLE_LINEAR : (heddle_sampling)between(g, 0, HEDDLE_SAMPLE_HALF_UP);
    node.coordinates = (heddle_coordinates)between(g, 0, HEDDLE_ASYMMETRIC);
    node.as_pytorch = chance(g, 2);
    double scales[HEDDLE_MAX_AXES];
    int64_t sizes[HEDDLE_MAX_AXES];
    for (int i = 0; i < count; i++) {
        scales[i] = ONE_OF(g, double, 2, 2, 1, 1, 0.5, 1.5, 0.75, 3, 2.625);
        sizes[i] = between(g, 1, (count > 3 ? 1 : 2) * size_of(g, x, axes[i]) + 2);
    }
    if (chance(g, 2)) {
        const heddle_dtype dtype = chance(g, 2) ? HEDDLE_FLOAT64 : HEDDLE_FLOAT32;
        return ADD_NODE(g, node, x, HEDDLE_NO_VALUE,
                        add_numbers(g, (reference_tensor){dtype, 1, {count}, scales}));
    }
    const heddle_value list = add_list(g, sizes, count);
    g->values[list].leaf.grows = true;
    return ADD_NODE(g, node, x, list);
}

heddle_value draw_pad(graph *g, heddle_value x) {
    heddle_node node = node_of(HEDDLE_NODE_PAD);
    int axes[HEDDLE_MAX_AXES];
    const int count = draw_image_axes(g, &node, rank_of(g, x), axes);
    node.fill = (heddle_fill)between(g, 0, HEDDLE_FILL_REPLICATE);
    int64_t amounts[2 * HEDDLE_MAX_AXES];
    for (int i = 0; i < 2 * count; i++)
        amounts[i] = ONE_OF(g, int64_t, 0, 0, 0, 1, 1, 2, 5, -1, -2);
    const heddle_value list = add_list(g, amounts, 2 * (int64_t)count);
    return ADD_NODE(g, node, x, list, chance(g, 2) ? add_scalar(g, 0.75) : HEDDLE_NO_VALUE);
}

/* ---- Copies ---- */

heddle_value draw_concat(graph *g, heddle_value x) {
    const int axis = draw_axis(g, x);
    const int64_t count = ONE_OF(g, int64_t, 2, 2, 2, 3, 3, 4, 1);
    heddle_value parts[GRAPH_MOST_OPERANDS];
    for (int64_t i = 0; i < count; i++)
        parts[i] = find_like(g, x, axis);
    parts[between(g, 0, count - 1)] = x;
    return add_node(g, node_along(HEDDLE_NODE_CONCAT, spelled(g, axis, rank_of(g, x))), parts,
                    count);
}

heddle_value draw_gather(graph *g, heddle_value x) {
    const int axis = draw_axis(g, x);
    const int64_t size = size_of(g, x, axis);
    double numbers[12];
    reference_tensor indices = {chance(g, 4) ? HEDDLE_INT32 : HEDDLE_INT64, .sizes = {0, 3},
                                numbers};
    indices.rank = (int)between(g, 0, 2);
    indices.sizes[0] = between(g, !chance(g, 8), 4);
    const bool is_even = chance(g, 3);
    for (int64_t i = 0; i < (int64_t)HD_COUNT(numbers); i++)
        numbers[i] = (double)(is_even ? i : between(g, -size, size - 1));
    const heddle_node node = node_along(HEDDLE_NODE_GATHER, spelled(g, axis, rank_of(g, x)));
    return ADD_NODE(g, node, x, add_numbers(g, indices));
}

heddle_value draw_shuffle(graph *g, heddle_value x) {
    heddle_node node =
        node_of(chance(g, 2) ? HEDDLE_NODE_PIXEL_SHUFFLE : HEDDLE_NODE_CHANNEL_SHUFFLE);
    node.groups = draw_divisor(g, size_of(g, x, 1));
    node.factor = ONE_OF(g, int64_t, 2, 2, 3, 1);
    return ADD_NODE(g, node, x);
}

/* ---- Views ---- */

/* Keeps the axes before and after a range, whose size it cuts anew. */
heddle_value draw_reshape(graph *g, heddle_value x) {
    const int rank = rank_of(g, x), first = (int)between(g, 0, rank);
    const int end = (int)between(g, first, rank), factors = (int)between(g, 1, 3);
    need(g, rank - (end - first) + factors <= HEDDLE_MAX_AXES);
    heddle_node node = node_of(HEDDLE_NODE_RESHAPE);
    node.zero_keeps_size = chance(g, 3);
    int64_t sizes[HEDDLE_MAX_AXES], count = 0;
    for (; count < first; count++)
        sizes[count] = node.zero_keeps_size ? 0 : size_of(g, x, count);
    int64_t left = reference_size_between(tensor_of(g, x), first, end);
    for (int i = 0; i < factors; i++) {
        sizes[count] = i == factors - 1 ? left : draw_divisor(g, left);
        left /= hd_max(sizes[count++], 1);
    }
    if (chance(g, 2))
        sizes[between(g, first, count - 1)] = -1;
    if (first > 0 && end < rank && chance(g, 2)) {
        const heddle_value before = add_sizes(g, x, 0, first);
        const heddle_value after = add_sizes(g, x, end, rank_of(g, x));
        const heddle_value middle = add_list(g, sizes + first, factors);
        return ADD_NODE(g, node, x, APPLY(g, CONCAT, before, middle, after));
    }
    for (int axis = end; axis < rank; axis++)
        sizes[count++] = size_of(g, x, axis);
    return ADD_NODE(g, node, x, add_list(g, sizes, count));
}

heddle_value draw_flatten(graph *g, heddle_value x) {
    const int64_t axis = chance(g, 2) ? 1 : between(g, -rank_of(g, x), rank_of(g, x));
    return ADD_NODE(g, node_along(HEDDLE_NODE_FLATTEN, axis), x);
}

heddle_value draw_squeeze(graph *g, heddle_value x) {
    heddle_node node = node_of(HEDDLE_NODE_SQUEEZE);
    for (int axis = 0; axis < rank_of(g, x); axis++)
        if (size_of(g, x, axis) == 1 && !chance(g, 3))
            node.axes[node.axis_count++] = spelled(g, axis, rank_of(g, x));
    /* Without axes its rank would follow the sizes, which an output's order cannot. */
    need(g, node.axis_count > 0);
    return ADD_NODE(g, node, x);
}

heddle_value draw_unsqueeze(graph *g, heddle_value x) {
    heddle_node node = node_of(HEDDLE_NODE_UNSQUEEZE);
    node.axis_count = between(g, 1, 2);
    const int rank = rank_of(g, x) + (int)node.axis_count;
    for (int i = 0; i < node.axis_count; i++)
        node.axes[i] = between(g, -rank, rank - 1);
    return ADD_NODE(g, node, x);
}

heddle_value add_permutation(graph *g, heddle_value x, const int *order) {
    heddle_node node = node_of(HEDDLE_NODE_PERMUTE);
    for (; node.axis_count < rank_of(g, x); node.axis_count++)
        node.axes[node.axis_count] = spelled(g, order[node.axis_count], rank_of(g, x));
    return ADD_NODE(g, node, x);
}

heddle_value draw_permute(graph *g, heddle_value x) {
    int order[HEDDLE_MAX_AXES];
    draw_permutation(g, rank_of(g, x), order);
    return chance(g, 8) ? APPLY(g, PERMUTE, x) : add_permutation(g, x, order);
}

heddle_value draw_slice(graph *g, heddle_value x) {
    heddle_node node = node_of(HEDDLE_NODE_SLICE);
    int axes[HEDDLE_MAX_AXES] = {draw_axis(g, x)};
    node.axes[node.axis_count++] = axes[0];
    int count = chance(g, 2) ? draw_axes(g, &node, rank_of(g, x), axes) : 1;
    count = node.axis_count ? count : (int)between(g, 1, count);
    const bool has_steps = chance(g, 2);
    int64_t starts[HEDDLE_MAX_AXES], ends[HEDDLE_MAX_AXES], steps[HEDDLE_MAX_AXES];
    for (int i = 0; i < count; i++) {
        const int64_t size = size_of(g, x, axes[i]), low = between(g, 0, size / 2);
        const int64_t high = between(g, low + !chance(g, 16), size + 1);
        steps[i] = has_steps ? ONE_OF(g, int64_t, 1, 1, 2, 2, 3, -1, -2) : 1;
        starts[i] = spelled(g, steps[i] > 0 ? low : high - 1, (int)size);
        ends[i] = spelled(g, steps[i] > 0 ? hd_min(high, size - 1) : low, (int)size);
        if (high >= size || chance(g, 8))
            ends[i] = steps[i] > 0 ? INT64_MAX : INT64_MIN;
    }
    const heddle_value from = add_list(g, starts, count), to = add_list(g, ends, count);
    return ADD_NODE(g, node, x, from, to, has_steps ? add_list(g, steps, count) : HEDDLE_NO_VALUE);
}

heddle_value draw_split(graph *g, heddle_value x) {
    heddle_node node = node_along(HEDDLE_NODE_SPLIT, spelled(g, draw_axis(g, x), rank_of(g, x)));
    node.parts = between(g, 1, 3);
    int64_t sizes[3], left = size_of(g, x, node.axis);
    for (int64_t i = 0; i < node.parts; left -= sizes[i++])
        sizes[i] = i == node.parts - 1 ? left : between(g, 0, left);
    const heddle_value list = chance(g, 2) ? add_list(g, sizes, node.parts) : HEDDLE_NO_VALUE;
    heddle_value part = x;
    for (node.part = node.parts - 1; node.part >= 0; node.part--)
        part = ADD_NODE(g, node, x, list);
    return part;
}

heddle_value draw_expand(graph *g, heddle_value x) {
    const int added = rank_of(g, x) < HEDDLE_MAX_AXES && chance(g, 3);
    int64_t sizes[HEDDLE_MAX_AXES] = {2};
    for (int axis = 0; axis < rank_of(g, x); axis++) {
        const int64_t size = size_of(g, x, axis);
        sizes[added + axis] = size == 1 ? between(g, 1, 5) : chance(g, 2) ? 1 : size;
    }
    return APPLY(g, EXPAND, x, add_list(g, sizes, added + rank_of(g, x)));
}
