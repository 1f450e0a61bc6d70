/* What is particular to float16 and bfloat16. test_random.c takes them through every shape. */
#include "check/reference/values.h"
#include "support/conv_case.h"

#include <math.h>
#include <stdlib.h>

static const char *const passes[] = {"forward", "backward-data", "backward-weights"};
static const char *const dtypes[] = {"float16", "bfloat16"};

static heddle_conv_problem layer(const char *pass, const char *dtype, const char *layout) {
    return problem_from("pass=%s dtype=%s layout=%s batch=2 channels=24:32 size=18x17 kernel=3x3 "
                        "padding=1:1x1:1",
                        pass, dtype, layout);
}

/* Direct convolution can do no better than to round the exact result. */
static double least_error(const conv_case *c) {
    float *rounded = calloc((size_t)c->sizes.result, sizeof *rounded);
    assert_non_null(rounded);
    for (int64_t i = 0; i < c->sizes.result; i++)
        rounded[i] = (float)reference_round(c->problem.dtype, c->expected[i]);
    const double error = reference_error(rounded, c->expected, c->sizes.result);
    free(rounded);
    return error;
}

TEST(winograd_errs_no_more_than_rounding_does) {
    for (size_t i = 0; i < HD_COUNT(passes) * HD_COUNT(dtypes); i++) {
        const heddle_conv_problem problem = layer(passes[i / 2], dtypes[i % 2], "nhwc");
        conv_case c = case_create(&problem, i, false);
        heddle_conv_plan *plan = plan_for(&problem, "winograd", 2);
        case_expect(&c);
        case_run(&c, plan, NULL);
        case_compare(&c, plan, solver_of(plan)->error_bound);
        assert_true(reference_error(c.result, c.expected, c.sizes.result) <=
                    1.01 * least_error(&c));
        heddle_conv_plan_free(plan);
        case_free(&c);
    }
}

TEST(outliers_nan_and_infinities_stay_in_their_windows) {
    for (size_t i = 0; i < HD_COUNT(passes) * HD_COUNT(dtypes); i++) {
        const heddle_conv_problem problem =
            layer(passes[i / 2], dtypes[i % 2], i % 3 ? "nhwc" : "nchw");
        conv_case c = case_create(&problem, i, false);
        fill(c.x, c.sizes.x / 4, 0);
        c.x[c.sizes.x / 2] = c.dy[c.sizes.y / 3] =
            problem.dtype == HEDDLE_FLOAT16 ? 0x1p12F : 0x1p40F;
        c.x[c.sizes.x - 100] = c.dy[7] = NAN;
        c.x[c.sizes.x - 3000] = c.dy[c.sizes.y - 1] = -INFINITY;
        case_check_all(&c, 1e-6, 1e-5);
        case_free(&c);
    }
}

/* 3x3 ones over 16 channels of 1,024, whose sums pass 65,504. */
TEST(float16_overflows_only_in_its_result) {
    const heddle_conv_problem problem =
        problem_from("dtype=float16 layout=nhwc channels=16:16 size=12x12 kernel=3x3");
    heddle_conv_problem scaled = problem;
    scaled.post_ops[scaled.post_op_count++] = (heddle_post_op){HEDDLE_POST_LINEAR, .scale = 0.25F};
    for (int fits = 0; fits < 2; fits++) {
        conv_case c = case_create(fits ? &scaled : &problem, 1, false);
        heddle_conv_plan *plan = plan_for(&c.problem, NULL, 1);
        fill(c.x, c.sizes.x, 1024);
        fill(c.weights, c.sizes.weights, 1);
        case_run(&c, plan, NULL);
        for (int64_t i = 0; i < c.sizes.result; i++)
            assert_true(c.result[i] == (fits ? 9 * 16 * 256 : INFINITY));
        heddle_conv_plan_free(plan);
        case_free(&c);
    }
}

TEST(masks_and_counters_are_exact_under_auto) {
    for (size_t i = 0; i < 2 * HD_COUNT(passes); i++) {
        heddle_conv_problem problem =
            problem_from("pass=%s dtype=bfloat16 layout=nhwc channels=48:48 size=30x30 kernel=3x3",
                         passes[i / 2]);
        problem.packed_weights = i % 2;
        conv_case c = case_create(&problem, i, true);
        heddle_conv_plan *plan = plan_for(&problem, NULL, 1);
        const char *algorithm = heddle_conv_plan_algorithm(plan);
        if (!needs_matrix_units(algorithm))
            assert_string_equal(algorithm, "winograd-widening");
        case_expect(&c);
        case_run(&c, plan, NULL);
        for (int64_t k = 0; k < c.sizes.result; k++)
            assert_true(c.result[k] == reference_round(HEDDLE_BFLOAT16, c.expected[k]));
        heddle_conv_plan_free(plan);
        case_free(&c);
    }
}

