/* Blank regions and outliers, which Winograd's transforms would spread. case_check_all() holds each
 * pixel of each algorithm to the sum of |w||x| in its own window. */
#include "support/conv_case.h"

#include "base/arithmetic.h"

enum {
    SIDE = 48
};

static conv_case noise(heddle_conv_pass pass, heddle_layout layout) {
    heddle_conv_problem problem = square_problem(16, 16, SIDE, 3, 1);
    problem.pass = pass;
    problem.layout = layout;
    return case_create(&problem, 1, false);
}

/* Forward and backward data, in both layouts. */
static void in_all_forms(void (*scenario)(conv_case *c, float *source)) {
    for (int route = 0; route < 4; route++) {
        const bool forward = route % 2;
        conv_case c = noise(forward ? HEDDLE_CONV_FORWARD : HEDDLE_CONV_BACKWARD_DATA,
                            (heddle_layout)(route / 2));
        scenario(&c, forward ? c.x : c.dy);
        case_free(&c);
    }
}

static int64_t place_of(const conv_case *c, int64_t channel, int64_t y, int64_t x) {
    return offset_of(&c->problem, 16, SIDE, SIDE, channel, y, x);
}

static void clear_square(const conv_case *c, float *image, heddle_range rows, int64_t left) {
    for (int64_t channel = 0; channel < 16; channel++)
        for (int64_t y = rows.first; y < rows.first + rows.count; y++)
            for (int64_t x = left; x < hd_min(left + rows.count, SIDE); x++)
                image[place_of(c, channel, y, x)] = 0;
}

static void check_bias_alone(conv_case *c, heddle_range rows, int64_t left) {
    c->with_bias = true;
    case_check_all(c, 1e-6, 3e-5);
    heddle_conv_plan *plan = plan_for(&c->problem, "winograd-f6", 0);
    case_run(c, plan, NULL);
    heddle_conv_plan_free(plan);
    for (int64_t channel = 0; channel < 16; channel++)
        for (int64_t y = rows.first + 1; y < rows.first + rows.count - 1; y++)
            for (int64_t x = left + 1; x < hd_min(left + rows.count - 1, SIDE); x++)
                assert_true(c->result[place_of(c, channel, y, x)] == c->bias[channel]);
}

static void blank_from_column_27(conv_case *c, float *source) {
    clear_square(c, source, (heddle_range){0, SIDE}, 27);
    check_bias_alone(c, (heddle_range){0, SIDE}, 27);
}

/* As in a partial convolution, whose counts are in test_masks.c. */
static void with_a_hole(conv_case *c, float *source) {
    clear_square(c, source, (heddle_range){9, 29}, 7);
    check_bias_alone(c, (heddle_range){9, 29}, 7);
}

TEST(a_window_of_zeros_gives_exactly_the_bias) {
    in_all_forms(blank_from_column_27);
    in_all_forms(with_a_hole);
}

static void with_outliers(conv_case *c, float *source) {
    source[place_of(c, 3, 8, 20)] = 1e6F;
    source[place_of(c, 0, 23, 47)] = -1e9F;
    source[place_of(c, 15, 40, 6)] = 1e30F;
    case_check_all(c, 1e-6, 3e-5);
}

TEST(an_outlier_disturbs_only_the_outputs_that_see_it) {
    in_all_forms(with_outliers);
}

/* The convolution reads a value that an identity has made, and has a scale, which
 * is folded into the weights that the guard measures. */
TEST(a_sequence_keeps_the_promise) {
    conv_case c = noise(HEDDLE_CONV_FORWARD, HEDDLE_NHWC);
    clear_square(&c, c.x, (heddle_range){9, 29}, 7);
    c.x[place_of(&c, 3, 3, 42)] = 1e9F;
    float identity[16 * 16] = {0}, scale[16];
    for (int i = 0; i < 16; i++) {
        identity[i * 16 + i] = 1;
        scale[i] = i == 5 ? 1024 : 1;
    }
    heddle_sequence *sequence = NULL;
    heddle_layer layer = HEDDLE_LAYER_INIT;
    layer.in_channels = layer.out_channels = 16;
    layer.weight = identity;
    assert_ok(heddle_sequence_create(&sequence));
    assert_ok(heddle_sequence_add_input(sequence, &layer.source));
    assert_ok(heddle_sequence_add_layer(sequence, &layer, &layer.source));
    layer.height = layer.width = (heddle_window){3, 1, 1, 1, 1};
    layer.weight = c.weights;
    layer.scale = scale;
    assert_ok(heddle_sequence_add_layer(sequence, &layer, &layer.source));
    assert_ok(heddle_sequence_add_output(sequence, layer.source, HEDDLE_NHWC));

    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.algorithm = "winograd";
    heddle_sequence_plan *plan = NULL;
    const heddle_shape shape = {1, 16, SIDE, SIDE, HEDDLE_NHWC};
    assert_ok(heddle_sequence_plan_create(sequence, &shape, &options, &plan));
    assert_ok(heddle_sequence_run(plan, (const float *[]){c.x}, &c.result, NULL));
    for (int64_t i = 0; i < c.sizes.weights; i++)
        c.weights[i] *= scale[i / 9 / 16];
    case_expect(&c);
    case_compare(&c, heddle_sequence_plan_conv(plan, layer.source), 3e-5);
    heddle_sequence_plan_free(plan);
    heddle_sequence_free(sequence);
    case_free(&c);
}

/* First the outlier meets only zeros of dy. Then dy is left in the first row alone, where the top
 * taps meet only padding. */
static void masked_gradient(heddle_layout layout) {
    conv_case c = noise(HEDDLE_CONV_BACKWARD_WEIGHTS, layout);
    clear_square(&c, c.dy, (heddle_range){19, 3}, 25);
    c.x[place_of(&c, 5, 20, 26)] = 1e9F;
    case_check_all(&c, 2e-6, 3e-5);
    clear_square(&c, c.dy, (heddle_range){1, SIDE - 1}, 0);
    clear_square(&c, c.dy, (heddle_range){1, SIDE - 1}, 1);
    case_check_all(&c, 2e-6, 3e-5);
    assert_true(c.allowed[0] == 0 && c.allowed[3] > 0);
    case_free(&c);
}

TEST(a_weight_gradient_takes_nothing_from_pixels_that_dy_masks) {
    masked_gradient(HEDDLE_NHWC);
    masked_gradient(HEDDLE_NCHW);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_of_zeros_gives_exactly_the_bias),
        cmocka_unit_test(an_outlier_disturbs_only_the_outputs_that_see_it),
        cmocka_unit_test(a_sequence_keeps_the_promise),
        cmocka_unit_test(a_weight_gradient_takes_nothing_from_pixels_that_dy_masks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
