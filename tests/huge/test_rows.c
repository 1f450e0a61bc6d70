/* Rows and bit packing on more than 2^32 elements. A few rows are checked against the reference,
 * and then repeated: each copy must give their result. */
#include "check/reference/values.h"
#include "check/trial/bitpack.h"
#include "check/trial/rows.h"
#include "huge/memory.h"

enum {
    PIECE_ROWS = 9,
    SAMPLES = 9, /* of the pieces: the first, the last, and some between them */
};

static const int64_t widths[] = {197, 50257};

static int64_t pieces_past(int bits, int64_t width) {
    return (INT64_C(1) << bits) / (PIECE_ROWS * width) + 2;
}

/* The caller frees them. */
static double *values_of(const tensor *t, double factor) {
    double *values = malloc((size_t)t->count * sizeof *values);
    assert_non_null(values);
    for (int64_t i = 0; i < t->count; i++)
        values[i] = factor * (double)reference_get(t->dtype, t->host, i);
    return values;
}

/* `piece` holds what each piece of `result` should be, but for the factor. */
static void assert_repeats(const tensor *piece, const char *result, int64_t pieces, double factor,
                           double usual, double tolerance) {
    double *expected = values_of(piece, factor);
    for (int i = 0; i < SAMPLES; i++) {
        huge_fetch(piece, result, (pieces - 1) * i / (SAMPLES - 1));
        const double error = tensor_error(piece, expected, usual * factor);
        if (error > tolerance)
            fail_msg("piece %d of %d has the error %g", i, SAMPLES, error);
    }
    free(expected);
}

/* In place. A CPU's backward pass stops past 2^31 elements, as it has two tensors. */
static bool check_rows(heddle_rows_operation operation, heddle_rows_pass pass, int64_t width,
                       const char *algorithm) {
    const bool backward = pass == HEDDLE_ROWS_BACKWARD;
    const int64_t pieces = pieces_past(backward && device == DEVICE_CPU ? 31 : 32, width);
    rows_recipe r = {HEDDLE_ROWS_PROBLEM_INIT, device, .in_place = true};
    r.problem.operation = operation;
    r.problem.pass = pass;
    r.problem.dtype = HEDDLE_BFLOAT16;
    r.problem.float32_parameters = true;
    r.problem.width = width;
    r.problem.outer = PIECE_ROWS * pieces;
    heddle_plan_options options = options_with(algorithm);
    heddle_rows_plan *plan = NULL, *small = NULL;
    if (heddle_rows_plan_create(&r.problem, &options, &plan) == HEDDLE_UNSUPPORTED)
        return false;
    r.problem.outer = PIECE_ROWS;
    options.algorithm = NULL;
    assert_ok(heddle_rows_plan_create(&r.problem, &options, &small));

    rows_trial trial = rows_trial_start(&r, small);
    const tensor *t = trial.tensors;
    char *x = huge_create(&t[ROWS_X], pieces);
    char *dy = backward ? huge_create(&t[ROWS_DY], pieces) : NULL;
    const double tolerance = tensor_tolerance(r.problem.dtype);
    assert_true(rows_trial_check(&trial) <= tolerance);
    char *dbias = backward ? huge_create(&t[ROWS_DBIAS], 1) : NULL;
    const heddle_rows_args args = {sizeof args,
                                   x,
                                   .dy = dy,
                                   .weight = t[ROWS_WEIGHT].data,
                                   .bias = t[ROWS_BIAS].data,
                                   .y = backward ? NULL : x,
                                   .dx = dy,
                                   .dbias = dbias};
    assert_ok(heddle_rows_run(plan, &args, NULL));
    assert_repeats(&t[backward ? ROWS_DY : ROWS_X], backward ? dy : x, pieces, 1,
                   operation == HEDDLE_SOFTMAX ? 1e-30 : 1, 2 * tolerance);
    if (backward)
        assert_repeats(&t[ROWS_DBIAS], dbias, 1, (double)pieces, PIECE_ROWS, tolerance);

    huge_free(x);
    huge_free(dy);
    huge_free(dbias);
    rows_trial_free(&trial);
    heddle_rows_plan_free(small);
    heddle_rows_plan_free(plan);
    return true;
}

static void check_algorithms(heddle_rows_operation operation, heddle_rows_pass pass) {
    for (const char *const *algorithm = rows_algorithms(); *algorithm; algorithm++) {
        const bool is_auto = strcmp(*algorithm, "auto") == 0;
        const bool ran = check_rows(operation, pass, widths[!is_auto], *algorithm);
        assert_true(ran || !is_auto);
    }
}

TEST(softmax) {
    check_algorithms(HEDDLE_SOFTMAX, HEDDLE_ROWS_FORWARD);
}

TEST(layer_norm) {
    check_algorithms(HEDDLE_LAYER_NORM, HEDDLE_ROWS_FORWARD);
}

TEST(layer_norm_backward) {
    check_algorithms(HEDDLE_LAYER_NORM, HEDDLE_ROWS_BACKWARD);
}

static void check_bitpack(heddle_bitpack_pass pass, int64_t width) {
    const bool packs = pass == HEDDLE_BITPACK_PACK;
    const int64_t pieces = pieces_past(32, width);
    bitpack_recipe r = {HEDDLE_BITPACK_PROBLEM_INIT, .device = device};
    r.problem.pass = pass;
    r.problem.dtype = r.problem.threshold_dtype = HEDDLE_INT8;
    r.problem.width = width;
    r.problem.rows = PIECE_ROWS * pieces;
    const heddle_plan_options options = options_with(NULL);
    heddle_bitpack_plan *plan = NULL, *small = NULL;
    assert_ok(heddle_bitpack_plan_create(&r.problem, &options, &plan));
    r.problem.rows = PIECE_ROWS;
    assert_ok(heddle_bitpack_plan_create(&r.problem, &options, &small));

    bitpack_trial trial = bitpack_trial_start(&r, small);
    char *values = huge_create(&trial.values, pieces), *bits = huge_create(&trial.bits, pieces);
    if (packs)
        *trial.threshold.host = 0;
    assert_true(bitpack_trial_check(&trial) == 0);
    const heddle_bitpack_args args = {sizeof args, values, trial.threshold.data, (uint8_t *)bits,
                                      (uint8_t *)values};
    assert_ok(heddle_bitpack_run(plan, &args, NULL));
    assert_repeats(packs ? &trial.bits : &trial.values, packs ? bits : values, pieces, 1, 1, 0);

    huge_free(values);
    huge_free(bits);
    bitpack_trial_free(&trial);
    heddle_bitpack_plan_free(small);
    heddle_bitpack_plan_free(plan);
}

TEST(packing_and_unpacking) {
    for (size_t i = 0; i < HD_COUNT(widths); i++) {
        check_bitpack(HEDDLE_BITPACK_PACK, widths[i]);
        check_bitpack(HEDDLE_BITPACK_UNPACK, widths[i]);
    }
}

int main(int argc, char **argv) {
    choose_device(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(softmax),
        cmocka_unit_test(layer_norm),
        cmocka_unit_test(layer_norm_backward),
        cmocka_unit_test(packing_and_unpacking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
