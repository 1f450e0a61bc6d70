/* The dice, and adding one value to a graph. */
#include "support/graphs/recipes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_NUMBER = 100
};

/* ---- Dice ---- */

int64_t between(graph *g, int64_t least, int64_t most) {
    return least + g->dice(hd_clamp(most - least + 1, 1, 256));
}

bool chance(graph *g, int64_t times) {
    return g->dice(times) == times - 1;
}

int64_t draw_channels(graph *g) {
    if (g->theme == GRAPH_LARGE_IMAGES && chance(g, 2))
        return chance(g, 2) ? 32 * between(g, 2, 10) : between(g, 30, 285);
    return chance(g, 2) ? 8 * between(g, 1, 4) : between(g, 1, chance(g, 8) ? 150 : 20);
}

int64_t draw_divisor(graph *g, int64_t number) {
    int64_t divisor = between(g, 1, number);
    while (number % divisor)
        divisor--;
    return divisor;
}

void draw_permutation(graph *g, int count, int *order) {
    for (int i = 0; i < count; i++) {
        order[i] = i;
        const int64_t other = i - between(g, 0, i);
        order[i] = order[other];
        order[other] = i;
    }
}

int64_t spelled(graph *g, int64_t axis, int rank) {
    return chance(g, 3) ? axis - rank : axis;
}

void need(graph *g, bool condition) {
    if (!condition)
        longjmp(g->retreat, 1);
}

int64_t size_of(graph *g, heddle_value value, int64_t axis) {
    const int rank = rank_of(g, value);
    need(g, axis >= -rank && axis < rank);
    return tensor_of(g, value)->sizes[axis < 0 ? axis + rank : axis];
}

/* ---- Leaves ---- */

static graph_value *new_value(graph *g, graph_origin origin) {
    need(g, g->count < GRAPH_MOST_VALUES);
    g->values[g->count] = (graph_value){origin, .leaf.spread = 1};
    return &g->values[g->count++];
}

static void draw_memory(graph *g, graph_leaf *leaf, int rank) {
    const bool channels_last = rank > 2 && chance(g, 2);
    for (int i = 0; i < rank; i++)
        leaf->order[i] = !channels_last || i == 0 ? i : i == rank - 1 ? 1 : i + 1;
    if (!chance(g, 4))
        return;
    if (chance(g, 2))
        draw_permutation(g, rank, leaf->order);
    leaf->spread = 1 + chance(g, 4);
    for (int axis = 0; axis < rank; axis++) {
        leaf->gaps[axis] = chance(g, 3) ? between(g, 1, rank > 5 ? 1 : 5) : 0;
        leaf->broadcast |= (unsigned)(leaf->amplitude != 0 && chance(g, 8)) << axis;
    }
}

static heddle_value add_leaf(graph *g, graph_origin origin, reference_tensor tensor,
                             graph_leaf leaf) {
    const int64_t count = reference_elements(&tensor);
    need(g, count <= g->most_elements);
    graph_value *value = new_value(g, origin);
    value->exact = tensor;
    value->exact.data = calloc((size_t)count + 1, sizeof(double));
    if (leaf.amplitude == 0 && tensor.data)
        memcpy(value->exact.data, tensor.data, (size_t)count * sizeof(double));
    value->leaf = leaf;
    value->leaf.spread = 1;
    draw_memory(g, &value->leaf, tensor.rank);
    value->known = origin != GRAPH_INPUT && count <= HEDDLE_MAX_KNOWN_ELEMENTS;
    value->is_parameter = true;
    value->is_bfloat16 = g->theme == GRAPH_BFLOAT16 && tensor.dtype == HEDDLE_FLOAT32 &&
                         leaf.amplitude != 0 && !chance(g, 5);
    graph_evaluate(g, value);
    return value - g->values;
}

heddle_value add_source(graph *g, reference_tensor sizes) {
    const bool is_input = g->count == 0 || !chance(g, 4);
    sizes.dtype = g->dtype;
    graph_leaf leaf = {.amplitude = 1.5, .grows = is_input};
    leaf.has_nan = g->count == 0 && chance(g, 8);
    const heddle_value value = add_leaf(g, is_input ? GRAPH_INPUT : GRAPH_CONSTANT, sizes, leaf);
    g->values[value].is_parameter = false;
    return value;
}

heddle_value add_parameter(graph *g, reference_tensor sizes, double middle, double amplitude) {
    const bool is_small = reference_elements(&sizes) <= HEDDLE_MAX_KNOWN_ELEMENTS;
    const graph_origin origin = !chance(g, 12)             ? GRAPH_CONSTANT
                                : is_small && chance(g, 2) ? GRAPH_KNOWN_INPUT
                                                           : GRAPH_INPUT;
    const bool is_mask = middle == 0 && chance(g, 24);
    return add_leaf(g, origin, sizes,
                    (graph_leaf){.middle = middle, .amplitude = amplitude, .is_mask = is_mask});
}

heddle_value add_vector(graph *g, int64_t count, double middle, double amplitude) {
    return add_parameter(g, (reference_tensor){HEDDLE_FLOAT32, 1, {count}, NULL}, middle,
                         amplitude);
}

heddle_value add_numbers(graph *g, reference_tensor numbers) {
    return add_leaf(g, chance(g, 8) ? GRAPH_KNOWN_INPUT : GRAPH_CONSTANT, numbers, (graph_leaf){0});
}

