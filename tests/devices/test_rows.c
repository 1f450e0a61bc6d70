/* The row operations against the reference, and on inputs that have broken other libraries. */
#include "check/reference/values.h"
#include "check/trial/rows.h"
#include "devices/device.h"

#include <math.h>

enum {
    OPERATIONS = 4,
    VARIANTS = 2 * OPERATIONS, /* with their passes */
    DTYPES = 3,
};

static rows_recipe recipe_of(int64_t variant, int64_t dtype, int64_t outer, int64_t width) {
    rows_recipe r = {HEDDLE_ROWS_PROBLEM_INIT, device, .offset = 1, .seed = random_state};
    r.problem.operation = (heddle_rows_operation)(variant % OPERATIONS);
    r.problem.pass = (heddle_rows_pass)(variant / OPERATIONS);
    r.problem.dtype = (heddle_dtype)dtype;
    r.problem.outer = outer;
    r.problem.width = width;
    return r;
}

static rows_recipe with_random_options(rows_recipe r) {
    const unsigned optional = 1 << ROWS_WEIGHT | 1 << ROWS_BIAS | 1 << ROWS_SUM |
                              1 << ROWS_DWEIGHT | 1 << ROWS_DBIAS | 1 << ROWS_WORKSPACE;
    r.problem.scale = (float[]){1, 0.125F, 1.7F, -1}[pick(4)];
    r.problem.eps =
        r.problem.width < 4 || pick(2) ? 0.1F : 1e-5F; /* tiny rows are ill-conditioned */
    r.problem.float32_parameters = pick(3) == 0;
    r.residual = pick(2);
    r.in_place = pick(2);
    r.omitted = pick(2) ? 0 : optional & (unsigned)pick(1 << ROWS_TENSORS);
    r.misaligned = (unsigned[]){0, 0, ~0U, (unsigned)pick(1 << ROWS_TENSORS)}[pick(4)];
    r.offset = 1 + (int)pick(7);
    return r;
}

/* NULL if the algorithm does not apply. */
static heddle_rows_plan *plan_for(const rows_recipe *r, const char *algorithm) {
    heddle_plan_options options = pick_options();
    options.algorithm = algorithm;
    heddle_rows_plan *plan = NULL;
    const heddle_status status = heddle_rows_plan_create(&r->problem, &options, &plan);
    if (status != HEDDLE_UNSUPPORTED || strcmp(algorithm, "auto") == 0)
        assert_ok(status);
    return plan;
}

static void assert_agrees(rows_trial *trial) {
    const rows_recipe *r = &trial->recipe;
    const double error = rows_trial_check(trial);
    if (error <= tensor_tolerance(r->problem.dtype))
        return;
    heddle_explanation *explanation = NULL;
    assert_ok(heddle_rows_plan_explain(trial->plan, &explanation));
    print_error("%s", heddle_explanation_text(explanation));
    fail_msg("error %g; residual %d, in place %d, omitted %#x, %#x misaligned by %d", error,
             r->residual, r->in_place, r->omitted, r->misaligned, r->offset);
}

/* Returns whether the algorithm applies. */
static bool check(rows_recipe r, const char *algorithm) {
    heddle_rows_plan *plan = plan_for(&r, algorithm);
    if (!plan)
        return false;
    rows_trial trial = rows_trial_start(&r, plan);
    assert_agrees(&trial);
    rows_trial_free(&trial);
    heddle_rows_plan_free(plan);
    return true;
}

/* ---- Shapes ---- */

/* Neighbouring widths take turns with the operations, and each misaligns one of its pointers. */
TEST(every_width_with_a_pointer_off_alignment) {
    for (int64_t width = 1; width <= 4100; width += brief ? 1 + width / 4 : 1) {
        for (int64_t variant = width <= 130 ? 0 : pick(4); variant < VARIANTS;
             variant += width <= 130 ? 1 : 4) {
            rows_recipe r = recipe_of(variant, pick(DTYPES), width < 1000 ? 3 : 2, width);
            r.problem.eps = width < 4 ? 0.1F : r.problem.eps;
            r.residual = pick(4) == 0;
            while (!(r.misaligned & (rows_inputs(&r) | rows_outputs(&r))))
                r.misaligned = 1U << pick(ROWS_WORKSPACE);
            check(r, "auto");
        }
    }
}

