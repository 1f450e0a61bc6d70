/* An error depends on its own window alone, whatever the data. Seeded cases draw uneven images and
 * weights, mostly near the point at which Winograd's guard changes its verdict, and case_compare()
 * holds each algorithm to the promise. HEDDLE_TEST_SEED=n repeats one case alone, and
 * HEDDLE_TEST_CASES=n runs more of them. */
#include "support/conv_case.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    AXES = 5
};

/* An image has its channels along the second axis, and weights have theirs along the first two.
 * The rows, the columns and the planes follow. */
typedef struct {
    float *values;
    int64_t size[AXES];
    heddle_layout layout;
} tensor;

/* What a pattern knows of one value. */
typedef struct {
    int64_t at[AXES];
    const int64_t *size;
    uint64_t seed;   /* of the pattern */
    double strength; /* from 0 to 1 */
} place;

enum {
    FIRST = 1,
    CHANNEL = 2,
    ROW = 4,
    COLUMN = 8,
    PLANE = 16,
    PIXEL = ROW | COLUMN | PLANE,
    EACH = FIRST | CHANNEL | PIXEL,
};

/* A number from 0 to 1 that differs only along these axes. */
static double chance(const place *p, int axes) {
    uint64_t state = p->seed;
    for (int axis = 0; axis < AXES; axis++)
        state = reference_random(&state) + (axes >> axis & 1 ? (uint64_t)p->at[axis] : 0);
    return reference_share(&state);
}

static bool is_chosen(const place *p, int axes) {
    uint64_t state = p->seed;
    bool chosen = true;
    for (int axis = 0; axis < AXES; axis++)
        chosen &= pick(&state, 0, p->size[axis] - 1) == p->at[axis] || !(axes >> axis & 1);
    return chosen;
}

static bool on_edge(const place *p) {
    return !p->at[2] || !p->at[3] || p->at[2] == p->size[2] - 1 || p->at[3] == p->size[3] - 1;
}

typedef enum {
    UNCHANGED,
    POSITIVE,
    CONSTANT,
    NEAR_A_MEAN,
    CHECKERED,
    ALIKE_IN_FIRST_AXIS,
    ALIKE_IN_CHANNELS,
    UNEVEN_FIRST_AXIS,
    UNEVEN_CHANNELS,
    UNEVEN_PIXELS,
    UNEVEN_ROWS,
    UNEVEN_PLANES,
    UNEVEN_VALUES,
    UNEVEN_PIXELS_BY_CHANNEL,
    SPARSE_CHANNELS,
    SPARSE_PIXELS,
    SPARSE_VALUES,
    LARGE_FIRST_CHANNEL,
    SMALL_FIRST_CHANNEL,
    OUTLIER_IN_FIRST_CHANNEL,
    OUTLYING_PIXEL,
    OUTLYING_VALUE,
    FAR_OUTLIER,
    LARGE_EDGES,
    SMALL_EDGES,
    RAMP,
    STEP,
    PATTERNS
} pattern;

