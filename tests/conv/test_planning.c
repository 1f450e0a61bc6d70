/* The planner's choices, workspaces and explanations, on described machines. */
#include "support/conv_case.h"

#include <stdlib.h>
#include <string.h>

#define KIB(n) (INT64_C(n) << 10)
#define MIB(n) (INT64_C(n) << 20)

static heddle_cpu machine(heddle_isa isa, int32_t cores, int64_t l1, int64_t l2, int64_t l3) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    cpu.isa = isa;
    cpu.cores = cpu.hardware_threads = cpu.threads = cores;
    cpu.l1 = (heddle_cache){l1, 64, 1, 0};
    cpu.l2 = (heddle_cache){l2, 64, 1, 0};
    cpu.l3 = (heddle_cache){l3, 64, cores, 0};
    return cpu;
}

static heddle_cpu server(int32_t cores) {
    return machine(HEDDLE_ISA_AVX512, cores, KIB(48), MIB(2), MIB(105));
}

static heddle_conv_plan *plan_on(heddle_cpu cpu, const heddle_conv_problem *problem,
                                 const char *algorithm, size_t cap) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cpu = &cpu;
    options.algorithm = algorithm;
    options.max_workspace_bytes = cap;
    heddle_conv_plan *plan = NULL;
    assert_ok(heddle_conv_plan_create(problem, &options, &plan));
    return plan;
}

static size_t workspace_on(heddle_cpu cpu, const heddle_conv_problem *problem,
                           const char *algorithm) {
    heddle_conv_plan *plan = plan_on(cpu, problem, algorithm, SIZE_MAX);
    const size_t bytes = heddle_conv_plan_workspace_bytes(plan);
    heddle_conv_plan_free(plan);
    return bytes;
}

static int64_t fact_on(heddle_cpu cpu, const heddle_conv_problem *problem, const char *name) {
    heddle_conv_plan *plan = plan_on(cpu, problem, NULL, SIZE_MAX);
    const int64_t value = conv_fact(plan, name);
    heddle_conv_plan_free(plan);
    assert_true(value >= 0);
    return value;
}

static void assert_choice(heddle_cpu cpu, heddle_conv_problem problem, const char *words) {
    problem.packed_weights = true;
    heddle_conv_plan *plan = plan_on(cpu, &problem, NULL, SIZE_MAX);
    if (!strstr(heddle_conv_plan_algorithm(plan), words))
        fail_msg("chose %s, not %s", heddle_conv_plan_algorithm(plan), words);
    heddle_conv_plan_free(plan);
}

TEST(each_kind_of_layer_gets_its_solver) {
    heddle_conv_problem problem = square_problem(64, 64, 224, 3, 1);
    assert_choice(server(2), problem, "fused");
    assert_choice(server(16), square_problem(1024, 1024, 28, 3, 1), "staged");
    assert_choice(server(2), square_problem(256, 64, 56, 1, 0), "direct-1x1");
    assert_choice(server(2), square_problem(3, 64, 224, 7, 3), "direct-few-inputs");
    assert_choice(server(2), square_problem(64, 2, 224, 5, 2), "direct-few-outputs");
    problem.groups = 64;
    assert_choice(server(2), problem, "direct-depthwise");
    problem.groups = 16;
    assert_choice(server(2), problem, "direct-grouped");
}

TEST(blocking_follows_the_machine) {
    heddle_conv_problem problem = square_problem(1024, 1024, 56, 1, 0);
    const heddle_cpu avx2 = machine(HEDDLE_ISA_AVX2, 2, KIB(32), KIB(512), MIB(32));
    heddle_cpu larger = server(2);
    larger.l1.bytes *= 2;
    assert_int_equal(fact_on(server(2), &problem, "register_tile"), 24);
    assert_int_equal(fact_on(avx2, &problem, "register_tile"), 12);
    assert_true(fact_on(larger, &problem, "depth_per_block") >
                fact_on(server(2), &problem, "depth_per_block"));
    larger.l2.bytes = MIB(64);
    assert_int_equal(fact_on(server(2), &problem, "streaming_stores"), 1);
    assert_int_equal(fact_on(larger, &problem, "streaming_stores"), 0);
    assert_int_equal(fact_on(server(16), &problem, "threads"), 16);
    problem = square_problem(8, 8, 4, 1, 0);
    assert_int_equal(fact_on(server(16), &problem, "threads"), 1);
}

TEST(the_fused_workspace_does_not_grow_with_batch_or_image) {
    for (int layout = HEDDLE_NCHW; layout <= HEDDLE_NHWC; layout++) {
        heddle_conv_problem problem = square_problem(128, 128, 240, 3, 1);
        problem.layout = (heddle_layout)layout;
        problem.batch = 64;
        const size_t bytes = workspace_on(server(4), &problem, "winograd-f6-fused");
        problem.batch = 4096;
        problem.height.input = problem.width.input = 2400;
        assert_int_equal(workspace_on(server(4), &problem, "winograd-f6-fused"), bytes);
    }
}

