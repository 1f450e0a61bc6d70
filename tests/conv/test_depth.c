/* What is particular to problems with a depth: their checks, their words and their workspace.
 * test_random.c compares their results. */
#include "heddle/log.h"
#include "support/conv_case.h"

#include <string.h>

static heddle_status output_sizes_of(const heddle_conv_problem *problem) {
    int64_t sizes[3];
    return heddle_conv_output_sizes(problem, sizes);
}

/* Checks a good problem after one change. */
#define assert_invalid_cube(change, words)                                                         \
    do {                                                                                           \
        heddle_conv_problem p = cubic_problem(8, 8, 5, 3, 0);                                      \
        (change);                                                                                  \
        assert_fails(output_sizes_of(&p), HEDDLE_INVALID, words);                                  \
    } while (0)

TEST(impossible_depths) {
    assert_invalid_cube(p.depth.input = 0, "depth.input is 0");
    assert_invalid_cube(p.depth.stride = 0, "depth.stride is 0");
    assert_invalid_cube(p.depth.dilation = 3, "depth is 7 with its dilation");
    assert_invalid_cube(p.depth.input = p.depth.kernel = 1 << 18, "depth times height times width");
    assert_invalid_cube(p.depth.input = p.height.input = p.width.input = HEDDLE_CONV_MAX_SIZE,
                        "x would be 1x8x2147483647x2147483647x2147483647");
    assert_invalid_cube(p.depth.pad_after = p.width.pad_after = 1 << 22, "y would be");
}

TEST(output_sizes_run_from_the_depth_to_the_width) {
    heddle_conv_problem problem = cubic_problem(8, 8, 9, 3, 0);
    problem.depth.stride = 2;
    problem.width.pad_after = 4;
    int64_t sizes[3];
    assert_ok(heddle_conv_output_sizes(&problem, sizes));
    assert_memory_equal(sizes, ((int64_t[]){4, 7, 11}), sizeof sizes);
}

/* As a program passes it that was built before there was a depth. */
static heddle_conv_problem without_depth(heddle_conv_problem problem) {
    problem.struct_size = offsetof(heddle_conv_problem, depth);
    memset(&problem.depth, 0xFF, sizeof problem.depth);
    return problem;
}

TEST(a_flat_depth_and_none_are_the_same_problem) {
    const heddle_conv_problem usual = square_problem(8, 8, 9, 3, 1);
    heddle_conv_problem others[] = {without_depth(usual), usual};
    others[1].depth.stride = others[1].depth.dilation = 2;
    heddle_conv_plan *plan = plan_for(&usual, NULL, 0);
    for (size_t i = 0; i < HD_COUNT(others); i++) {
        heddle_conv_plan *cached = plan_for(&others[i], NULL, 0);
        assert_ptr_equal(cached, plan);
        heddle_conv_plan_free(cached);
    }
    heddle_conv_plan_free(plan);
}

TEST(words_have_as_many_axes_as_the_size) {
    const char *words =
        "conv channels=2:3 kernel=1x2x3 size=7x8x9 stride=2x1x1 padding=1:2x3:4x5:6";
    heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT;
    assert_ok(heddle_parse_problem(words, "conv", &problem));
    const heddle_conv_axis depth = {7, 1, 2, 1, 1, 2}, width = {9, 3, 1, 1, 5, 6};
    assert_memory_equal(&problem.depth, &depth, sizeof depth);
    assert_memory_equal(&problem.width, &width, sizeof width);
    assert_fails(heddle_parse_problem("conv channels=2:3 size=7x8x9 kernel=3x3", "conv", &problem),
                 HEDDLE_INVALID, "kernel is '3x3'");
    assert_fails(heddle_parse_problem("conv channels=2:3 size=8x9 kernel=1x3x3", "conv", &problem),
                 HEDDLE_INVALID, "kernel is '1x3x3'");

    problem = without_depth(problem);
    assert_ok(heddle_parse_problem("conv channels=2:3 size=8x9", "conv", &problem));
    assert_fails(heddle_parse_problem(words, "conv", &problem), HEDDLE_INVALID, "struct_size");
}

/* tests/huge/test_volume.c runs these. */
TEST(the_workspace_does_not_follow_the_volume) {
    heddle_conv_problem problem = cubic_problem(32, 32, 192, 3, 1);
    for (int variant = 0; variant < 3 * 2 * 2; variant++) {
        problem.pass = (heddle_conv_pass)(variant % 3);
        problem.layout = (heddle_layout)(variant / 3 % 2);
        heddle_conv_plan *plan = plan_for(&problem, NULL, variant / 6 ? 16 : 2);
        assert_in_range(heddle_conv_plan_workspace_bytes(plan), 0, 256000000);
        heddle_conv_plan_free(plan);
    }
}

/* Under UBSan this shows that no planner's arithmetic overflows within the limits. */
TEST(extreme_volumes_are_planned_or_refused) {
    static const int64_t sizes[] = {1, 1, 1, 2, 3, 3, 8, 1000, 1 << 20, HEDDLE_CONV_MAX_SIZE};
    uint64_t seed = 1;
    int planned = 0;
    for (int round = 0; round < 10000; round++) {
        heddle_conv_problem p = cubic_problem(8, 8, 8, 3, 1);
        int64_t *members[] = {&p.batch,          &p.in_channels,      &p.out_channels,
                              &p.height.input,   &p.width.input,      &p.width.stride,
                              &p.depth.input,    &p.depth.kernel,     &p.depth.stride,
                              &p.depth.dilation, &p.depth.pad_before, &p.depth.pad_after};
        for (size_t i = 0; i < HD_COUNT(members); i++)
            if (pick(&seed, 0, 1))
                *members[i] = sizes[pick(&seed, 0, HD_COUNT(sizes) - 1)];
        p.depth.pad_before *= pick(&seed, -1, 1);
        p.pass = (heddle_conv_pass)pick(&seed, 0, 2);
        p.layout = (heddle_layout)pick(&seed, 0, 1);
        heddle_conv_plan *plan = NULL;
        const heddle_status status = heddle_conv_plan_create(&p, NULL, &plan);
        assert_in_range(status, HEDDLE_OK, HEDDLE_UNSUPPORTED);
        planned += status == HEDDLE_OK;
        heddle_conv_plan_free(plan);
    }
    assert_true(planned > 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(impossible_depths),
        cmocka_unit_test(output_sizes_run_from_the_depth_to_the_width),
        cmocka_unit_test(a_flat_depth_and_none_are_the_same_problem),
        cmocka_unit_test(words_have_as_many_axes_as_the_size),
        cmocka_unit_test(the_workspace_does_not_follow_the_volume),
        cmocka_unit_test(extreme_volumes_are_planned_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
