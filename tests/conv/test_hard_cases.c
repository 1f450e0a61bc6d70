/* Inputs that have broken other convolution libraries. Each runs on every algorithm that accepts it
 * and on every instruction set, against the reference; the values written here check that. */
#include "support/conv_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WINOGRAD_TOLERANCE 3e-5

/* As many channels come out as go in. */
typedef struct {
    int64_t channels, groups;
    heddle_layout layout;
} form;

/* One channel alone would be routed round the vector bodies, and each algorithm has its groups. */
static void in_all_forms(void (*scenario)(form f)) {
    static const int64_t shapes[][2] = {{1, 1}, {16, 1}, {64, 1}, {16, 8}, {64, 16}, {64, 64}};
    for (size_t i = 0; i < HD_COUNT(shapes); i++) {
        scenario((form){shapes[i][0], shapes[i][1], HEDDLE_NHWC});
        scenario((form){shapes[i][0], shapes[i][1], HEDDLE_NCHW});
    }
}

static heddle_conv_problem problem_of(heddle_conv_pass pass, form f, int64_t size, int64_t kernel,
                                      int64_t padding) {
    heddle_conv_problem problem = square_problem(f.channels, f.channels, size, kernel, padding);
    problem.pass = pass;
    problem.layout = f.layout;
    problem.groups = f.groups;
    return problem;
}

static conv_case square_case(heddle_conv_pass pass, form f, int64_t size, int64_t padding) {
    const heddle_conv_problem problem = problem_of(pass, f, size, 3, padding);
    return case_create(&problem, 1, true);
}

/* Three groups more, so that the last vector is not full. */
static form with_a_tail(form f) {
    const int64_t size = f.groups == 1 ? 1 : f.channels / f.groups;
    return (form){f.channels + 3 * size, f.groups == 1 ? 1 : f.groups + 3, f.layout};
}

