/* A scan of 32 x 192^3 values, in every pass and both layouts, with under 256 MB beside its input
 * and output. */
#include "check/reference/conv.h"
#include "check/trial/conv.h"
#include "support/conv_case.h"

#include <sys/resource.h>

static void check_layout(heddle_layout layout) {
    heddle_conv_problem problem = cubic_problem(32, 32, 192, 3, 1);
    problem.layout = layout;
    for (problem.pass = 0; problem.pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; problem.pass++) {
        heddle_conv_plan *plan = plan_for(&problem, NULL, 0);
        conv_trial trial = conv_trial_start(&problem, plan, DEVICE_CPU, 1);
        const int64_t compared = problem.pass == HEDDLE_CONV_BACKWARD_WEIGHTS ? 27 : 10000;
        assert_true(conv_trial_check(&trial, compared) <= reference_conv_tolerance(&problem));
        conv_trial_free(&trial);
        heddle_conv_plan_free(plan);
    }
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
    assert_in_range(usage.ru_maxrss * 1024, 0, conv_trial_bytes(&problem) + 256000000);
}

TEST(channels_first) {
    check_layout(HEDDLE_NCHW);
}

TEST(channels_last) {
    check_layout(HEDDLE_NHWC);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(channels_first),
        cmocka_unit_test(channels_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
