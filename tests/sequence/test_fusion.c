/* What a plan fuses, and what it must leave alone. Each graph's results are checked too. */
#include "support/graphs/recipes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static graph *g;

/* The recipes then take constants, and lay tensors out as C does. */
static int64_t no_chance(int64_t count) {
    (void)count;
    return 0;
}

#define SIZES(...)                                                                                 \
    (reference_tensor) {                                                                           \
        HEDDLE_FLOAT32, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}, NULL    \
    }

static heddle_value begin(reference_tensor sizes) {
    g = calloc(1, sizeof *g);
    *g = (graph){no_chance, .most_elements = 100000};
    return add_source(g, sizes);
}

static heddle_value channels_last(heddle_value x) {
    memcpy(g->values[x].leaf.order, (int[]){0, 2, 3, 1}, 4 * sizeof(int));
    return x;
}

static heddle_value image(void) {
    return channels_last(begin(SIZES(2, 8, 6, 5)));
}

/* `steps` names the kind of node that each step works for, or "copy". */
static void expect(heddle_value result, const char *steps) {
    g->outputs[g->output_count++] = (graph_output){result, .is_free = true};
    graph_build_sequence(g);
    const heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    heddle_sequence_plan *plan = graph_check(g, &options, NULL);
    char found[512] = "";
    const heddle_step *step = NULL;
    for (int64_t i = 0; (step = heddle_sequence_plan_step(plan, i)); i++)
        snprintf(found + strlen(found), sizeof found - strlen(found), "%s%s", i ? " " : "",
                 strcmp(step->algorithm, "copy") == 0 ? "copy" : step->name);
    assert_string_equal(found, steps);
    heddle_sequence_plan_free(plan);
    graph_free(g);
}

static heddle_value conv(heddle_value x, int64_t kernel, int64_t channels) {
    return add_conv(g, plain_conv(g, x, kernel, 1, 1), x, channels);
}

static heddle_value with(heddle_node_kind kind, heddle_value x, double number) {
    return ADD_NODE(g, node_of(kind), x, add_scalar(g, number));
}

static heddle_value times(heddle_value x, double number) {
    return with(HEDDLE_NODE_MULTIPLY, x, number);
}

static heddle_value plus(heddle_value x, double number) {
    return with(HEDDLE_NODE_ADD, x, number);
}

static heddle_value batch_norm(heddle_value x) {
    const int64_t channels = size_of(g, x, 1);
    const heddle_value mean = add_vector(g, channels, 0, 0.5);
    const heddle_value variance = add_vector(g, channels, 1, 0.5);
    return APPLY(g, BATCH_NORM, x, mean, variance, variance, mean);
}

static heddle_value mean_over_last(heddle_value x) {
    heddle_node node = node_of(HEDDLE_NODE_REDUCE_MEAN);
    node.axes[node.axis_count++] = -1;
    node.keep_axes = true;
    return ADD_NODE(g, node, x);
}

/* ---- Tails ---- */

TEST(a_convolution_takes_its_batch_norm_sum_and_activation) {
    const heddle_value x = image();
    expect(add_activation(g, APPLY(g, ADD, x, batch_norm(conv(x, 3, 8))), HEDDLE_POST_SILU),
           "conv");
}

TEST(a_result_that_two_nodes_read_is_made_once) {
    const heddle_value y = conv(image(), 3, 8);
    expect(APPLY(g, MAXIMUM, batch_norm(y), y), "conv batch_norm maximum");
}

TEST(a_tail_reaches_through_a_permutation) {
    const heddle_value x = image();
    heddle_value y = add_linear(g, add_permutation(g, x, (int[]){0, 2, 3, 1}), 8);
    y = add_permutation(g, y, (int[]){0, 3, 1, 2});
    expect(APPLY(g, ADD, APPLY(g, MULTIPLY, y, add_along(g, y, 1, 1)), x), "linear");
}

TEST(a_scale_along_another_axis_is_not_folded) {
    const heddle_value y = conv(channels_last(begin(SIZES(2, 8, 8, 8))), 1, 8);
    expect(APPLY(g, MULTIPLY, y, add_along(g, y, 3, 1)), "conv multiply");
}

TEST(pointwise_nodes_in_a_row_are_one_step) {
    const heddle_value x = image();
    const heddle_value y = APPLY(g, SUBTRACT, add_along(g, x, 1, 0), APPLY(g, ABS, times(x, 3)));
    expect(APPLY(g, MULTIPLY, add_activation(g, y, HEDDLE_POST_TANH), x), "multiply");
}

