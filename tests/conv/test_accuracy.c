/* The promised accuracy of `auto`, on random data, where the sums are longest. */
#include "support/conv_case.h"

#include <math.h>

TEST(forward_and_backward_data_at_any_channel_count) {
    static const int64_t depths[] = {3, 64, 200, 1024, 4096, 70000};
    for (size_t i = 0; i < 2 * HD_COUNT(depths); i++) {
        const bool forward = i % 2;
        const int64_t depth = depths[i / 2], size = depth > 5000 ? 6 : 12;
        heddle_conv_problem problem =
            square_problem(forward ? depth : 16, forward ? 16 : depth, size, 3, 1);
        problem.pass = forward ? HEDDLE_CONV_FORWARD : HEDDLE_CONV_BACKWARD_DATA;
        problem.packed_weights = true;
        conv_case c = case_create(&problem, i, false);
        case_expect(&c);
        heddle_conv_plan *plan = plan_for(&problem, NULL, 0);
        case_run(&c, plan, NULL);
        case_compare(&c, plan, 1e-5);
        heddle_conv_plan_free(plan);
        case_free(&c);
    }
}

/* Once with zero mean, and once positive, as after a ReLU. */
TEST(backward_weights_over_64_images_of_224_by_224) {
    static const char *const algorithms[] = {"auto", "direct", "winograd-f6-fused",
                                             "winograd-f6-staged"};
    heddle_conv_problem problem = square_problem(2, 2, 224, 3, 1);
    problem.pass = HEDDLE_CONV_BACKWARD_WEIGHTS;
    problem.batch = 64;
    conv_case c = case_create(&problem, 1, false);
    c.with_bias = true;
    for (int positive = 0; positive <= 1; positive++) {
        for (int64_t i = 0; positive && i < c.sizes.x; i++)
            c.x[i] = fmaxf(c.x[i], 0);
        case_expect(&c);
        for (size_t i = 0; i < HD_COUNT(algorithms); i++) {
            heddle_conv_plan *plan = plan_for(&problem, algorithms[i], 1);
            case_run(&c, plan, NULL);
            case_compare(&c, plan, 2e-5);
            heddle_conv_plan_free(plan);
        }
    }
    case_free(&c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forward_and_backward_data_at_any_channel_count),
        cmocka_unit_test(backward_weights_over_64_images_of_224_by_224),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