static double patterned(pattern kind, const place *p, double noise) {
    const double s = p->strength, large = pow(1e5, s), row = (double)p->at[2],
                 column = (double)p->at[3];
    /* clang-format off */
    switch (kind) {
    case POSITIVE: return fabs(noise);
    case CONSTANT: return 0.1 + s;
    case NEAR_A_MEAN: return 1 + noise / large;
    case CHECKERED: return (p->at[2] + p->at[3]) % 2 ? fabs(noise) : -fabs(noise);
    case ALIKE_IN_FIRST_AXIS: return chance(p, EACH - FIRST) - s;
    case ALIKE_IN_CHANNELS: return chance(p, EACH - CHANNEL) - s;
    case UNEVEN_FIRST_AXIS: return noise * pow(large, chance(p, FIRST));
    case UNEVEN_CHANNELS: return noise * pow(large, chance(p, CHANNEL));
    case UNEVEN_PIXELS: return noise * pow(large, chance(p, PIXEL));
    case UNEVEN_ROWS: return noise * pow(large, chance(p, ROW));
    case UNEVEN_PLANES: return noise * pow(large, chance(p, PLANE));
    case UNEVEN_VALUES: return noise * pow(large, 2 * chance(p, EACH));
    case UNEVEN_PIXELS_BY_CHANNEL: return noise * pow(large, chance(p, CHANNEL | PIXEL));
    case SPARSE_CHANNELS: return chance(p, CHANNEL) < s ? noise : 0;
    case SPARSE_PIXELS: return chance(p, PIXEL) < s ? noise : 0;
    case SPARSE_VALUES: return chance(p, EACH) < s * s ? noise : 0;
    case LARGE_FIRST_CHANNEL: return p->at[1] ? noise : noise * large;
    case SMALL_FIRST_CHANNEL: return p->at[1] ? noise : s < 0.2 ? 0 : noise / large;
    case OUTLIER_IN_FIRST_CHANNEL: return !p->at[1] && is_chosen(p, PIXEL) ? large * large : noise;
    case OUTLYING_PIXEL: return is_chosen(p, PIXEL) ? noise * sqrt(large) : noise;
    case OUTLYING_VALUE: return is_chosen(p, EACH) ? large : noise;
    case FAR_OUTLIER: return is_chosen(p, EACH) ? pow(1e12, s) : noise;
    case LARGE_EDGES: return on_edge(p) ? noise * sqrt(large) : noise;
    case SMALL_EDGES: return on_edge(p) ? noise / sqrt(large) : noise;
    case RAMP: return noise * exp((s - 0.5) * row + (chance(p, 0) - 0.5) * column);
    case STEP: return 2 * p->at[3] < p->size[3] ? noise : noise / sqrt(large);
    case UNCHANGED: case PATTERNS: break;
    }
    /* clang-format on */
    return noise;
}

static void apply(pattern kind, const tensor *t, uint64_t *state) {
    place p = {.size = t->size, .seed = reference_random(state)};
    p.strength = (double)pick(state, 1, 1000) / 1000;
    const int *order =
        t->layout == HEDDLE_NHWC ? (const int[]){1, 3, 2, 4, 0} : (const int[]){3, 2, 4, 1, 0};
    for (int64_t i = 0; i < t->size[0] * t->size[1] * t->size[2] * t->size[3] * t->size[4]; i++) {
        int64_t rest = i;
        for (int k = 0; k < AXES; rest /= t->size[order[k++]])
            p.at[order[k]] = rest % t->size[order[k]];
        t->values[i] = (float)patterned(kind, &p, t->values[i]);
    }
}

static void pick_other_taps(heddle_conv_problem *problem, uint64_t *state) {
    heddle_conv_axis *axes[] = {&problem->height, &problem->width};
    for (size_t i = 0; i < HD_COUNT(axes); i++) {
        axes[i]->kernel = pick(state, i && problem->height.kernel == 1 ? 2 : 1, 5);
        axes[i]->input = hd_max(axes[i]->input, axes[i]->kernel);
        axes[i]->pad_before = pick(state, 0, axes[i]->kernel - 1);
        axes[i]->pad_after = pick(state, 0, axes[i]->kernel - 1);
    }
}

static void pick_depth(heddle_conv_problem *problem, uint64_t *state) {
    const int64_t taps = pick(state, 0, 1) ? 3 : pick(state, 1, 5);
    problem->depth = (heddle_conv_axis){
        pick(state, taps, 6), taps, 1, 1, pick(state, 0, taps / 2), pick(state, 0, taps / 2)};
    problem->height.input = hd_min(problem->height.input, 6);
    problem->width.input = hd_min(problem->width.input, 9);
}

static heddle_conv_problem pick_problem(uint64_t seed, uint64_t *state) {
    static const int64_t channels[] = {1, 2, 3, 8, 16, 19, 32, 64, 130};
    const int64_t groups = pick(state, 0, 5) ? 1 : 2;
    const int64_t in = channels[pick(state, 0, 8)], out = channels[pick(state, 0, in > 32 ? 5 : 8)];
    heddle_conv_problem problem =
        square_problem(groups * in, groups * out, pick(state, 3, 18), 3, pick(state, 0, 2));
    problem.width.input = pick(state, 3, 18);
    if (seed / 6 % 2)
        pick_other_taps(&problem, state);
    if (seed / 12 % 3 == 2)
        pick_depth(&problem, state);
    problem.groups = groups;
    problem.batch = pick(state, 1, 2);
    problem.pass = (heddle_conv_pass)(seed % 3);
    problem.layout = (heddle_layout)pick(state, 0, 1);
    problem.weight_layout = (heddle_layout)pick(state, 0, 1);
    problem.packed_weights = pick(state, 0, 1);
    return problem;
}

