/* What a sequence promises apart from its arithmetic: memory, special values and errors. */
#include "support/test.h"

#include <math.h>

enum {
    CHANNELS = 20,
    SIZE = 8,
    FLOATS = CHANNELS * SIZE * SIZE,
};

static const float weights[CHANNELS * CHANNELS * 3 * 3];
static const heddle_shape image = {1, CHANNELS, SIZE, SIZE, HEDDLE_NHWC};

static heddle_layer conv_layer(void) {
    heddle_layer layer = HEDDLE_LAYER_INIT;
    layer.source = 0;
    layer.in_channels = layer.out_channels = CHANNELS;
    layer.height = layer.width = (heddle_window){3, 1, 1, 1, 1};
    layer.weight = weights;
    return layer;
}

static heddle_layer pool_layer(void) {
    heddle_layer layer = HEDDLE_LAYER_INIT;
    layer.kind = HEDDLE_LAYER_MAX_POOL;
    layer.source = 0;
    layer.height = layer.width = (heddle_window){2, 2, 1, 0, 0};
    return layer;
}

/* The layer so many times over, each on the result of the one before. */
static heddle_sequence *chain(heddle_layer layer, int length) {
    heddle_sequence *sequence = NULL;
    assert_ok(heddle_sequence_create(&sequence));
    assert_ok(heddle_sequence_add_input(sequence, &layer.source));
    for (int i = 0; i < length; i++)
        assert_ok(heddle_sequence_add_layer(sequence, &layer, &layer.source));
    assert_ok(heddle_sequence_add_output(sequence, layer.source, HEDDLE_NHWC));
    return sequence;
}

static size_t workspace_of_chain(int length) {
    heddle_sequence *sequence = chain(conv_layer(), length);
    heddle_sequence_plan *plan = NULL;
    assert_ok(heddle_sequence_plan_create(sequence, &image, NULL, &plan));
    const size_t bytes = heddle_sequence_plan_workspace_bytes(plan);
    heddle_sequence_plan_free(plan);
    heddle_sequence_free(sequence);
    return bytes;
}

TEST(a_chain_of_any_length_needs_room_for_two_values) {
    assert_int_equal(workspace_of_chain(200), workspace_of_chain(3));
    assert_int_equal(workspace_of_chain(3) - workspace_of_chain(2), FLOATS * sizeof(float));
}

TEST(the_largest_of_a_window_is_nan_wherever_one_stands) {
    heddle_sequence *sequence = chain(pool_layer(), 1);
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    assert_ok(heddle_cpu_probe(&cpu));
    options.cpu = &cpu;
    float x[4][CHANNELS], y[CHANNELS];
    for (int pixel = 0; pixel < 4; pixel++)
        for (int c = 0; c < CHANNELS; c++)
            x[pixel][c] = c % 5 == pixel ? NAN : -INFINITY;
    for (cpu.isa = first_isa(); heddle_isa_name(cpu.isa); cpu.isa = next_isa(cpu.isa)) {
        heddle_sequence_plan *plan = NULL;
        const heddle_shape window = {1, CHANNELS, 2, 2, HEDDLE_NHWC};
        assert_ok(heddle_sequence_plan_create(sequence, &window, &options, &plan));
        assert_ok(heddle_sequence_run(plan, (const float *[]){x[0]}, (float *[]){y}, NULL));
        for (int c = 0; c < CHANNELS; c++)
            assert_true(c % 5 == 4 ? y[c] == -INFINITY : isnan(y[c]));
        heddle_sequence_plan_free(plan);
    }
    heddle_sequence_free(sequence);
}

TEST(the_mean_of_a_large_window_of_equal_values_is_that_value) {
    enum {
        COUNT = 1 << 20
    };
    static float x[COUNT];
    for (int i = 0; i < COUNT; i++)
        x[i] = 0.7f;
    const heddle_shape shapes[] = {{1, 1, 1, COUNT, HEDDLE_NHWC},
                                   {1, 1, COUNT, 1, HEDDLE_NHWC},
                                   {1, 70, 100, 140, HEDDLE_NHWC}};
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    assert_ok(heddle_cpu_probe(&cpu));
    options.cpu = &cpu;
    for (int i = 0; i < 6; i++) {
        const heddle_shape *shape = &shapes[i / 2];
        heddle_layer layer = HEDDLE_LAYER_INIT;
        layer.kind = i % 2 ? HEDDLE_LAYER_AVERAGE_POOL : HEDDLE_LAYER_ADAPTIVE_AVERAGE_POOL;
        layer.height.kernel = shape->height;
        layer.width.kernel = shape->width;
        heddle_sequence *sequence = chain(layer, 1);
        for (cpu.isa = first_isa(); heddle_isa_name(cpu.isa); cpu.isa = next_isa(cpu.isa)) {
            heddle_sequence_plan *plan = NULL;
            float y[70] = {0};
            assert_ok(heddle_sequence_plan_create(sequence, shape, &options, &plan));
            assert_ok(heddle_sequence_run(plan, (const float *[]){x}, (float *[]){y}, NULL));
            assert_memory_equal(y, x, (size_t)shape->channels * sizeof(float));
            heddle_sequence_plan_free(plan);
        }
        heddle_sequence_free(sequence);
    }
}

