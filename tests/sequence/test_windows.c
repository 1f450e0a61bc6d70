/* What random graphs cannot show of reductions, pools, resizing and padding: long axes, special
 * values, and the frameworks' rounding. */
#include "check/reference/compare.h"
#include "support/lone_node.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONG = 1 << 24
};

static float *floats(int64_t count) {
    return calloc((size_t)count, sizeof(float));
}

/* ---- Reductions ---- */

typedef struct {
    int64_t sizes[3], axes[3], axis_count, outputs;
} reduction;

static lone_node reduction_node(heddle_node_kind kind, const reduction *r, const float *x) {
    lone_node lone = lone_node_of(kind, 3, r->sizes, x);
    memcpy(lone.node.axes, r->axes, sizeof r->axes);
    lone.node.axis_count = r->axis_count;
    return lone;
}

TEST(the_mean_of_many_equal_values_is_that_value) {
    const reduction cases[] = {{{1, 1, LONG}, {2}, 1, 1},
                               {{LONG / 16, 1, 16}, {0, 1}, 2, 16},
                               {{LONG / 256, 2, 127}, {0, 2}, 2, 2}};
    float *x = floats(LONG), y[16];
    for (int i = 0; i < LONG; i++)
        x[i] = 0.7F;
    for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
        for (const reduction *r = cases; r < cases + HD_COUNT(cases); r++) {
            const lone_node lone = reduction_node(HEDDLE_NODE_REDUCE_MEAN, r, x);
            assert_ok(lone_node_run(&lone, isa, 3, y, r->outputs));
            assert_memory_equal(y, x, (size_t)r->outputs * sizeof(float));
        }
    }
    free(x);
}

TEST(that_holds_for_any_value_and_any_count) {
    enum {
        CHANNELS = 37,
        MOST_PIXELS = 150
    };
    static float x[MOST_PIXELS][CHANNELS], planes[CHANNELS * MOST_PIXELS], y[CHANNELS];
    for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
        for (int64_t pixels = 1; pixels <= MOST_PIXELS; pixels += 7) {
            reference_fill(x[0], CHANNELS, &(uint64_t){(uint64_t)pixels});
            for (int64_t i = 0; i < CHANNELS * pixels; i++)
                planes[i] = x[i % pixels][i / pixels] = x[0][i / pixels];
            const reduction cases[] = {{{1, pixels, CHANNELS}, {1}, 1, CHANNELS},
                                       {{1, CHANNELS, pixels}, {2}, 1, CHANNELS}};
            for (int i = 0; i < 2; i++) {
                const lone_node lone =
                    reduction_node(HEDDLE_NODE_REDUCE_MEAN, &cases[i], i ? planes : x[0]);
                assert_ok(lone_node_run(&lone, isa, 1, y, CHANNELS));
                assert_memory_equal(y, x[0], sizeof y);
            }
        }
    }
}

/* Each is cut into parts, and the last has so many totals that the threads share those too. */
static const reduction in_parts[] = {{{1, 3, 70001}, {2}, 1, 3},
                                     {{1, 49, 1153}, {1}, 1, 1153},
                                     {{301, 5, 301}, {0, 2}, 2, 5},
                                     {{9, 33, 1030}, {1}, 1, 9270}};
enum {
    MOST_TERMS = 301 * 5 * 301,
    MOST_OUTPUTS = 9270,
};

static int64_t output_of(const reduction *r, int64_t number) {
    int64_t index[] = {number / r->sizes[2] / r->sizes[1], number / r->sizes[2] % r->sizes[1],
                       number % r->sizes[2]};
    int64_t sizes[] = {r->sizes[0], r->sizes[1], r->sizes[2]};
    for (int64_t i = 0; i < r->axis_count; i++)
        index[r->axes[i]] = 0, sizes[r->axes[i]] = 1;
    return (index[0] * sizes[1] + index[1]) * sizes[2] + index[2];
}