TEST(the_bias_has_a_gradient_of_its_own_and_an_empty_batch_has_zeros) {
    heddle_conv_problem problem = layer("backward-weights", "bfloat16", "nchw");
    for (problem.batch = 0; problem.batch <= 1; problem.batch++) {
        conv_case c = case_create(&problem, 1, false);
        c.with_bias = true;
        c.bias_alone = problem.batch;
        case_check_all(&c, 1e-6, 1e-5);
        case_free(&c);
    }
}

TEST(a_plan_keeps_a_cap_on_its_workspace) {
    for (size_t i = 0; i < HD_COUNT(passes); i++) {
        const heddle_conv_problem problem = layer(passes[i], "bfloat16", "nhwc");
        heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
        options.threads = 1;
        options.arithmetic = HEDDLE_ARITHMETIC_FLOAT32; /* which widens a slab at a time */
        heddle_conv_plan *plan = NULL;
        assert_ok(heddle_conv_plan_create(&problem, &options, &plan));
        options.max_workspace_bytes = heddle_conv_plan_workspace_bytes(plan) * 2 / 3;
        heddle_conv_plan_free(plan);
        assert_ok(heddle_conv_plan_create(&problem, &options, &plan));
        assert_in_range(heddle_conv_plan_workspace_bytes(plan), 1, options.max_workspace_bytes);
        conv_case c = case_create(&problem, i, false);
        case_expect(&c);
        case_run(&c, plan, NULL);
        case_compare(&c, plan, 1e-5);
        heddle_conv_plan_free(plan);
        case_free(&c);
    }
}

TEST(the_workspace_does_not_grow_with_the_image) {
    for (size_t i = 0; i < HD_COUNT(passes); i++) {
        const heddle_conv_problem problem =
            problem_from("pass=%s dtype=bfloat16 layout=nhwc channels=32:32 size=192x192x192 "
                         "kernel=3x3x3 padding=1:1x1:1x1:1",
                         passes[i]);
        heddle_conv_plan *plan = plan_for(&problem, NULL, 2);
        assert_in_range(heddle_conv_plan_workspace_bytes(plan), 1, 64 << 20);
        heddle_conv_plan_free(plan);
    }
}

TEST(other_types_and_the_short_forms_are_refused) {
    heddle_conv_problem problem = problem_from("channels=1:1 size=1x1");
    heddle_conv_plan *plan = NULL;
    problem.dtype = HEDDLE_FLOAT64;
    assert_fails(heddle_conv_plan_create(&problem, NULL, &plan), HEDDLE_UNSUPPORTED, "float64");
    problem.dtype = HEDDLE_BFLOAT16;
    plan = plan_for(&problem, NULL, 1);

    float values[3] = {0};
    const heddle_conv_args args = {sizeof args, values, .weight = values + 1, .y = values + 2};
    assert_fails(heddle_conv_run(plan, &args, NULL), HEDDLE_INVALID, "heddle_conv_run_tensors");
    assert_fails(heddle_conv_pack(plan, values, NULL, &(heddle_conv_packed *){NULL}),
                 HEDDLE_INVALID, "heddle_conv_pack_tensor");
    const heddle_conv_tensors odd = {sizeof odd, (char *)values + 1, .weight = values + 1,
                                     .y = values + 2};
    assert_fails(heddle_conv_run_tensors(plan, &odd, NULL), HEDDLE_INVALID, "no multiple of 2");
    heddle_conv_plan_free(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(winograd_errs_no_more_than_rounding_does),
        cmocka_unit_test(outliers_nan_and_infinities_stay_in_their_windows),
        cmocka_unit_test(float16_overflows_only_in_its_result),
        cmocka_unit_test(masks_and_counters_are_exact_under_auto),
        cmocka_unit_test(the_bias_has_a_gradient_of_its_own_and_an_empty_batch_has_zeros),
        cmocka_unit_test(a_plan_keeps_a_cap_on_its_workspace),
        cmocka_unit_test(the_workspace_does_not_grow_with_the_image),
        cmocka_unit_test(other_types_and_the_short_forms_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
