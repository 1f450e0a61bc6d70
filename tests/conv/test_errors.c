/* Bad problems and bad buffers get a message that names the cause, and nothing is written. */
#include "support/conv_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static heddle_status try_plan(const heddle_conv_problem *problem,
                              const heddle_plan_options *options) {
    heddle_conv_plan *plan = NULL;
    const heddle_status status = heddle_conv_plan_create(problem, options, &plan);
    assert_true((plan != NULL) == (status == HEDDLE_OK));
    heddle_conv_plan_free(plan);
    return status;
}

/* Plans a good problem after one change. */
#define assert_invalid(change, words)                                                              \
    do {                                                                                           \
        heddle_conv_problem p = square_problem(8, 8, 5, 3, 0);                                     \
        (change);                                                                                  \
        assert_fails(try_plan(&p, NULL), HEDDLE_INVALID, words);                                   \
    } while (0)

TEST(impossible_shapes) {
    assert_invalid(p.batch = -1, "batch is -1");
    assert_invalid(p.in_channels = 0, "in_channels is 0");
    assert_invalid(p.groups = 0, "groups is 0");
    assert_invalid(p.groups = 3, "in_channels is 8, which is no multiple of groups (3)");
    assert_invalid(p.height.input = 0, "height.input is 0");
    assert_invalid(p.width.stride = 0, "width.stride is 0");
    assert_invalid(p.width.dilation = 3, "width is 7 with its dilation");
    assert_invalid(p.height.pad_after = -3, "only 2 with its padding");
    assert_invalid(p.layout = (heddle_layout)7, "layout is 7");
    assert_invalid(p.pass = (heddle_conv_pass)3, "pass is 3");
    assert_invalid(p.struct_size = 0, "problem.struct_size is 0");
    assert_invalid(p.struct_size -= 4, "problem.struct_size");
    assert_fails(try_plan(NULL, NULL), HEDDLE_INVALID, "problem is NULL");
}

TEST(sizes_that_overflow) {
    assert_invalid(p.width.pad_before = INT64_MAX, "width.pad_before is 9223372036854775807");
    assert_invalid(p.batch = p.height.input = p.width.input = HEDDLE_CONV_MAX_SIZE, "x would be");
    assert_invalid(p.height.pad_after = p.width.pad_after = HEDDLE_CONV_MAX_SIZE, "y would be");
    assert_invalid(p.in_channels = p.out_channels = 1 << 30, "weight would be");
    assert_invalid(p.height.input = p.height.kernel = 1 << 20, "height times width");
}

TEST(bad_post_ops) {
    assert_invalid(p.post_op_count = 9, "post_op_count is 9");
    assert_invalid(p.post_ops[p.post_op_count++].slope = NAN, "slope nan");
    assert_invalid(p.post_ops[p.post_op_count++].kind = (heddle_post_op_kind)99, "kind is 99");
    assert_invalid(
        (p.post_ops[p.post_op_count++] = (heddle_post_op){HEDDLE_POST_CLAMP, 0, 2, 1, 0}),
        "clamps from 2 to 1");
    assert_invalid((p.post_op_count = 1, p.pass = HEDDLE_CONV_BACKWARD_WEIGHTS), "no post-ops");
}

/* Under UBSan this shows that no planner's arithmetic overflows within the limits. */
TEST(extreme_problems_are_planned_or_refused) {
    static const int64_t sizes[] = {1, 1, 1, 3, 3, 8, 1000, 1 << 20, HEDDLE_CONV_MAX_SIZE};
    uint64_t seed = 1;
    int planned = 0;
    for (int round = 0; round < 200000; round++) {
        heddle_conv_problem p = HEDDLE_CONV_PROBLEM_INIT;
        int64_t *members[] = {
            &p.batch,           &p.groups,           &p.in_channels,       &p.out_channels,
            &p.height.input,    &p.height.pad_after, &p.height.pad_before, &p.width.input,
            &p.width.pad_after, &p.height.kernel,    &p.width.kernel,      &p.height.stride,
            &p.width.stride,    &p.height.dilation,  &p.width.dilation};
        const bool winograd = round % 4 == 0;
        p.height.kernel = p.width.kernel = 3;
        for (size_t i = 0; i < (winograd ? 9 : HD_COUNT(members)); i++)
            *members[i] = sizes[pick(&seed, 0, 8)];
        p.in_channels *= p.groups;
        p.out_channels *= p.groups;
        p.height.pad_before *= pick(&seed, -1, 1);
        p.pass = (heddle_conv_pass)pick(&seed, 0, 2);
        p.layout = (heddle_layout)pick(&seed, 0, 1);
        planned += try_plan(&p, NULL) == HEDDLE_OK;
    }
    assert_true(planned > 1000);
}

TEST(bad_options) {
    const heddle_conv_problem problem = square_problem(8, 8, 9, 1, 0);
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.algorithm = "wino";
    assert_fails(try_plan(&problem, &options), HEDDLE_INVALID, "winograd-f4-fused");
    options.algorithm = "winograd";
    assert_fails(try_plan(&problem, &options), HEDDLE_UNSUPPORTED, "has 2 to 5 taps");
    options.algorithm = NULL;
    options.max_workspace_bytes = 10;
    assert_fails(try_plan(&problem, &options), HEDDLE_UNSUPPORTED, "the least workspace");
    options.threads = -2;
    assert_fails(try_plan(&problem, &options), HEDDLE_INVALID, "threads is -2");
}

/* Runs good arguments after one change. */
#define assert_refused(change, words)                                                              \
    do {                                                                                           \
        heddle_conv_args args = good;                                                              \
        heddle_context context = HEDDLE_CONTEXT_INIT;                                              \
        (change);                                                                                  \
        assert_fails(heddle_conv_run(plan, &args, &context), HEDDLE_INVALID, words);               \
        assert_memory_equal(c.result, c.addend, (size_t)c.sizes.result * sizeof(float));           \
    } while (0)

