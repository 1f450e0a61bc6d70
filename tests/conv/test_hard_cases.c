/* Inputs that have broken other convolution libraries. Each runs on every algorithm that accepts it
 * and on every instruction set, against the reference; the values written here check that. */
#include "support/conv_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WINOGRAD_TOLERANCE 3e-5

typedef void scenario(int64_t channels, heddle_layout layout);

/* One channel alone would be routed round the vector bodies. */
static void in_all_forms(scenario *run) {
    static const int64_t channels[] = {1, 16, 64};
    for (size_t i = 0; i < sizeof channels / sizeof *channels; i++) {
        run(channels[i], HEDDLE_NHWC);
        run(channels[i], HEDDLE_NCHW);
    }
}

static conv_case square_case(heddle_conv_pass pass, heddle_layout layout, int64_t channels,
                             int64_t size, int64_t padding) {
    heddle_conv_problem problem = square_problem(channels, channels, size, 3, padding);
    problem.pass = pass;
    problem.layout = layout;
    return case_create(&problem, 1, true);
}

/* The same nine taps from each channel to itself, and zeros between channels. */
static void set_taps(conv_case *c, const float taps[9]) {
    fill(c->weights, c->sizes.weights, 0);
    for (int64_t o = 0; o < c->problem.out_channels; o++)
        memcpy(c->weights + (o * c->problem.in_channels + o) * 9, taps, 9 * sizeof *taps);
}

static const float identity[9] = {0, 0, 0, 0, 1, 0, 0, 0, 0};
static const float one_to_nine[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9};

/* Of the last channel of a square result. */
static double expected_at(const conv_case *c, int64_t size, int64_t y, int64_t x) {
    const int64_t channels = c->sizes.bias;
    return c->expected[offset_of(&c->problem, channels, size, size, channels - 1, y, x)];
}

static void assert_all_expected(const conv_case *c, double value) {
    for (int64_t i = 0; i < c->sizes.result; i++)
        assert_true(c->expected[i] == value);
}

static void one_nan(int64_t channels, heddle_layout layout) {
    conv_case c = square_case(HEDDLE_CONV_FORWARD, layout, channels, 6, 0);
    fill(c.x, c.sizes.x, 0);
    fill(c.weights, c.sizes.weights, 0.1F);
    c.x[offset_of(&c.problem, channels, 6, 6, 0, 4, 4)] = NAN;
    case_check_all(&c, 0, 0);
    for (int64_t y = 0; y < 4; y++)
        for (int64_t x = 0; x < 4; x++)
            assert_int_equal(!!isnan(expected_at(&c, 4, y, x)), y >= 2 && x >= 2);
    case_free(&c);
}

TEST(a_nan_reaches_only_the_outputs_that_read_it) {
    in_all_forms(one_nan);
}

static void huge_and_infinite(int64_t channels, heddle_layout layout) {
    conv_case c = square_case(HEDDLE_CONV_FORWARD, layout, channels, 6, 0);
    fill(c.x, c.sizes.x, 1e38F);
    set_taps(&c, identity);
    case_check_all(&c, 0, WINOGRAD_TOLERANCE);
    assert_all_expected(&c, 1e38F);

    fill(c.x, c.sizes.x, INFINITY);
    fill(c.weights, c.sizes.weights, 1);
    case_check_all(&c, 0, 0);
    assert_all_expected(&c, INFINITY);
    case_free(&c);
}

TEST(huge_values_stay_finite_and_infinite_ones_do_not_become_nan) {
    in_all_forms(huge_and_infinite);
}

static void scattered_non_finite(int64_t channels, heddle_layout layout) {
    static const float values[] = {NAN, INFINITY, -INFINITY};
    for (int pass = HEDDLE_CONV_FORWARD; pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; pass++) {
        conv_case c = square_case((heddle_conv_pass)pass, layout, channels + 3, 13, 1);
        uint64_t state = 7;
        for (size_t i = 0; i < 3; i++) {
            c.x[i ? pick(&state, 0, c.sizes.x - 1) : 0] = values[i];
            c.dy[pick(&state, 0, c.sizes.y - 1)] = values[i];
        }
        if (pass == HEDDLE_CONV_FORWARD)
            c.weights[0] = INFINITY;
        if (pass != HEDDLE_CONV_BACKWARD_WEIGHTS)
            c.problem.post_ops[c.problem.post_op_count++] =
                (heddle_post_op){.kind = HEDDLE_POST_SUM, .scale = 1};
        c.with_bias = c.in_place = true; /* what is redone must not be added twice */
        case_check_all(&c, 0, WINOGRAD_TOLERANCE);
        case_free(&c);
    }
}

