/* Training on more float16 values than a float16 or a float32 can sum. */
#include "check/reference/values.h"
#include "huge/memory.h"

#include <math.h>

/* Each channel has values 1 below and 1 above the mean, so the variance is 1. */
typedef struct {
    int64_t batch, space;
    double mean;
    bool alternates; /* or else the first half of the batch has the lower value */
} recipe;

static double deviation(const recipe *r, const heddle_batch_norm_problem *p, int64_t image,
                        int64_t index) {
    const int64_t pixel = p->layout == HEDDLE_NHWC ? index / p->channels : index;
    return (r->alternates ? pixel % 2 : image < r->batch / 2) ? -1 : 1;
}

static void assert_value(const tensor *t, int64_t index, double expected) {
    const double actual = (double)reference_get(t->dtype, t->host, index);
    if (!(fabs(actual - expected) <= 2e-5))
        fail_msg("got %.9g, expected %g", actual, expected);
}

/* In place. Returns whether the algorithm applies. */
static bool check(const recipe *r, heddle_layout layout, int64_t channels, const char *algorithm) {
    heddle_batch_norm_problem problem = HEDDLE_BATCH_NORM_PROBLEM_INIT;
    problem.dtype = HEDDLE_FLOAT16;
    problem.layout = layout;
    problem.batch = r->batch;
    problem.channels = channels;
    problem.space = r->space;
    const heddle_plan_options options = options_with(algorithm);
    heddle_batch_norm_plan *plan = NULL;
    if (heddle_batch_norm_plan_create(&problem, &options, &plan) == HEDDLE_UNSUPPORTED)
        return false;

    tensor image = tensor_create(DEVICE_CPU, HEDDLE_FLOAT16, channels * r->space, 0, false);
    char *x = huge_allocate((size_t)r->batch * tensor_bytes(&image));
    for (int64_t first = 0; first < r->batch; first += r->batch / 2) {
        for (int64_t i = 0; i < image.count; i++)
            reference_set(image.dtype, image.host, i, r->mean + deviation(r, &problem, first, i));
        huge_repeat(x + (size_t)first * tensor_bytes(&image), &image, r->batch / 2);
    }
    tensor saved = tensor_create(device, HEDDLE_FLOAT32, 2 * channels, 0, true);
    tensor_upload(&saved);
    const heddle_batch_norm_args args = {sizeof args, x, .y = x, .mean = (float *)saved.data,
                                         .invstd = (float *)saved.data + channels};
    assert_ok(heddle_batch_norm_run(plan, &args, NULL));
    assert_true(tensor_download(&saved));
    for (int64_t i = 0; i < 2 * channels; i++)
        assert_value(&saved, i, i < channels ? r->mean : 1);
    for (int64_t end = 0; end < r->batch; end += r->batch - 1) {
        huge_fetch(&image, x, end);
        for (int64_t i = 0; i < image.count; i++)
            assert_value(&image, i, deviation(r, &problem, end, i));
    }
    huge_free(x);
    tensor_free(&saved);
    tensor_free(&image);
    heddle_batch_norm_plan_free(plan);
    return true;
}

static void check_algorithms(recipe r, heddle_layout layout, int64_t channels) {
    int ran = 0;
    for (const char *const *algorithm = batch_norm_algorithms(); *algorithm; algorithm++)
        ran += check(&r, layout, channels, *algorithm);
    assert_true(ran > 0);
}

TEST(alternating_signs_in_many_channels) {
    for (heddle_layout layout = HEDDLE_NCHW; layout <= HEDDLE_NHWC; layout++)
        for (int64_t channels = 16; channels <= 64; channels *= 4)
            check_algorithms((recipe){2, 65536, 0, true}, layout, channels);
}

TEST(more_than_2_to_the_31_zeros_and_twos) {
    check_algorithms((recipe){2050, 1 << 20, 1, false}, HEDDLE_NCHW, 1);
    check_algorithms((recipe){2050, 1 << 16, 1, false}, HEDDLE_NCHW, 16);
    check_algorithms((recipe){2050, 1 << 14, 1, false}, HEDDLE_NHWC, 64);
}

int main(int argc, char **argv) {
    choose_device(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(alternating_signs_in_many_channels),
        cmocka_unit_test(more_than_2_to_the_31_zeros_and_twos),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
