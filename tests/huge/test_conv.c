/* Convolution of a source past 2^31 bytes, by every algorithm. Channel c is filled with c. */
#include "base/memory.h"
#include "support/conv_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHANNELS = 16,
    HEIGHT = 8192,
    WIDTH = 4097,
    PIXELS = HEIGHT * WIDTH,
};

static float *x, *y;

static int allocate(void **state) {
    (void)state;
    const size_t bytes = sizeof(float) * CHANNELS * PIXELS;
    return hd_allocate("x", bytes, (void **)&x) || hd_allocate("y", bytes, (void **)&y);
}

static int release(void **state) {
    (void)state;
    free(x);
    free(y);
    return 0;
}

static void check_sums(const heddle_conv_problem *p, float tolerance) {
    const int64_t size = CHANNELS / p->groups;
    const int64_t step = p->layout == HEDDLE_NHWC ? p->out_channels : 1;
    for (int64_t o = 0; o < p->out_channels; o++) {
        const int64_t first = o / size * size, sum = size * (2 * first + size - 1) / 2;
        const float *channel = y + offset_of(p, p->out_channels, HEIGHT, WIDTH, o, 0, 0);
        int64_t right = 0;
        for (int64_t i = 0; i < PIXELS; i++)
            right += fabsf(channel[i * step] - (float)sum) <= tolerance;
        assert_int_equal(right, PIXELS);
    }
}

/* The middle taps are 1, so each result is the sum of its group's channels: 120 for one group. */
static void check_algorithms(heddle_layout layout, int64_t kernel, int64_t groups,
                             const char *family) {
    heddle_conv_problem problem =
        square_problem(CHANNELS, groups == 1 ? 1 : CHANNELS, HEIGHT, kernel, kernel / 2);
    problem.layout = layout;
    problem.groups = groups;
    problem.width.input = WIDTH;
    float weight[CHANNELS * CHANNELS];
    for (int i = 0; i < CHANNELS * CHANNELS; i++)
        weight[i] = i % (kernel * kernel) == kernel * kernel / 2;
    const heddle_conv_args args = {sizeof args, x, .weight = weight, .y = y};

    int ran = 0;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    for (size_t i = 0; (options.algorithm = heddle_conv_algorithm_name(problem.pass, i)); i++) {
        heddle_conv_plan *plan = NULL;
        if (!strstr(options.algorithm, family) ||
            heddle_conv_plan_create(&problem, &options, &plan) == HEDDLE_UNSUPPORTED)
            continue;
        fill(y, problem.out_channels * PIXELS, NAN);
        assert_ok(heddle_conv_run(plan, &args, NULL));
        check_sums(&problem, solver_of(plan)->exact ? 0 : 0.01F);
        heddle_conv_plan_free(plan);
        ran++;
    }
    assert_true(ran > 0);
}

static void check_layout(heddle_layout layout) {
    check_algorithms(layout, 1, 1, "direct");
    check_algorithms(layout, 3, 1, "few-inputs");
    check_algorithms(layout, 3, 1, "winograd");
    check_algorithms(layout, 1, CHANNELS / 4, "grouped");
    check_algorithms(layout, 3, CHANNELS, "depthwise");
}

TEST(channels_first) {
    for (int64_t channel = 0; channel < CHANNELS; channel++)
        fill(x + channel * PIXELS, PIXELS, (float)channel);
    check_layout(HEDDLE_NCHW);
}

TEST(channels_last) {
    for (int64_t i = 0; i < (int64_t)CHANNELS * PIXELS; i++)
        x[i] = (float)(i % CHANNELS);
    check_layout(HEDDLE_NHWC);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(channels_first),
        cmocka_unit_test(channels_last),
    };
    return cmocka_run_group_tests(tests, allocate, release);
}