TEST(every_pass_puts_non_finite_values_where_the_reference_does) {
    in_all_forms(scattered_non_finite);
}

static void huge_gradient(int64_t channels, heddle_layout layout) {
    conv_case c = square_case(HEDDLE_CONV_BACKWARD_WEIGHTS, layout, channels, 6, 0);
    fill(c.x, c.sizes.x, 0x1p126F);
    fill(c.dy, c.sizes.y, 0x1p-4F);
    case_check_all(&c, 0, WINOGRAD_TOLERANCE);
    assert_all_expected(&c, 0x1p126);
    case_free(&c);
}

TEST(a_huge_weight_gradient_stays_finite) {
    in_all_forms(huge_gradient);
}

TEST(the_identity_filter_at_every_size_to_26) {
    const int64_t step = is_emulated() ? 7 : 1;
    for (int64_t height = 1; height <= 26; height++) {
        for (int64_t width = 1 + height % step; width <= 26; width += step) {
            heddle_conv_problem problem = square_problem(16, 16, height, 3, 1);
            problem.width.input = width;
            problem.layout = (heddle_layout)((height + width) % 2);
            conv_case c = case_create(&problem, 1, false);
            set_taps(&c, identity);
            case_check_all(&c, 0, WINOGRAD_TOLERANCE);
            assert_true(reference_error(c.x, c.expected, c.sizes.x) == 0);
            case_free(&c);
        }
    }
}

static void one_pixel(int64_t channels, heddle_layout layout) {
    conv_case c = square_case(HEDDLE_CONV_FORWARD, layout, channels, 1, 2);
    fill(c.x, c.sizes.x, 1);
    set_taps(&c, one_to_nine);
    case_check_all(&c, 0, WINOGRAD_TOLERANCE);
    for (int64_t i = 0; i < 9; i++)
        assert_true(expected_at(&c, 3, i / 3, i % 3) == (double)(9 - i));
    case_free(&c);

    for (int pass = HEDDLE_CONV_BACKWARD_DATA; pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; pass++) {
        c = square_case((heddle_conv_pass)pass, layout, channels, 1, 4);
        fill(c.x, c.sizes.x, 1);
        fill(c.dy, c.sizes.y, 1);
        set_taps(&c, one_to_nine);
        case_check_all(&c, 0, WINOGRAD_TOLERANCE);
        assert_all_expected(&c, pass == HEDDLE_CONV_BACKWARD_DATA ? 45 : 1);
        case_free(&c);
    }
}

TEST(padding_wider_than_the_kernel) {
    in_all_forms(one_pixel);
}

TEST(channels_that_are_no_multiple_of_a_vector) {
    const heddle_conv_problem problem = square_problem(18, 16, 19, 3, 1);
    conv_case c = case_create(&problem, 1, true);
    fill(c.x, c.sizes.x, 1);
    fill(c.weights, c.sizes.weights, 1);
    case_check_all(&c, 0, WINOGRAD_TOLERANCE);
    assert_true(expected_at(&c, 19, 9, 9) == 162);
    assert_true(expected_at(&c, 19, 0, 9) == 108);
    assert_true(expected_at(&c, 19, 18, 18) == 72);
    case_free(&c);
}

static void unread_column(int64_t channels, heddle_layout layout) {
    static const double dx[6] = {1, 1, 2, 1, 1, 0};
    for (int depthwise = 0; depthwise <= 1; depthwise++) {
        heddle_conv_problem problem = square_problem(channels, channels, 1, 1, 0);
        problem.pass = HEDDLE_CONV_BACKWARD_DATA;
        problem.layout = layout;
        problem.groups = depthwise ? channels : 1;
        problem.width = (heddle_conv_axis){6, 3, 2, 1, 0, 0};
        conv_case c = case_create(&problem, 1, true);
        fill(c.dy, c.sizes.y, 1);
        fill(c.weights, c.sizes.weights, 1);
        case_check_all(&c, 0, 0);
        for (int64_t x = 0; x < 6; x++)
            assert_true(c.expected[offset_of(&problem, channels, 1, 6, 0, 0, x)] ==
                        dx[x] * (double)(depthwise ? 1 : channels));
        case_free(&c);
    }
}

TEST(backward_data_writes_positions_that_no_output_read) {
    in_all_forms(unread_column);
}

