/* What is particular to reductions: their slabs, the taps that they skip, and their packed weights.
 * test_random.c takes them through problems of any shape. */
#include "conv/packed_weights.h"
#include "conv/reductions/reductions.h"
#include "support/conv_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Between them, every reduction takes one. Some are long enough for several bands. */
static const char *const layers[] = {
    "batch=2 channels=8:9 size=5x6x7 kernel=3x3x3 padding=1:1x1:1x1:1",
    "batch=2 channels=8:8 size=7x3x5 kernel=3x3x2 stride=2x2x1 dilation=2x1x1 padding=3:2x1:1x0:1",
    "batch=1 channels=17:17 groups=17 size=4x9x5 kernel=3x5x3 padding=1:1x2:2x1:1",
    "batch=1 channels=8:16 size=11x13 kernel=3x3 dilation=5x5 padding=5:5x5:5",
    "batch=2 channels=8:8 size=5x9x8 kernel=2x3x3 dilation=2x3x4 padding=1:1x2:3x4:4",
    "batch=2 channels=9:8 size=27x9 kernel=7x6 padding=3:3x2:3",
    "batch=2 channels=8:8 size=53x9 kernel=3x4 stride=2x2 padding=1:1x1:1",
    "batch=1 channels=8:8 size=7x8x6 kernel=6x4x4 stride=1x2x2 padding=2:3x1:1x1:1",
    "batch=1 channels=8:8 size=5x170 kernel=2x11 dilation=2x3 padding=2:0x15:15",
    "batch=2 channels=16:16 groups=2 size=1x230 kernel=1x8 stride=1x4 padding=0:0x2:2",
    "batch=2 channels=8:9 size=29x14 kernel=3x4 stride=1x2 padding=1:1x1:1 dtype=bfloat16",
};

enum {
    PASSES = 3,
    VARIANTS = HD_COUNT(layers) * PASSES * 2,
};

static heddle_conv_problem variant_of(int number) {
    heddle_conv_problem problem = problem_from("%s", layers[number / PASSES / 2]);
    problem.pass = (heddle_conv_pass)(number % PASSES);
    problem.layout = (heddle_layout)(number / PASSES % 2);
    problem.weight_layout = (heddle_layout)(number / 5 % 2);
    problem.packed_weights = number / 7 % 2;
    return problem;
}

static bool is_gradient(const heddle_conv_problem *problem) {
    return problem->pass == HEDDLE_CONV_BACKWARD_WEIGHTS;
}

/* NULL if the options leave no algorithm. */
static heddle_conv_plan *try_plan(const heddle_conv_problem *problem, heddle_plan_options options) {
    heddle_conv_plan *plan = NULL;
    const heddle_status status = heddle_conv_plan_create(problem, &options, &plan);
    assert_true(status == HEDDLE_OK || status == HEDDLE_UNSUPPORTED);
    return plan;
}

typedef void examination(conv_case *c, heddle_plan_options options);

/* With the options that force each reduction that takes the case. Returns which did. */
static hd_solver_set for_each_reduction(conv_case *c, examination *examine) {
    const hd_solvers solvers = hd_conv_solvers(c->problem.pass);
    const heddle_cpu widest = cpu_with(HEDDLE_ISA_AVX512);
    hd_solver_set took = 0;
    for (size_t i = 0; i < solvers.count; i++) {
        heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
        options.cpu = needs_matrix_units(solvers.first[i].name) ? &widest : NULL;
        options.algorithm = solvers.first[i].name;
        options.threads = 2;
        heddle_conv_plan *plan =
            hd_is_reduction(&solvers.first[i]) ? try_plan(&c->problem, options) : NULL;
        if (plan) {
            examine(c, options);
            took |= (hd_solver_set)1 << i;
        }
        heddle_conv_plan_free(plan);
    }
    assert_true(took != 0);
    return took;
}

