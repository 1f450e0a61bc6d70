/* Convolution on matrix units: what is chosen, and what it keeps of float32. The first tests only
 * plan. The others need AMX or its twin. */
#include "check/reference/values.h"
#include "conv/plan.h"
#include "machine/matrix_units.h"
#include "support/conv_case.h"

#include <float.h>
#include <math.h>
#include <string.h>

static heddle_cpu server(const char *instructions) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    assert_ok(
        heddle_cpu_load("l3:1(size=100MiB) l2:2(size=2MiB) l1d:1(size=48KiB) core:1 pu:1", &cpu));
    cpu.features = 0;
    assert_ok(heddle_cpu_set_instructions(&cpu, instructions));
    return cpu;
}

static heddle_conv_plan *plan_on(const heddle_cpu *cpu, const heddle_conv_problem *problem,
                                 const char *algorithm, heddle_arithmetic arithmetic) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cpu = cpu;
    options.algorithm = algorithm;
    options.arithmetic = arithmetic;
    heddle_conv_plan *plan = NULL;
    assert_ok(heddle_conv_plan_create(problem, &options, &plan));
    return plan;
}

/* -1 if the plan multiplies in float32. */
static int64_t products_of(heddle_cpu cpu, heddle_conv_problem problem, const char *algorithm,
                           heddle_arithmetic arithmetic) {
    heddle_conv_plan *plan = plan_on(&cpu, &problem, algorithm, arithmetic);
    const int64_t products = conv_fact(plan, "bfloat16_products");
    heddle_conv_plan_free(plan);
    return products;
}

/* ---- Planning ---- */

TEST(the_products_follow_from_the_bound_and_the_options) {
    for (heddle_conv_pass pass = 0; pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; pass++) {
        heddle_conv_problem layer = square_problem(512, 512, 28, 1, 0);
        layer.pass = pass;
        layer.packed_weights = true;
        assert_int_equal(products_of(server("amx"), layer, NULL, HEDDLE_ARITHMETIC_AUTO), 3);
        assert_int_not_equal(products_of(server("amx"), layer, "direct", HEDDLE_ARITHMETIC_AUTO),
                             3);
        assert_int_equal(products_of(server("amx"), layer, "direct-split", HEDDLE_ARITHMETIC_AUTO),
                         6);
        assert_int_equal(products_of(server("amx"), layer, NULL, HEDDLE_ARITHMETIC_BFLOAT16), 1);
        assert_int_equal(products_of(server("amx"), layer, NULL, HEDDLE_ARITHMETIC_FLOAT32), -1);
        assert_int_equal(products_of(server("avx512"), layer, NULL, HEDDLE_ARITHMETIC_BFLOAT16),
                         -1);
        layer.dtype = HEDDLE_BFLOAT16;
        assert_int_equal(products_of(server("amx"), layer, NULL, HEDDLE_ARITHMETIC_AUTO), 1);
        assert_int_equal(products_of(server("amx"), layer, NULL, HEDDLE_ARITHMETIC_FLOAT32), -1);
    }
}

TEST(avx512_bf16_is_taken_only_where_it_is_quick) {
    heddle_conv_problem layer = square_problem(512, 512, 28, 1, 0);
    layer.dtype = HEDDLE_BFLOAT16;
    heddle_cpu cpu = server("avx512_bf16");
    assert_int_equal(products_of(cpu, layer, NULL, HEDDLE_ARITHMETIC_AUTO), -1);
    cpu.features |= HEDDLE_CPU_QUICK_BF16;
    assert_int_equal(products_of(cpu, layer, NULL, HEDDLE_ARITHMETIC_AUTO), 1);
    cpu.isa = HEDDLE_ISA_AVX2;
    assert_int_equal(products_of(cpu, layer, NULL, HEDDLE_ARITHMETIC_AUTO), -1);
}

TEST(the_arithmetic_of_the_process_yields_to_that_of_the_options) {
    const heddle_conv_problem layer = square_problem(512, 512, 28, 1, 0);
    assert_ok(heddle_set_arithmetic(HEDDLE_ARITHMETIC_FLOAT32));
    assert_int_equal(products_of(server("amx"), layer, NULL, HEDDLE_ARITHMETIC_AUTO), -1);
    assert_int_equal(products_of(server("amx"), layer, NULL, HEDDLE_ARITHMETIC_BFLOAT16), 1);
    assert_fails(heddle_set_arithmetic(3), HEDDLE_INVALID, "arithmetic is 3");
    assert_int_equal(heddle_get_arithmetic(), HEDDLE_ARITHMETIC_FLOAT32);
    assert_ok(heddle_set_arithmetic(HEDDLE_ARITHMETIC_AUTO));
}

TEST(a_plan_for_amx_does_not_run_without_it) {
    if (hd_present_features() & HEDDLE_CPU_AMX)
        skip();
    const heddle_conv_problem layer = square_problem(32, 32, 4, 1, 0);
    const heddle_cpu cpu = server("amx");
    heddle_conv_plan *plan = plan_on(&cpu, &layer, "split", HEDDLE_ARITHMETIC_AUTO);
    const heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
    assert_fails(heddle_conv_run(plan, &args, NULL), HEDDLE_UNSUPPORTED, "the plan is for amx");
    heddle_conv_plan_free(plan);
}