/* Each tensor gets two patterns, one on top of the other. */
static conv_case uneven_case(uint64_t seed) {
    uint64_t state = seed;
    const heddle_conv_problem p = pick_problem(seed, &state);
    int64_t out[3];
    assert_ok(heddle_conv_output_sizes(&p, out));
    const conv_case c = case_create(&p, seed, false);
    const tensor tensors[] = {
        {c.x, {p.batch, p.in_channels, p.height.input, p.width.input, p.depth.input}, p.layout},
        {c.dy, {p.batch, p.out_channels, out[1], out[2], out[0]}, p.layout},
        {c.weights,
         {p.out_channels, p.in_channels / p.groups, p.height.kernel, p.width.kernel,
          p.depth.kernel},
         p.weight_layout},
    };
    for (size_t i = 0; i < HD_COUNT(tensors); i++) {
        apply((pattern)pick(&state, 0, ALIKE_IN_CHANNELS), &tensors[i], &state);
        if (pick(&state, 0, 3))
            apply((pattern)pick(&state, UNEVEN_FIRST_AXIS, PATTERNS - 1), &tensors[i], &state);
    }
    return c;
}

/* The promise is the test: the relative L2 error need only be finite. */
static void check(conv_case *c) {
    case_check_all(c, DBL_MAX, DBL_MAX);
    case_free(c);
}

static void for_seeds(void (*function)(uint64_t seed), uint64_t count) {
    const char *only = getenv("HEDDLE_TEST_SEED"), *cases = getenv("HEDDLE_TEST_CASES");
    const uint64_t first = only ? strtoull(only, NULL, 10) : 0;
    count = cases ? strtoull(cases, NULL, 10) : only ? 1 : count / thinning();
    for (uint64_t seed = first; seed < first + count; seed++)
        function(seed);
}

static void check_uneven(uint64_t seed) {
    conv_case c = uneven_case(seed);
    check(&c);
}

TEST(uneven_images_and_weights) {
    for_seeds(check_uneven, 360);
}

static void scale_to(float *values, int64_t count, int exponent) {
    double top = DBL_MIN;
    for (int64_t i = 0; i < count; i++)
        top = fmax(top, fabsf(values[i]));
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)ldexp(values[i] / top, exponent);
}

/* Either factor of the products may be denormal or near FLT_MAX, as long as no sum overflows. */
static void check_scaled(uint64_t seed) {
    static const int exponents[] = {-140, -126, -110, -75, -60, -20, 0, 20, 60, 75, 110, 127};
    conv_case c = uneven_case(seed);
    uint64_t state = ~seed;
    int first, second;
    do {
        first = exponents[pick(&state, 0, HD_COUNT(exponents) - 1)];
        second = exponents[pick(&state, 0, HD_COUNT(exponents) - 1)];
    } while (first + second > 115 || first + second < -150);
    scale_to(c.x, c.sizes.x, first);
    scale_to(c.dy, c.sizes.y, c.problem.pass == HEDDLE_CONV_BACKWARD_DATA ? first : second);
    scale_to(c.weights, c.sizes.weights, second);
    check(&c);
}

TEST(the_ends_of_the_range_of_floats) {
    for_seeds(check_scaled, 90);
}

/* Roundings that all go one way add up as they are, and not in squares. A few cases cannot find the
 * worst of such inputs, so they must leave half of the promise unused. */
