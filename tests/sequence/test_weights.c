/* The packed weights of a sequence: how many it holds, caps on them, and preferred algorithms. */
#include "support/conv_case.h"

#include <string.h>

enum {
    CHANNELS = 48,
    LAYERS = 4,
    WEIGHTS = CHANNELS * CHANNELS * 3 * 3,
    LARGEST = 40,
    FLOATS = CHANNELS * LARGEST * LARGEST,
};

static float weights[WEIGHTS], x[FLOATS], y[FLOATS], other_y[FLOATS];

/* Three layers of 3x3 and one of 1x1, which are the values from 1 to 4. */
static heddle_sequence *network(void) {
    uint64_t seed = 1;
    reference_fill(weights, WEIGHTS, &seed);
    reference_fill(x, FLOATS, &seed);
    heddle_sequence *sequence = NULL;
    heddle_layer layer = HEDDLE_LAYER_INIT;
    layer.in_channels = layer.out_channels = CHANNELS;
    layer.weight = weights;
    assert_ok(heddle_sequence_create(&sequence));
    assert_ok(heddle_sequence_add_input(sequence, &layer.source));
    for (int i = 1; i <= LAYERS; i++) {
        const int64_t padding = i < LAYERS;
        layer.height = layer.width = (heddle_window){2 * padding + 1, 1, 1, padding, padding};
        assert_ok(heddle_sequence_add_layer(sequence, &layer, &layer.source));
    }
    assert_ok(heddle_sequence_add_output(sequence, layer.source, HEDDLE_NHWC));
    return sequence;
}

static heddle_status try_plan(heddle_sequence *sequence, int64_t size, const char *algorithm,
                              size_t cap, heddle_sequence_plan **plan) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.algorithm = algorithm;
    options.max_packed_bytes = cap;
    const heddle_shape shape = {1, CHANNELS, size, size, HEDDLE_NHWC};
    return heddle_sequence_plan_create(sequence, &shape, &options, plan);
}

static heddle_sequence_plan *plan_at(heddle_sequence *sequence, int64_t size, const char *algorithm,
                                     size_t cap) {
    heddle_sequence_plan *plan = NULL;
    assert_ok(try_plan(sequence, size, algorithm, cap, &plan));
    return plan;
}

static void run_once(heddle_sequence_plan *plan, float *result) {
    assert_ok(heddle_sequence_run(plan, (const float *[]){x}, &result, NULL));
    heddle_sequence_plan_free(plan);
}

static bool takes(const heddle_sequence_plan *plan, heddle_value value, const char *algorithm) {
    return strstr(heddle_conv_plan_algorithm(heddle_sequence_plan_conv(plan, value)), algorithm);
}

static size_t least_bytes(heddle_sequence *sequence) {
    size_t least = 0;
    assert_ok(heddle_sequence_least_packed_bytes(sequence, NULL, &least));
    return least;
}

TEST(packings_outlive_plans_and_a_size_keeps_its_bits) {
    heddle_sequence *sequence = network();
    assert_int_equal(heddle_sequence_packed_bytes(sequence), 0);
    run_once(plan_at(sequence, 3, NULL, SIZE_MAX), y);
    assert_true(heddle_sequence_packed_bytes(sequence) >= least_bytes(sequence));
    for (int64_t size = 1; size <= LARGEST; size++) {
        run_once(plan_at(sequence, size, NULL, SIZE_MAX), y);
        heddle_sequence_plan_free(plan_at(sequence, 300 - 7 * size, NULL, SIZE_MAX));
        const size_t held = heddle_sequence_packed_bytes(sequence);
        run_once(plan_at(sequence, size, NULL, SIZE_MAX), other_y);
        assert_memory_equal(y, other_y, (size_t)(CHANNELS * size * size) * sizeof(float));
        assert_int_equal(heddle_sequence_packed_bytes(sequence), held);
    }
    heddle_sequence_free(sequence);
}

TEST(a_layer_keeps_three_packings_that_no_plan_reads) {
    heddle_sequence *sequence = network();
    const char *algorithms[] = {"winograd-f6-fused", "winograd-f4-fused", "winograd-f2-fused"};
    for (size_t i = 0; i < HD_COUNT(algorithms); i++)
        heddle_sequence_plan_free(plan_at(sequence, 300, algorithms[i], SIZE_MAX));
    const size_t with_the_largest = heddle_sequence_packed_bytes(sequence);
    heddle_sequence_plan_free(plan_at(sequence, 300, "direct", SIZE_MAX));
    assert_true(heddle_sequence_packed_bytes(sequence) < with_the_largest);
    heddle_sequence_free(sequence);
}

TEST(a_cap_holds_over_all_sizes_and_preferences) {
    const char *algorithms[] = {NULL, "direct", "winograd", "winograd-f6-fused"};
    for (size_t i = 0; i < 3 * HD_COUNT(algorithms); i++) {
        heddle_sequence *sequence = network();
        const size_t cap = least_bytes(sequence) * (1 + i % 3 * 2);
        heddle_sequence_plan *plans[6];
        for (size_t k = 0; k < HD_COUNT(plans); k++) {
            plans[k] =
                plan_at(sequence, (int64_t[]){14, 300, 2, 56, 7, 150}[k], algorithms[i / 3], cap);
            assert_true(heddle_sequence_packed_bytes(sequence) <= cap);
        }
        for (size_t k = 0; k < HD_COUNT(plans); k++)
            heddle_sequence_plan_free(plans[k]);
        heddle_sequence_free(sequence);
    }
}

