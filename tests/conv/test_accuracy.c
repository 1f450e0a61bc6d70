/* The promised accuracy, where the sums are longest. */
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

/* Equal terms all round the same way, so that errors add up as they are. */
static void check_equal_terms(heddle_conv_problem problem) {
    conv_case c = case_create(&problem, 1, false);
    fill(c.x, c.sizes.x, 0.1F);
    fill(c.dy, c.sizes.y, 1.0F / 3);
    fill(c.weights, c.sizes.weights, 1.0F / 3);
    case_check_all(&c, 2e-5, 2e-5);
    case_free(&c);
}

/* Rows of one pixel make the sums longest for their size. */
TEST(weight_gradients_of_a_constant_image) {
    for (int64_t groups = 1; groups <= 2; groups++) {
        heddle_conv_problem problem = square_problem(2, 2, 120000 / thinning(), 3, 1);
        problem.pass = HEDDLE_CONV_BACKWARD_WEIGHTS;
        problem.groups = groups;
        problem.width = (heddle_conv_axis){3, 3, 1, 1, 0, 0};
        check_equal_terms(problem);
    }
}

/* Each is tried with equal terms, and with integers, on which a misplaced term would show. */
TEST(windows_of_very_many_products) {
    static const struct {
        int64_t groups, in, out, height, width;
    } layers[] = {{9, 9, 9, 1, 12000},  {3, 6, 6, 5000, 2}, {3, 12, 12, 35, 35},
                  {2, 16, 16, 2, 1030}, {1, 19, 2, 90, 90}, {1, 40003, 1, 2, 1}};
    for (size_t i = 0; i < HD_COUNT(layers); i++) {
        heddle_conv_problem problem = square_problem(layers[i].in, layers[i].out, 1, 1, 0);
        problem.layout = (heddle_layout)(i % 2);
        problem.groups = layers[i].groups;
        problem.height.input = problem.height.kernel = layers[i].height;
        problem.width.kernel = layers[i].width;
        problem.width.input = layers[i].width + 9;
        if (thinning() == 1) /* sanitizers learn nothing more from it */
            check_equal_terms(problem);
        problem.post_ops[problem.post_op_count++] = (heddle_post_op)HEDDLE_POST_SUM_INIT;
        conv_case c = case_create(&problem, i, true);
        c.with_bias = c.in_place = true;
        case_check_all(&c, 0, 1e-5);
        case_free(&c);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forward_and_backward_data_at_any_channel_count),
        cmocka_unit_test(backward_weights_over_64_images_of_224_by_224),
        cmocka_unit_test(weight_gradients_of_a_constant_image),
        cmocka_unit_test(windows_of_very_many_products),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