TEST(every_algorithm_with_random_options) {
    static const int64_t widths[] = {1,    8,    32,   100,  197,   256,  768,
                                     1000, 2049, 4096, 9001, 32000, 50257};
    for (const char *const *algorithm = rows_algorithms(); *algorithm; algorithm++) {
        for (int64_t kernel = 0; kernel < (int64_t)VARIANTS * DTYPES; kernel++) {
            for (int left = brief ? 2 : device == DEVICE_CPU ? 4 : 24; left > 0;) {
                const int64_t width = widths[pick(HD_COUNT(widths))];
                const int64_t outer =
                    1 + pick(pick(2) ? 3 : 1 + (device == DEVICE_CPU ? 30000 : 500000) / width);
                left -= check(with_random_options(
                                  recipe_of(kernel % VARIANTS, kernel / VARIANTS, outer, width)),
                              *algorithm);
            }
        }
    }
}

/* Enough rows that a GPU's teams each take several, whether from memory, tiles or stints. */
TEST(many_rows_of_any_width) {
    const bool few = brief || device == DEVICE_CPU;
    const int cases = device == DEVICE_CPU ? VARIANTS : brief ? 4 * VARIANTS : 12 * VARIANTS;
    for (int i = 0; i < cases; i++) {
        const int64_t width = llround(8 * pow(25000, (double)pick(1000) / 1000));
        const int64_t outer = (few ? 100000 : 1000000) / width + 1 + pick(few ? 10 : 30);
        check(with_random_options(recipe_of(i % VARIANTS, pick(DTYPES), outer, width)), "auto");
    }
}

/* Those of a norm's backward pass that just fit a cluster, and those that need the whole GPU. */
TEST(several_rounds_of_the_longest_rows_that_are_read_once) {
    if (device == DEVICE_CPU)
        skip();
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.gpu = &gpu;
    for (int64_t width = 150001; width < 200000; width += 40000) {
        rows_recipe r = recipe_of(OPERATIONS + HEDDLE_LAYER_NORM, HEDDLE_FLOAT32, 19, width);
        heddle_rows_plan *plan = NULL;
        assert_ok(heddle_rows_plan_create(&r.problem, &options, &plan));
        rows_trial trial = rows_trial_start(&r, plan);
        assert_agrees(&trial);
        rows_trial_free(&trial);
        heddle_rows_plan_free(plan);
    }
}

TEST(long_rows) {
    static const int64_t shapes[][2] = {{20, 131072}, {19, 65537}, {2, 300001}, {1, 9000003}};
    for (size_t i = 0; i < (is_emulated() ? 1 : device == DEVICE_CPU || brief ? 3 : 4); i++)
        for (int variant = 0; variant < VARIANTS; variant++)
            check(with_random_options(recipe_of(variant, pick(DTYPES),
                                                device == DEVICE_CPU || brief ? 2 : shapes[i][0],
                                                shapes[i][1])),
                  "auto");
}

TEST(softmax_along_any_axis) {
    static const int64_t sizes[] = {1, 2, 3, 7, 16, 33, 130, 1000};
    for (int round = 0; round < (brief ? 40 : 200); round++) {
        rows_recipe r = with_random_options(
            recipe_of(pick(2) + OPERATIONS * pick(2), pick(DTYPES), 1 + pick(3), sizes[pick(8)]));
        r.problem.inner = sizes[1 + pick(r.problem.width > 100 ? 6 : 7)];
        assert_true(check(r, "strided"));
    }
}

/* Without rows, the parameters' gradients must still become 0. */
TEST(empty_tensors) {
    for (int variant = 0; variant < VARIANTS; variant++) {
        check(recipe_of(variant, pick(DTYPES), 0, 5), "auto");
        check(recipe_of(variant, pick(DTYPES), 5, 0), "auto");
    }
}

/* ---- Hard values ---- */

typedef struct {
    heddle_rows_operation operation;
    heddle_dtype dtype;
    bool zero_masked_rows;
    int64_t period;    /* the row repeats so many values */
    double x[4], y[4]; /* y is for a row of one period */
} hard_case;

static void assert_close(double actual, double expected, heddle_dtype dtype) {
    if (isnan(expected) ? !isnan(actual)
                        : !(fabs(actual - expected) <= fabs(expected) * tensor_tolerance(dtype)))
        fail_msg("got %.9g, expected %.9g", actual, expected);
}