static void compare(conv_case *c, heddle_plan_options options) {
    heddle_conv_plan *plan = try_plan(&c->problem, options);
    assert_non_null(plan);
    assert_true(heddle_conv_plan_workspace_bytes(plan) <= options.max_workspace_bytes);
    case_run(c, plan, NULL);
    case_compare(c, plan, solver_of(plan)->error_bound);
    heddle_conv_plan_free(plan);
}

/* ---- Slabs, and the caps that make them small ---- */

static void compare_under_caps(conv_case *c, heddle_plan_options options) {
    compare(c, options);
    options.max_workspace_bytes = 1;
    assert_null(try_plan(&c->problem, options));
    const char *least = strstr(heddle_error_message(), "will do is ");
    assert_non_null(least);
    options.max_workspace_bytes = strtoull(least + strlen("will do is "), NULL, 10);
    compare(c, options);
    options.max_workspace_bytes--;
    assert_null(try_plan(&c->problem, options));
    options.max_workspace_bytes *= 2;
    compare(c, options);
}

TEST(each_keeps_its_error_bound_down_to_the_least_workspace_that_it_names) {
    hd_solver_set took[PASSES] = {0};
    for (int number = 0; number < VARIANTS; number++) {
        heddle_conv_problem problem = variant_of(number);
        static const heddle_post_op_kind kinds[] = {HEDDLE_POST_PRELU, HEDDLE_POST_SUM};
        for (size_t i = 0; i < HD_COUNT(kinds) && !is_gradient(&problem); i++)
            problem.post_ops[problem.post_op_count++] =
                (heddle_post_op)HEDDLE_POST_OP_INIT(kinds[i]);
        conv_case c = case_create(&problem, (uint64_t)number, false);
        c.with_bias = true;
        c.in_place = number / 4 % 2;
        case_expect(&c);
        took[problem.pass] |= for_each_reduction(&c, compare_under_caps);
        case_free(&c);
    }
    for (heddle_conv_pass pass = 0; pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; pass++) {
        const hd_solvers solvers = hd_conv_solvers(pass);
        for (size_t i = 0; i < solvers.count; i++)
            if (has_amx() || !needs_matrix_units(solvers.first[i].name))
                assert_int_equal(took[pass] >> i & 1, hd_is_reduction(&solvers.first[i]));
    }
}

TEST(pieces_that_meet_only_padding_on_a_tiny_image_need_no_child) {
    static const char *const tiny[] = {
        "size=10x1 kernel=3x3 stride=2x2 padding=1:1x1:1",
        "size=1x1 kernel=3x3 stride=2x2 padding=1:1x1:1",
        "size=9x2 kernel=3x7 padding=1:1x5:0",
        "size=1x2x2 kernel=2x3x3 dilation=3x1x1 padding=1:2x1:1x1:1",
    };
    for (size_t i = 0; i < HD_COUNT(tiny) * PASSES; i++) {
        heddle_conv_problem problem =
            problem_from("layout=nhwc batch=4 channels=34:32 %s", tiny[i / PASSES]);
        problem.pass = (heddle_conv_pass)(i % PASSES);
        conv_case c = case_create(&problem, i, false);
        c.with_bias = true;
        case_expect(&c);
        for_each_reduction(&c, compare_under_caps);
        case_free(&c);
    }
}

TEST(results_that_outgrow_the_caches_are_streamed) {
    static const char *const large[] = {
        "channels=16:32 size=6x9x9 kernel=3x3x3 padding=1:1x1:1x1:1",
        "channels=16:16 groups=16 size=9x9x9 kernel=3x5x3 padding=1:1x2:2x1:1",
        "channels=16:16 size=8x8x8 kernel=2x2x2 stride=2x2x2 pass=backward-data",
        "channels=16:16 size=24x24 kernel=3x3 dilation=2x2 padding=2:2x2:2",
    };
    heddle_cpu cpu = cpu_with(first_isa());
    for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa))
        cpu.isa = isa;
    cpu.l1.bytes = cpu.l2.bytes = 4096;
    cpu.l3.bytes = 0;
    for (size_t i = 0; i < HD_COUNT(large); i++) {
        const heddle_conv_problem problem = problem_from("layout=nhwc post_ops=silu %s", large[i]);
        conv_case c = case_create(&problem, i, false);
        case_expect(&c);
        heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
        options.cpu = &cpu;
        options.threads = 2;
        options.algorithm = i % 3 ? "direct" : "winograd";
        compare(&c, options);
        case_free(&c);
    }
}

