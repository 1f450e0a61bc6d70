/* Recipes for activations and norms that are spelled out in pieces, and for near misses of them. */
#include "support/graphs/recipes.h"

#include <math.h>

heddle_value nearly(graph *g, heddle_value x) {
    return chance(g, 10) ? find_like(g, x, -1) : x;
}

heddle_value add_number(graph *g, heddle_node_kind kind, heddle_value x, double number) {
    const heddle_value scalar = add_scalar(g, chance(g, 12) ? 1.25 * number : number);
    if (kind == HEDDLE_NODE_ADD || kind == HEDDLE_NODE_MULTIPLY)
        return add_either_way(g, kind, x, scalar);
    return ADD_NODE(g, node_of(kind), x, scalar);
}

/* ---- Activations ---- */

static heddle_value add_square(graph *g, heddle_value x) {
    return chance(g, 2) ? APPLY(g, MULTIPLY, x, x) : APPLY(g, POWER, x, add_scalar(g, 2));
}

static heddle_value add_tanh_of_cubic(graph *g, heddle_value x) {
    heddle_value cube = chance(g, 2) ? APPLY(g, POWER, x, add_scalar(g, 3))
                                     : add_either_way(g, HEDDLE_NODE_MULTIPLY, x, add_square(g, x));
    cube = add_number(g, HEDDLE_NODE_MULTIPLY, cube, 0.044715);
    x = add_either_way(g, chance(g, 12) ? HEDDLE_NODE_SUBTRACT : HEDDLE_NODE_ADD, x, cube);
    return add_activation(g, add_number(g, HEDDLE_NODE_MULTIPLY, x, sqrt(2 / M_PI)),
                          HEDDLE_POST_TANH);
}

heddle_value draw_spelled_activation(graph *g, heddle_value x) {
    heddle_value gate = nearly(g, x);
    switch (g->dice(6)) {
    case 0:
        gate = add_activation(g, gate, HEDDLE_POST_SIGMOID);
        break;
    case 1:
        gate = add_activation(g, gate, HEDDLE_POST_HARDSIGMOID);
        break;
    case 2:
        gate = add_activation(g, add_activation(g, gate, HEDDLE_POST_SOFTPLUS), HEDDLE_POST_TANH);
        break;
    case 3:
        gate = add_activation(g, add_number(g, HEDDLE_NODE_ADD, gate, 3), HEDDLE_POST_CLAMP);
        if (chance(g, 2))
            return add_number(g, HEDDLE_NODE_DIVIDE, APPLY(g, MULTIPLY, x, gate), 6);
        gate = add_number(g, HEDDLE_NODE_DIVIDE, gate, 6);
        break;
    default:
        gate = chance(g, 2) ? add_tanh_of_cubic(g, gate)
                            : APPLY(g, ERF, add_number(g, HEDDLE_NODE_DIVIDE, gate, sqrt(2)));
        gate = add_number(g, HEDDLE_NODE_ADD, gate, 1);
        if (chance(g, 2))
            return add_number(g, HEDDLE_NODE_MULTIPLY, APPLY(g, MULTIPLY, x, gate), 0.5);
        x = add_number(g, HEDDLE_NODE_MULTIPLY, x, 0.5);
    }
    return add_either_way(g, HEDDLE_NODE_MULTIPLY, x, gate);
}

/* ---- Norms ---- */

heddle_value add_mean(graph *g, heddle_value x, int first, int end) {
    heddle_node node = node_of(HEDDLE_NODE_REDUCE_MEAN);
    node.keep_axes = true;
    for (int axis = first; axis < end; axis++)
        node.axes[node.axis_count++] = spelled(g, axis, rank_of(g, x));
    return ADD_NODE(g, node, x);
}

static heddle_value add_over_root(graph *g, heddle_value x, heddle_value square) {
    if (chance(g, 2))
        return APPLY(g, DIVIDE, x, APPLY(g, SQRT, square));
    const heddle_value factor =
        chance(g, 3)   ? APPLY(g, POWER, square, add_scalar(g, -0.5))
        : chance(g, 2) ? APPLY(g, RECIPROCAL, APPLY(g, SQRT, square))
                       : APPLY(g, DIVIDE, add_scalar(g, 1 + chance(g, 8)), APPLY(g, SQRT, square));
    return add_either_way(g, HEDDLE_NODE_MULTIPLY, x, factor);
}

static heddle_value add_weight_and_bias(graph *g, heddle_value x, int axis) {
    const int weight_axis = chance(g, 10) ? (int)between(g, 0, rank_of(g, x) - 1) : axis;
    if (!chance(g, 5))
        x = add_either_way(g, HEDDLE_NODE_MULTIPLY, x, add_along(g, x, weight_axis, 1));
    return chance(g, 3) ? x : add_either_way(g, HEDDLE_NODE_ADD, x, add_along(g, x, axis, 0));
}

heddle_value draw_spelled_norm(graph *g, heddle_value x) {
    const int rank = rank_of(g, x);
    need(g, rank >= 2);
    const int first = chance(g, 2) ? rank - 1 : (int)between(g, 0, chance(g, 2) ? 1 : rank - 1);
    const int end = chance(g, 2) ? first + 1 : (int)between(g, first + 1, rank);
    heddle_value spread = x;
    if (!chance(g, 3)) {
        const heddle_value mean = add_mean(g, nearly(g, x), first, end), source = x;
        x = spread = APPLY(g, SUBTRACT, source, mean);
        if (chance(g, 2))
            spread = APPLY(g, SUBTRACT, nearly(g, source), mean);
    }
    spread = add_mean(g, add_square(g, spread), chance(g, 10) ? end - 1 : first, end);
    spread = add_number(g, HEDDLE_NODE_ADD, spread, 0.1);
    return add_weight_and_bias(g, add_over_root(g, x, spread), end - 1);
}

/* A group norm, as it is exported to ONNX. */
heddle_value draw_spelled_groups(graph *g, heddle_value x) {
    const int64_t groups = chance(g, 6) ? between(g, 1, 4) : draw_divisor(g, size_of(g, x, 1));
    heddle_node reshape = node_of(HEDDLE_NODE_RESHAPE), norm = node_of(HEDDLE_NODE_INSTANCE_NORM);
    reshape.zero_keeps_size = true;
    norm.epsilon = 0.1F;
    heddle_value y = ADD_NODE(g, reshape, x, LIST(g, !chance(g, 8) ? 0 : 1, groups, -1));
    const heddle_value weight = add_vector(g, groups, 1, chance(g, 6) ? 0.5 : 1e-30);
    y = ADD_NODE(g, norm, y, weight,
                 chance(g, 6) ? add_vector(g, groups, 0, 0.5) : HEDDLE_NO_VALUE);
    return add_weight_and_bias(g, APPLY(g, RESHAPE, y, APPLY(g, SHAPE, x)), 1);
}