static void check_hard_case(const hard_case *c, int64_t repeats, int64_t inner,
                            const char *algorithm) {
    rows_recipe r = recipe_of(c->operation, c->dtype, 2, c->period * repeats);
    r.problem.inner = inner;
    r.problem.zero_masked_rows = c->zero_masked_rows;
    r.omitted = 1 << ROWS_WEIGHT | 1 << ROWS_BIAS;
    heddle_rows_plan *plan = plan_for(&r, algorithm);
    if (!plan)
        return;
    rows_trial trial = rows_trial_start(&r, plan);
    const tensor *x = &trial.tensors[ROWS_X], *y = &trial.tensors[ROWS_Y];
    for (int64_t i = 0; i < x->count; i++)
        reference_set(c->dtype, x->host, i, c->x[i / inner % c->period]);
    assert_agrees(&trial);
    for (int64_t i = 0; i < y->count; i++) {
        const double once = c->y[i / inner % c->period];
        assert_close((double)reference_get(c->dtype, y->host, i),
                     c->operation == HEDDLE_SOFTMAX       ? once / (double)repeats
                     : c->operation == HEDDLE_LOG_SOFTMAX ? once - log((double)repeats)
                                                          : once,
                     c->dtype);
    }
    rows_trial_free(&trial);
    heddle_rows_plan_free(plan);
}

TEST(hard_values_on_every_algorithm) {
    static const hard_case cases[] = {
        {HEDDLE_SOFTMAX, HEDDLE_FLOAT32, false, 2, {-INFINITY, -INFINITY}, {NAN, NAN}},
        {HEDDLE_SOFTMAX, HEDDLE_FLOAT32, false, 2, {0, INFINITY}, {NAN, NAN}},
        {HEDDLE_SOFTMAX, HEDDLE_FLOAT32, false, 2, {NAN, 0}, {NAN, NAN}},
        {HEDDLE_SOFTMAX, HEDDLE_BFLOAT16, false, 2, {NAN, 0}, {NAN, NAN}},
        {HEDDLE_SOFTMAX, HEDDLE_FLOAT32, true, 2, {-INFINITY, -INFINITY}, {0, 0}},
        {HEDDLE_SOFTMAX, HEDDLE_FLOAT32, true, 2, {NAN, 0}, {NAN, NAN}},
        {HEDDLE_SOFTMAX, HEDDLE_FLOAT16, true, 2, {-INFINITY, -INFINITY}, {0, 0}},
        {HEDDLE_SOFTMAX, HEDDLE_FLOAT32, true, 2, {0, INFINITY}, {NAN, NAN}},
        {HEDDLE_SOFTMAX, HEDDLE_FLOAT32, true, 2, {NAN, -INFINITY}, {NAN, NAN}},
        {HEDDLE_SOFTMAX, HEDDLE_FLOAT32, true, 2, {-0x1.fffffep127, -INFINITY}, {1, 0}},
        {HEDDLE_SOFTMAX, HEDDLE_FLOAT32, false, 3, {3e38, -3e38, 3e38}, {0.5, 0, 0.5}},
        {HEDDLE_LOG_SOFTMAX, HEDDLE_FLOAT32, false, 2, {1e8, 1e8}, {-0.693147, -0.693147}},
        {HEDDLE_LOG_SOFTMAX, HEDDLE_FLOAT32, false, 2, {-INFINITY, -INFINITY}, {NAN, NAN}},
        {HEDDLE_LAYER_NORM,
         HEDDLE_FLOAT32,
         false,
         4,
         {40000, 40001, 40002, 40003},
         {-1.34164, -0.44721, 0.44721, 1.34164}},
        {HEDDLE_LAYER_NORM, HEDDLE_FLOAT32, false, 1, {1234}, {0}},
        {HEDDLE_LAYER_NORM, HEDDLE_FLOAT16, false, 2, {-500, 500}, {-1, 1}},
        {HEDDLE_LAYER_NORM, HEDDLE_FLOAT32, false, 2, {INFINITY, 1}, {NAN, NAN}},
        {HEDDLE_RMS_NORM, HEDDLE_FLOAT16, false, 2, {-60000, 60000}, {-1, 1}},
        {HEDDLE_RMS_NORM, HEDDLE_FLOAT32, false, 2, {INFINITY, 1}, {NAN, 0}},
    };
    for (const hard_case *c = cases; c < cases + HD_COUNT(cases); c++) {
        for (const char *const *algorithm = rows_algorithms(); *algorithm; algorithm++) {
            check_hard_case(c, 1, 1, *algorithm);
            check_hard_case(c, 256, 1, *algorithm);
            check_hard_case(c, 3001, 1, *algorithm);
        }
        if (c->operation <= HEDDLE_LOG_SOFTMAX)
            check_hard_case(c, 50, 19, "strided");
    }
}