static void check_with_room_to_spare(conv_case *c) {
    case_expect(c);
    for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
        const heddle_cpu cpu = cpu_with(isa);
        heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
        options.cpu = &cpu;
        options.threads = 1;
        options.algorithm = "winograd-f6";
        heddle_conv_plan *plan = NULL;
        assert_ok(heddle_conv_plan_create(&c->problem, &options, &plan));
        case_run(c, plan, NULL);
        const double share = case_share_of_promise(c);
        if (!(share <= 0.5))
            fail_msg("%g of the promise, with seed %d", share, (int)c->seed);
        heddle_conv_plan_free(plan);
    }
    case_free(c);
}

/* A tenth of the pixels are up to 100 times as large as the others. */
static void check_equal_channels(uint64_t seed) {
    const int64_t channels = 64;
    heddle_conv_problem problem = square_problem(channels, 16, 20, 3, 0);
    problem.weight_layout = HEDDLE_NHWC;
    conv_case c = case_create(&problem, seed, false);
    const float large = 10 * (float)(1 + seed % 10);
    for (float *w = c.weights; w < c.weights + c.sizes.weights; w += channels)
        fill(w, channels, *w);
    for (float *x = c.x; x < c.x + c.sizes.x; x += channels)
        fill(x, channels, copysignf(1 + x[1] / 4, x[2]) * (fabsf(x[0]) > 0.9F ? large : 1));
    check_with_room_to_spare(&c);
}

TEST(channels_that_all_give_the_same_term) {
    for_seeds(check_equal_channels, 10);
}

static void repeat_first_tile(float *image, int64_t size, int64_t tile) {
    for (int64_t i = size * size - 1; i >= 0; i--)
        image[i] = 1 + image[i / size % tile * size + i % size % tile] / 4;
}

/* Each tile has the same outlier, so none has anything to spare for the others. */
static void check_equal_tiles(uint64_t seed) {
    const int64_t tile = 6, outputs = 12 * tile, size = outputs + 2;
    heddle_conv_problem problem = square_problem(1, 1, size, 3, 0);
    problem.pass = HEDDLE_CONV_BACKWARD_WEIGHTS;
    conv_case c = case_create(&problem, seed, false);
    repeat_first_tile(c.x, size, tile);
    repeat_first_tile(c.dy, outputs, tile);
    for (int64_t y = tile - 1; y < size; y += tile)
        for (int64_t x = tile - 1; x < size; x += tile)
            c.x[y * size + x] *= (float)(8 << seed % 8);
    check_with_room_to_spare(&c);
}

TEST(tiles_that_all_give_the_same_gradient) {
    for_seeds(check_equal_tiles, 64);
}

/* Whatever the threads, the schedule and the blocks, the same tiles are set aside. */
static void check_reproducible(uint64_t seed) {
    conv_case c = uneven_case(seed);
    const size_t bytes = (size_t)c.sizes.result * sizeof(float);
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.reproducible = true;
    const bool reduced = seed / 12 % 3 == 2 && c.problem.layout == HEDDLE_NCHW;
    options.algorithm = reduced ? "winograd" : seed / 3 % 2 ? "winograd-f6" : "winograd-f4";
    if (!reduced && c.problem.depth.kernel == 3 && c.problem.pass != HEDDLE_CONV_BACKWARD_WEIGHTS)
        options.algorithm = "winograd-f4-cubic";
    for (options.threads = 1; options.threads < 30; options.threads *= 3) {
        c.problem.packed_weights = !c.problem.packed_weights;
        heddle_conv_plan *plan = NULL;
        assert_ok(heddle_conv_plan_create(&c.problem, &options, &plan));
        heddle_context context = HEDDLE_CONTEXT_INIT;
        context.pool_function = last_job_first;
        case_run(&c, plan, &context);
        if (options.threads == 1)
            memcpy(c.addend, c.result, bytes);
        assert_memory_equal(c.result, c.addend, bytes);
        heddle_conv_plan_free(plan);
    }
    case_free(&c);
}

TEST(reproducible_results_keep_their_bits) {
    for_seeds(check_reproducible, 90);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uneven_images_and_weights),
        cmocka_unit_test(the_ends_of_the_range_of_floats),
        cmocka_unit_test(channels_that_all_give_the_same_term),
        cmocka_unit_test(tiles_that_all_give_the_same_gradient),
        cmocka_unit_test(reproducible_results_keep_their_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