TEST(a_plan_outlives_another_whose_weights_it_shares) {
    static float x[FLOATS], y[FLOATS];
    heddle_sequence *sequence = chain(conv_layer(), 2);
    heddle_sequence_plan *first = NULL, *second = NULL, *empty = NULL;
    assert_ok(heddle_sequence_plan_create(sequence, &image, NULL, &first));
    assert_ok(heddle_sequence_plan_create(sequence, &image, NULL, &second));
    heddle_sequence_plan_free(first);
    y[FLOATS - 1] = 1;
    assert_ok(heddle_sequence_run(second, (const float *[]){x}, (float *[]){y}, NULL));
    assert_true(y[FLOATS - 1] == 0);
    assert_null(heddle_sequence_plan_conv(second, 0));
    assert_non_null(heddle_conv_plan_algorithm(heddle_sequence_plan_conv(second, 2)));

    const heddle_shape no_images = {0, CHANNELS, SIZE, SIZE, HEDDLE_NCHW};
    assert_ok(heddle_sequence_plan_create(sequence, &no_images, NULL, &empty));
    assert_ok(heddle_sequence_run(empty, (const float *[]){NULL}, (float *[]){NULL}, NULL));
    heddle_sequence_plan_free(empty);
    heddle_sequence_plan_free(second);
    heddle_sequence_free(sequence);
}

static void assert_refused(heddle_layer layer, const char *words) {
    heddle_sequence *sequence = chain(pool_layer(), 0);
    heddle_value value = HEDDLE_NO_VALUE;
    assert_fails(heddle_sequence_add_layer(sequence, &layer, &value), HEDDLE_INVALID, words);
    assert_ok(heddle_sequence_add_input(sequence, &value));
    assert_int_equal(value, 1);
    heddle_sequence_free(sequence);
}

TEST(a_bad_layer_is_refused_and_leaves_no_value) {
    heddle_layer layer = conv_layer();
    layer.source = 1;
    assert_refused(layer, "source is 1, but the sequence has 1 values");
    layer = conv_layer();
    layer.weight = NULL;
    assert_refused(layer, "weight is NULL");
    layer = conv_layer();
    layer.groups = 3;
    assert_refused(layer, "no multiple of groups");
    layer = conv_layer();
    layer.addend = 0;
    assert_refused(layer, "a post-op is a sum");
    layer = conv_layer();
    layer.post_op_count = HEDDLE_MAX_POST_OPS + 1;
    assert_refused(layer, "post_op_count is 9");
    layer = pool_layer();
    layer.width.pad_after = 2;
    assert_refused(layer, "pad_after is 2");
    layer = pool_layer();
    layer.bias = weights;
    assert_refused(layer, "only convolutions and pointwise layers");
    layer = pool_layer();
    layer.kind = HEDDLE_LAYER_CONCAT;
    assert_refused(layer, "parts is NULL");
}

TEST(the_limit_on_entries_holds) {
    heddle_sequence *sequence = chain(pool_layer(), HEDDLE_SEQUENCE_MAX_ENTRIES - 2);
    assert_fails(heddle_sequence_add_output(sequence, 0, HEDDLE_NCHW), HEDDLE_INVALID, "at most");
    heddle_sequence_free(sequence);
}

static void assert_unplanned(heddle_layer layer, heddle_shape shape, size_t max_workspace_bytes,
                             heddle_status status, const char *words) {
    heddle_sequence *sequence = chain(layer, 4);
    heddle_sequence_plan *plan = NULL;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.max_workspace_bytes = max_workspace_bytes;
    assert_fails(heddle_sequence_plan_create(sequence, &shape, &options, &plan), status, words);
    assert_null(plan);
    heddle_sequence_free(sequence);
}

TEST(shapes_that_do_not_fit_name_their_value) {
    const int64_t most = HEDDLE_CONV_MAX_SIZE;
    assert_unplanned(conv_layer(), (heddle_shape){1, 3, SIZE, SIZE, HEDDLE_NCHW}, SIZE_MAX,
                     HEDDLE_INVALID, "value 1: the source's channel count is 3, but must be 20");
    assert_unplanned(pool_layer(), image, SIZE_MAX, HEDDLE_INVALID, "value 4: the height is 0");
    assert_unplanned(pool_layer(), (heddle_shape){most, most, most, most, HEDDLE_NCHW}, SIZE_MAX,
                     HEDDLE_INVALID, "value 0: the element count");
    assert_unplanned(conv_layer(), image, 1000, HEDDLE_UNSUPPORTED, "between layers, needs");
}

