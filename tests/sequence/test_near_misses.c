/* Graphs that differ from a pattern of fusion in one setting, which random graphs seldom draw.
 * However the plan runs them, they must keep their own values. */
#include "support/graphs/recipes.h"

#include <stdlib.h>

static int64_t first_choice(int64_t count) {
    (void)count;
    return 0;
}

/* Its square images let an axis be mistaken for the other. */
static void check(recipe *draw) {
    graph *g = calloc(1, sizeof *g);
    *g = (graph){first_choice, .most_elements = 100000};
    const heddle_value x = add_source(g, (reference_tensor){HEDDLE_FLOAT32, 4, {2, 4, 8, 8}, NULL});
    g->outputs[g->output_count++] = (graph_output){draw(g, x), .is_free = true};
    graph_build_sequence(g);
    heddle_sequence_plan *plan =
        graph_check(g, &(heddle_plan_options)HEDDLE_PLAN_OPTIONS_INIT, NULL);
    assert_non_null(plan);
    heddle_sequence_plan_free(plan);
    graph_free(g);
}

/* ---- Activations ---- */

static heddle_value activated(graph *g, heddle_value x, heddle_post_op op) {
    heddle_node node = node_of(HEDDLE_NODE_ACTIVATION);
    node.activation = op;
    return ADD_NODE(g, node, x);
}

static heddle_value mish_of_a_steeper_softplus(graph *g, heddle_value x) {
    const heddle_value soft = activated(g, x, (heddle_post_op){HEDDLE_POST_SOFTPLUS, .scale = 2});
    return APPLY(g, MULTIPLY, x, add_activation(g, soft, HEDDLE_POST_TANH));
}

static heddle_value hardswish_of_a_narrower_ramp(graph *g, heddle_value x) {
    return APPLY(g, MULTIPLY, x,
                 activated(g, x, (heddle_post_op){HEDDLE_POST_HARDSIGMOID, .high = 5}));
}

static heddle_value hardswish_of_a_lower_clamp(graph *g, heddle_value x) {
    const heddle_value gate = activated(g, APPLY(g, ADD, x, add_scalar(g, 3)),
                                        (heddle_post_op){HEDDLE_POST_CLAMP, .high = 3});
    return APPLY(g, DIVIDE, APPLY(g, MULTIPLY, x, gate), add_scalar(g, 6));
}

TEST(a_gate_with_other_numbers_is_another_activation) {
    check(mish_of_a_steeper_softplus);
    check(hardswish_of_a_narrower_ramp);
    check(hardswish_of_a_lower_clamp);
}

/* ---- Norms ---- */

static heddle_value shifted_norm(graph *g, heddle_value x) {
    x = APPLY(g, INSTANCE_NORM, x);
    return APPLY(g, ADD, x, add_along(g, x, 1, 1));
}

static heddle_value weight_after_bias(graph *g, heddle_value x) {
    return APPLY(g, MULTIPLY, shifted_norm(g, x), add_along(g, x, 1, 2));
}

static heddle_value two_biases(graph *g, heddle_value x) {
    return APPLY(g, ADD, shifted_norm(g, x), add_along(g, x, 1, 2));
}

static heddle_value two_weights(graph *g, heddle_value x) {
    const heddle_value y = APPLY(g, MULTIPLY, APPLY(g, INSTANCE_NORM, x), add_along(g, x, 1, 2));
    return APPLY(g, MULTIPLY, y, add_along(g, x, 1, 3));
}

TEST(a_norm_takes_one_weight_and_then_one_bias) {
    check(weight_after_bias);
    check(two_biases);
    check(two_weights);
}

/* ---- Attention ---- */

static heddle_value softmax_over_the_queries(graph *g, heddle_value x) {
    const heddle_value scores = APPLY(g, MATMUL, x, add_permutation(g, x, (int[]){0, 1, 3, 2}));
    return APPLY(g, MATMUL, ADD_NODE(g, node_along(HEDDLE_NODE_SOFTMAX, -2), scores), x);
}

TEST(attention_has_its_softmax_over_the_keys) {
    check(softmax_over_the_queries);
}

/* ---- Convolutions ---- */

static heddle_value two_branches(graph *g, heddle_value x, heddle_window a, heddle_window b) {
    heddle_node first = plain_conv(g, x, 3, 1, 1), second = first;
    first.windows[0] = a;
    second.windows[0] = b;
    const heddle_value y = add_conv(g, first, x, 4);
    return APPLY(g, ADD, y, add_conv(g, second, x, 4));
}

static heddle_value branches_of_other_dilations(graph *g, heddle_value x) {
    return two_branches(g, x, (heddle_window){3, 1, 1, 1, 1}, (heddle_window){3, 1, 2, 1, 3});
}

static heddle_value branches_of_other_strides(graph *g, heddle_value x) {
    return two_branches(g, x, (heddle_window){3, 4, 1, 1, 1}, (heddle_window){3, 5, 1, 1, 1});
}

TEST(branches_whose_windows_only_begin_alike_are_not_one_convolution) {
    check(branches_of_other_dilations);
    check(branches_of_other_strides);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gate_with_other_numbers_is_another_activation),
        cmocka_unit_test(a_norm_takes_one_weight_and_then_one_bias),
        cmocka_unit_test(attention_has_its_softmax_over_the_keys),
        cmocka_unit_test(branches_whose_windows_only_begin_alike_are_not_one_convolution),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