/* ---- Values ---- */

static void compare_finite_places(conv_case *c, heddle_plan_options options) {
    heddle_conv_plan *plan = try_plan(&c->problem, options);
    case_run(c, plan, NULL);
    for (int64_t i = 0; i < c->sizes.result; i++)
        if (!isnan(c->result[i]) != !isnan(c->expected[i]) ||
            (isinf(c->expected[i]) ? c->result[i] != c->expected[i] : isinf(c->result[i])))
            fail_msg("%s gives %g for %g at %d", options.algorithm, c->result[i], c->expected[i],
                     (int)i);
    assert_true(case_share_of_promise(c) <= 1);
    heddle_conv_plan_free(plan);
}

/* The first and last of the weights, or of dy, meet padding. The reference multiplies no padding in
 * backward data. */
TEST(nan_and_infinity_come_out_in_place_even_from_skipped_padding) {
    for (int number = 0; number < VARIANTS; number++) {
        const heddle_conv_problem problem = variant_of(number);
        conv_case c = case_create(&problem, (uint64_t)number, false);
        c.x[c.sizes.x / 3] = c.dy[c.sizes.y - 1] = INFINITY;
        c.x[c.sizes.x / 2] = c.dy[0] = NAN;
        if (problem.pass == HEDDLE_CONV_FORWARD) {
            c.weights[0] = INFINITY;
            c.weights[c.sizes.weights - 1] = NAN;
        }
        case_expect(&c);
        for_each_reduction(&c, compare_finite_places);
        case_free(&c);
    }
}

TEST(an_infinite_weight_meets_the_padding_of_backward_data_as_in_a_direct_solver) {
    const heddle_conv_problem problem =
        problem_from("layout=nhwc pass=backward-data %s", layers[3]);
    conv_case c = case_create(&problem, 1, false);
    c.weights[0] = INFINITY;
    case_expect(&c);
    heddle_conv_plan *direct = plan_for(&problem, "direct-general", 1);
    case_run(&c, direct, NULL);
    for (int64_t i = 0; i < c.sizes.result; i++)
        c.expected[i] = isfinite(c.result[i]) ? c.expected[i] : c.result[i];
    for_each_reduction(&c, compare_finite_places);
    heddle_conv_plan_free(direct);
    case_free(&c);
}

TEST(outliers_and_blank_stretches_disturb_no_other_pixel) {
    for (int number = 0; number < VARIANTS; number++) {
        const heddle_conv_problem problem = variant_of(number);
        conv_case c = case_create(&problem, (uint64_t)number, false);
        fill(c.x, c.sizes.x / 3, 0);
        fill(c.dy, c.sizes.y / 3, 0);
        c.x[c.sizes.x / 2] = c.dy[c.sizes.y / 2] = 1e9F;
        case_expect(&c);
        for_each_reduction(&c, compare_finite_places);
        case_free(&c);
    }
}

/* Equal terms all round the same way. */
TEST(the_gradient_of_many_small_constant_volumes_keeps_the_promise) {
    const heddle_conv_problem problem = problem_from(
        "pass=backward-weights layout=nhwc batch=30000 channels=1:1 size=3x2x2 kernel=2x2x2");
    conv_case c = case_create(&problem, 1, false);
    fill(c.x, c.sizes.x, 0.7F);
    fill(c.dy, c.sizes.y, 0.1F);
    case_expect(&c);
    for_each_reduction(&c, compare_finite_places);
    case_free(&c);
}