/* ---- Running ---- */

static heddle_cpu with_amx(void) {
    const heddle_cpu cpu = cpu_with(HEDDLE_ISA_AVX512);
    if (!heddle_isa_available(cpu.isa) || !hd_claim_features(HEDDLE_CPU_AMX))
        skip();
    return cpu;
}

typedef struct {
    conv_case *c;
    const hd_solver *last;
    int runs;
} tour;

/* The first candidate of each solver that multiplies on the tiles. */
static void run_on_tiles(void *visitor, const hd_plan *candidate) {
    tour *t = visitor;
    heddle_conv_plan plan = *(const heddle_conv_plan *)candidate;
    if (plan.chosen.solver == t->last || conv_fact(&plan, "bfloat16_products") < 0)
        return;
    t->last = plan.chosen.solver;
    t->runs++;
    plan.needs_twin = false;
    case_run(t->c, &plan, NULL);
    case_compare(t->c, &plan, plan.chosen.solver->error_bound);
}

typedef void spoiler(float *first, int64_t first_count, float *second, int64_t second_count);

/* The spoiler gets both operands of each pass, in both orders. */
static void check_all_passes(spoiler *spoil) {
    const heddle_cpu cpu = with_amx();
    for (int turn = 0; turn < 6; turn++) {
        heddle_conv_problem layer = square_problem(40, 36, 7, 3, 1);
        layer.pass = turn / 2;
        conv_case c = case_create(&layer, turn, false);
        float *const operands[3][2] = {{c.x, c.weights}, {c.dy, c.weights}, {c.x, c.dy}};
        const int64_t counts[3][2] = {
            {c.sizes.x, c.sizes.weights}, {c.sizes.y, c.sizes.weights}, {c.sizes.x, c.sizes.y}};
        spoil(operands[layer.pass][turn % 2], counts[layer.pass][turn % 2],
              operands[layer.pass][1 - turn % 2], counts[layer.pass][1 - turn % 2]);
        case_expect(&c);
        heddle_conv_plan *plan = plan_on(&cpu, &layer, NULL, HEDDLE_ARITHMETIC_AUTO);
        tour t = {.c = &c};
        assert_ok(hd_visit_candidates(&plan->base, run_on_tiles, &t));
        assert_in_range(t.runs, 4, HD_MAX_SOLVERS);
        heddle_conv_plan_free(plan);
        case_free(&c);
    }
}

static void scale(float *values, int64_t count, float factor) {
    for (int64_t i = 0; i < count; i++)
        values[i] *= factor;
}

static void make_denormal(float *first, int64_t first_count, float *second, int64_t second_count) {
    scale(first, first_count, 0x1p-129F);
    scale(second, second_count, 0x1p40F);
}

static void make_huge(float *first, int64_t first_count, float *second, int64_t second_count) {
    scale(first, first_count, FLT_MAX);
    scale(second, second_count, 0x1p-12F);
    first[0] = FLT_MAX;
}

static void add_infinities(float *first, int64_t first_count, float *second, int64_t second_count) {
    first[4] = INFINITY; /* among weights these are middle taps, which meet no padding */
    first[first_count / 18 * 9 + 4] = NAN;
    first[first_count - 5] = -INFINITY;
    second[second_count - 1] = 0;
}

TEST(denormals_keep_their_digits) {
    check_all_passes(make_denormal);
}

TEST(values_near_the_largest_float_stay_finite) {
    check_all_passes(make_huge);
}

TEST(nan_and_infinities_land_where_they_should) {
    check_all_passes(add_infinities);
}

/* A step holds several groups, with zeros between them. */
TEST(an_infinity_stays_in_its_group) {
    const heddle_cpu cpu = with_amx();
    static const char *const algorithms[] = {"direct-bfloat16", "split-general", "direct-split"};
    for (int turn = 0; turn < 15; turn++) {
        heddle_conv_problem layer = square_problem(48, 48, 5, 3, 1);
        layer.groups = 48 >> turn / 3;
        layer.dtype = turn % 3 ? HEDDLE_FLOAT32 : HEDDLE_BFLOAT16;
        conv_case c = case_create(&layer, turn, false);
        add_infinities(c.x, c.sizes.x, c.weights, c.sizes.weights);
        case_expect(&c);
        heddle_conv_plan *plan =
            plan_on(&cpu, &layer, algorithms[turn % 3], HEDDLE_ARITHMETIC_AUTO);
        case_run(&c, plan, NULL);
        case_compare(&c, plan, solver_of(plan)->error_bound);
        heddle_conv_plan_free(plan);
        case_free(&c);
    }
}

