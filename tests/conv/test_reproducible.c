/* With `reproducible` on, the bits of a result follow from the problem and the instruction set. */
#include "support/conv_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t groups, in, out, size, kernel, stride;
} layer;

/* Sums that are longer than a block, and one layer for each kind of solver. */
static const layer layers[] = {
    {1, 160, 80, 7, 3, 1}, {1, 24, 40, 27, 3, 1}, {1, 1100, 40, 5, 1, 1}, {1, 72, 24, 13, 3, 2},
    {1, 3, 32, 40, 7, 2},  {1, 40, 2, 12, 5, 1},  {40, 40, 40, 22, 3, 1}, {8, 32, 32, 18, 3, 2},
};

static heddle_conv_problem problem_of(layer l, heddle_conv_pass pass, heddle_layout layout) {
    heddle_conv_problem problem = square_problem(l.in, l.out, l.size, l.kernel, l.kernel / 2);
    problem.height.stride = problem.width.stride = l.stride;
    problem.groups = l.groups;
    problem.pass = pass;
    problem.layout = layout;
    problem.batch = 5;
    return problem;
}

/* Machines differ in their threads, their caches and where they find the weights. */
static void run_on(conv_case *c, heddle_isa isa, int threads, bool reproducible) {
    heddle_cpu cpu = cpu_with(isa);
    cpu.threads = cpu.cores = threads;
    cpu.l1.bytes = INT64_C(8192) << threads % 5;
    cpu.l2.bytes = cpu.l1.bytes << (2 + threads % 4);
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cpu = &cpu;
    options.reproducible = reproducible;
    options.cold_weights = threads % 2;
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.pool_function = threads > 2 ? last_job_first : NULL;
    heddle_conv_plan *plan = NULL;
    assert_ok(heddle_conv_plan_create(&c->problem, &options, &plan));
    case_run(c, plan, &context);
    heddle_conv_plan_free(plan);
}

static float *copy_of(const float *values, int64_t count) {
    float *copy = malloc((size_t)count * sizeof(float));
    assert_non_null(copy);
    return memcpy(copy, values, (size_t)count * sizeof(float));
}

static bool same_bits(const float *a, const float *b, int64_t count) {
    return memcmp((const char *)a, (const char *)b, (size_t)count * sizeof(float)) == 0;
}

static bool threads_agree(conv_case *c, heddle_isa isa, bool reproducible) {
    static const int thread_counts[] = {2, 7, 64};
    run_on(c, isa, 1, reproducible);
    float *result = copy_of(c->result, c->sizes.result), *dbias = copy_of(c->dbias, c->sizes.bias);
    bool agree = true;
    for (size_t i = 0; i < HD_COUNT(thread_counts); i++) {
        c->problem.packed_weights = i % 2;
        run_on(c, isa, thread_counts[i], reproducible);
        agree &= same_bits(result, c->result, c->sizes.result) &&
                 same_bits(dbias, c->dbias, c->sizes.bias);
    }
    free(result);
    free(dbias);
    return agree;
}

TEST(any_threads_and_caches_give_the_same_bits) {
    for (size_t i = 0; i < 3 * HD_COUNT(layers); i++) {
        const heddle_conv_problem problem =
            problem_of(layers[i / 3], (heddle_conv_pass)(i % 3), i % 4 ? HEDDLE_NHWC : HEDDLE_NCHW);
        conv_case c = case_create(&problem, i, false);
        c.with_bias = true;
        case_expect(&c);
        for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
            if (!threads_agree(&c, isa, true))
                fail_msg("layer %zu, pass %zu, %s", i / 3, i % 3, heddle_isa_name(isa));
            assert_true(reference_error(c.result, c.expected, c.sizes.result) < 2e-5);
        }
        case_free(&c);
    }
}

/* Winograd then leaves some tiles to direct convolution. */
TEST(so_does_an_infinity) {
    for (int pass = HEDDLE_CONV_FORWARD; pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; pass++) {
        const heddle_conv_problem problem =
            problem_of((layer){1, 64, 64, 16, 3, 1}, (heddle_conv_pass)pass, HEDDLE_NHWC);
        conv_case c = case_create(&problem, 1, false);
        c.x[c.sizes.x / 2] = c.dy[c.sizes.y / 3] = INFINITY;
        for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa))
            assert_true(threads_agree(&c, isa, true));
        case_free(&c);
    }
}

TEST(an_image_does_not_depend_on_its_batch) {
    for (size_t i = 0; i < 2 * HD_COUNT(layers); i++) {
        heddle_conv_problem problem =
            problem_of(layers[i / 2], (heddle_conv_pass)(i % 2), i % 3 ? HEDDLE_NHWC : HEDDLE_NCHW);
        problem.batch = 9;
        conv_case all = case_create(&problem, i, false);
        problem.batch = 1;
        conv_case one = case_create(&problem, i, false);
        memcpy(one.weights, all.weights, (size_t)all.sizes.weights * sizeof(float));
        memcpy(one.x, all.x + 7 * one.sizes.x, (size_t)one.sizes.x * sizeof(float));
        memcpy(one.dy, all.dy + 7 * one.sizes.y, (size_t)one.sizes.y * sizeof(float));
        for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
            run_on(&all, isa, 2, true);
            run_on(&one, isa, 7, true);
            if (!same_bits(one.result, all.result + 7 * one.sizes.result, one.sizes.result))
                fail_msg("layer %zu, pass %zu, %s", i / 2, i % 2, heddle_isa_name(isa));
        }
        case_free(&all);
        case_free(&one);
    }
}

TEST(the_process_wide_setting_reaches_every_plan) {
    const heddle_conv_problem problem =
        problem_of(layers[1], HEDDLE_CONV_BACKWARD_WEIGHTS, HEDDLE_NHWC);
    conv_case c = case_create(&problem, 1, false);
    assert_false(heddle_get_reproducible());
    assert_false(threads_agree(&c, HEDDLE_ISA_PORTABLE, false));
    heddle_set_reproducible(true);
    assert_true(heddle_get_reproducible());
    assert_true(threads_agree(&c, HEDDLE_ISA_PORTABLE, false));
    heddle_set_reproducible(false);
    case_free(&c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_threads_and_caches_give_the_same_bits),
        cmocka_unit_test(so_does_an_infinity),
        cmocka_unit_test(an_image_does_not_depend_on_its_batch),
        cmocka_unit_test(the_process_wide_setting_reaches_every_plan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
