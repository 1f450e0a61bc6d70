/* What the gradients promise beyond their values. */
#include "support/conv_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double dot(const float *a, const float *b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

/* The pass's result times the tensor of the same shape. One seed gives all passes the same x, dy
 * and weights. */
static double inner_product(heddle_conv_problem problem, heddle_conv_pass pass, int threads) {
    problem.pass = pass;
    conv_case c = case_create(&problem, 5, false);
    heddle_conv_plan *plan = plan_for(&problem, NULL, threads);
    case_run(&c, plan, NULL);
    const float *partners[] = {c.dy, c.x, c.weights};
    const double product = dot(c.result, partners[pass], c.sizes.result);
    const double scale =
        sqrt((double)c.sizes.y * (double)c.sizes.weights / (double)problem.out_channels);
    heddle_conv_plan_free(plan);
    case_free(&c);
    return product / scale;
}

TEST(the_three_passes_are_adjoint_on_any_number_of_threads) {
    static const int thread_counts[] = {1, 2, 3, 7, 16};
    heddle_conv_problem problems[] = {
        square_problem(48, 80, 28, 3, 1), square_problem(3, 32, 40, 7, 3),
        square_problem(96, 96, 30, 3, 1), square_problem(130, 70, 14, 1, 0)};
    problems[1].height.stride = problems[1].width.stride = 2;
    problems[2].groups = 96;
    problems[3].layout = HEDDLE_NCHW;
    for (size_t i = 0; i < HD_COUNT(problems); i++) {
        problems[i].batch = 3;
        for (size_t t = 0; t < HD_COUNT(thread_counts); t++) {
            const double forward =
                inner_product(problems[i], HEDDLE_CONV_FORWARD, thread_counts[t]);
            assert_true(fabs(forward) > 1e-3);
            for (int pass = HEDDLE_CONV_BACKWARD_DATA; pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; pass++)
                assert_true(
                    fabs(inner_product(problems[i], (heddle_conv_pass)pass, thread_counts[t]) -
                         forward) < 1e-5);
        }
    }
}

/* Each gradient alone, and both on another pool, must give the bits of the first run. */
static void check_same_bits(conv_case *c, const heddle_conv_plan *plan) {
    const size_t weight_bytes = (size_t)c->sizes.weights * sizeof(float);
    const size_t bias_bytes = (size_t)c->sizes.bias * sizeof(float);
    c->with_bias = true;
    c->bias_alone = false;
    case_run(c, plan, NULL);
    case_compare(c, plan, 2e-5);
    memcpy(c->addend, c->result, weight_bytes); /* which this pass has no use for */
    memcpy(c->bias, c->dbias, bias_bytes);
    heddle_context context = HEDDLE_CONTEXT_INIT;
    for (int wanted = 1; wanted <= 3; wanted++) {
        c->bias_alone = !(wanted & 1);
        c->with_bias = wanted & 2;
        context.pool_function = wanted == 3 ? last_job_first : NULL;
        case_run(c, plan, &context);
        assert_int_equal(memcmp(c->addend, c->result, weight_bytes) == 0, wanted & 1);
        assert_int_equal(memcmp(c->bias, c->dbias, bias_bytes) == 0, wanted >> 1);
    }
}

TEST(every_schedule_gives_the_same_bits_on_every_run_and_each_gradient_alone) {
    static const int thread_counts[] = {1, 2, 3, 7, 16};
    static const char *const layers[] = {
        "layout=nhwc channels=72:72 size=20x20 kernel=3x3 padding=1:1x1:1",
        "layout=nchw channels=72:72 size=20x20 kernel=3x3 padding=1:1x1:1 groups=18",
        "layout=nhwc channels=72:72 size=20x20 kernel=3x3 padding=1:1x1:1 groups=72",
        "layout=nhwc channels=16:8 size=4x7x7 kernel=3x3x3 padding=1:1x1:1x1:1",
        "layout=nchw channels=16:8 size=4x7x7 kernel=3x3x3 padding=1:1x1:1x1:1",
        "layout=nhwc channels=16:8 size=11x11 kernel=3x3 dilation=4x4 padding=4:4x4:4",
        "layout=nhwc channels=16:8 size=11x11 kernel=1x7 padding=0:0x3:3",
        "layout=nhwc channels=16:8 size=11x11 kernel=3x3 stride=2x2 padding=1:1x1:1",
        "layout=nhwc channels=16:8 size=11x11 kernel=3x3 dtype=bfloat16",
    };
    const heddle_cpu widest = cpu_with(HEDDLE_ISA_AVX512);
    size_t ran[HD_MAX_SOLVERS] = {0}, count = 0;
    for (size_t i = 0; i < HD_COUNT(layers); i++) {
        heddle_conv_problem problem = problem_from("pass=backward-weights batch=2 %s", layers[i]);
        conv_case c = case_create(&problem, i, false);
        case_expect(&c);
        heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
        for (count = 0; (options.algorithm = heddle_conv_algorithm_name(problem.pass, count));
             count++) {
            for (size_t t = 0; t < HD_COUNT(thread_counts); t++) {
                heddle_conv_plan *plan = NULL;
                options.threads = thread_counts[t];
                options.cpu = needs_matrix_units(options.algorithm) ? &widest : NULL;
                if (heddle_conv_plan_create(&problem, &options, &plan) == HEDDLE_OK) {
                    check_same_bits(&c, plan);
                    ran[count]++;
                }
                heddle_conv_plan_free(plan);
            }
        }
        case_free(&c);
    }
    for (size_t i = 0; i < count; i++)
        if (has_amx() ||
            !needs_matrix_units(heddle_conv_algorithm_name(HEDDLE_CONV_BACKWARD_WEIGHTS, i)))
            assert_true(ran[i] > 0);
}

TEST(the_bias_gradient_alone_accumulates) {
    heddle_conv_problem problem = square_problem(1, 1, 4, 3, 0);
    problem.pass = HEDDLE_CONV_BACKWARD_WEIGHTS;
    problem.batch = 2;
    float dy[8], dbias = NAN;
    fill(dy, 8, 1);
    heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
    args.dy = dy;
    args.dbias = &dbias;
    heddle_conv_plan *plan = plan_for(&problem, NULL, 0);
    assert_ok(heddle_conv_run(plan, &args, NULL));
    assert_true(dbias == 8);
    args.accumulate = true;
    assert_ok(heddle_conv_run(plan, &args, NULL));
    assert_true(dbias == 16);
    heddle_conv_plan_free(plan);
}

TEST(an_empty_batch_has_zero_gradients) {
    heddle_conv_problem problem = square_problem(1, 1, 4, 1, 0);
    problem.pass = HEDDLE_CONV_BACKWARD_WEIGHTS;
    problem.batch = 0;
    float dweight = 3, dbias = 5;
    heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
    args.dweight = &dweight;
    args.dbias = &dbias;
    args.accumulate = true;
    heddle_conv_plan *plan = plan_for(&problem, NULL, 0);
    assert_ok(heddle_conv_run(plan, &args, NULL));
    assert_true(dweight == 3 && dbias == 5);
    args.accumulate = false;
    assert_ok(heddle_conv_run(plan, &args, NULL));
    assert_true(dweight == 0 && dbias == 0);
    heddle_conv_plan_free(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_three_passes_are_adjoint_on_any_number_of_threads),
        cmocka_unit_test(every_schedule_gives_the_same_bits_on_every_run_and_each_gradient_alone),
        cmocka_unit_test(the_bias_gradient_alone_accumulates),
        cmocka_unit_test(an_empty_batch_has_zero_gradients),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