TEST(sums_have_the_same_bits_on_any_number_of_threads) {
    static float x[MOST_TERMS], alone[MOST_OUTPUTS], shared[MOST_OUTPUTS];
    static double exact[MOST_OUTPUTS];
    reference_fill(x, MOST_TERMS, &(uint64_t){1});
    for (const reduction *r = in_parts; r < in_parts + HD_COUNT(in_parts); r++) {
        memset(exact, 0, sizeof exact);
        for (int64_t i = 0; i < r->sizes[0] * r->sizes[1] * r->sizes[2]; i++)
            exact[output_of(r, i)] += x[i];
        const lone_node lone = reduction_node(HEDDLE_NODE_REDUCE_SUM, r, x);
        for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
            assert_ok(lone_node_run(&lone, isa, 1, alone, r->outputs));
            assert_ok(lone_node_run(&lone, isa, 7, shared, r->outputs));
            assert_memory_equal(alone, shared, (size_t)r->outputs * sizeof(float));
            assert_true(reference_error(alone, exact, r->outputs) < 3e-7);
        }
    }
}

TEST(a_maximum_keeps_a_nan_wherever_it_stands) {
    static float x[MOST_TERMS], y[MOST_OUTPUTS];
    for (int i = 0; i < MOST_TERMS; i++)
        x[i] = -INFINITY;
    uint64_t random = 1;
    for (const reduction *r = in_parts; r < in_parts + HD_COUNT(in_parts); r++) {
        const int64_t count = r->sizes[0] * r->sizes[1] * r->sizes[2];
        const lone_node lone = reduction_node(HEDDLE_NODE_REDUCE_MAX, r, x);
        for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
            for (int trial = 0; trial < 4; trial++) {
                const int64_t place =
                    trial < 2 ? trial * (count - 1) : reference_below(&random, count);
                x[place] = NAN;
                assert_ok(lone_node_run(&lone, isa, 3, y, r->outputs));
                for (int64_t i = 0; i < r->outputs; i++)
                    assert_true(i == output_of(r, place) ? isnan(y[i]) : y[i] == -INFINITY);
                x[place] = -INFINITY;
            }
        }
    }
}

TEST(an_empty_axis_is_reduced_as_in_numpy) {
    const reduction empty = {{2, 0, 1}, {1}, 1, 2};
    float y[2];
    lone_node lone = reduction_node(HEDDLE_NODE_REDUCE_SUM, &empty, NULL);
    assert_ok(lone_node_run(&lone, first_isa(), 1, y, 2));
    assert_true(y[0] == 0 && y[1] == 0);
    lone.node.kind = HEDDLE_NODE_REDUCE_MEAN;
    assert_ok(lone_node_run(&lone, first_isa(), 1, y, 2));
    assert_true(isnan(y[0]) && isnan(y[1]));
    lone.node.kind = HEDDLE_NODE_REDUCE_MAX;
    assert_fails(lone_node_run(&lone, first_isa(), 1, y, 2), HEDDLE_INVALID,
                 "an empty axis has no maximum; this is the reduce_max of 2x0x1");
}

/* ---- Resizing ---- */

/* Of the positions 0, 1, 2 and so on, along the last of `axes` axes. The others have size 1. */
typedef struct {
    bool as_pytorch;
    heddle_coordinates coordinates;
    heddle_sampling sampling;
    int axes;
    int64_t source, size;
    double scale; /* or 0 for the size */
    int64_t position;
    float expected;
} recorded_sample;

static lone_node resize_node(const recorded_sample *s, const float *x, double scales[2],
                             int64_t sizes[2]) {
    lone_node lone =
        lone_node_of(HEDDLE_NODE_RESIZE, s->axes, (int64_t[]){1, s->source} + 2 - s->axes, x);
    lone.node.as_pytorch = s->as_pytorch;
    lone.node.coordinates = s->coordinates;
    lone.node.sampling = s->sampling;
    scales[0] = 1, sizes[0] = 1;
    scales[s->axes - 1] = s->scale, sizes[s->axes - 1] = s->size;
    const int64_t count = s->axes;
    if (s->scale != 0)
        lone.constants[2] = heddle_dense_tensor(HEDDLE_FLOAT64, 1, &count, scales);
    else
        lone.constants[1] = heddle_dense_tensor(HEDDLE_INT64, 1, &count, sizes);
    return lone;
}