TEST(whole_numbers_are_exact_under_auto) {
    static const char *const wide[] = {
        "size=4x12x12 kernel=3x3x3 padding=1:1x1:1x1:1",
        "size=24x24 kernel=3x3 dilation=2x2 padding=2:2x2:2",
        "size=10x10 kernel=7x7 padding=3:3x3:3",
    };
    for (size_t i = 0; i < HD_COUNT(wide) * PASSES; i++) {
        heddle_conv_problem problem = problem_from("channels=64:64 %s", wide[i / PASSES]);
        problem.pass = (heddle_conv_pass)(i % PASSES);
        problem.layout = (heddle_layout)(i % 2);
        problem.packed_weights = true;
        conv_case c = case_create(&problem, i, true);
        heddle_conv_plan *plan = plan_for(&problem, NULL, 1);
        assert_true(plan->needs_twin);
        case_run(&c, plan, NULL);
        for (int64_t k = 0; k < c.sizes.result; k++)
            assert_true(c.result[k] == roundf(c.result[k]));
        heddle_conv_plan_free(plan);
        case_free(&c);
    }
}

/* ---- The same bits ---- */

static void run_reproducibly(conv_case *c, heddle_plan_options options, int threads) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    assert_ok(heddle_cpu_probe(&cpu));
    cpu = options.cpu ? *options.cpu : cpu;
    cpu.threads = cpu.cores = threads;
    cpu.l1.bytes = INT64_C(4096) << threads % 5;
    cpu.l2.bytes = cpu.l1.bytes << threads % 4;
    options.cpu = &cpu;
    options.threads = threads;
    options.reproducible = true;
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.pool_function = last_job_first;
    heddle_conv_plan *plan = NULL;
    assert_ok(heddle_conv_plan_create(&c->problem, &options, &plan));
    case_run(c, plan, &context);
    heddle_conv_plan_free(plan);
}

static void compare_bits(conv_case *c, heddle_plan_options options) {
    heddle_conv_problem problem = c->problem;
    problem.packed_weights = !problem.packed_weights;
    problem.batch = is_gradient(&problem) ? problem.batch : 1;
    conv_case other = case_create(&problem, 0, false);
    memcpy(other.x, c->x, (size_t)other.sizes.x * sizeof(float));
    memcpy(other.dy, c->dy, (size_t)other.sizes.y * sizeof(float));
    memcpy(other.weights, c->weights, (size_t)other.sizes.weights * sizeof(float));
    run_reproducibly(&other, options, 1);
    for (int threads = 2; threads < 64; threads = 4 * threads - 1) {
        run_reproducibly(c, options, threads);
        if (memcmp((char *)c->result, (char *)other.result,
                   (size_t)other.sizes.result * sizeof(float)) != 0)
            fail_msg("%s differs on %d threads, with seed %d", options.algorithm, threads,
                     (int)c->seed);
    }
    case_free(&other);
}

TEST(reproducible_bits_depend_on_neither_the_machine_nor_the_batch) {
    for (int number = 0; number < VARIANTS; number++) {
        heddle_conv_problem problem = variant_of(number);
        problem.batch = 5;
        conv_case c = case_create(&problem, (uint64_t)number, false);
        for_each_reduction(&c, compare_bits);
        case_free(&c);
    }
}

/* ---- Packed weights ---- */