/* Three products would make 257 x 257 one too small. */
TEST(whole_numbers_are_exact_under_auto) {
    const heddle_cpu cpu = with_amx();
    for (int turn = 0; turn < 6; turn++) {
        heddle_conv_problem layer = square_problem(128, 128, 11, 1, 0);
        layer.pass = turn / 2;
        layer.packed_weights = turn % 2;
        conv_case c = case_create(&layer, turn, true);
        fill(c.x, c.sizes.x, 257);
        fill(c.dy, c.sizes.y, 257);
        fill(c.weights, c.sizes.weights, 257);
        case_expect(&c);
        heddle_conv_plan *plan = plan_on(&cpu, &layer, NULL, HEDDLE_ARITHMETIC_AUTO);
        case_run(&c, plan, NULL);
        case_compare(&c, plan, 0);
        heddle_conv_plan_free(plan);
        case_free(&c);
    }
}

TEST(six_products_are_exact_up_to_the_last_whole_float) {
    const heddle_cpu cpu = with_amx();
    const heddle_conv_problem layer = square_problem(2, 32, 4, 1, 0);
    conv_case c = case_create(&layer, 0, true);
    for (int64_t i = 0; i < 32; i++) {
        c.x[i] = (float)(i % 2 ? 1 : (0xFFFFFF - 32) / (1 + i * i * 9));
        c.weights[2 * i] = (float)(1 + i * i * 9);
        c.weights[2 * i + 1] = (float)i;
    }
    case_expect(&c);
    heddle_conv_plan *plan = plan_on(&cpu, &layer, "direct-split", HEDDLE_ARITHMETIC_AUTO);
    case_run(&c, plan, NULL);
    int checked = 0;
    for (int64_t i = 0; i < c.sizes.result; i++)
        checked += c.expected[i] < 0x1p24 ? c.result[i] == c.expected[i] ? 1 : -1000 : 0;
    assert_in_range(checked, 200, c.sizes.result);
    heddle_conv_plan_free(plan);
    case_free(&c);
}

/* Equal terms round the same way each time, and lose the same part of each product. */
TEST(long_sums_of_equal_terms_keep_the_promise) {
    const heddle_cpu cpu = with_amx();
    static const char *const algorithms[] = {"split-general", "direct-split"};
    for (int turn = 0; turn < 4; turn++) {
        heddle_conv_problem layer =
            turn / 2 ? square_problem(2, 2, 200, 1, 0) : square_problem(4500, 2, 3, 3, 0);
        layer.pass = turn / 2 ? HEDDLE_CONV_BACKWARD_WEIGHTS : HEDDLE_CONV_FORWARD;
        conv_case c = case_create(&layer, turn, false);
        fill(c.x, c.sizes.x, 0x1.00fefep0F);
        fill(c.dy, c.sizes.y, 0x1.00fefep0F);
        fill(c.weights, c.sizes.weights, 0x1.00fefep0F);
        case_expect(&c);
        heddle_conv_plan *plan =
            plan_on(&cpu, &layer, algorithms[turn % 2], HEDDLE_ARITHMETIC_AUTO);
        case_run(&c, plan, NULL);
        case_compare(&c, plan, 1e-4);
        heddle_conv_plan_free(plan);
        case_free(&c);
    }
}

TEST(the_arithmetic_of_bfloat16_rounds_both_operands_and_nothing_else) {
    heddle_cpu cpu = with_amx();
    for (int turn = 0; turn < 6; turn++) {
        cpu.features = turn % 2 ? HEDDLE_CPU_BF16 : HEDDLE_CPU_BF16 | HEDDLE_CPU_AMX;
        heddle_conv_problem layer = square_problem(40, 36, 7, 3, 1);
        layer.pass = turn / 2;
        conv_case c = case_create(&layer, turn, false);
        heddle_conv_plan *plan =
            plan_on(&cpu, &layer, "direct-bfloat16", HEDDLE_ARITHMETIC_BFLOAT16);
        case_run(&c, plan, NULL);
        float *const operands[] = {c.x, c.dy, c.weights};
        const int64_t counts[] = {c.sizes.x, c.sizes.y, c.sizes.weights};
        for (size_t i = 0; i < HD_COUNT(operands); i++)
            for (int64_t at = 0; at < counts[i]; at++)
                operands[i][at] = (float)reference_round(HEDDLE_BFLOAT16, operands[i][at]);
        case_expect(&c);
        case_compare(&c, plan, 1e-6);
        heddle_conv_plan_free(plan);
        case_free(&c);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_products_follow_from_the_bound_and_the_options),
        cmocka_unit_test(avx512_bf16_is_taken_only_where_it_is_quick),
        cmocka_unit_test(the_arithmetic_of_the_process_yields_to_that_of_the_options),
        cmocka_unit_test(a_plan_for_amx_does_not_run_without_it),
        cmocka_unit_test(denormals_keep_their_digits),
        cmocka_unit_test(values_near_the_largest_float_stay_finite),
        cmocka_unit_test(nan_and_infinities_land_where_they_should),
        cmocka_unit_test(an_infinity_stays_in_its_group),
        cmocka_unit_test(whole_numbers_are_exact_under_auto),
        cmocka_unit_test(six_products_are_exact_up_to_the_last_whole_float),
        cmocka_unit_test(long_sums_of_equal_terms_keep_the_promise),
        cmocka_unit_test(the_arithmetic_of_bfloat16_rounds_both_operands_and_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
