/* The other tests and `heddle check` trust check/ to notice a wrong result. Here it is given some.
 */
#include "check/trial/conv.h"
#include "support/conv_case.h"

#include <math.h>

TEST(a_value_that_is_not_finite_is_right_only_where_it_is_expected) {
    static const double values[] = {1, NAN, INFINITY, -INFINITY};
    tensor t = tensor_create(DEVICE_CPU, HEDDLE_FLOAT32, 2, 0, true);
    float *actual = (float *)t.host;
    for (size_t i = 0; i < HD_COUNT(values); i++) {
        for (size_t j = 0; j < HD_COUNT(values); j++) {
            const double expected[] = {values[j], 2}, error = i == j ? 0 : INFINITY;
            actual[0] = (float)values[i];
            actual[1] = 2;
            assert_true(tensor_error(&t, expected, 1) == error);
            assert_true(reference_error(actual, expected, 2) == error);
        }
    }
    tensor_free(&t);
}

TEST(a_write_beside_an_output_breaks_its_guard) {
    tensor t = tensor_create(DEVICE_CPU, HEDDLE_UINT8, 5, 0, true);
    for (int at = -3; at < 8; at++) {
        t.host[at] = 0;
        assert_int_equal(tensor_download(&t), at >= 0 && at < 5);
        t.host[at] = (char)0xFF;
    }
    tensor_free(&t);
}

/* The error of a plan for `planned` in a trial of `tried`, in whose x only the first image is not
 * 0. */
static double error_of(heddle_conv_problem planned, heddle_conv_problem tried) {
    heddle_conv_plan *plan = plan_for(&planned, NULL, 1);
    conv_trial trial = conv_trial_start(&tried, plan, DEVICE_CPU, 1);
    const tensor *x = &trial.tensors[CONV_X];
    const int64_t image = x->count / tried.batch;
    fill((float *)x->host + image, x->count - image, 0);
    const double error = conv_trial_check(&trial, conv_sample_size(&tried));
    conv_trial_free(&trial);
    heddle_conv_plan_free(plan);
    return error;
}

TEST(a_convolution_fails_with_the_plan_of_another) {
    heddle_conv_problem one = square_problem(4, 4, 5, 3, 1), other = one;
    assert_true(error_of(one, one) <= reference_conv_tolerance(&one));
    other.post_op_count = 1;
    assert_true(error_of(one, other) > 0.1);

    other = one;
    other.batch = 2;
    assert_true(error_of(one, other) == INFINITY); /* it leaves values out */

    one.pass = other.pass = HEDDLE_CONV_BACKWARD_WEIGHTS;
    assert_true(error_of(other, other) <= reference_conv_tolerance(&other));
    assert_true(error_of(one, other) > 0.1); /* only the bias's gradient is wrong */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_that_is_not_finite_is_right_only_where_it_is_expected),
        cmocka_unit_test(a_write_beside_an_output_breaks_its_guard),
        cmocka_unit_test(a_convolution_fails_with_the_plan_of_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