TEST(zero_padding_joins_a_convolution_and_no_other_does) {
    for (int fill = 0; fill < 2; fill++) {
        const heddle_value x = image();
        expect(conv(APPLY(g, PAD, x, LIST(g, 0, 0, 1, 0, 0, 0, 2, 1), add_scalar(g, fill)), 3, 8),
               fill ? "pad conv" : "conv");
    }
}

TEST(a_convolution_takes_the_doubling_of_pixels_and_no_other_resize) {
    for (int form = 0; form < 6; form++) {
        heddle_node resize = node_of(HEDDLE_NODE_RESIZE);
        resize.sampling = form == 3   ? HEDDLE_SAMPLE_CEIL
                          : form == 4 ? HEDDLE_SAMPLE_LINEAR
                                      : HEDDLE_SAMPLE_FLOOR;
        resize.coordinates = HEDDLE_ASYMMETRIC;
        heddle_value x = image();
        x = ADD_NODE(g, resize, x, LIST(g, 2, 8, 12, form == 5 ? 5 : 10));
        heddle_node node = plain_conv(g, x, 3, 1, 1);
        node.windows[0].pad_before = node.windows[1].pad_after = form % 3;
        expect(batch_norm(add_conv(g, node, x, 5)), form < 3 ? "transposed_conv" : "resize conv");
    }
}

/* ---- Branches ---- */

static heddle_value branch(heddle_value x, int64_t kernel, int64_t stride, int64_t groups) {
    return batch_norm(add_conv(g, plain_conv(g, x, kernel, stride, groups), x, 8));
}

TEST(parallel_branches_become_one_convolution) {
    for (int64_t groups = 1; groups <= 8; groups *= 2) {
        heddle_value x = image();
        heddle_value y = APPLY(g, ADD, batch_norm(x), branch(x, 1, 1, groups));
        y = APPLY(g, ADD, y, branch(x, 3, 1, groups));
        expect(add_activation(g, y, HEDDLE_POST_RELU), "conv");

        x = image();
        expect(APPLY(g, ADD, branch(x, 7, 2, groups), branch(x, 3, 2, groups)), "conv");
    }
}

TEST(branches_merge_through_differences_and_scales) {
    const heddle_value x = image();
    heddle_value y = APPLY(g, ADD, plus(batch_norm(x), 0.5), branch(x, 3, 1, 8));
    y = APPLY(g, SUBTRACT, y, batch_norm(x));
    expect(APPLY(g, ADD, x, APPLY(g, MULTIPLY, y, add_along(g, y, 1, 1))), "conv");
}

TEST(branches_with_other_groups_or_windows_stay_apart) {
    heddle_value x = image();
    expect(APPLY(g, ADD, branch(x, 3, 1, 8), branch(x, 1, 1, 1)), "conv conv");

    x = image();
    heddle_node shifted = plain_conv(g, x, 3, 1, 1);
    shifted.windows[0] = (heddle_window){3, 1, 1, 2, 0};
    expect(APPLY(g, ADD, add_conv(g, shifted, x, 8), conv(x, 1, 8)), "conv conv");
}

TEST(a_mask_stays_a_branch_of_its_own) {
    const heddle_value x = image(), mask = add_parameter(g, SIZES(8, 8, 3, 3), 0, 1);
    g->values[mask].leaf.is_mask = true;
    graph_evaluate(g, &g->values[mask]);
    expect(APPLY(g, ADD, ADD_NODE(g, plain_conv(g, x, 3, 1, 1), x, mask), conv(x, 1, 8)),
           "conv conv");
}

TEST(a_branch_with_a_weight_that_is_not_finite_stays_apart) {
    const heddle_value x = image(), weight = add_parameter(g, SIZES(8, 8, 1, 1), 0, 1);
    g->values[weight].exact.data[3] = NAN;
    expect(APPLY(g, ADD, ADD_NODE(g, plain_conv(g, x, 1, 1, 1), x, weight), conv(x, 3, 8)),
           "conv conv");
}

/* ---- Patterns ---- */

