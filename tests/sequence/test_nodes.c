/* What a sequence of nodes tells its caller: what it supports, why it refuses, and its steps. */
#include "support/test.h"

#include <math.h>
#include <string.h>

enum {
    CHANNELS = 8,
    SIZE = 6,
    FLOATS = CHANNELS * SIZE * SIZE,
};

static const float weights[CHANNELS * CHANNELS * 3 * 3];

static heddle_node node_of(heddle_node_kind kind, const heddle_value *operands, int64_t count) {
    heddle_node node = HEDDLE_NODE_INIT;
    node.kind = kind;
    node.operands = operands;
    node.operand_count = count;
    return node;
}

/* ---- Asking first ---- */

static const heddle_operand tensor = {HEDDLE_FLOAT32, false}, list = {HEDDLE_INT64, true};
static heddle_operand answer;

static heddle_status ask(heddle_node_kind kind, heddle_operand a, heddle_operand b, int64_t count) {
    const heddle_node node = node_of(kind, (heddle_value[]){0, 0}, count);
    return heddle_node_supported(&node, (heddle_operand[]){a, b}, &answer);
}

TEST(the_answer_describes_the_result) {
    const heddle_operand halves = {HEDDLE_FLOAT16, false};
    assert_ok(ask(HEDDLE_NODE_RESHAPE, halves, list, 2));
    assert_true(answer.dtype == HEDDLE_FLOAT16 && !answer.known);
    assert_ok(ask(HEDDLE_NODE_SHAPE, halves, halves, 1));
    assert_true(answer.dtype == HEDDLE_INT64 && answer.known);
    assert_ok(ask(HEDDLE_NODE_DIVIDE, list, list, 2));
    assert_true(answer.dtype == HEDDLE_INT64 && answer.known);
    assert_ok(ask(HEDDLE_NODE_CAST, list, list, 1));
    assert_true(answer.dtype == HEDDLE_FLOAT32 && answer.known);
    assert_ok(ask(HEDDLE_NODE_ADD, tensor, (heddle_operand){HEDDLE_FLOAT32, true}, 2));
    assert_true(answer.dtype == HEDDLE_FLOAT32 && !answer.known);
}

TEST(a_refusal_names_the_operand_and_what_it_lacks) {
    const heddle_operand indices = {HEDDLE_INT64, false};
    assert_fails(ask(HEDDLE_NODE_SOFTMAX, indices, tensor, 1), HEDDLE_UNSUPPORTED,
                 "`x` is int64, and must be float32");
    assert_fails(ask(HEDDLE_NODE_RESHAPE, tensor, indices, 2), HEDDLE_UNSUPPORTED, "must be known");
    assert_fails(ask(HEDDLE_NODE_ADD, list, indices, 2), HEDDLE_UNSUPPORTED, "must be float32");
    assert_fails(ask(HEDDLE_NODE_CONCAT, tensor, list, 2), HEDDLE_UNSUPPORTED,
                 "first operand's type");
    assert_fails(ask(HEDDLE_NODE_CAST, indices, list, 1), HEDDLE_UNSUPPORTED, "must be known");
    assert_fails(ask(HEDDLE_NODE_CONV, tensor, tensor, 1), HEDDLE_INVALID,
                 "needs its operand `weight`");
    assert_fails(ask(HEDDLE_NODE_EXP, tensor, tensor, 2), HEDDLE_INVALID, "operand_count is 2");
    assert_fails(ask(HEDDLE_NODE_CAST + 1000, tensor, tensor, 1), HEDDLE_INVALID,
                 "no kind of node");
}

TEST(every_kind_has_a_name_of_its_own) {
    assert_null(heddle_node_kind_name(-1));
    assert_string_equal(heddle_node_kind_name(HEDDLE_NODE_LAYER_NORM), "layer_norm");
    for (int kind = 0; heddle_node_kind_name(kind); kind++)
        for (int other = 0; other < kind; other++)
            assert_string_not_equal(heddle_node_kind_name(kind), heddle_node_kind_name(other));
}

/* ---- A small network ---- */

typedef struct {
    heddle_sequence *sequence;
    heddle_value input, conv, activation, sizes, view, mean;
} network;

static heddle_value add(const network *net, heddle_node node, const char *name) {
    char own[16] = ""; /* which the sequence must copy */
    node.name = name ? strncpy(own, name, sizeof own - 1) : NULL;
    heddle_value value = HEDDLE_NO_VALUE;
    assert_ok(heddle_sequence_add_node(net->sequence, &node, &value));
    memset(own, '?', sizeof own - 1);
    return value;
}