static heddle_conv_args arguments_for(conv_case *c) {
    heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
    args.x = c->x;
    args.dy = c->dy;
    args.weight = c->weights;
    args.y = args.dweight = c->result;
    memcpy(c->result, c->addend, (size_t)c->sizes.result * sizeof(float));
    return args;
}

TEST(bad_buffers_leave_the_result_untouched) {
    heddle_conv_problem problem = square_problem(8, 8, 5, 3, 1);
    conv_case c = case_create(&problem, 1, false);
    heddle_conv_args good = arguments_for(&c);
    heddle_conv_plan *plan = plan_for(&problem, NULL, 0);
    assert_refused(args.x = NULL, "x is NULL");
    assert_refused(args.weight = NULL, "weight is NULL");
    assert_refused(args.y = NULL, "y is NULL");
    assert_refused(args.x = c.result + c.sizes.result - 1, "overlaps x");
    assert_refused(args.bias = c.result + 3, "overlaps bias");
    assert_refused(args.x = (const float *)((const char *)c.x + 2), "no multiple of 4");
    assert_refused(args.addend = c.addend, "no post-op is a sum");
    const size_t needed = heddle_conv_plan_workspace_bytes(plan);
    void *one_short = malloc(needed - 1);
    assert_refused((context.workspace = one_short, context.workspace_bytes = needed - 1),
                   "but the plan needs");
    free(one_short);
    assert_refused((context.workspace = c.result, context.workspace_bytes = 1 << 20),
                   "workspace (");
    assert_refused(args.struct_size += 8, "args.struct_size");
    heddle_conv_plan_free(plan);

    problem.post_ops[problem.post_op_count++] = (heddle_post_op){.kind = HEDDLE_POST_SUM};
    plan = plan_for(&problem, NULL, 0);
    assert_refused(args.addend = NULL, "addend is NULL");
    assert_refused(args.addend = c.result + 1, "overlaps addend");
    heddle_conv_plan_free(plan);
    case_free(&c);
}

TEST(bad_gradient_buffers) {
    heddle_conv_problem problem = square_problem(8, 8, 5, 3, 1);
    problem.pass = HEDDLE_CONV_BACKWARD_WEIGHTS;
    conv_case c = case_create(&problem, 1, false);
    heddle_conv_args good = arguments_for(&c);
    heddle_conv_plan *plan = plan_for(&problem, NULL, 0);
    assert_refused(args.dy = NULL, "dy is NULL");
    assert_refused(args.dweight = NULL, "both NULL");
    assert_refused(args.dbias = c.result, "overlaps dweight");
    heddle_conv_packed *packed = NULL;
    assert_fails(heddle_conv_pack(plan, c.weights, NULL, &packed), HEDDLE_INVALID, "no weights");
    heddle_conv_plan_free(plan);
    case_free(&c);
}

TEST(packed_weights_fit_only_plans_that_read_their_form) {
    heddle_conv_problem problem = square_problem(8, 8, 5, 3, 1);
    problem.packed_weights = true;
    conv_case c = case_create(&problem, 1, false);
    heddle_conv_args good = arguments_for(&c);
    heddle_conv_plan *plan = plan_for(&problem, "winograd-f4", 0);
    problem.height.input = 50;
    heddle_conv_plan *direct = plan_for(&problem, "direct-general", 0);
    problem.batch = 3;
    heddle_conv_plan *larger = plan_for(&problem, "direct-general", 0);
    heddle_conv_packed *packed = NULL;
    assert_ok(heddle_conv_pack(direct, c.weights, NULL, &packed));
    assert_true(heddle_conv_packed_fits(packed, larger));
    assert_refused(args.packed = packed, "does not fit");
    assert_refused(args.packed = NULL, "packed is NULL");
    heddle_conv_packed_free(packed);
    heddle_conv_plan_free(plan);
    heddle_conv_plan_free(direct);
    heddle_conv_plan_free(larger);
    case_free(&c);
}

/* The taps are packed phase by phase. */
TEST(a_transposed_packing_fits_only_its_own_strides) {
    heddle_conv_problem problem = square_problem(8, 8, 9, 3, 1);
    problem.pass = HEDDLE_CONV_BACKWARD_DATA;
    problem.packed_weights = true;
    static const float weights[8 * 8 * 3 * 3];
    heddle_conv_plan *plans[4];
    for (int i = 0; i < 4; i++) {
        problem.height.stride = 1 + i / 2;
        problem.width.stride = 1 + i % 2;
        plans[i] = plan_for(&problem, "direct-general", 1);
    }
    heddle_conv_packed *packed = NULL;
    assert_ok(heddle_conv_pack(plans[0], weights, NULL, &packed));
    for (int i = 0; i < 4; i++) {
        assert_int_equal(heddle_conv_packed_fits(packed, plans[i]), i == 0);
        heddle_conv_plan_free(plans[i]);
    }
    heddle_conv_packed_free(packed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(impossible_shapes),
        cmocka_unit_test(sizes_that_overflow),
        cmocka_unit_test(bad_post_ops),
        cmocka_unit_test(extreme_problems_are_planned_or_refused),
        cmocka_unit_test(bad_options),
        cmocka_unit_test(bad_buffers_leave_the_result_untouched),
        cmocka_unit_test(bad_gradient_buffers),
        cmocka_unit_test(packed_weights_fit_only_plans_that_read_their_form),
        cmocka_unit_test(a_transposed_packing_fits_only_its_own_strides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
