/* Casts between float32 and bfloat16, which must really round. */
#include "check/reference/compare.h"
#include "check/reference/values.h"
#include "support/test.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    MOST = 5001
};

static heddle_sequence *sequence;
static float x[MOST], y[MOST];
static uint16_t halves[MOST];

static heddle_value add(heddle_node_kind kind, heddle_dtype dtype, heddle_value a, heddle_value b) {
    heddle_node node = HEDDLE_NODE_INIT;
    node.kind = kind;
    node.dtype = dtype;
    node.operands = (heddle_value[]){a, b};
    node.operand_count = b == HEDDLE_NO_VALUE ? 1 : 2;
    heddle_value result = HEDDLE_NO_VALUE;
    assert_ok(heddle_sequence_add_node(sequence, &node, &result));
    return result;
}

static heddle_value cast(heddle_value value, heddle_dtype dtype) {
    return add(HEDDLE_NODE_CAST, dtype, value, HEDDLE_NO_VALUE);
}

static double rounded(double value) {
    return reference_round(HEDDLE_BFLOAT16, value);
}

static void assert_same(double actual, double expected) {
    if (actual != expected && !(isnan(actual) && isnan(expected)))
        fail_msg("%a is not %a", actual, expected);
}

/* It begins with ties, the largest float, a denormal and what is not finite. */
static heddle_value begin(bool known) {
    static const float edges[] = {257, 259, -FLT_MAX, 0x1p-130F, INFINITY, NAN};
    reference_fill(x, MOST, &(uint64_t){1});
    for (size_t i = 0; i < HD_COUNT(edges); i++)
        x[i] = edges[i];
    heddle_value input = HEDDLE_NO_VALUE;
    assert_ok(heddle_sequence_create(&sequence));
    assert_ok(
        (known ? heddle_sequence_add_known_input : heddle_sequence_add_input)(sequence, &input));
    return input;
}

/* Into `y` and `halves`. */
static void run(int64_t count, heddle_value wide, heddle_value narrow) {
    assert_ok(heddle_sequence_add_output(sequence, wide, HEDDLE_NCHW));
    assert_ok(heddle_sequence_add_output(sequence, narrow, HEDDLE_NCHW));
    const heddle_tensor input = heddle_dense_tensor(HEDDLE_FLOAT32, 1, &count, x);
    heddle_sequence_plan *plan = NULL;
    assert_ok(heddle_sequence_plan_tensors(sequence, &input, NULL, NULL, &plan));
    assert_fails(heddle_sequence_run(plan, (const float *[]){x}, (float *[]){y, y}, NULL),
                 HEDDLE_INVALID, "bfloat16, which needs heddle_sequence_run_tensors");
    assert_ok(heddle_sequence_run_tensors(plan, (const void *[]){x}, (void *[]){y, halves}, NULL));
    heddle_sequence_plan_free(plan);
    heddle_sequence_free(sequence);
}

TEST(a_value_minus_its_cast_is_the_error_of_rounding) {
    for (int known = 0; known < 2; known++) {
        const int64_t count = known ? HEDDLE_MAX_KNOWN_ELEMENTS : MOST;
        const heddle_value input = begin(known), narrow = cast(input, HEDDLE_BFLOAT16);
        run(count, add(HEDDLE_NODE_SUBTRACT, HEDDLE_FLOAT32, narrow, input), narrow);
        for (int64_t i = 0; i < count; i++) {
            assert_same(y[i], rounded(x[i]) - x[i]);
            assert_same((double)reference_get(HEDDLE_BFLOAT16, halves, i), rounded(x[i]));
        }
    }
}

TEST(a_result_is_the_same_as_an_output_and_cast_to_float32) {
    for (int known = 0; known < 2; known++) {
        const int64_t count = known ? HEDDLE_MAX_KNOWN_ELEMENTS : MOST;
        const heddle_value narrow = cast(begin(known), HEDDLE_BFLOAT16);
        const heddle_value square = add(HEDDLE_NODE_MULTIPLY, HEDDLE_FLOAT32, narrow, narrow);
        run(count, cast(cast(square, HEDDLE_FLOAT32), HEDDLE_FLOAT32), square);
        for (int64_t i = 0; i < count; i++) {
            assert_same(y[i], rounded(rounded(x[i]) * rounded(x[i])));
            assert_same((double)reference_get(HEDDLE_BFLOAT16, halves, i), y[i]);
        }
    }
}

/* A pointwise layer, with weights from `x` or `halves`. */
static void expect_on_amx(heddle_dtype dtype, const char *algorithm) {
    heddle_value input = HEDDLE_NO_VALUE, weight = HEDDLE_NO_VALUE;
    const heddle_tensor weights = heddle_dense_tensor(dtype, 4, (int64_t[]){64, 64, 1, 1},
                                                      dtype == HEDDLE_FLOAT32 ? (void *)x : halves);
    heddle_tensor image = heddle_dense_tensor(dtype, 4, (int64_t[]){1, 64, 32, 32}, NULL);
    memcpy(image.strides, (int64_t[]){65536, 1, 2048, 64}, 4 * sizeof(int64_t));
    assert_ok(heddle_sequence_create(&sequence));
    assert_ok(heddle_sequence_add_input(sequence, &input));
    assert_ok(heddle_sequence_add_constant(sequence, &weights, &weight));
    const heddle_value result = add(HEDDLE_NODE_CONV, dtype, input, weight);
    assert_ok(heddle_sequence_add_output(sequence, result, HEDDLE_NHWC));

    const heddle_cpu cpu = cpu_with(HEDDLE_ISA_AVX512);
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cpu = &cpu;
    heddle_sequence_plan *plan = NULL;
    assert_ok(heddle_sequence_plan_tensors(sequence, &image, &options, NULL, &plan));
    const int64_t step = heddle_sequence_plan_step_of(plan, result);
    assert_string_equal(heddle_sequence_plan_step(plan, step)->algorithm, algorithm);
    heddle_sequence_plan_free(plan);
    heddle_sequence_free(sequence);
}

TEST(only_a_layer_of_bfloat16_takes_one_product) {
    if (!has_amx())
        skip();
    reference_fill(x, MOST, &(uint64_t){1});
    expect_on_amx(HEDDLE_FLOAT32, "split-general");
    for (int64_t i = 0; i < MOST; i++)
        reference_set(HEDDLE_BFLOAT16, halves, i, x[i]);
    expect_on_amx(HEDDLE_BFLOAT16, "direct-bfloat16");
}

TEST(no_other_cast_runs) {
    heddle_node node = HEDDLE_NODE_INIT;
    node.kind = HEDDLE_NODE_CAST;
    node.operands = &(heddle_value){0};
    node.operand_count = 1;
    heddle_operand result;
    assert_fails(heddle_node_supported(&node, &(heddle_operand){HEDDLE_FLOAT16, false}, &result),
                 HEDDLE_UNSUPPORTED, "between float32 and bfloat16");
    node.dtype = HEDDLE_INT32;
    assert_fails(heddle_node_supported(&node, &(heddle_operand){HEDDLE_BFLOAT16, false}, &result),
                 HEDDLE_UNSUPPORTED, "between float32 and bfloat16");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_minus_its_cast_is_the_error_of_rounding),
        cmocka_unit_test(a_result_is_the_same_as_an_output_and_cast_to_float32),
        cmocka_unit_test(only_a_layer_of_bfloat16_takes_one_product),
        cmocka_unit_test(no_other_cast_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