/* The layer's second operand is the sequence's second input, of the shape `other`. */
static void assert_mismatched(heddle_layer layer, heddle_shape other, const char *words) {
    heddle_sequence *sequence = chain(layer, 0);
    heddle_value value = HEDDLE_NO_VALUE;
    assert_ok(heddle_sequence_add_input(sequence, &value));
    assert_ok(heddle_sequence_add_layer(sequence, &layer, &value));
    assert_ok(heddle_sequence_add_output(sequence, value, HEDDLE_NHWC));
    heddle_sequence_plan *plan = NULL;
    assert_fails(heddle_sequence_plan_create(sequence, (heddle_shape[]){image, other}, NULL, &plan),
                 HEDDLE_INVALID, words);
    heddle_sequence_free(sequence);
}

TEST(addends_and_parts_must_match_on_every_axis) {
    heddle_layer sum = conv_layer(), concat = HEDDLE_LAYER_INIT;
    sum.post_ops[sum.post_op_count++].kind = HEDDLE_POST_SUM;
    sum.addend = 1;
    concat.kind = HEDDLE_LAYER_CONCAT;
    concat.parts = (const heddle_value[]){0, 1};
    concat.part_count = 2;
    assert_mismatched(
        sum, (heddle_shape){1, 1, SIZE, SIZE, 0},
        "the addend must have the result's sizes; this is the add of 1x20x8x8, 1x1x8x8");
    for (int i = 0; i < 2; i++) {
        const heddle_layer *layer = i ? &concat : &sum;
        assert_mismatched(*layer, (heddle_shape){3, CHANNELS, SIZE, SIZE, 0}, "3x20x8x8");
        assert_mismatched(*layer, (heddle_shape){1, CHANNELS, 1, SIZE, 0}, "1x20x1x8");
        assert_mismatched(*layer, (heddle_shape){1, CHANNELS, SIZE, 3, 0}, "1x20x8x3");
    }
}

TEST(outputs_may_touch_but_not_overlap) {
    static float x[FLOATS], y[2 * FLOATS];
    heddle_sequence *sequence = chain(conv_layer(), 2);
    assert_ok(heddle_sequence_add_output(sequence, 1, HEDDLE_NHWC));
    heddle_sequence_plan *plan = NULL;
    assert_ok(heddle_sequence_plan_create(sequence, &image, NULL, &plan));
    const float *inputs[] = {x};
    assert_ok(heddle_sequence_run(plan, inputs, (float *[]){y, y + FLOATS}, NULL));
    assert_fails(heddle_sequence_run(plan, inputs, (float *[]){y, y + FLOATS - 1}, NULL),
                 HEDDLE_INVALID, "overlaps an output");
    heddle_sequence_plan_free(plan);
    heddle_sequence_free(sequence);
}

TEST(bad_buffers_are_refused) {
    static float x[2 * FLOATS];
    heddle_sequence *sequence = chain(conv_layer(), 2);
    heddle_sequence_plan *plan = NULL;
    assert_ok(heddle_sequence_plan_create(sequence, &image, NULL, &plan));
    const float *inputs[] = {x};
    assert_fails(heddle_sequence_run(plan, inputs, (float *[]){x + 1}, NULL), HEDDLE_INVALID,
                 "overlaps");
    assert_fails(heddle_sequence_run(plan, inputs, (float *[]){NULL}, NULL), HEDDLE_INVALID,
                 "an output is NULL");
    char small[64];
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.workspace = small;
    context.workspace_bytes = sizeof small;
    assert_fails(heddle_sequence_run(plan, inputs, (float *[]){x + FLOATS}, &context),
                 HEDDLE_INVALID, "workspace_bytes is 64");
    heddle_sequence_plan_free(plan);
    heddle_sequence_free(sequence);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_of_any_length_needs_room_for_two_values),
        cmocka_unit_test(the_largest_of_a_window_is_nan_wherever_one_stands),
        cmocka_unit_test(the_mean_of_a_large_window_of_equal_values_is_that_value),
        cmocka_unit_test(a_plan_outlives_another_whose_weights_it_shares),
        cmocka_unit_test(a_bad_layer_is_refused_and_leaves_no_value),
        cmocka_unit_test(the_limit_on_entries_holds),
        cmocka_unit_test(shapes_that_do_not_fit_name_their_value),
        cmocka_unit_test(addends_and_parts_must_match_on_every_axis),
        cmocka_unit_test(outputs_may_touch_but_not_overlap),
        cmocka_unit_test(bad_buffers_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