/* The bound of docs/planning.md. */
TEST(the_default_workspace_levels_off_as_the_batch_grows) {
    static const int64_t layers[][2] = {{64, 224}, {128, 112}, {256, 56}, {512, 28}, {512, 7}};
    for (size_t i = 0; i < 12 * HD_COUNT(layers); i++) {
        const int64_t channels = layers[i / 12][0], threads = i % 2 ? 16 : 2;
        heddle_cpu cpu = server((int32_t)threads);
        assert_ok(heddle_cpu_set_instructions(&cpu, i / 6 % 2 ? "amx" : "avx512"));
        heddle_conv_problem problem = square_problem(channels, channels, layers[i / 12][1], 3, 1);
        problem.pass = (heddle_conv_pass)(i % 3);
        const int64_t weights = channels * channels * 9 * 4;
        const int64_t bound =
            9 * weights + KIB(270) * channels + threads * (MIB(14) + KIB(25) * channels);
        size_t previous = 0;
        for (problem.batch = 1; problem.batch <= 1 << 20; problem.batch *= 4) {
            const size_t bytes = workspace_on(cpu, &problem, NULL);
            assert_true(bytes <= (size_t)bound);
            assert_true(problem.batch < 1 << 18 || bytes <= previous + previous / 50);
            previous = bytes;
        }
    }
}

TEST(a_workspace_cap_is_obeyed_by_choosing_otherwise) {
    for (int pass = HEDDLE_CONV_FORWARD; pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; pass++) {
        heddle_conv_problem problem = square_problem(96, 96, 30, 3, 1);
        problem.pass = (heddle_conv_pass)pass;
        problem.packed_weights = true;
        heddle_cpu cpu = cpu_with(HEDDLE_ISA_PORTABLE);
        cpu.threads = 4;
        conv_case c = case_create(&problem, 1, false);
        case_expect(&c);
        for (size_t cap = workspace_on(cpu, &problem, NULL); cap > 300000; cap /= 2) {
            heddle_conv_plan *plan = plan_on(cpu, &problem, NULL, cap - 1);
            assert_true(heddle_conv_plan_workspace_bytes(plan) < cap);
            case_run(&c, plan, NULL);
            case_compare(&c, plan, 2e-5);
            heddle_conv_plan_free(plan);
        }
        case_free(&c);
    }
}

TEST(an_explanation_accounts_for_every_algorithm) {
    for (int pass = HEDDLE_CONV_FORWARD; pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; pass++) {
        heddle_conv_problem problem = square_problem(128, 128, 28, 3, 1);
        problem.pass = (heddle_conv_pass)pass;
        heddle_conv_plan *plan = plan_on(server(2), &problem, "winograd-f6", SIZE_MAX);
        heddle_explanation *explanation = NULL;
        assert_ok(heddle_conv_plan_explain(plan, &explanation));
        const char *text = heddle_explanation_text(explanation), *name = NULL;
        assert_non_null(strstr(text, "3 of F(6,3) and 2 of F(5,3)"));
        assert_non_null(strstr(text, "fits L1 (48 KiB)"));
        size_t count = 0, chosen = 0;
        for (; (name = heddle_conv_algorithm_name(problem.pass, count)); count++) {
            const heddle_rival *rival = heddle_explanation_rival(explanation, count);
            assert_string_equal(rival->algorithm, name);
            assert_non_null(strstr(text, name));
            assert_true(strstr(name, "f6") ? rival->cycles > 0 : rival->declined != NULL);
            assert_int_equal(rival->chosen, strcmp(name, heddle_conv_plan_algorithm(plan)) == 0);
            chosen += rival->chosen;
        }
        assert_int_equal(chosen, 1);
        assert_null(heddle_explanation_rival(explanation, count));
        heddle_explanation_free(explanation);
        heddle_conv_plan_free(plan);
    }
}

TEST(the_cache_keeps_recent_plans_within_its_limit) {
    heddle_conv_problem problem = square_problem(8, 8, 8, 3, 1), other = problem;
    heddle_set_plan_cache_limit(0);
    heddle_set_plan_cache_limit(KIB(40));
    heddle_conv_plan *used = plan_for(&problem, NULL, 0), *unused = plan_for(&problem, "direct", 0);
    for (other.batch = 2; other.batch < 100; other.batch++) {
        heddle_conv_plan_free(plan_for(&other, NULL, 0));
        heddle_conv_plan *again = plan_for(&problem, NULL, 0);
        assert_ptr_equal(again, used);
        heddle_conv_plan_free(again);
        assert_in_range(heddle_plan_cache_bytes(), 1, KIB(40));
    }
    heddle_conv_plan *anew = plan_for(&problem, "direct", 0);
    assert_ptr_not_equal(anew, unused);
    assert_string_equal(heddle_conv_plan_algorithm(anew), heddle_conv_plan_algorithm(unused));
    heddle_conv_plan_free(anew);
    heddle_conv_plan_free(unused);
    heddle_conv_plan_free(used);
    heddle_set_plan_cache_limit(0);
    assert_int_equal(heddle_plan_cache_bytes(), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_layer_gets_its_solver),
        cmocka_unit_test(blocking_follows_the_machine),
        cmocka_unit_test(the_fused_workspace_does_not_grow_with_batch_or_image),
        cmocka_unit_test(the_default_workspace_levels_off_as_the_batch_grows),
        cmocka_unit_test(a_workspace_cap_is_obeyed_by_choosing_otherwise),
        cmocka_unit_test(an_explanation_accounts_for_every_algorithm),
        cmocka_unit_test(the_cache_keeps_recent_plans_within_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
