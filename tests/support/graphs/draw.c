/* Drawing a whole graph: its first input, some recipes, and its outputs. */
#include "support/graphs/recipes.h"

#include <math.h>
#include <stdlib.h>

static recipe *draw_mover(graph *g) {
    return ONE_OF(g, recipe *, draw_concat, draw_concat, draw_concat, draw_gather, draw_shuffle,
                  draw_reshape, draw_reshape, draw_flatten, draw_squeeze, draw_unsqueeze,
                  draw_permute, draw_permute, draw_slice, draw_slice, draw_split, draw_expand);
}

static recipe *draw_single(graph *g) {
    return ONE_OF(g, recipe *, draw_binary, draw_binary, draw_binary, draw_unary, draw_activation,
                  draw_conv, draw_conv, draw_linear, draw_matmul, draw_attention, draw_batch_norm,
                  draw_layer_norm, draw_group_norm, draw_softmax, draw_reduce, draw_reduce,
                  draw_pool, draw_pool, draw_adaptive_pool, draw_resize, draw_pad,
                  draw_known_arithmetic, draw_folded_constant);
}

static recipe *draw_pattern(graph *g) {
    return ONE_OF(g, recipe *, draw_layer, draw_layer, draw_layer, draw_tail, draw_tail,
                  draw_spelled_activation, draw_spelled_norm, draw_spelled_groups,
                  draw_squeeze_and_excite, draw_padded_conv, draw_inverted_residual, draw_branches,
                  draw_dense_block, draw_split_block, draw_pyramid, draw_upsampling,
                  draw_normed_conv, draw_channel_mixer, draw_self_attention, draw_concat);
}

static recipe *draw_recipe(graph *g) {
    switch (g->theme) {
    case GRAPH_IMAGES:
    case GRAPH_LARGE_IMAGES:
        return chance(g, 6) ? draw_mover(g) : chance(g, 3) ? draw_single(g) : draw_pattern(g);
    case GRAPH_TALL_IMAGES:
        return chance(g, 4) ? draw_pattern(g) : draw_inverted_residual;
    case GRAPH_ANY_TYPE:
        return draw_mover(g);
    case GRAPH_ANY_RANK:
    case GRAPH_BFLOAT16:
    case GRAPH_FAULTY:
    case GRAPH_THEMES:
        break;
    }
    return chance(g, 8) ? draw_pattern(g) : chance(g, 2) ? draw_mover(g) : draw_single(g);
}

static reference_tensor draw_first_sizes(graph *g) {
    reference_tensor t = {.rank = 4, .sizes = {1 + chance(g, 3)}};
    if (g->theme == GRAPH_TALL_IMAGES) {
        t.sizes[1] = between(g, 1, 24);
        t.sizes[2] = between(g, 20, 70);
        t.sizes[3] = between(g, 1, 18);
    } else if (g->theme == GRAPH_IMAGES || g->theme == GRAPH_LARGE_IMAGES || chance(g, 4)) {
        t.rank = ONE_OF(g, int, 4, 4, 4, 4, 4, 3, 5);
        t.sizes[1] = draw_channels(g);
        for (int axis = 2; axis < t.rank; axis++)
            t.sizes[axis] = between(g, 1, t.rank == 3 ? 100 : t.rank == 4 ? 20 : 7);
        for (int axis = 2; axis < t.rank && g->theme == GRAPH_LARGE_IMAGES; axis++)
            t.sizes[axis] +=
                between(g, 0, 120 / (t.rank - 2) / (t.rank - 2)) * (t.rank == 3 ? 16 : 1);
    } else {
        t.rank = (int)(chance(g, 2) ? between(g, 2, 4) : between(g, 0, HEDDLE_MAX_AXES));
        for (int axis = 0; axis < t.rank; axis++)
            t.sizes[axis] = between(g, !chance(g, 16), chance(g, t.rank) ? 70 : 16 / t.rank);
    }
    for (int axis = 0; reference_elements(&t) > g->most_elements; axis = (axis + 1) % t.rank)
        t.sizes[axis] = (t.sizes[axis] + 1) / 2;
    return t;
}

/* Mostly the newest. */
static heddle_value draw_source(graph *g) {
    heddle_value x = g->count - 1 - (chance(g, 5) ? between(g, 0, g->count - 1) : 0);
    while (g->values[x].is_parameter || isinf(g->values[x].largest))
        x--;
    return x;
}

/* False if it gave up. */
static bool try_recipe(graph *g) {
    const int64_t count = g->count;
    if (setjmp(g->retreat) == 0) {
        recipe *const follow = draw_recipe(g);
        follow(g, draw_source(g));
        return true;
    }
    while (g->verdict == REFERENCE_DONE && g->count > count)
        free(g->values[--g->count].exact.data);
    return false;
}

static void add_output(graph *g, heddle_value value) {
    if (g->output_count == GRAPH_MOST_OUTPUTS)
        return;
    const int rank = rank_of(g, value);
    graph_output *output = &g->outputs[g->output_count++];
    *output = (graph_output){value, .is_free = chance(g, 4) || g->verdict != REFERENCE_DONE};
    output->by_layout = !output->is_free && !chance(g, 3);
    output->layout = rank >= 2 && chance(g, 2) ? HEDDLE_NHWC : HEDDLE_NCHW;
    for (int i = 0; i < rank; i++)
        output->order[i] = output->layout == HEDDLE_NCHW || i == 0 ? i : i == rank - 1 ? 1 : i + 1;
    if (!output->by_layout)
        draw_permutation(g, rank, output->order);
}

/* Most loose ends, and now and then any value, which no fusion may then swallow. */
static void draw_outputs(graph *g) {
    for (const graph_value *value = g->values; value < g->values + g->count; value++)
        for (int64_t i = 0; i < value->node.operand_count; i++)
            if (value->operands[i] != HEDDLE_NO_VALUE)
                g->values[value->operands[i]].is_read = true;
    add_output(g, g->count - 1);
    for (heddle_value value = g->count - 2; value >= 0; value--)
        if (!g->values[value].is_read && !chance(g, 8))
            add_output(g, value);
    for (int tries = chance(g, 2) ? 3 : 0; tries > 0; tries--) {
        const heddle_value value = between(g, 0, g->count - 1);
        if (!g->values[value].is_parameter)
            add_output(g, value);
    }
}

void graph_draw(graph *g) {
    if (g->theme == GRAPH_ANY_TYPE)
        g->dtype = (heddle_dtype)between(g, 0, HEDDLE_UINT64);
    add_source(g, draw_first_sizes(g));
    const bool is_large = g->theme == GRAPH_TALL_IMAGES || g->theme == GRAPH_LARGE_IMAGES;
    int64_t left = between(g, 1, is_large ? 3 : g->theme == GRAPH_IMAGES ? 6 : 10);
    for (int tries = 0; tries < 30 && left > 0 && g->verdict == REFERENCE_DONE; tries++)
        left -= try_recipe(g);
    draw_outputs(g);
}