static network build_network(void) {
    network net = {0};
    assert_ok(heddle_sequence_create(&net.sequence));
    assert_ok(heddle_sequence_add_input(net.sequence, &net.input));
    const heddle_tensor weight =
        heddle_dense_tensor(HEDDLE_FLOAT32, 4, (int64_t[]){CHANNELS, CHANNELS, 3, 3}, weights);
    heddle_value operands[] = {net.input, HEDDLE_NO_VALUE};
    assert_ok(heddle_sequence_add_constant(net.sequence, &weight, &operands[1]));
    heddle_node conv = node_of(HEDDLE_NODE_CONV, operands, 2);
    conv.padding = HEDDLE_PADDING_SAME_UPPER;
    net.conv = add(&net, conv, "stem.conv");
    heddle_node activation = node_of(HEDDLE_NODE_ACTIVATION, &net.conv, 1);
    activation.activation.kind = HEDDLE_POST_SIGMOID;
    net.activation = add(&net, activation, "stem.act");
    assert_ok(heddle_sequence_add_known_input(net.sequence, &net.sizes));
    net.view =
        add(&net, node_of(HEDDLE_NODE_RESHAPE, (heddle_value[]){net.activation, net.sizes}, 2),
            "head.view");
    net.mean = add(&net, node_of(HEDDLE_NODE_REDUCE_MEAN, &net.view, 1), NULL);
    assert_ok(heddle_sequence_add_output(net.sequence, net.mean, HEDDLE_NCHW));
    return net;
}

static heddle_status plan_network(const network *net, int64_t channels, int64_t pixels,
                                  heddle_sequence_plan **plan) {
    const int64_t target[] = {CHANNELS, pixels};
    const heddle_tensor inputs[] = {
        {HEDDLE_FLOAT32, 4, {1, channels, SIZE, SIZE}, {0, 1, SIZE * channels, channels}, NULL},
        heddle_dense_tensor(HEDDLE_INT64, 1, (int64_t[]){2}, target)};
    return heddle_sequence_plan_tensors(net->sequence, inputs, NULL, NULL, plan);
}

TEST(a_graph_that_cannot_be_planned_names_the_node_and_the_shapes) {
    const network net = build_network();
    heddle_sequence_plan *plan = NULL;
    assert_fails(plan_network(&net, 3, -1, &plan), HEDDLE_INVALID, "value 2: ");
    assert_non_null(strstr(heddle_error_message(), "the conv `stem.conv` of 1x3x6x6, 8x8x3x3"));
    assert_fails(plan_network(&net, CHANNELS, 35, &plan), HEDDLE_INVALID, "value 5: ");
    assert_non_null(strstr(heddle_error_message(), "the reshape `head.view` of 1x8x6x6"));
    assert_non_null(strstr(heddle_error_message(), "8x35"));
    assert_null(plan);
    heddle_sequence_free(net.sequence);
}

TEST(steps_say_whose_work_they_do) {
    const network net = build_network();
    heddle_sequence_plan *plan = NULL;
    assert_ok(plan_network(&net, CHANNELS, -1, &plan));
    const heddle_step *conv = heddle_sequence_plan_step(plan, 0),
                      *mean = heddle_sequence_plan_step(plan, 1);
    assert_null(heddle_sequence_plan_step(plan, 2));
    assert_null(heddle_sequence_plan_step(plan, -1));
    assert_string_equal(conv->name, "stem.conv");
    assert_string_equal(conv->algorithm,
                        heddle_conv_plan_algorithm(heddle_sequence_plan_conv(plan, net.conv)));
    assert_true(conv->value == net.conv && conv->multiply_adds == FLOATS * CHANNELS * 9);
    assert_string_equal(mean->name, "reduce_mean");
    assert_true(mean->value == net.mean && mean->bytes == (FLOATS + 1) * sizeof(float));

    const int64_t steps[][2] = {{net.input, -1},      {net.conv, 0}, {net.activation, 0},
                                {net.sizes, -1},      {net.mean, 1}, {net.mean + 1, -1},
                                {HEDDLE_NO_VALUE, -1}};
    for (size_t i = 0; i < HD_COUNT(steps); i++)
        assert_int_equal(heddle_sequence_plan_step_of(plan, steps[i][0]), steps[i][1]);

    static const float x[FLOATS];
    float y = 0;
    double seconds[] = {NAN, NAN, NAN};
    assert_ok(
        heddle_sequence_profile(plan, (const void *[]){x, NULL}, (void *[]){&y}, NULL, seconds));
    assert_true(y == 0.5F && seconds[0] >= 0 && seconds[1] >= 0 && isnan(seconds[2]));
    assert_fails(
        heddle_sequence_profile(plan, (const void *[]){x, NULL}, (void *[]){&y}, NULL, NULL),
        HEDDLE_INVALID, "seconds is NULL");
    heddle_sequence_plan_free(plan);
    heddle_sequence_free(net.sequence);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_answer_describes_the_result),
        cmocka_unit_test(a_refusal_names_the_operand_and_what_it_lacks),
        cmocka_unit_test(every_kind_has_a_name_of_its_own),
        cmocka_unit_test(a_graph_that_cannot_be_planned_names_the_node_and_the_shapes),
        cmocka_unit_test(steps_say_whose_work_they_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