heddle_value add_list(graph *g, const int64_t *list, int64_t count) {
    double numbers[2 * HEDDLE_MAX_AXES];
    for (int64_t i = 0; i < count; i++)
        numbers[i] = (double)list[i];
    return add_numbers(g, (reference_tensor){HEDDLE_INT64, 1, {count}, numbers});
}

heddle_value add_scalar(graph *g, double number) {
    const int rank = chance(g, 6) + chance(g, 50) * 4;
    return add_numbers(
        g, (reference_tensor){HEDDLE_FLOAT32, rank, {1, 1, 1, 1, 1}, &(double){(float)number}});
}

static bool is_like(const reference_tensor *a, const reference_tensor *b, int free_axis) {
    for (int axis = 0; axis < a->rank; axis++)
        if (axis != free_axis && a->sizes[axis] != b->sizes[axis])
            return false;
    return a->rank == b->rank && a->dtype == b->dtype;
}

heddle_value find_like(graph *g, heddle_value x, int axis) {
    const int64_t start = g->count - 1 - between(g, 0, g->count - 1);
    for (int64_t i = chance(g, 10) ? g->count : 0; i < g->count; i++) {
        const heddle_value other = (start + g->count - i) % g->count;
        const graph_value *value = &g->values[other];
        if (!value->is_parameter && isfinite(value->largest) &&
            is_like(&value->exact, tensor_of(g, x), axis) && (other != x || chance(g, 6)))
            return other;
    }
    return add_source(g, *tensor_of(g, x));
}

/* ---- Nodes ---- */

heddle_node node_of(heddle_node_kind kind) {
    return node_along(kind, 0);
}

heddle_node node_along(heddle_node_kind kind, int64_t axis) {
    heddle_node node = HEDDLE_NODE_INIT;
    node.kind = kind;
    node.axis = axis;
    return node;
}

/* Only as far as the recipes rely on it. */
static bool is_known(const graph *g, const graph_value *value) {
    const heddle_node_kind kind = value->node.kind;
    bool known =
        (kind >= HEDDLE_NODE_ADD && kind <= HEDDLE_NODE_ERF && kind != HEDDLE_NODE_PRELU) ||
        kind == HEDDLE_NODE_CONCAT || kind == HEDDLE_NODE_GATHER ||
        (kind >= HEDDLE_NODE_RESHAPE && kind != HEDDLE_NODE_EXPAND);
    for (int64_t i = 0; i < value->node.operand_count; i++)
        known &= value->operands[i] == HEDDLE_NO_VALUE || g->values[value->operands[i]].known;
    known &= value->exact.dtype != HEDDLE_FLOAT16;
    return kind == HEDDLE_NODE_SHAPE ||
           (known && reference_elements(&value->exact) <= HEDDLE_MAX_KNOWN_ELEMENTS);
}

static bool is_bfloat16(const graph *g, const graph_value *value) {
    const heddle_node_kind kind = value->node.kind;
    const bool promotes =
        (kind >= HEDDLE_NODE_ADD && kind <= HEDDLE_NODE_PRELU) || kind == HEDDLE_NODE_CONCAT;
    bool all = value->exact.dtype == HEDDLE_FLOAT32 && kind != HEDDLE_NODE_CAST;
    for (int64_t i = 0; i < (promotes ? value->node.operand_count : 1); i++)
        all &= g->values[value->operands[i]].is_bfloat16;
    return all;
}

/* Tries another axis or operand. If the node is invalid then, the graph ends with it. */
static void spoil(graph *g, graph_value *value) {
    const graph_value sound = *value;
    heddle_value *operand = &value->operands[between(g, 0, value->node.operand_count - 1)];
    const heddle_value other = between(g, 0, g->count - 2);
    if (chance(g, 3)) {
        value->node.axis += 2;
        value->node.axes[0] += 1;
    } else if (*operand != HEDDLE_NO_VALUE && !g->values[*operand].known &&
               tensor_of(g, *operand)->dtype == tensor_of(g, other)->dtype) {
        *operand = other;
    }
    if (graph_evaluate(g, value) == REFERENCE_INVALID) {
        g->verdict = REFERENCE_INVALID;
        g->fault = value - g->values;
        value->exact.dtype = tensor_of(g, value->operands[0])->dtype;
        need(g, false);
    }
    free(value->exact.data);
    *value = sound;
}

heddle_value add_node(graph *g, heddle_node node, const heddle_value *operands, int64_t count) {
    graph_value *value = new_value(g, GRAPH_NODE);
    value->node = node;
    value->node.operand_count = count;
    memcpy(value->operands, operands, (size_t)count * sizeof *operands);
    if (g->theme == GRAPH_FAULTY && chance(g, 3))
        spoil(g, value);
    need(g, graph_evaluate(g, value) == REFERENCE_DONE);
    value->known = is_known(g, value);
    value->is_bfloat16 = is_bfloat16(g, value);
    value->is_parameter = value->exact.dtype != g->dtype ||
                          (value->known && g->values[operands[0]].is_parameter) ||
                          node.kind == HEDDLE_NODE_SHAPE;
    need(g, value->magnitude <= LARGEST_NUMBER || value->is_parameter);
    return value - g->values;
}

heddle_value add_either_way(graph *g, heddle_node_kind kind, heddle_value a, heddle_value b) {
    return chance(g, 3) ? ADD_NODE(g, node_of(kind), b, a) : ADD_NODE(g, node_of(kind), a, b);
}
