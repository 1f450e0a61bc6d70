/* Both passes on more than 2^31 float16 values, in one group and in many. */
#include "check/reference/values.h"
#include "huge/memory.h"

#include <math.h>

enum {
    CHANNELS = 64,
    PIECE = 1 << 20,
    PIECES = 2050,
};

/* Alternate pixels lie 1 below and 1 above a mean of 3, so the variance is 1. */
static double sign_at(const heddle_group_norm_problem *p, int64_t index) {
    return (p->layout == HEDDLE_NHWC ? index / CHANNELS : index) % 2 ? -1 : 1;
}

static void assert_near(double actual, double expected, double error) {
    if (!(fabs(actual - expected) <= error))
        fail_msg("got %.9g, expected %g", actual, expected);
}

static void run(const heddle_group_norm_problem *problem, const heddle_group_norm_args *args) {
    const heddle_plan_options options = options_with("auto");
    heddle_group_norm_plan *plan = NULL;
    assert_ok(heddle_group_norm_plan_create(problem, &options, &plan));
    assert_ok(heddle_group_norm_run(plan, args, NULL));
    heddle_group_norm_plan_free(plan);
}

/* The first, a middle and the last piece are `size` times the signs. */
static void assert_signs(const heddle_group_norm_problem *p, const tensor *piece, const char *from,
                         double size) {
    for (int64_t third = 0; third <= 2; third++) {
        huge_fetch(piece, from, (PIECES - 1) * third / 2);
        for (int64_t i = 0; i < PIECE; i++)
            assert_near((double)reference_get(piece->dtype, piece->host, i), size * sign_at(p, i),
                        1e-4);
    }
}

/* With y as the gradient, dx is 0 and dweight counts a channel's values. */
static void check(heddle_layout layout, int64_t batch, int64_t groups, int offset) {
    heddle_group_norm_problem p = HEDDLE_GROUP_NORM_PROBLEM_INIT;
    p.dtype = HEDDLE_FLOAT16;
    p.layout = layout;
    p.batch = batch;
    p.channels = CHANNELS;
    p.groups = groups;
    p.space = (int64_t)PIECE * PIECES / CHANNELS / batch;
    tensor piece = tensor_create(DEVICE_CPU, p.dtype, PIECE, 0, false);
    for (int64_t i = 0; i < PIECE; i++)
        reference_set(p.dtype, piece.host, i, 3 + sign_at(&p, i));
    const size_t bytes = PIECES * tensor_bytes(&piece);
    char *both = huge_allocate(2 * bytes + 2), *x = both + (size_t)offset * 2, *y = x + bytes;
    huge_repeat(x, &piece, PIECES);
    const int64_t count = batch * groups;
    tensor small = tensor_create(device, HEDDLE_FLOAT32, 2 * count + CHANNELS, 0, true);
    tensor_upload(&small);
    float *mean = (float *)small.data, *invstd = mean + count;

    run(&p, &(heddle_group_norm_args){sizeof(heddle_group_norm_args), x, .y = y, .mean = mean,
                                      .invstd = invstd});
    assert_signs(&p, &piece, y, 1);
    p.pass = HEDDLE_GROUP_NORM_BACKWARD;
    run(&p, &(heddle_group_norm_args){sizeof(heddle_group_norm_args), x, y, .dx = y,
                                      .dweight = invstd + count, .mean = mean, .invstd = invstd});
    assert_signs(&p, &piece, y, 0);
    assert_true(tensor_download(&small));
    for (int64_t i = 0; i < small.count; i++) {
        const double expected = i < count ? 3 : i < 2 * count ? 1 : (double)(batch * p.space);
        assert_near(((const float *)small.host)[i], expected, 2e-5 * expected);
    }
    huge_free(both);
    tensor_free(&small);
    tensor_free(&piece);
}

TEST(one_group) {
    for (int i = 0; i < 4; i++)
        check((heddle_layout)(i % 2), 1, 1, i / 2);
}

TEST(many_samples_and_groups) {
    check(HEDDLE_NCHW, PIECES, 32, 0);
    check(HEDDLE_NHWC, PIECES, 32, 0);
}

int main(int argc, char **argv) {
    choose_device(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_group),
        cmocka_unit_test(many_samples_and_groups),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
