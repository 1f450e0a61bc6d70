/* Masks and counters: under "auto", every route gives them an algorithm that is exact on them. */
#include "saved/entry.h"
#include "support/conv_case.h"
#include "support/scratch.h"

#include <stdio.h>
#include <string.h>

enum {
    SIZE = 24,
    ROUTES = 16,
};

/* Forward and backward data, on plain and packed weights, in each layout of both tensors. */
static heddle_conv_problem problem_on(int route, int64_t channels) {
    heddle_conv_problem problem = square_problem(channels, channels, SIZE, 3, 1);
    problem.pass = route & 1 ? HEDDLE_CONV_BACKWARD_DATA : HEDDLE_CONV_FORWARD;
    problem.packed_weights = route & 2;
    problem.layout = route & 4 ? HEDDLE_NHWC : HEDDLE_NCHW;
    problem.weight_layout = route & 8 ? HEDDLE_NHWC : HEDDLE_NCHW;
    return problem;
}

/* A saved plan makes "auto" choose Winograd's method, whatever this machine's estimates are. */
static heddle_conv_plan *winograd_under_auto(const heddle_conv_problem *problem) {
    heddle_conv_plan *plan = plan_for(problem, NULL, 2);
    const hd_key key = hd_key_of((const hd_plan *)plan, true);
    char text[2048];
    snprintf(text, sizeof text,
             "heddle-plans 1\n%s | %s | %s | winograd-f4-staged | time_ns=1 model_ns=2\n",
             key.machine.text, key.options.text, key.problem.text);
    heddle_conv_plan_free(plan);
    const char *path = scratch_path();
    write_text(path, text);
    assert_ok(heddle_load_plans(path));
    plan = plan_for(problem, NULL, 2);
    heddle_forget_plans();
    assert_true(!solver_of(plan)->exact);
    return plan;
}

static void fill_rows(const conv_case *c, float *image, int64_t first, int64_t end, float value) {
    const int64_t channels = c->problem.in_channels;
    for (int64_t channel = 0; channel < channels; channel++)
        for (int64_t pixel = first * SIZE; pixel < end * SIZE; pixel++)
            image[offset_of(&c->problem, channels, 1, (int64_t)SIZE * SIZE, channel, 0, pixel)] =
                value;
}

static bool is_kept(int64_t row) {
    return row >= 0 && row < SIZE && (row < 7 || row >= 17);
}

/* Ones with a band of zeros, under weights of 1. */
static conv_case counter(const heddle_conv_problem *problem) {
    conv_case c = case_create(problem, 1, true);
    fill(c.weights, c.sizes.weights, 1);
    const int64_t channels = problem->in_channels;
    for (int64_t y = 0; y < SIZE; y++) {
        fill_rows(&c, c.x, y, y + 1, is_kept(y));
        fill_rows(&c, c.dy, y, y + 1, is_kept(y));
        const int64_t rows = is_kept(y - 1) + is_kept(y) + is_kept(y + 1);
        for (int64_t x = 0; x < SIZE; x++)
            for (int64_t channel = 0; channel < channels; channel++)
                c.expected[offset_of(problem, channels, SIZE, SIZE, channel, y, x)] =
                    (double)(channels * rows * (3 - (x == 0) - (x == SIZE - 1)));
    }
    return c;
}

static void check_exact(conv_case *c, heddle_conv_plan *plan) {
    case_run(c, plan, NULL);
    case_compare(c, plan, 0);
    heddle_conv_plan_free(plan);
}

TEST(counts_are_exact_under_modelled_saved_and_reproducible_plans) {
    for (int route = 0; route < ROUTES; route++) {
        const heddle_conv_problem problem = problem_on(route, route % 3 ? 16 : 64);
        conv_case c = counter(&problem);
        check_exact(&c, winograd_under_auto(&problem));
        for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
            const heddle_cpu cpu = cpu_with(isa);
            heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
            options.cpu = &cpu;
            options.reproducible = route % 5 == 0;
            heddle_conv_plan *plan = NULL;
            assert_ok(heddle_conv_plan_create(&problem, &options, &plan));
            check_exact(&c, plan);
        }
        case_free(&c);
    }
}