TEST(a_cap_that_is_too_low_names_the_least) {
    heddle_sequence *sequence = network();
    heddle_sequence_plan *plan = NULL, *large = NULL;
    const size_t least = least_bytes(sequence);
    assert_int_equal(least, 3 * sizeof weights + sizeof weights / 9);
    assert_fails(try_plan(sequence, 14, NULL, least - 1, &plan), HEDDLE_UNSUPPORTED,
                 "the least that will do is 258048 bytes");
    large = plan_at(sequence, 300, "winograd-f6-fused", SIZE_MAX);
    assert_fails(try_plan(sequence, 14, NULL, least, &plan), HEDDLE_UNSUPPORTED, "other plans");
    heddle_sequence_plan_free(large);
    heddle_sequence_plan_free(plan_at(sequence, 14, NULL, least));
    assert_int_equal(heddle_sequence_packed_bytes(sequence), least);
    heddle_sequence_free(sequence);
}

TEST(a_convolution_alone_takes_a_cap_too) {
    const heddle_conv_problem problem = square_problem(CHANNELS, CHANNELS, 200, 3, 1);
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    heddle_conv_plan *plan = NULL;
    options.max_packed_bytes = sizeof weights - 1;
    assert_fails(heddle_conv_plan_create(&problem, &options, &plan), HEDDLE_UNSUPPORTED,
                 "the least that will do is 82944 bytes");
    options.max_packed_bytes++;
    assert_ok(heddle_conv_plan_create(&problem, &options, &plan));
    assert_int_equal(conv_fact(plan, "packed_weights_bytes"), sizeof weights);
    heddle_conv_plan_free(plan);
}

TEST(an_algorithm_is_a_preference) {
    heddle_sequence *sequence = network();
    heddle_sequence_plan *plan = plan_at(sequence, 9, "winograd-f2", SIZE_MAX);
    assert_true(takes(plan, 1, "winograd-f2") && takes(plan, LAYERS, "direct"));
    heddle_sequence_plan_free(plan);
    plan = plan_at(sequence, 200, "direct", SIZE_MAX);
    assert_true(takes(plan, 1, "direct"));
    heddle_sequence_plan_free(plan);
    assert_fails(try_plan(sequence, 9, "wino", SIZE_MAX, &plan), HEDDLE_INVALID, "winograd");
    heddle_sequence_free(sequence);
}

/* As after a batch norm that undoes a mean filter's division. */
TEST(an_algorithm_gives_way_on_a_slice_of_the_channels) {
    heddle_sequence_free(network()); /* for its numbers */
    heddle_sequence *sequence = NULL;
    heddle_node split = HEDDLE_NODE_INIT;
    split.kind = HEDDLE_NODE_SPLIT;
    split.operand_count = split.axis = split.part = 1;
    split.parts = 3;
    heddle_value input;
    split.operands = &input;
    heddle_layer layer = HEDDLE_LAYER_INIT;
    layer.in_channels = CHANNELS / split.parts;
    layer.out_channels = CHANNELS;
    layer.height = layer.width = (heddle_window){3, 1, 1, 1, 1};
    layer.weight = weights;
    assert_ok(heddle_sequence_create(&sequence));
    assert_ok(heddle_sequence_add_input(sequence, &input));
    assert_ok(heddle_sequence_add_node(sequence, &split, &layer.source));
    assert_ok(heddle_sequence_add_layer(sequence, &layer, &layer.source));
    assert_ok(heddle_sequence_add_output(sequence, layer.source, HEDDLE_NHWC));
    run_once(plan_at(sequence, LARGEST, "direct-few-inputs", SIZE_MAX), y);
    run_once(plan_at(sequence, LARGEST, NULL, SIZE_MAX), other_y);
    for (int64_t i = 0; i < FLOATS; i++)
        assert_true(y[i] == other_y[i]);
    heddle_sequence_free(sequence);
}

TEST(weights_that_their_scale_makes_whole_get_an_exact_algorithm) {
    float scale[CHANNELS];
    fill(weights, WEIGHTS, 0.125F);
    for (int whole = 0; whole < 2; whole++) {
        fill(scale, CHANNELS, 8);
        scale[CHANNELS - 1] = whole ? 16 : 3;
        heddle_sequence *sequence = NULL;
        heddle_layer layer = HEDDLE_LAYER_INIT;
        layer.in_channels = layer.out_channels = CHANNELS;
        layer.height = layer.width = (heddle_window){3, 1, 1, 1, 1};
        layer.weight = weights;
        layer.scale = scale;
        assert_ok(heddle_sequence_create(&sequence));
        assert_ok(heddle_sequence_add_input(sequence, &layer.source));
        assert_ok(heddle_sequence_add_layer(sequence, &layer, &layer.source));
        assert_ok(heddle_sequence_add_output(sequence, layer.source, HEDDLE_NHWC));
        heddle_sequence_plan *plan = plan_at(sequence, 200, NULL, SIZE_MAX);
        assert_true(takes(plan, layer.source, whole ? "direct" : "winograd"));
        heddle_sequence_plan_free(plan);
        heddle_sequence_free(sequence);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packings_outlive_plans_and_a_size_keeps_its_bits),
        cmocka_unit_test(a_layer_keeps_three_packings_that_no_plan_reads),
        cmocka_unit_test(a_cap_holds_over_all_sizes_and_preferences),
        cmocka_unit_test(a_cap_that_is_too_low_names_the_least),
        cmocka_unit_test(a_convolution_alone_takes_a_cap_too),
        cmocka_unit_test(an_algorithm_is_a_preference),
        cmocka_unit_test(an_algorithm_gives_way_on_a_slice_of_the_channels),
        cmocka_unit_test(weights_that_their_scale_makes_whole_get_an_exact_algorithm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
