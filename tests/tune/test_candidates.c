/* A convolution's candidates, as plan files name them. */
#include "conv/plan.h"
#include "group_norm/plan.h"
#include "plan/plan.h"
#include "saved/problem.h"
#include "support/conv_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_CANDIDATES = 20000
};

typedef struct {
    hd_words choice;
    hd_conv_candidate candidate;
} named;

static named all[MOST_CANDIDATES];
static size_t count;

static void collect(void *visitor, const hd_plan *candidate) {
    (void)visitor;
    assert_in_range(count, 0, MOST_CANDIDATES - 1);
    all[count++] = (named){hd_choice_of(candidate), ((const heddle_conv_plan *)candidate)->chosen};
}

static int compare(const void *a, const void *b) {
    return strcmp(((const named *)a)->choice.text, ((const named *)b)->choice.text);
}

static void check_names(const heddle_conv_problem *problem, int threads) {
    heddle_conv_plan *plan = plan_for(problem, NULL, threads);
    count = 0;
    assert_ok(hd_visit_candidates(&plan->base, collect, NULL));
    qsort(all, count, sizeof *all, compare);
    const named own = {.choice = hd_choice_of(&plan->base)};
    assert_non_null(bsearch(&own, all, count, sizeof *all, compare));
    for (const named *n = all + 1; n < all + count; n++)
        if (compare(n - 1, n) == 0 &&
            (n[-1].candidate.cycles != n->candidate.cycles ||
             n[-1].candidate.workspace_bytes != n->candidate.workspace_bytes))
            fail_msg("two candidates are named '%s': list_settings() lacks a decision, for %s",
                     n->choice.text, hd_write_problem(&hd_conv_operation, problem, true).text);
    heddle_conv_plan_free(plan);
}

TEST(different_candidates_have_different_names) {
    uint64_t random = 1;
    for (int i = 0; i < 90; i++) {
        const int64_t channels = 8 * pick(&random, 1, 40), kernel = i % 4 ? 3 : 1;
        heddle_conv_problem problem =
            square_problem(channels, channels, pick(&random, 4, 60), kernel, kernel / 2);
        problem.pass = (heddle_conv_pass)(i % 3);
        problem.layout = (heddle_layout)pick(&random, 0, 1);
        problem.batch = pick(&random, 1, 16);
        problem.groups = i % 5 ? 1 : channels >> pick(&random, 0, 2);
        problem.height.stride = problem.width.stride = i % 7 ? 1 : 2;
        check_names(&problem, 1 << pick(&random, 0, 4));
    }
}

TEST(every_request_and_candidate_fits_the_planner) {
    for (const hd_operation *const *operation = hd_operations; *operation; operation++) {
        assert_in_range((*operation)->layout.request_bytes, 1, sizeof(hd_any_request));
        assert_int_equal((*operation)->layout.request_bytes % sizeof(uint64_t), 0);
        assert_in_range((*operation)->layout.candidate_bytes, 1, sizeof(hd_any_candidate));
    }
}

TEST(a_problem_is_read_as_it_was_written) {
    heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT, read = HEDDLE_CONV_PROBLEM_INIT;
    problem.pass = HEDDLE_CONV_BACKWARD_DATA;
    problem.weight_layout = HEDDLE_NHWC;
    problem.packed_weights = true;
    problem.batch = 5;
    problem.in_channels = 12;
    problem.out_channels = 18;
    problem.groups = 6;
    problem.height = (heddle_conv_axis){31, 3, 2, 4, -1, 7};
    problem.width = (heddle_conv_axis){41, 5, 6, 1, 8, 0};
    problem.post_ops[problem.post_op_count++].kind = HEDDLE_POST_SUM;
    problem.post_ops[problem.post_op_count++].kind = HEDDLE_POST_CLAMP;
    const hd_words words = hd_write_problem(&hd_conv_operation, &problem, false);
    assert_string_equal(words.text,
                        "conv pass=backward-data layout=nchw packed=yes batch=5 channels=12:18 "
                        "groups=6 size=31x41 kernel=3x5 stride=2x6 dilation=4x1 padding=-1:7x8:0 "
                        "weight_layout=nhwc post_ops=sum,clamp");
    assert_ok(heddle_parse_problem(words.text, "conv", &read));
    assert_string_equal(hd_write_problem(&hd_conv_operation, &read, false).text, words.text);

    assert_fails(heddle_parse_problem(words.text, "rows", &read), HEDDLE_INVALID, "conv, not rows");
    assert_fails(heddle_parse_problem("conv size=3", "conv", &read), HEDDLE_INVALID, "size is '3'");
    assert_fails(heddle_parse_problem("conv batch=1 batch=2", "conv", &read), HEDDLE_INVALID,
                 "'batch=2' is unknown or repeated");
    assert_fails(heddle_parse_problem("conv size=3x3", "conv", &read), HEDDLE_INVALID,
                 "in_channels");
}

static hd_words written(const heddle_group_norm_problem *problem, bool as_key) {
    return hd_write_problem(&hd_group_norm_operation, problem, as_key);
}

TEST(the_log_keeps_the_numbers_of_post_ops_and_a_key_does_not) {
    static const heddle_post_op ops[] = {{HEDDLE_POST_RELU, 0.1F, 0, 6, 1},
                                         {HEDDLE_POST_CLAMP, 0, -INFINITY, 1, 1},
                                         HEDDLE_POST_CLAMP_INIT,
                                         {HEDDLE_POST_LINEAR, 0, -0x1p-149F, 6, 1.0F / 3}};
    heddle_group_norm_problem problem = HEDDLE_GROUP_NORM_PROBLEM_INIT, read = problem;
    memcpy(problem.post_ops, ops, sizeof ops);
    problem.post_op_count = HD_COUNT(ops);
    assert_string_equal(strstr(written(&problem, false).text, "post_ops"),
                        "post_ops=relu:0.1,clamp:-inf:1,clamp,linear:0.33333334:-1.4013e-45");
    assert_string_equal(strstr(written(&problem, true).text, "post_ops"),
                        "post_ops=relu,clamp,clamp,linear");
    assert_ok(heddle_parse_problem(written(&problem, false).text, "group-norm", &read));
    assert_int_equal(read.post_op_count, HD_COUNT(ops));
    assert_memory_equal(read.post_ops, ops, sizeof ops);
}

TEST(bad_post_ops_in_a_log_are_refused_with_their_cause) {
    static const char *const cases[][2] = {
        {"relu:", "'' is not a number that relu takes"},
        {"relu:0.1x", "'0.1x' is not a number"},
        {"relu:1:2", "relu takes from 0 to 1 numbers"},
        {"relu:1:2:3:4:5", "'5' is not a number that relu takes"},
        {"relu:nan", "must be finite"},
        {"clamp:1", "clamp takes from 2 to 2 numbers"},
        {"", "must be one of relu|clamp"},
        {"relu,", "must be one of relu|clamp"},
        {"elu,elu,elu,elu,elu,elu,elu,elu,elu", "post_ops is 9"},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        hd_words text = {"conv channels=1:1 size=1x1"};
        hd_add_word(&text, "post_ops=%s", cases[i][0]);
        heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT;
        assert_fails(heddle_parse_problem(text.text, "conv", &problem), HEDDLE_INVALID,
                     cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(different_candidates_have_different_names),
        cmocka_unit_test(every_request_and_candidate_fits_the_planner),
        cmocka_unit_test(a_problem_is_read_as_it_was_written),
        cmocka_unit_test(the_log_keeps_the_numbers_of_post_ops_and_a_key_does_not),
        cmocka_unit_test(bad_post_ops_in_a_log_are_refused_with_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