TEST(causal_weights_keep_the_bits_of_earlier_rows) {
    for (int route = 0; route < ROUTES; route++) {
        const heddle_conv_problem problem = problem_on(route, 16);
        conv_case c = case_create(&problem, 2, false);
        const int64_t later_row = problem.pass == HEDDLE_CONV_FORWARD ? 2 : 0;
        for (int64_t i = 0; i < c.sizes.weights; i++)
            if ((problem.weight_layout == HEDDLE_NHWC ? i / 16 : i) % 9 / 3 == later_row)
                c.weights[i] = 0;
        heddle_conv_plan *plan = winograd_under_auto(&problem);
        for (int changed = 0; changed < 2; changed++) {
            case_run(&c, plan, NULL);
            fill_rows(&c, c.result, 10, SIZE, 0);
            fill_rows(&c, c.x, 10, SIZE, 1.7F);
            fill_rows(&c, c.dy, 10, SIZE, 1.7F);
            if (!changed)
                memcpy(c.addend, c.result, (size_t)c.sizes.result * sizeof(float));
        }
        assert_memory_equal(c.result, c.addend, (size_t)c.sizes.result * sizeof(float));
        heddle_conv_plan_free(plan);
        case_free(&c);
    }
}

TEST(the_gradient_of_whole_numbers_is_exact) {
    heddle_conv_problem problem = square_problem(16, 16, SIZE, 3, 1);
    problem.pass = HEDDLE_CONV_BACKWARD_WEIGHTS;
    conv_case c = case_create(&problem, 3, true);
    case_expect(&c);
    check_exact(&c, winograd_under_auto(&problem));
    case_free(&c);
}

static void assert_runs(const heddle_conv_plan *plan, const heddle_conv_tensors *args,
                        bool winograd, const char *words) {
    heddle_conv_plan *running = NULL;
    heddle_explanation *explanation = NULL;
    assert_ok(heddle_conv_plan_for_tensors(plan, args, &running));
    assert_int_equal(!solver_of(running)->exact, winograd);
    assert_ok(heddle_conv_plan_explain(running, &explanation));
    assert_non_null(strstr(heddle_explanation_text(explanation), words));
    heddle_explanation_free(explanation);
    heddle_conv_plan_free(running);
}

TEST(packings_and_explanations_follow_the_weights) {
    const heddle_conv_problem problem = problem_on(2, 16);
    conv_case c = counter(&problem);
    heddle_conv_plan *plan = winograd_under_auto(&problem);
    heddle_conv_plan *forced = plan_for(&problem, "winograd-f4-staged", 2);
    heddle_conv_packed *packed = NULL;
    heddle_conv_tensors args = HEDDLE_CONV_TENSORS_INIT;
    assert_fails(heddle_conv_plan_for_tensors(plan, &args, &(heddle_conv_plan *){NULL}),
                 HEDDLE_INVALID, "weight is NULL");

    assert_ok(heddle_conv_pack(forced, c.weights, NULL, &packed));
    assert_true(heddle_conv_packed_fits(packed, forced));
    assert_false(heddle_conv_packed_fits(packed, plan));
    heddle_conv_packed_free(packed);

    assert_ok(heddle_conv_pack(plan, c.weights, NULL, &packed));
    args.packed = packed;
    assert_runs(plan, &args, false, "because the weights are all whole numbers");
    args.packed = NULL;
    args.weight = c.weights;
    assert_runs(forced, &args, true, "Algorithm: winograd");
    c.weights[c.sizes.weights - 1] = 0.5F;
    assert_runs(plan, &args, true, "if the weights are all whole numbers");
    c.weights[c.sizes.weights - 1] = 0x1p23F + 1;
    assert_runs(plan, &args, false, "because the weights are all whole numbers");
    for (int64_t tap = 0; tap < 9; tap++) {
        for (int64_t i = 0; i < c.sizes.weights; i++)
            c.weights[i] = i % 9 == tap ? 0 : 0.5F;
        assert_runs(plan, &args, false, "because a tap is zero in every filter");
        c.weights[c.sizes.weights - 9 + tap] = 1;
        assert_runs(plan, &args, true, "Algorithm: winograd");
    }

    heddle_conv_packed_free(packed);
    heddle_conv_plan_free(forced);
    heddle_conv_plan_free(plan);
    case_free(&c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_are_exact_under_modelled_saved_and_reproducible_plans),
        cmocka_unit_test(causal_weights_keep_the_bits_of_earlier_rows),
        cmocka_unit_test(the_gradient_of_whole_numbers_is_exact),
        cmocka_unit_test(packings_and_explanations_follow_the_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