static heddle_value spell_activation(heddle_value x, int form, double error) {
    switch (form) {
    case 0:
        return APPLY(g, MULTIPLY, x,
                     add_activation(g, error ? times(x, 1.702) : x, HEDDLE_POST_SIGMOID));
    case 1: {
        const heddle_value gate = add_activation(g, plus(x, 3 + error), HEDDLE_POST_CLAMP);
        return with(HEDDLE_NODE_DIVIDE, APPLY(g, MULTIPLY, x, gate), 6);
    }
    case 2: {
        const heddle_value curve = APPLY(g, ERF, with(HEDDLE_NODE_DIVIDE, x, M_SQRT2 + error));
        return times(APPLY(g, MULTIPLY, x, plus(curve, 1)), 0.5);
    }
    default: {
        const heddle_value cube = times(with(HEDDLE_NODE_POWER, x, 3), 0.044715 + error);
        const heddle_value inner = times(APPLY(g, ADD, x, cube), sqrt(2 / M_PI));
        const heddle_value gate = plus(add_activation(g, inner, HEDDLE_POST_TANH), 1);
        return APPLY(g, MULTIPLY, times(x, 0.5), gate);
    }
    }
}

TEST(activations_in_pieces_become_post_ops_but_their_near_misses_do_not) {
    for (int form = 0; form < 4; form++) {
        expect(spell_activation(conv(image(), 1, 8), form, 0), "conv");
        expect(spell_activation(conv(image(), 1, 8), form, 1e-3),
               (const char *[]){"conv multiply", "conv divide", "conv multiply",
                                "conv add multiply"}[form]);
    }
}

TEST(norms_in_pieces_become_one_step) {
    for (int centres = 0; centres < 2; centres++) {
        heddle_value x = begin(SIZES(3, 5, 24));
        x = centres ? APPLY(g, SUBTRACT, x, mean_over_last(x)) : x;
        const heddle_value variance = mean_over_last(with(HEDDLE_NODE_POWER, x, 2));
        x = APPLY(g, DIVIDE, x, APPLY(g, SQRT, plus(variance, 1e-3)));
        x = APPLY(g, MULTIPLY, add_vector(g, 24, 1, 0.5), x);
        expect(APPLY(g, ADD, x, add_vector(g, 24, 0, 0.5)), centres ? "layer_norm" : "rms_norm");
    }
    heddle_value x = image();
    x = APPLY(g, INSTANCE_NORM, APPLY(g, RESHAPE, x, LIST(g, 2, 4, -1)));
    x = APPLY(g, RESHAPE, x, LIST(g, 2, 8, 6, 5));
    x = APPLY(g, MULTIPLY, x, add_along(g, x, 1, 1));
    x = APPLY(g, ADD, x, add_along(g, x, 1, 0));
    expect(spell_activation(x, 0, 0), "group_norm");
}

TEST(a_norm_in_pieces_over_the_channels_becomes_one_step) {
    heddle_node mean = node_of(HEDDLE_NODE_REDUCE_MEAN);
    mean.axes[mean.axis_count++] = 1;
    mean.keep_axes = true;
    heddle_value x = image();
    x = APPLY(g, SUBTRACT, x, ADD_NODE(g, mean, x));
    const heddle_value variance = ADD_NODE(g, mean, APPLY(g, MULTIPLY, x, x));
    x = APPLY(g, DIVIDE, x, APPLY(g, SQRT, plus(variance, 1e-3)));
    x = APPLY(g, MULTIPLY, x, add_along(g, x, 1, 1));
    expect(APPLY(g, ADD, x, add_along(g, x, 1, 0)), "layer_norm");
}

TEST(attention_in_pieces_stores_no_scores) {
    const heddle_value x = begin(SIZES(2, 3, 7, 8));
    const heddle_value keys = times(add_permutation(g, x, (int[]){0, 1, 3, 2}), 0.5);
    heddle_value scores = with(HEDDLE_NODE_DIVIDE, APPLY(g, MATMUL, x, keys), 3);
    scores = APPLY(g, ADD, scores, add_parameter(g, SIZES(7, 7), 0, 1));
    expect(APPLY(g, MATMUL, ADD_NODE(g, node_along(HEDDLE_NODE_SOFTMAX, -1), scores), x),
           "attention");
}

static heddle_value transposed(heddle_value x) {
    return add_permutation(g, x, (int[]){0, 1, 3, 2});
}

static heddle_value softmax(heddle_value x) {
    return ADD_NODE(g, node_along(HEDDLE_NODE_SOFTMAX, -1), x);
}