/* A sequence picks a form by these estimates, and then plans for it, at this size or any other. */
TEST(a_form_that_has_an_estimate_runs_at_every_size) {
    for (int number = 0; number < VARIANTS; number++) {
        heddle_conv_problem problem = variant_of(number);
        if (is_gradient(&problem) || problem.dtype != HEDDLE_FLOAT32) /* no sequence has these */
            continue;
        problem.packed_weights = true;
        heddle_conv_plan *plan = plan_for(&problem, NULL, 2);
        problem.batch = 1;
        problem.width.input = (int64_t[]){4, 14, 32}[number % 4 % 3];
        problem.depth.input += problem.depth.input > 1;
        conv_case c = case_create(&problem, (uint64_t)number, false);
        case_expect(&c);
        heddle_conv_plan *other = plan_for(&problem, NULL, 2);
        for (hd_form form = 0; form < HD_FORMS; form++) {
            if (plan->form_cycles[form] == 0)
                continue;
            heddle_conv_plan *narrowed = NULL;
            assert_ok(hd_conv_narrow(&other->request, (hd_conv_narrowing){.forms = hd_just(form)},
                                     &narrowed));
            assert_int_equal(hd_form_of(narrowed->chosen.packing), form);
            heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
            heddle_conv_packed *packed = NULL;
            assert_ok(hd_conv_pack_form(plan, form, c.weights, NULL,
                                        &(heddle_context)HEDDLE_CONTEXT_INIT, &packed));
            args.x = c.x;
            args.dy = c.dy;
            args.y = args.dx = c.result;
            args.packed = packed;
            fill(c.result, c.sizes.result, NAN);
            assert_ok(heddle_conv_run(narrowed, &args, NULL));
            case_compare(&c, narrowed, solver_of(narrowed)->error_bound);
            heddle_conv_packed_free(packed);
            heddle_conv_plan_free(narrowed);
        }
        heddle_conv_plan_free(other);
        heddle_conv_plan_free(plan);
        case_free(&c);
    }
}

TEST(pieces_do_not_fit_another_stride_or_depth) {
    static const char *const others[] = {"size=9x9x9 kernel=2x7x7 stride=1x3x3",
                                         "size=9x9x9 kernel=3x7x7 stride=1x2x2"};
    static const char common[] = "layout=nhwc packed=yes channels=8:8";
    heddle_conv_problem problem = problem_from("%s size=9x9x9 kernel=2x7x7 stride=1x2x2", common);
    conv_case c = case_create(&problem, 1, false);
    heddle_conv_plan *plan = plan_for(&problem, "winograd-phases", 1);
    heddle_conv_packed *packed = NULL;
    assert_ok(heddle_conv_pack(plan, c.weights, NULL, &packed));
    assert_true(heddle_conv_packed_fits(packed, plan));
    for (size_t i = 0; i < HD_COUNT(others); i++) {
        problem = problem_from("%s %s", common, others[i]);
        heddle_conv_plan *any = plan_for(&problem, "winograd-phases", 1), *other = NULL;
        assert_ok(hd_conv_narrow(&any->request, (hd_conv_narrowing){.forms = hd_just(packed->form)},
                                 &other));
        assert_false(heddle_conv_packed_fits(packed, other));
        heddle_conv_plan_free(other);
        heddle_conv_plan_free(any);
    }
    heddle_conv_packed_free(packed);
    heddle_conv_plan_free(plan);
    case_free(&c);
}

TEST(the_cap_on_packed_weights_holds) {
    const heddle_conv_problem problem =
        problem_from("layout=nhwc packed=yes channels=64:64 size=56x56 kernel=7x7");
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    int forms = 0;
    for (heddle_conv_plan *plan = NULL; (plan = try_plan(&problem, options)); forms++) {
        const int64_t bytes = conv_fact(plan, "packed_weights_bytes");
        assert_in_range(bytes, sizeof(float) * 64 * 64 * 49, options.max_packed_bytes);
        options.max_packed_bytes = (size_t)bytes - 1;
        heddle_conv_plan_free(plan);
    }
    assert_true(forms > 1);
}

/* ---- Choices ---- */

static heddle_conv_plan *plan_on_server(const char *words) {
    const heddle_conv_problem problem = problem_from("layout=nhwc packed=yes %s", words);
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    cpu.isa = HEDDLE_ISA_AVX512;
    cpu.threads = cpu.cores = 2;
    cpu.l1.bytes = 32 << 10;
    cpu.l2.bytes = 1 << 20;
    cpu.l3 = (heddle_cache){.bytes = 32 << 20, .cores = 2, .bytes_per_cycle = 16};
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cpu = &cpu;
    return try_plan(&problem, options);
}

