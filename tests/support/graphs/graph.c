#include "support/graphs/graph.h"

#include "check/reference/compare.h"
#include "check/reference/values.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_GROWTH = 32 /* of an input, past the largest that is drawn */
};

/* ---- Values ---- */

static double draw_element(const graph_value *value, uint64_t random) {
    const graph_leaf *leaf = &value->leaf;
    random *= UINT64_C(0x9E3779B97F4A7C15);
    random ^= random >> 29;
    const double share = reference_share(&random);
    if (value->exact.dtype >= HEDDLE_BOOL)
        return value->exact.dtype == HEDDLE_BOOL ? share > 0.4 : floor(100 * share);
    if (leaf->has_holes && reference_share(&random) < 0.4)
        return -INFINITY;
    if (leaf->has_nan && reference_share(&random) * (double)reference_elements(&value->exact) < 1.5)
        return NAN;
    if (leaf->is_mask)
        return share < leaf->amplitude * leaf->amplitude; /* as large as the others, on average */
    return reference_round(graph_dtype(value), leaf->middle + leaf->amplitude * (2 * share - 1));
}

static void fill_leaf(graph_value *value, uint64_t seed) {
    reference_tensor *t = &value->exact;
    const int64_t count = reference_elements(t);
    free(t->data);
    t->data = calloc((size_t)count + 1, sizeof(double));
    int64_t index[HEDDLE_MAX_AXES] = {0};
    for (int64_t i = 0; i < count; i++, reference_advance(t, index)) {
        uint64_t number = seed;
        for (int axis = 0; axis < t->rank; axis++)
            number = number * 100003 + (value->leaf.broadcast >> axis & 1 ? 0 : index[axis]);
        t->data[i] = draw_element(value, number);
    }
}

static reference_verdict evaluate_node(graph *g, graph_value *value) {
    const reference_tensor *operands[GRAPH_MOST_OPERANDS] = {0};
    for (int64_t i = 0; i < value->node.operand_count; i++) {
        if (value->operands[i] == HEDDLE_NO_VALUE)
            continue;
        const graph_value *operand = &g->values[value->operands[i]];
        if (operand->origin == GRAPH_NODE && isinf(operand->largest))
            return REFERENCE_UNDECIDED;
        operands[i] = &operand->exact;
        value->magnitude = fmax(value->magnitude, operand->magnitude);
    }
    reference_tensor result;
    const reference_verdict verdict =
        reference_node(&value->node, operands, g->most_elements, &result);
    free(value->exact.data);
    value->exact = result;
    return verdict;
}

reference_verdict graph_evaluate(graph *g, graph_value *value) {
    value->magnitude = value->largest = 0;
    if (value->origin == GRAPH_NODE) {
        const reference_verdict verdict = evaluate_node(g, value);
        if (verdict != REFERENCE_DONE)
            return verdict;
    } else if (value->leaf.amplitude != 0) {
        if (reference_elements(&value->exact) > MOST_GROWTH * g->most_elements)
            return REFERENCE_UNDECIDED;
        fill_leaf(value, (uint64_t)(value - g->values) + 1 + g->generation * GRAPH_MOST_VALUES);
    }
    double largest = 0;
    for (int64_t i = 0, count = reference_elements(&value->exact); i < count; i++) {
        const double size = fabs(value->exact.data[i]);
        if (isinf(size))
            value->largest = INFINITY;
        else if (size > largest)
            largest = size;
    }
    value->largest = fmax(value->largest, largest);
    value->magnitude = value->exact.dtype == HEDDLE_FLOAT32 ? fmax(value->magnitude, largest) : 0;
    return REFERENCE_DONE;
}

/* ---- Graphs ---- */

void graph_create(graph_dice *dice, graph_theme theme, graph **created) {
    graph *g = *created = calloc(1, sizeof *g);
    g->dice = dice;
    g->theme = theme;
    g->most_elements = theme == GRAPH_LARGE_IMAGES  ? 400000
                       : theme == GRAPH_TALL_IMAGES ? 100000
                                                    : 30000;
    g->pool_function = last_job_first;
    graph_draw(g);
    graph_build_sequence(g);
}

void graph_free(graph *g) {
    heddle_sequence_free(g->sequence);
    for (int64_t i = 0; i < g->count; i++) {
        graph_release(&g->values[i].placed);
        free(g->values[i].exact.data);
    }
    free(g);
}

