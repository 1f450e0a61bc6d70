/* Convolution on a GPU past 2^31 elements, by every algorithm. The tensors repeat a small batch,
 * whose results are checked against float64. On a CPU, only the plans are made. */
#include "check/reference/conv.h"
#include "check/reference/values.h"
#include "check/trial/conv.h"
#include "heddle/log.h"
#include "huge/memory.h"

#include <math.h>

static const int64_t boundary = INT64_C(1) << 31;

/* Those at the start, around 2^30 and 2^31 elements, and at the end. */
static void compare_pieces(const tensor *expected, const char *result, int64_t times) {
    const int64_t last = times - 1, across = hd_min(boundary / hd_max(expected->count, 1), last);
    const int64_t places[] = {0, across / 2, across / 2 + 1, across, last};
    tensor piece = tensor_create(DEVICE_CPU, expected->dtype, expected->count, 0, true);
    double *values = calloc((size_t)expected->count + 1, sizeof *values);
    assert_non_null(values);
    for (int64_t i = 0; i < expected->count; i++)
        values[i] = (double)reference_get(expected->dtype, expected->host, i);
    for (size_t i = 0; i < HD_COUNT(places); i++) {
        huge_fetch(&piece, result, places[i]);
        assert_true(tensor_error(&piece, values, 1) <= 2 * tensor_tolerance(piece.dtype));
    }
    free(values);
    tensor_free(&piece);
}

/* Only four pieces of dy are not zero, so that each of them counts. The last two reach past 2^31
 * elements. */
static void check_gradient(const conv_trial *t, const heddle_conv_plan *plan, const char *x,
                           char *dy, int64_t times) {
    const tensor *small = &t->tensors[CONV_WEIGHTS], *dy_piece = &t->tensors[CONV_Y];
    tensor zeros = tensor_create(DEVICE_CPU, dy_piece->dtype, dy_piece->count, 0, true);
    memset(zeros.host, 0, tensor_bytes(&zeros));
    huge_repeat(dy, &zeros, times);
    const int64_t places[] = {0, times / 2, times - 2, times - 1};
    for (size_t i = 0; i < HD_COUNT(places); i++)
        huge_repeat(dy + (size_t)places[i] * tensor_bytes(dy_piece), dy_piece, 1);
    tensor result = tensor_create(device, small->dtype, small->count, 0, true);
    tensor_upload(&result);
    const heddle_conv_tensors args = {sizeof args, x, dy, .dweight = result.data};
    assert_ok(heddle_conv_run_tensors(plan, &args, NULL));
    assert_true(tensor_download(&result));
    for (int64_t i = 0; i < small->count; i++) {
        const double expected = 4 * (double)reference_get(small->dtype, small->host, i);
        assert_true(fabs((double)reference_get(result.dtype, result.host, i) - expected) <=
                    0.01 * (fabs(expected) + 1));
    }
    tensor_free(&result);
    tensor_free(&zeros);
}

static void check_run(const conv_trial *t, const heddle_conv_plan *plan, int64_t times) {
    const bool forward = t->problem.pass == HEDDLE_CONV_FORWARD;
    char *x = huge_create(&t->tensors[CONV_X], times), *y = huge_create(&t->tensors[CONV_Y], times);
    if (t->problem.pass == HEDDLE_CONV_BACKWARD_WEIGHTS) {
        check_gradient(t, plan, x, y, times);
    } else {
        const tensor *expected = &t->tensors[forward ? CONV_Y : CONV_X];
        tensor poison = tensor_create(DEVICE_CPU, expected->dtype, expected->count, 0, true);
        char *result = huge_repeat(forward ? y : x, &poison, times);
        const heddle_conv_tensors args = {sizeof args,
                                          x,
                                          y,
                                          t->tensors[CONV_WEIGHTS].data,
                                          .bias = t->tensors[CONV_BIAS].data,
                                          .y = y,
                                          .dx = x};
        assert_ok(heddle_conv_run_tensors(plan, &args, NULL));
        compare_pieces(expected, result, times);
        tensor_free(&poison);
    }
    huge_free(x);
    huge_free(y);
}

/* A layer whose kernel has one row may grow in height, as one image. */
static void check_pass(heddle_conv_problem small, bool as_one_image) {
    const reference_conv_sizes sizes = reference_conv_measure(&small);
    const int64_t times = boundary / hd_max(sizes.x, sizes.y) + 3;
    heddle_conv_problem huge = small;
    *(as_one_image ? &huge.height.input : &huge.batch) *= times;
    heddle_plan_options options = options_with(NULL);
    options.gpu = &gpu;
    heddle_conv_plan *plan = NULL;
    assert_ok(heddle_conv_plan_create(&small, &options, &plan));
    conv_trial t = conv_trial_start(&small, plan, device, 1);
    if (device != DEVICE_CPU) {
        assert_true(conv_trial_check(&t, conv_sample_size(&small)) <=
                    reference_conv_tolerance(&small));
    }
    int planned = 0;
    for (size_t i = 0; (options.algorithm = heddle_conv_gpu_algorithm_name(i)); i++) {
        heddle_conv_plan *forced = NULL;
        if ((!i && !as_one_image) ||
            heddle_conv_plan_create(&huge, &options, &forced) == HEDDLE_UNSUPPORTED)
            continue;
        if (device != DEVICE_CPU)
            check_run(&t, forced, times);
        heddle_conv_plan_free(forced);
        planned++;
    }
    assert_true(planned > 0);
    conv_trial_free(&t);
    heddle_conv_plan_free(plan);
}

static void check_layer(const char *words, bool as_one_image) {
    heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT;
    assert_ok(heddle_parse_problem(words, "conv", &problem));
    problem.dtype = HEDDLE_BFLOAT16;
    for (problem.pass = 0; problem.pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; problem.pass++)
        check_pass(problem, as_one_image);
}

TEST(many_images) {
    check_layer("conv layout=nhwc batch=3 channels=64:64 groups=64 size=29x30 kernel=3x3", false);
    check_layer("conv layout=nchw channels=6:6 groups=6 size=60x61 kernel=9x9 padding=4:4x4:4",
                false);
    check_layer("conv layout=nchw channels=30:30 groups=30 size=1x999 kernel=1x4", false);
    check_layer("conv layout=nhwc channels=32:32 groups=4 size=29x30 kernel=3x3", false);
    check_layer("conv layout=nchw channels=3:32 size=61x61 kernel=3x3 stride=2x2", false);
}

/* The general algorithm, which is slow, runs only here. */
TEST(one_image) {
    check_layer("conv layout=nhwc channels=8:8 groups=8 size=33x501 kernel=1x2", true);
}

int main(int argc, char **argv) {
    choose_device(argc, argv);
    if (device == DEVICE_CPU && heddle_gpu_find("H100", &gpu))
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {cmocka_unit_test(many_images), cmocka_unit_test(one_image)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
