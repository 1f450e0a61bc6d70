/* Direct convolution skips the zeros of its source, and no result may show that. */
#include "matmul/matmul.h"
#include "support/conv_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Sets of every width with panels left over, words and pieces that end unevenly, taps and phases.
 */
static heddle_conv_problem problem_at(int index) {
    static const struct {
        int64_t sources, results, size, kernel, stride;
    } layers[] = {{64, 64, 8, 1, 1},   {75, 80, 9, 1, 1},  {48, 125, 7, 1, 1}, {200, 256, 10, 1, 1},
                  {1100, 96, 6, 1, 1}, {50, 64, 13, 3, 2}, {130, 64, 6, 3, 1}, {64, 72, 14, 1, 2}};
    const int layer = index / 2;
    const bool backward = index % 2;
    heddle_conv_problem problem =
        square_problem(backward ? layers[layer].results : layers[layer].sources,
                       backward ? layers[layer].sources : layers[layer].results, layers[layer].size,
                       layers[layer].kernel, layers[layer].kernel / 2);
    problem.pass = backward ? HEDDLE_CONV_BACKWARD_DATA : HEDDLE_CONV_FORWARD;
    problem.height.stride = problem.width.stride = layers[layer].stride;
    problem.layout = index % 5 == 4 ? HEDDLE_NCHW : HEDDLE_NHWC;
    problem.post_ops[0] = (heddle_post_op)HEDDLE_POST_OP_INIT(HEDDLE_POST_SUM);
    problem.post_ops[1] =
        (heddle_post_op)HEDDLE_POST_OP_INIT(index % 7 == 2 ? HEDDLE_POST_SILU : HEDDLE_POST_RELU);
    problem.post_op_count = index % 3;
    return problem;
}

enum {
    PROBLEMS = 16
};

/* Its source is as after a ReLU. */
static conv_case sparse_case(int index, float **source, int64_t *count) {
    const heddle_conv_problem problem = problem_at(index);
    conv_case c = case_create(&problem, (uint64_t)index + 1, false);
    c.in_place = problem.post_op_count > 0 && index % 4 == 1;
    const bool forward = problem.pass == HEDDLE_CONV_FORWARD;
    *source = forward ? c.x : c.dy;
    *count = forward ? c.sizes.x : c.sizes.y;
    for (int64_t i = 0; i < *count; i++)
        (*source)[i] = fmaxf((*source)[i], 0);
    return c;
}

/* For the first instruction set here whose kernel skips zeros. Without one, the test is skipped. */
static heddle_conv_plan *skipping_plan(int index, int threads) {
    for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
        const heddle_cpu cpu = cpu_with(isa);
        if (!hd_matmul_for(&cpu, HEDDLE_FLOAT32, HEDDLE_FLOAT32)->sparse)
            continue;
        const heddle_conv_problem problem = problem_at(index);
        heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
        options.cpu = &cpu;
        options.algorithm = "direct";
        options.threads = threads;
        heddle_conv_plan *plan = NULL;
        assert_ok(heddle_conv_plan_create(&problem, &options, &plan));
        return plan;
    }
    skip();
    return NULL;
}

/* Values that vanish in the rounding of each sum add nothing either, and are not skipped. */
TEST(skipping_zeros_changes_no_value) {
    for (int index = 0; index < PROBLEMS; index++) {
        heddle_conv_plan *plan = skipping_plan(index, 1);
        assert_int_equal(conv_fact(plan, "skips_zeros"), 1);
        float *source = NULL;
        int64_t count = 0;
        conv_case c = sparse_case(index, &source, &count);
        case_expect(&c);
        case_run(&c, plan, NULL);
        case_compare(&c, plan, 1e-6);

        const int64_t results = c.sizes.result;
        float *skipped = calloc((size_t)results, sizeof(float));
        memcpy(skipped, c.result, (size_t)results * sizeof(float));
        for (int64_t i = 0; i < count; i++)
            source[i] = fmaxf(source[i], 0x1p-100F);
        case_run(&c, plan, NULL);
        for (int64_t i = 0; i < results; i++)
            assert_true(c.result[i] == skipped[i]);
        free(skipped);
        heddle_conv_plan_free(plan);
        case_free(&c);
    }
}

TEST(a_zero_still_meets_a_weight_that_is_not_finite) {
    for (int index = 0; index < PROBLEMS; index++) {
        heddle_conv_plan *plan = skipping_plan(index, 1 + index % 3);
        float *source = NULL;
        int64_t count = 0;
        conv_case c = sparse_case(index, &source, &count);
        uint64_t seed = (uint64_t)index + 1;
        /* The reference leaves out what lies beyond the edges of dy. */
        if (source == c.x || c.problem.width.kernel == 1)
            c.weights[pick(&seed, 0, c.sizes.weights - 1)] = index % 4 ? INFINITY : NAN;
        source[pick(&seed, 0, count - 1)] = index % 3 ? NAN : -INFINITY;
        case_expect(&c);
        case_run(&c, plan, NULL);
        case_compare(&c, plan, 1e-6);
        heddle_conv_plan_free(plan);
        case_free(&c);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(skipping_zeros_changes_no_value),
        cmocka_unit_test(a_zero_still_meets_a_weight_that_is_not_finite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