void graph_grow(graph *g) {
    int64_t growth[HEDDLE_MAX_AXES] = {g->dice(3) - 1};
    for (int axis = 2; axis < 5; axis++)
        growth[axis] = (int64_t[]){0, 4, -1, 2, -4, 8, 1, -8}[g->dice(8)];
    const int64_t least_batch = g->dice(8) != 7;
    g->verdict = REFERENCE_DONE;
    g->generation++;
    for (g->fault = 0; g->fault < g->count; g->fault++) {
        graph_value *value = &g->values[g->fault];
        reference_tensor *t = &value->exact;
        if (value->origin == GRAPH_CONSTANT)
            continue;
        if (value->leaf.grows && value->origin == GRAPH_KNOWN_INPUT)
            t->data[0] += (double)g->dice(3);
        else if (value->leaf.grows)
            for (int axis = 0; axis < t->rank; axis++)
                t->sizes[axis] = hd_max(t->sizes[axis] + growth[axis], axis ? 1 : least_batch);
        g->verdict = graph_evaluate(g, value);
        if (g->verdict != REFERENCE_DONE)
            break; /* Later inputs keep their sizes, which cannot mend this node. */
    }
}

/* ---- Text ---- */

static void print_list(const char *name, const int64_t *list, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        fprintf(stderr, "%s%lld", i ? "," : name, (long long)list[i]);
}

static void print_order(const int *order, int rank) {
    for (int i = 0; i < rank; i++)
        fprintf(stderr, "%s%d", i ? "" : " order=", order[i]);
}

static void print_node(const graph_value *value) {
    const heddle_node *n = &value->node;
    fprintf(stderr, "%s", heddle_node_kind_name(n->kind));
    print_list(" of ", value->operands, n->operand_count);
    print_list(" axis=", &n->axis, n->axis != 0);
    print_list(" axes=", n->axes, n->axis_count);
    print_list(" groups=", &n->groups, n->groups != 1);
    if (n->kind <= HEDDLE_NODE_TRANSPOSED_CONV || n->kind == HEDDLE_NODE_MAX_POOL ||
        n->kind == HEDDLE_NODE_AVERAGE_POOL) {
        for (const heddle_window *w = n->windows; w < n->windows + n->window_count; w++)
            print_list(" window=",
                       (int64_t[]){w->kernel, w->stride, w->dilation, w->pad_before, w->pad_after},
                       5);
        fprintf(stderr, " padding=%d", n->padding);
    }
    if (n->kind == HEDDLE_NODE_RESIZE)
        fprintf(stderr, " sampling=%d coordinates=%d as_pytorch=%d", n->sampling, n->coordinates,
                n->as_pytorch);
    if (n->kind == HEDDLE_NODE_ACTIVATION)
        fprintf(stderr, " %s", heddle_post_op_describe(n->activation.kind)->name);
}

static void print_leaf(const graph_value *value) {
    const graph_leaf *leaf = &value->leaf;
    fprintf(stderr, "%s", (const char *[]){"constant", "input", "known input"}[value->origin]);
    for (int64_t i = 0; leaf->amplitude == 0 && i < reference_elements(&value->exact); i++)
        fprintf(stderr, " %g", value->exact.data[i]);
    if (leaf->amplitude != 0 && value->exact.rank > 1) {
        print_order(leaf->order, value->exact.rank);
        print_list(" gaps=", leaf->gaps, value->exact.rank);
    }
    print_list(" spread=", &leaf->spread, leaf->spread != 1);
    print_list(" broadcast=", &(int64_t){leaf->broadcast}, leaf->broadcast != 0);
}

void graph_print(const graph *g) {
    for (const graph_value *value = g->values; value < g->values + g->count; value++) {
        fprintf(stderr, "%3d: %s", (int)(value - g->values), heddle_dtype_name(graph_dtype(value)));
        print_list(" ", value->exact.sizes, value->exact.rank);
        fprintf(stderr, " = ");
        (value->origin == GRAPH_NODE ? print_node : print_leaf)(value);
        fprintf(stderr, "\n");
    }
    for (const graph_output *output = g->outputs; output < g->outputs + g->output_count; output++) {
        fprintf(stderr, "output %d", (int)output->value);
        print_order(output->order, output->is_free ? 0 : g->values[output->value].exact.rank);
        fprintf(stderr, "\n");
    }
}