static void check_sample(const recorded_sample *s) {
    float *x = floats(s->source), *y = floats(s->size);
    for (int64_t i = 0; i < s->source; i++)
        x[i] = (float)i;
    double scales[2];
    int64_t sizes[2];
    const lone_node lone = resize_node(s, x, scales, sizes);
    assert_ok(lone_node_run(&lone, first_isa(), 3, y, s->size));
    if (!(fabsf(y[s->position] - s->expected) <= 1e-5F))
        fail_msg("%d to %d gives %g at %d, and not %g", (int)s->source, (int)s->size,
                 y[s->position], (int)s->position, s->expected);
    free(x);
    free(y);
}

/* From PyTorch 2.16 and ONNX Runtime 1.32, where they part from exact arithmetic or each other. */
TEST(samples_are_rounded_as_the_frameworks_round_them) {
    const recorded_sample samples[] = {
        {true, HEDDLE_ASYMMETRIC, HEDDLE_SAMPLE_FLOOR, 1, 2, 82, 0, 41, 0},
        {true, HEDDLE_HALF_PIXEL, HEDDLE_SAMPLE_HALF_UP, 1, 2, 61, 0, 30, 0},
        {false, HEDDLE_ASYMMETRIC, HEDDLE_SAMPLE_FLOOR, 1, 14, 2, 0, 1, 6},
        {false, HEDDLE_ASYMMETRIC, HEDDLE_SAMPLE_CEIL, 1, 14, 38, 0, 19, 8},
        {false, HEDDLE_HALF_PIXEL, HEDDLE_SAMPLE_HALF_UP, 1, 30, 9, 0, 7, 24},
        {false, HEDDLE_HALF_PIXEL, HEDDLE_SAMPLE_HALF_DOWN, 1, 28, 62, 0, 46, 21},
        {true, HEDDLE_ASYMMETRIC, HEDDLE_SAMPLE_FLOOR, 1, 3, 6, 2.3, 2, 0},
        {true, HEDDLE_ASYMMETRIC, HEDDLE_SAMPLE_FLOOR, 1, 3, 3, 1.3, 2, 1},
        {true, HEDDLE_ASYMMETRIC, HEDDLE_SAMPLE_FLOOR, 2, 3, 6, 2.3, 2, 1},
        {true, HEDDLE_ASYMMETRIC, HEDDLE_SAMPLE_FLOOR, 2, 3, 3, 1.3, 2, 2},
        {true, HEDDLE_HALF_PIXEL, HEDDLE_SAMPLE_LINEAR, 1, 3, 6, 2.3, 2, 0.586957F},
        {true, HEDDLE_HALF_PIXEL, HEDDLE_SAMPLE_LINEAR, 1, 3, 3, 1.3, 2, 2},
        {false, HEDDLE_HALF_PIXEL, HEDDLE_SAMPLE_HALF_UP, 1, 3, 3, 1.3, 2, 2},
        {false, HEDDLE_HALF_PIXEL, HEDDLE_SAMPLE_HALF_UP, 1, 10, 7, 0.7, 6, 9},
        {false, HEDDLE_HALF_PIXEL, HEDDLE_SAMPLE_HALF_UP, 1, 20, 6, 0.3, 4, 15},
    };
    for (size_t i = 0; i < HD_COUNT(samples); i++)
        check_sample(&samples[i]);
}