/* The same nine taps from each channel to itself, and zeros between channels. */
static void set_taps(conv_case *c, const float taps[9]) {
    const int64_t size = c->problem.in_channels / c->problem.groups;
    fill(c->weights, c->sizes.weights, 0);
    for (int64_t o = 0; o < c->problem.out_channels; o++)
        memcpy(c->weights + (o * size + o % size) * 9, taps, 9 * sizeof *taps);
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

static void one_nan(form f) {
    conv_case c = square_case(HEDDLE_CONV_FORWARD, f, 6, 0);
    fill(c.x, c.sizes.x, 0);
    fill(c.weights, c.sizes.weights, 0.1F);
    c.x[offset_of(&c.problem, f.channels, 6, 6, f.channels - 1, 4, 4)] = NAN;
    case_check_all(&c, 0, 0);
    for (int64_t y = 0; y < 4; y++)
        for (int64_t x = 0; x < 4; x++)
            assert_int_equal(!!isnan(expected_at(&c, 4, y, x)), y >= 2 && x >= 2);
    case_free(&c);
}

TEST(a_nan_reaches_only_the_outputs_that_read_it) {
    in_all_forms(one_nan);
}

static void huge_and_infinite(form f) {
    conv_case c = square_case(HEDDLE_CONV_FORWARD, f, 6, 0);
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

static void scattered_non_finite(form f) {
    static const float values[] = {NAN, INFINITY, -INFINITY};
    for (int pass = HEDDLE_CONV_FORWARD; pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; pass++) {
        conv_case c = square_case((heddle_conv_pass)pass, with_a_tail(f), 13, 1);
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
        c.with_bias = c.in_place = true; /* a tile that goes direct must not add it twice */
        case_check_all(&c, 0, WINOGRAD_TOLERANCE);
        case_free(&c);
    }
}

TEST(every_pass_puts_non_finite_values_where_the_reference_does) {
    in_all_forms(scattered_non_finite);
}

static void huge_gradient(form f) {
    conv_case c = square_case(HEDDLE_CONV_BACKWARD_WEIGHTS, f, 6, 0);
    fill(c.x, c.sizes.x, 0x1p126F);
    fill(c.dy, c.sizes.y, 0x1p-4F);
    case_check_all(&c, 0, WINOGRAD_TOLERANCE);
    assert_all_expected(&c, 0x1p126);
    case_free(&c);
}

TEST(a_huge_weight_gradient_stays_finite) {
    in_all_forms(huge_gradient);
}

/* The depthwise kernel does not multiply rows of padding pixel by pixel. */
TEST(an_infinite_depthwise_weight_gives_nan_where_it_meets_padding) {
    for (int64_t kernel = 4; kernel <= 7; kernel++) {
        heddle_conv_problem problem = square_problem(20, 20, 7, kernel, kernel / 2);
        problem.groups = 20;
        conv_case c = case_create(&problem, 1, false);
        c.weights[kernel / 2] = c.weights[c.sizes.weights - 1 - kernel / 2] = INFINITY;
        case_check_all(&c, 1e-6, WINOGRAD_TOLERANCE);
        assert_true(isnan(c.expected[offset_of(&problem, 20, 7, 7, 0, 0, 3)]));
        case_free(&c);
    }
}

TEST(the_identity_filter_at_every_size_to_26) {
    const int64_t step = thinning();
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

static void one_pixel(form f) {
    conv_case c = square_case(HEDDLE_CONV_FORWARD, f, 1, 2);
    fill(c.x, c.sizes.x, 1);
    set_taps(&c, one_to_nine);
    case_check_all(&c, 0, WINOGRAD_TOLERANCE);
    for (int64_t i = 0; i < 9; i++)
        assert_true(expected_at(&c, 3, i / 3, i % 3) == (double)(9 - i));
    case_free(&c);

    for (int pass = HEDDLE_CONV_BACKWARD_DATA; pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; pass++) {
        c = square_case((heddle_conv_pass)pass, f, 1, 4);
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
    heddle_conv_problem problem = square_problem(18, 16, 19, 3, 1);
    for (problem.layout = HEDDLE_NCHW; problem.layout <= HEDDLE_NHWC; problem.layout++) {
        conv_case c = case_create(&problem, 1, true);
        fill(c.x, c.sizes.x, 1);
        fill(c.weights, c.sizes.weights, 1);
        case_check_all(&c, 0, WINOGRAD_TOLERANCE);
        assert_true(expected_at(&c, 19, 9, 9) == 162);
        assert_true(expected_at(&c, 19, 0, 9) == 108);
        assert_true(expected_at(&c, 19, 18, 18) == 72);
        case_free(&c);
    }
}

static void unread_column(form f) {
    static const int64_t dx[6] = {1, 1, 2, 1, 1, 0};
    heddle_conv_problem problem = problem_of(HEDDLE_CONV_BACKWARD_DATA, f, 1, 1, 0);
    problem.width = (heddle_conv_axis){6, 3, 2, 1, 0, 0};
    conv_case c = case_create(&problem, 1, true);
    fill(c.dy, c.sizes.y, 1);
    fill(c.weights, c.sizes.weights, 1);
    case_check_all(&c, 0, 0);
    const int64_t size = f.channels / f.groups;
    for (int64_t x = 0; x < 6; x++)
        assert_true(c.expected[offset_of(&problem, f.channels, 1, 6, 0, 0, x)] == dx[x] * size);
    case_free(&c);
}

TEST(backward_data_writes_positions_that_no_output_read) {
    in_all_forms(unread_column);
}

static void bias_gradient(form f) {
    heddle_conv_problem problem = problem_of(HEDDLE_CONV_BACKWARD_WEIGHTS, f, 4, 3, 0);
    problem.batch = 2;
    conv_case c = case_create(&problem, 1, true);
    fill(c.dy, c.sizes.y, 1);
    c.with_bias = c.bias_alone = true;
    case_check_all(&c, 0, 0);
    for (int64_t o = 0; o < f.channels; o++)
        assert_true(c.dbias[o] == 8);
    case_free(&c);
}

TEST(the_bias_gradient_alone) {
    in_all_forms(bias_gradient);
}

/* The values come from the bias, as a weight of 0 would spread those of x. */
static void fused_relu(form f) {
    static const float values[] = {NAN, -1, 2, -INFINITY};
    static const double results[] = {NAN, 0, 2, 0};
    f = with_a_tail(f);
    for (int64_t kernel = 1; kernel <= 3; kernel += 2) {
        heddle_conv_problem problem = problem_of(HEDDLE_CONV_FORWARD, f, 5, kernel, kernel / 2);
        problem.post_op_count = 1;
        conv_case c = case_create(&problem, 1, true);
        c.with_bias = true;
        fill(c.x, c.sizes.x, 0);
        for (int64_t o = 0; o < f.channels; o++)
            c.bias[o] = values[o % 4];
        case_check_all(&c, 0, 0);
        for (int64_t o = 0; o < f.channels; o++) {
            const float value = c.result[offset_of(&problem, f.channels, 5, 5, o, 4, 4)];
            assert_true(reference_error(&value, &results[o % 4], 1) == 0);
        }
        case_free(&c);
    }
}

TEST(relu_lets_nan_through_in_body_and_tail) {
    in_all_forms(fused_relu);
}

TEST(the_usual_chains_of_post_ops) {
    static const char *const chains[] = {"r", "s", "sr", "rs", "rsr", "lcs"};
    for (size_t i = 0; i < 6 * HD_COUNT(chains); i++) {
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

/* Stores that pass the caches need a whole line, and fault on any other address. */
TEST(a_result_that_outgrows_the_caches_may_start_anywhere) {
    const heddle_conv_problem problem = square_problem(16, 16, 24, 3, 1);
    conv_case c = case_create(&problem, 1, false);
    case_expect(&c);
    float *room = aligned_alloc(64, (size_t)(c.sizes.result + 16) * sizeof(float));
    for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
        heddle_cpu cpu = cpu_with(isa);
        cpu.l1.bytes = cpu.l2.bytes = cpu.l3.bytes = 4096;
        heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
        options.cpu = &cpu;
        options.threads = 1;
        options.algorithm = "winograd";
        heddle_conv_plan *plan = NULL;
        assert_ok(heddle_conv_plan_create(&problem, &options, &plan));
        assert_int_equal(conv_fact(plan, "streaming_stores"), 1);
        for (int offset = 0; offset < 16; offset++) {
            conv_case moved = c;
            moved.result = room + offset;
            case_run(&moved, plan, NULL);
            case_compare(&moved, plan, WINOGRAD_TOLERANCE);
        }
        heddle_conv_plan_free(plan);
    }
    free(room);
    case_free(&c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_nan_reaches_only_the_outputs_that_read_it),
        cmocka_unit_test(huge_values_stay_finite_and_infinite_ones_do_not_become_nan),
        cmocka_unit_test(every_pass_puts_non_finite_values_where_the_reference_does),
        cmocka_unit_test(a_huge_weight_gradient_stays_finite),
        cmocka_unit_test(an_infinite_depthwise_weight_gives_nan_where_it_meets_padding),
        cmocka_unit_test(the_identity_filter_at_every_size_to_26),
        cmocka_unit_test(padding_wider_than_the_kernel),
        cmocka_unit_test(channels_that_are_no_multiple_of_a_vector),
        cmocka_unit_test(backward_data_writes_positions_that_no_output_read),
        cmocka_unit_test(the_bias_gradient_alone),
        cmocka_unit_test(relu_lets_nan_through_in_body_and_tail),
        cmocka_unit_test(the_usual_chains_of_post_ops),
        cmocka_unit_test(a_result_that_outgrows_the_caches_may_start_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
