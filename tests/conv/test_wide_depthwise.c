/* 3x3 depthwise layers whose pixels are so wide that AVX2 takes them by whole cache lines. */
#include "support/conv_case.h"

TEST(tiles_of_every_shape_with_and_without_channels_left_over) {
    static const int64_t channels[] = {96, 107, 470};
    for (int index = 0; index < 12; index++) {
        const int64_t count = channels[index % 3];
        heddle_conv_problem problem = square_problem(count, count, 3 + index % 2, 3, 1);
        problem.groups = count;
        problem.width.input = 10 + index / 2 % 2;
        problem.width.dilation = 1 + index / 8;
        problem.post_ops[0] = (heddle_post_op)HEDDLE_POST_OP_INIT(HEDDLE_POST_SUM);
        problem.post_ops[1] = (heddle_post_op)HEDDLE_POST_OP_INIT(HEDDLE_POST_RELU);
        problem.post_op_count = index / 4;
        conv_case c = case_create(&problem, (uint64_t)index + 1, true);
        c.with_bias = index % 5 > 0;
        c.in_place = index >= 6;
        case_check_all(&c, 0, 1e-5);
        case_free(&c);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiles_of_every_shape_with_and_without_channels_left_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