TEST(an_axis_too_long_for_a_table_is_resized_too) {
    const int64_t source = 600000;
    check_sample(&(recorded_sample){true, HEDDLE_ASYMMETRIC, HEDDLE_SAMPLE_FLOOR, 1, source,
                                    2 * source, 2, 1000003, 500001});
    check_sample(&(recorded_sample){false, HEDDLE_HALF_PIXEL, HEDDLE_SAMPLE_LINEAR, 1, source,
                                    2 * source, 0, 1000003, 500001.25F});
}

/* These are PyTorch's results. The first has a weight of 0 for the infinite value. */
TEST(an_infinite_last_value_stays_infinite_to_the_edge) {
    const float values[] = {1, INFINITY};
    int64_t size = 4;
    lone_node lone = lone_node_of(HEDDLE_NODE_RESIZE, 1, (int64_t[]){2}, values);
    lone.node.as_pytorch = true;
    lone.constants[1] = heddle_dense_tensor(HEDDLE_INT64, 1, (int64_t[]){1}, &size);
    float result[4];
    assert_ok(lone_node_run(&lone, first_isa(), 1, result, size));
    assert_true(isnan(result[0]));
    for (int i = 1; i < size; i++)
        assert_true(result[i] == INFINITY);
}

/* ---- Refusals ---- */

static void assert_refused(const lone_node *lone, const char *words) {
    assert_fails(lone_node_run(lone, first_isa(), 1, NULL, 0), HEDDLE_INVALID, words);
}

TEST(bad_targets_are_refused_by_name) {
    const int64_t one = 1, two = 2;
    lone_node lone = lone_node_of(HEDDLE_NODE_RESIZE, 1, (int64_t[]){5}, NULL);
    assert_refused(&lone, "either sizes or scales");
    double scale = NAN;
    lone.constants[2] = heddle_dense_tensor(HEDDLE_FLOAT64, 1, &one, &scale);
    assert_refused(&lone, "a scale is nan");
    scale = 1e300;
    assert_refused(&lone, "a size is");
    scale = 1e9;
    assert_refused(&lone, "the size after resizing is");
    lone.node.sampling = HEDDLE_SAMPLE_HALF_UP + 1;
    assert_refused(&lone, "sampling is 5");

    int64_t amounts[] = {-4, -2};
    lone = lone_node_of(HEDDLE_NODE_PAD, 1, (int64_t[]){5}, NULL);
    lone.constants[1] = heddle_dense_tensor(HEDDLE_INT64, 1, &two, amounts);
    assert_refused(&lone, "axis 0 has 5 positions, and loses 6");
    amounts[0] = amounts[1] = INT64_MAX;
    assert_refused(&lone, "an amount is");
    lone.constants[1].sizes[0] = 1;
    assert_refused(&lone, "the number of amounts is 1, but must be 2");

    lone = lone_node_of(HEDDLE_NODE_AVERAGE_POOL, 3, (int64_t[]){1, 1, 5}, NULL);
    assert_refused(&lone, "the source's rank is 3, but must be 4");
    lone.node.window_count = 1;
    lone.node.windows[0] = (heddle_window){9, 1, 1, 1, 1};
    assert_refused(&lone, "the width is 0");
    lone.node.windows[0].pad_before = 9;
    assert_refused(&lone, "pad_before is 9, but must be from 0 to 8");
    lone.node.windows[0].dilation = 2;
    assert_refused(&lone, "dilation is 2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mean_of_many_equal_values_is_that_value),
        cmocka_unit_test(that_holds_for_any_value_and_any_count),
        cmocka_unit_test(sums_have_the_same_bits_on_any_number_of_threads),
        cmocka_unit_test(a_maximum_keeps_a_nan_wherever_it_stands),
        cmocka_unit_test(an_empty_axis_is_reduced_as_in_numpy),
        cmocka_unit_test(samples_are_rounded_as_the_frameworks_round_them),
        cmocka_unit_test(an_axis_too_long_for_a_table_is_resized_too),
        cmocka_unit_test(an_infinite_last_value_stays_infinite_to_the_edge),
        cmocka_unit_test(bad_targets_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