TEST(each_kind_of_layer_gets_its_reduction_or_none) {
    static const char *const expected[][2] = {
        {"channels=256:256 size=40x40 kernel=3x3 dilation=2x2 padding=2:2x2:2",
         "winograd-subimages"},
        {"channels=2048:256 size=40x40 kernel=3x3 dilation=36x36 padding=36:36x36:36",
         "direct-taps"},
        {"channels=64:64 size=56x56 kernel=7x7 padding=3:3x3:3", "winograd-pieces"},
        {"channels=128:128 size=56x56 kernel=5x5 stride=2x2 padding=2:2x2:2", "winograd-phases"},
        {"channels=32:32 groups=32 size=32x32x32 kernel=3x3x3", "direct-planes"},
        {"channels=1:32 size=64x64x64 kernel=4x4x4 stride=4x4x4", "direct-stacked"},
        {"channels=32:3 size=48x48x48 kernel=3x3x3", "direct-stacked"},
        {"channels=16:16 size=56x56 kernel=3x3 stride=2x2 padding=1:1x1:1", "direct-few-inputs"},
        {"channels=64:64 size=8x28x28 batch=2", "direct-1x1"},
        {"channels=64:64 size=8x28x28 kernel=1x3x3 batch=2", "winograd-f"},
        {"channels=64:64 size=16x28x28 kernel=3x1x1 batch=2", "winograd-f"},
    };
    for (size_t i = 0; i < HD_COUNT(expected); i++) {
        heddle_conv_plan *plan = plan_on_server(expected[i][0]);
        if (!strstr(heddle_conv_plan_algorithm(plan), expected[i][1]))
            fail_msg("%s gets %s", expected[i][0], heddle_conv_plan_algorithm(plan));
        heddle_conv_plan_free(plan);
    }
}

TEST(the_explanation_shows_how_reductions_compose) {
    heddle_conv_problem problem =
        problem_from("channels=64:64 size=1x4000 kernel=1x11 dilation=1x5 padding=0:0x25:25");
    heddle_conv_plan *plan = plan_for(&problem, "winograd", 2);
    heddle_explanation *explanation = NULL;
    assert_ok(heddle_conv_plan_explain(plan, &explanation));
    const char *text = heddle_explanation_text(explanation);
    static const char *const in_order[] = {"Algorithm: winograd-transposing",
                                           "\n  1x11 taps",
                                           "winograd-subimages",
                                           "\n    1x4 taps",
                                           "winograd-f",
                                           "\n    1x3 taps"};
    for (size_t i = 0; i < HD_COUNT(in_order); i++)
        assert_non_null(text = strstr(text, in_order[i]));
    heddle_explanation_free(explanation);
    heddle_conv_plan_free(plan);

    problem.layout = HEDDLE_NHWC;
    plan = plan_for(&problem, "winograd", 2);
    assert_int_equal(conv_fact(plan, "classes_across"), 5);
    assert_int_equal(conv_fact(plan, "pieces_across"), 3);
    heddle_conv_plan_free(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_keeps_its_error_bound_down_to_the_least_workspace_that_it_names),
        cmocka_unit_test(pieces_that_meet_only_padding_on_a_tiny_image_need_no_child),
        cmocka_unit_test(results_that_outgrow_the_caches_are_streamed),
        cmocka_unit_test(nan_and_infinity_come_out_in_place_even_from_skipped_padding),
        cmocka_unit_test(
            an_infinite_weight_meets_the_padding_of_backward_data_as_in_a_direct_solver),
        cmocka_unit_test(outliers_and_blank_stretches_disturb_no_other_pixel),
        cmocka_unit_test(the_gradient_of_many_small_constant_volumes_keeps_the_promise),
        cmocka_unit_test(whole_numbers_are_exact_under_auto),
        cmocka_unit_test(reproducible_bits_depend_on_neither_the_machine_nor_the_batch),
        cmocka_unit_test(a_form_that_has_an_estimate_runs_at_every_size),
        cmocka_unit_test(pieces_do_not_fit_another_stride_or_depth),
        cmocka_unit_test(the_cap_on_packed_weights_holds),
        cmocka_unit_test(each_kind_of_layer_gets_its_reduction_or_none),
        cmocka_unit_test(the_explanation_shows_how_reductions_compose),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
