/* Packing and unpacking against the reference, and on inputs that have broken other libraries. */
#include "check/reference/values.h"
#include "check/trial/bitpack.h"
#include "devices/device.h"

#include <math.h>

enum {
    DTYPES = HEDDLE_UINT64 + 1,
    KINDS = HEDDLE_THRESHOLD_PER_COLUMN + 1,
};

static bitpack_recipe recipe_of(int64_t dtype, int64_t threshold_dtype, int64_t kind, int64_t rows,
                                int64_t width) {
    bitpack_recipe r = {HEDDLE_BITPACK_PROBLEM_INIT, device, .seed = random_state};
    r.problem.dtype = (heddle_dtype)dtype;
    r.problem.threshold_dtype = (heddle_dtype)threshold_dtype;
    r.problem.threshold_kind = (heddle_threshold_kind)kind;
    r.problem.rows = rows;
    r.problem.width = width;
    return r;
}

static bitpack_trial start(const bitpack_recipe *r, bool exact) {
    heddle_plan_options options = pick_options();
    options.algorithm = exact ? "exact" : NULL;
    heddle_bitpack_plan *plan = NULL;
    assert_ok(heddle_bitpack_plan_create(&r->problem, &options, &plan));
    return bitpack_trial_start(r, plan);
}

static void assert_agrees(bitpack_trial *trial) {
    if (bitpack_trial_check(trial) == 0)
        return;
    heddle_explanation *explanation = NULL;
    assert_ok(heddle_bitpack_plan_explain(trial->plan, &explanation));
    fail_msg("wrong bits:\n%s", heddle_explanation_text(explanation));
}

static void finish(bitpack_trial *trial) {
    heddle_bitpack_plan_free((heddle_bitpack_plan *)trial->plan);
    bitpack_trial_free(trial);
}

static void check(bitpack_recipe r) {
    r.problem.bit_order = (heddle_bit_order)pick(2);
    r.values_offset = pick(2) ? 0 : (int)pick(16);
    r.threshold_offset = pick(2) ? 0 : (int)pick(16);
    r.bits_offset = pick(2) ? 0 : (int)pick(16);
    bitpack_trial trial = start(&r, r.problem.pass == HEDDLE_BITPACK_PACK && pick(16) == 0);
    assert_agrees(&trial);
    finish(&trial);
}

/* ---- Shapes and types ---- */

static void check_both_passes(int64_t dtype, int64_t kind, int64_t rows, int64_t width) {
    bitpack_recipe r = recipe_of(dtype, dtype, kind, rows, width);
    check(r);
    r.problem.pass = HEDDLE_BITPACK_UNPACK;
    check(r);
}

TEST(every_width) {
    for (int64_t width = 0; width <= 1100; width += brief ? 1 + width / 4 : 1)
        check_both_passes(pick(DTYPES), pick(KINDS), 1 + pick(5), width);
}

TEST(every_type_over_many_blocks_and_tasks) {
    static const int64_t widths[] = {1, 3, 9, 17, 32, 197, 768, 50257};
    for (int dtype = 0; dtype < DTYPES; dtype++)
        for (size_t i = 0; i < HD_COUNT(widths); i++)
            for (int64_t kind = brief ? pick(KINDS) : 0; kind < KINDS; kind += brief ? KINDS : 1)
                check_both_passes(dtype, kind, 1 + pick(2 + 70000 / widths[i]), widths[i]);
}

TEST(every_pair_of_types) {
    for (int dtype = 0; dtype < DTYPES; dtype++)
        for (int threshold_dtype = 0; threshold_dtype < DTYPES; threshold_dtype++)
            for (int round = 0; round < (brief ? 1 : 12); round++)
                check(recipe_of(dtype, threshold_dtype, pick(KINDS), 3, 70));
}

TEST(no_rows) {
    check_both_passes(HEDDLE_FLOAT32, HEDDLE_THRESHOLD_PER_COLUMN, 0, 9);
}

/* ---- Hard values ---- */

typedef struct {
    heddle_dtype dtype, threshold_dtype;
    int64_t width;
    long double threshold;
    long double x[8];
    uint8_t bits;
} hard_case;

/* Byte `index` of a row that has so many copies of the case. */
static uint8_t expected_byte(const hard_case *c, int64_t copies, int64_t index) {
    unsigned byte = 0;
    for (int64_t column = 8 * index; column < 8 * index + 8; column++)
        byte = 2 * byte + (column < c->width * copies && c->bits << column % c->width & 0x80);
    return (uint8_t)byte;
}