TEST(shifted_windows_add_their_masks_before_attention) {
    const heddle_value x = begin(SIZES(4, 3, 7, 8));
    heddle_value scores = APPLY(g, MATMUL, times(x, 0.5), transposed(x));
    scores = APPLY(g, ADD, scores, add_parameter(g, SIZES(1, 3, 7, 7), 0, 1));
    scores = APPLY(g, RESHAPE, scores, LIST(g, 2, 2, 3, 7, 7));
    scores = APPLY(g, ADD, add_parameter(g, SIZES(2, 1, 7, 7), 0, 1), scores);
    scores = APPLY(g, RESHAPE, scores, LIST(g, 4, 3, 7, 7));
    expect(APPLY(g, MATMUL, softmax(scores), x), "add attention");
}

TEST(attention_may_have_its_channels_before_its_pixels) {
    const heddle_value x = begin(SIZES(2, 3, 8, 20));
    const heddle_value scores = APPLY(g, MATMUL, transposed(x), x);
    expect(APPLY(g, NEGATE, APPLY(g, MATMUL, x, transposed(softmax(scores)))), "attention negate");
}

/* ---- Views and concatenations ---- */

TEST(a_dense_block_copies_only_its_input) {
    heddle_value parts[4] = {image()}, all = parts[0];
    for (int count = 1; count < 4; count++) {
        parts[count] = conv(all, 3, 4);
        all = add_node(g, node_along(HEDDLE_NODE_CONCAT, 1), parts, count + 1);
    }
    expect(all, "conv copy conv conv");
}

TEST(halves_that_meet_again_are_not_copied) {
    const heddle_value y = conv(image(), 1, 8);
    heddle_node split = node_along(HEDDLE_NODE_SPLIT, 1);
    split.parts = 2;
    const heddle_value first = ADD_NODE(g, split, y);
    split.part = 1;
    const heddle_value second = ADD_NODE(g, split, y),
                       third = APPLY(g, ADD, conv(second, 3, 4), second);
    expect(conv(ADD_NODE(g, node_along(HEDDLE_NODE_CONCAT, 1), first, second, third), 1, 8),
           "conv conv conv");
}

TEST(sizes_and_views_take_no_step) {
    const heddle_value y = conv(image(), 1, 8);
    const heddle_value sizes = APPLY(g, CONCAT, add_sizes(g, y, 0, 2), LIST(g, -1));
    expect(add_linear(g, add_permutation(g, APPLY(g, RESHAPE, y, sizes), (int[]){0, 2, 1}), 3),
           "conv linear");
}

TEST(a_shuffle_leaves_the_channels_last) {
    heddle_node pixels = node_of(HEDDLE_NODE_PIXEL_SHUFFLE),
                channels = node_of(HEDDLE_NODE_CHANNEL_SHUFFLE);
    pixels.factor = channels.groups = 2;
    heddle_value x = image();
    x = conv(ADD_NODE(g, pixels, x), 3, 8);
    expect(conv(ADD_NODE(g, channels, x), 1, 8), "copy conv copy conv");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_convolution_takes_its_batch_norm_sum_and_activation),
        cmocka_unit_test(a_result_that_two_nodes_read_is_made_once),
        cmocka_unit_test(a_tail_reaches_through_a_permutation),
        cmocka_unit_test(a_scale_along_another_axis_is_not_folded),
        cmocka_unit_test(pointwise_nodes_in_a_row_are_one_step),
        cmocka_unit_test(zero_padding_joins_a_convolution_and_no_other_does),
        cmocka_unit_test(a_convolution_takes_the_doubling_of_pixels_and_no_other_resize),
        cmocka_unit_test(parallel_branches_become_one_convolution),
        cmocka_unit_test(branches_merge_through_differences_and_scales),
        cmocka_unit_test(branches_with_other_groups_or_windows_stay_apart),
        cmocka_unit_test(a_mask_stays_a_branch_of_its_own),
        cmocka_unit_test(a_branch_with_a_weight_that_is_not_finite_stays_apart),
        cmocka_unit_test(activations_in_pieces_become_post_ops_but_their_near_misses_do_not),
        cmocka_unit_test(norms_in_pieces_become_one_step),
        cmocka_unit_test(a_norm_in_pieces_over_the_channels_becomes_one_step),
        cmocka_unit_test(attention_in_pieces_stores_no_scores),
        cmocka_unit_test(shifted_windows_add_their_masks_before_attention),
        cmocka_unit_test(attention_may_have_its_channels_before_its_pixels),
        cmocka_unit_test(a_dense_block_copies_only_its_input),
        cmocka_unit_test(halves_that_meet_again_are_not_copied),
        cmocka_unit_test(sizes_and_views_take_no_step),
        cmocka_unit_test(a_shuffle_leaves_the_channels_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