/* `result` may give each column's exact y. */
static void check_changed(rows_recipe r, double (*change)(int64_t column, double x),
                          double (*result)(int64_t column)) {
    for (const char *const *algorithm = rows_algorithms(); *algorithm; algorithm++) {
        heddle_rows_plan *plan = plan_for(&r, *algorithm);
        if (!plan)
            continue;
        rows_trial trial = rows_trial_start(&r, plan);
        const tensor *x = &trial.tensors[ROWS_X];
        for (int64_t i = 0; i < x->count; i++)
            reference_set(x->dtype, x->host, i,
                          change(i % r.problem.width, (double)reference_get(x->dtype, x->host, i)));
        assert_agrees(&trial);
        for (int64_t i = 0; result && i < x->count; i++)
            assert_true(reference_get(x->dtype, trial.tensors[ROWS_Y].host, i) ==
                        result(i % r.problem.width));
        rows_trial_free(&trial);
        heddle_rows_plan_free(plan);
    }
}

static double mask_all_but_the_last(int64_t column, double x) {
    return column == 4096 ? 0 * x : -INFINITY;
}

static double one_in_the_last(int64_t column) {
    return column == 4096;
}

static double add_a_large_mean(int64_t column, double x) {
    return x + (column ? 1e6 : 1e6 + 1);
}

static double begin_with_an_outlier(int64_t column, double x) {
    return column ? x : 1e5;
}

TEST(a_row_that_is_masked_until_its_end) {
    check_changed(recipe_of(HEDDLE_SOFTMAX, HEDDLE_FLOAT32, 3, 4097), mask_all_but_the_last,
                  one_in_the_last);
}

TEST(variances_survive_large_means_and_outliers) {
    for (int variant = HEDDLE_LAYER_NORM; variant < VARIANTS; variant += OPERATIONS) {
        for (int64_t width = 197; width < 30000; width *= 11) {
            check_changed(recipe_of(variant, HEDDLE_FLOAT32, 3, width), add_a_large_mean, NULL);
            check_changed(recipe_of(variant, HEDDLE_FLOAT32, 3, width), begin_with_an_outlier,
                          NULL);
        }
    }
}

TEST(runs_repeat_bit_for_bit) {
    const rows_recipe r = recipe_of(OPERATIONS + HEDDLE_LAYER_NORM, HEDDLE_FLOAT32, 1500, 197);
    heddle_rows_plan *plan = plan_for(&r, "auto");
    rows_trial first = rows_trial_start(&r, plan), second = rows_trial_start(&r, plan);
    assert_agrees(&first);
    assert_agrees(&second);
    for (rows_role role = ROWS_DX; role <= ROWS_DBIAS; role++)
        assert_memory_equal(first.tensors[role].host, second.tensors[role].host,
                            tensor_bytes(&first.tensors[role]));
    rows_trial_free(&first);
    rows_trial_free(&second);
    heddle_rows_plan_free(plan);
}

int main(int argc, char **argv) {
    choose_device(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_width_with_a_pointer_off_alignment),
        cmocka_unit_test(every_algorithm_with_random_options),
        cmocka_unit_test(many_rows_of_any_width),
        cmocka_unit_test(several_rounds_of_the_longest_rows_that_are_read_once),
        cmocka_unit_test(long_rows),
        cmocka_unit_test(softmax_along_any_axis),
        cmocka_unit_test(empty_tensors),
        cmocka_unit_test(hard_values_on_every_algorithm),
        cmocka_unit_test(a_row_that_is_masked_until_its_end),
        cmocka_unit_test(variances_survive_large_means_and_outliers),
        cmocka_unit_test(runs_repeat_bit_for_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