/* As two rows. */
static void check_hard_case(const hard_case *c, heddle_threshold_kind kind, int64_t copies,
                            bool exact) {
    const bitpack_recipe r = recipe_of(c->dtype, c->threshold_dtype, kind, 2, c->width * copies);
    bitpack_trial trial = start(&r, exact);
    for (int64_t i = 0; i < trial.values.count; i++)
        reference_set(c->dtype, trial.values.host, i, c->x[i % c->width]);
    for (int64_t i = 0; i < trial.threshold.count; i++)
        reference_set(c->threshold_dtype, trial.threshold.host, i, c->threshold);
    assert_agrees(&trial);
    for (int64_t i = 0; i < trial.bits.count; i++)
        assert_int_equal((uint8_t)trial.bits.host[i],
                         expected_byte(c, copies, i % (trial.bits.count / 2)));
    finish(&trial);
}

TEST(hard_values) {
    static const hard_case cases[] = {
        {HEDDLE_FLOAT32, HEDDLE_FLOAT32, 8, 6, {1, 2, 3, 4, 5, 6, 7, 8}, 3},
        {HEDDLE_FLOAT32, HEDDLE_FLOAT32, 7, 0, {1, 1, 1, 1, 1, 1, 1}, 254},
        {HEDDLE_FLOAT32, HEDDLE_FLOAT32, 8, 0, {NAN, -0.0, 0, 1e-45, -NAN, INFINITY}, 0x14},
        {HEDDLE_FLOAT16, HEDDLE_FLOAT16, 8, -0.0, {NAN, -0.0, 0, 6e-8, -NAN, INFINITY}, 0x14},
        {HEDDLE_BFLOAT16, HEDDLE_BFLOAT16, 8, 0, {NAN, -0.0, 0, 1e-40, -NAN, INFINITY}, 0x14},
        {HEDDLE_FLOAT64, HEDDLE_FLOAT64, 3, -INFINITY, {-INFINITY, -1e308, NAN}, 0x40},
        {HEDDLE_FLOAT16, HEDDLE_FLOAT16, 8, NAN, {1, INFINITY, NAN}, 0},
        {HEDDLE_INT8, HEDDLE_FLOAT32, 8, NAN, {127, -128}, 0},
        {HEDDLE_FLOAT32, HEDDLE_FLOAT64, 1, 0.1, {0.1F}, 0x80},
        {HEDDLE_FLOAT16, HEDDLE_INT32, 2, 70000, {65504, INFINITY}, 0x40},
        {HEDDLE_INT64, HEDDLE_INT64, 2, 0x1p53L, {0x1p53L + 1, 0x1p53L}, 0x80},
        {HEDDLE_INT64, HEDDLE_FLOAT64, 2, 0x1p53L, {0x1p53L + 1, 0x1p53L}, 0x80},
        {HEDDLE_FLOAT64, HEDDLE_UINT64, 2, 0x1p64L - 1, {0x1p64L, 0x1p63L}, 0x80},
        {HEDDLE_INT8, HEDDLE_FLOAT64, 8, 0.5, {0, 1, -1, 127, -128}, 0x50},
        {HEDDLE_INT8, HEDDLE_INT32, 8, 300, {0, 1, -1, 127, -128}, 0},
        {HEDDLE_INT8, HEDDLE_INT32, 5, -300, {0, 1, -1, 127, -128}, 0xF8},
        {HEDDLE_UINT8, HEDDLE_UINT8, 8, 127, {128, 127, 255, 0}, 0xA0},
        {HEDDLE_UINT32, HEDDLE_UINT32, 8, 1, {0x1p31L, 1, 0x1p32L - 1}, 0xA0},
        {HEDDLE_UINT64, HEDDLE_INT64, 8, -1, {0x1p63L, 0, 0x1p64L - 1}, 0xFF},
        {HEDDLE_BOOL, HEDDLE_BOOL, 8, 0, {2, 255, 0, 1, 128}, 0xD8},
        {HEDDLE_BOOL, HEDDLE_BOOL, 8, 1, {2, 255, 0, 1, 128}, 0},
    };
    for (const hard_case *c = cases; c < cases + HD_COUNT(cases); c++) {
        for (heddle_threshold_kind kind = 0; kind <= HEDDLE_THRESHOLD_PER_COLUMN; kind++) {
            for (int exact = 0; exact <= 1; exact++) {
                check_hard_case(c, kind, 1, exact);
                check_hard_case(c, kind, 150, exact); /* for the vector bodies */
            }
        }
    }
}

int main(int argc, char **argv) {
    choose_device(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_width),
        cmocka_unit_test(every_type_over_many_blocks_and_tasks),
        cmocka_unit_test(every_pair_of_types),
        cmocka_unit_test(no_rows),
        cmocka_unit_test(hard_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