TEST(relu_lets_nan_through_in_body_and_tail) {
    static const float values[] = {NAN, -1, 2, -INFINITY};
    static const double results[] = {NAN, 0, 2, 0};
    for (int layout = HEDDLE_NCHW; layout <= HEDDLE_NHWC; layout++) {
        for (int depthwise = 0; depthwise <= 1; depthwise++) {
            heddle_conv_problem problem = square_problem(71, 71, 5, 3, 1);
            problem.layout = (heddle_layout)layout;
            problem.groups = depthwise ? 71 : 1;
            problem.post_op_count = 1;
            conv_case c = case_create(&problem, 1, true);
            c.with_bias = true;
            fill(c.x, c.sizes.x, 0);
            for (int64_t o = 0; o < 71; o++)
                c.bias[o] = values[o % 4];
            case_check_all(&c, 0, 0);
            for (int64_t o = 0; o < 71; o++) {
                const float value = c.result[offset_of(&problem, 71, 5, 5, o, 4, 4)];
                assert_true(reference_error(&value, &results[o % 4], 1) == 0);
            }
            case_free(&c);
        }
    }
}

TEST(the_usual_chains_of_post_ops) {
    static const char *const chains[] = {"r", "s", "sr", "rs", "rsr", "lcs"};
    for (size_t i = 0; i < 6 * sizeof chains / sizeof *chains; i++) {
        heddle_conv_problem problem = square_problem(24, 24, 9, 3, 1);
        problem.groups = i % 3 == 0 ? 1 : i % 3 == 1 ? 6 : 24;
        for (const char *op = chains[i / 6]; *op; op++)
            problem.post_ops[problem.post_op_count++] =
                (heddle_post_op){*op == 's'   ? HEDDLE_POST_SUM
                                 : *op == 'c' ? HEDDLE_POST_CLAMP
                                              : HEDDLE_POST_RELU,
                                 *op == 'l' ? 0.25F : 0, -3, 40, 0.5F};
        conv_case c = case_create(&problem, i, true);
        c.with_bias = true;
        c.in_place = i % 2;
        case_check_all(&c, 0, WINOGRAD_TOLERANCE);
        case_free(&c);
    }
}

TEST(a_tensor_past_two_gibibytes) {
    const int64_t pixels = INT64_C(8192) * 4097;
    if (is_emulated() || sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) < INT64_C(6) << 30)
        skip();
    float *x = malloc((size_t)pixels * 16 * sizeof *x), *y = malloc((size_t)pixels * sizeof *y);
    float weights[16];
    assert_true(x && y);
    fill(weights, 16, 1);
    for (int layout = HEDDLE_NCHW; layout <= HEDDLE_NHWC; layout++) {
        heddle_conv_problem problem = square_problem(16, 1, 8192, 1, 0);
        problem.layout = (heddle_layout)layout;
        problem.width.input = 4097;
        for (int64_t channel = 0; layout == HEDDLE_NCHW && channel < 16; channel++)
            fill(x + channel * pixels, pixels, (float)channel);
        for (int64_t i = 0; layout == HEDDLE_NHWC && i < 16 * pixels; i++)
            x[i] = (float)(i & 15);
        fill(y, pixels, NAN);
        heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
        args.x = x;
        args.weight = weights;
        args.y = y;
        heddle_conv_plan *plan = NULL;
        assert_ok(heddle_conv_plan_create(&problem, NULL, &plan));
        assert_ok(heddle_conv_run(plan, &args, NULL));
        heddle_conv_plan_free(plan);
        int64_t right = 0;
        for (int64_t i = 0; i < pixels; i++)
            right += y[i] == 120;
        assert_int_equal(right, pixels);
    }
    free(x);
    free(y);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_nan_reaches_only_the_outputs_that_read_it),
        cmocka_unit_test(huge_values_stay_finite_and_infinite_ones_do_not_become_nan),
        cmocka_unit_test(every_pass_puts_non_finite_values_where_the_reference_does),
        cmocka_unit_test(a_huge_weight_gradient_stays_finite),
        cmocka_unit_test(the_identity_filter_at_every_size_to_26),
        cmocka_unit_test(padding_wider_than_the_kernel),
        cmocka_unit_test(channels_that_are_no_multiple_of_a_vector),
        cmocka_unit_test(backward_data_writes_positions_that_no_output_read),
        cmocka_unit_test(relu_lets_nan_through_in_body_and_tail),
        cmocka_unit_test(the_usual_chains_of_post_ops),
        cmocka_unit_test(a_tensor_past_two_gibibytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
