/* Child plans: their costs, workspaces and explanations add up into their parent's, which keeps
 * them alive. */
#include "conv/plan.h"
#include "support/conv_case.h"
#include "support/samples.h"

#include <string.h>

/* ---- An operation that does a job whole, or as two halves ---- */

typedef struct {
    int64_t size;
    hd_device device;
} job_request;

typedef struct {
    hd_plan base;
    job_request request;
    hd_candidate chosen;
} job_plan;

enum {
    WHOLE,
    HALVES,
    SPLIT_CYCLES = 10,
    SPLIT_BYTES = 64,
};

static const hd_operation job_operation;
static int plans_alive;

static hd_solvers job_solvers(const hd_plan *plan) {
    (void)plan;
    static const hd_solver solvers[] = {{"whole", .variant = WHOLE}, {"halves", .variant = HALVES}};
    return HD_SOLVERS(solvers);
}

static job_request request_for(int64_t size, size_t max_workspace_bytes) {
    job_request request;
    memset(&request, 0, sizeof request);
    request.size = size;
    request.device.target.max_workspace_bytes = max_workspace_bytes;
    return request;
}

static const char *propose(hd_search *search) {
    const int64_t size = ((const job_plan *)search->plan)->request.size;
    if (search->solver->variant == WHOLE) {
        hd_offer(search, &(hd_candidate){.cycles = (double)(size * size), .workspace_bytes = size});
        return NULL;
    }
    if (size % 2)
        return "the size is odd";
    const job_request half = request_for(size / 2, SIZE_MAX);
    hd_child child = {.role = "half", .runs = 2, .workspace_offset = SPLIT_BYTES};
    hd_candidate candidate = {.cycles = SPLIT_CYCLES, .workspace_bytes = SPLIT_BYTES};
    assert_ok(hd_plan_model(&job_operation, &half, (void *)&child.plan));
    assert_ok(hd_add_child(&candidate.children, &child));
    hd_plan_release(child.plan);
    hd_offer(search, &candidate);
    assert_true(candidate.cycles == SPLIT_CYCLES); /* so it can be changed and offered again */
    hd_release_children(candidate.children);
    return NULL;
}

static heddle_status make(hd_plan *plan) {
    plans_alive++;
    return hd_choose(plan);
}

static void release(hd_plan *plan) {
    (void)plan;
    plans_alive--;
}

static void explain(const hd_plan *plan, heddle_explanation *explanation) {
    (void)plan;
    hd_explain_section(explanation, "memory");
}

static const hd_operation job_operation = {
    .name = "job",
    .layout = HD_PLAN_LAYOUT(job_plan),
    .make = make,
    .release = release,
    .solvers = job_solvers,
    .propose = propose,
    .explain_problem = explain,
    .explain_choice = explain,
};

static hd_plan *plan_job(int64_t size, size_t max_workspace_bytes) {
    const job_request request = request_for(size, max_workspace_bytes);
    hd_plan *plan = NULL;
    assert_ok(hd_plan_model(&job_operation, &request, (void *)&plan));
    return plan;
}

static void assert_explains(const hd_plan *plan, const char *words) {
    heddle_explanation *explanation = NULL;
    assert_ok(hd_plan_explain(plan, &explanation));
    if (!strstr(heddle_explanation_text(explanation), words))
        fail_msg("no '%s' in\n%s", words, heddle_explanation_text(explanation));
    heddle_explanation_free(explanation);
}

/* 28 is two of 14, and each of those two of 7. */
TEST(costs_workspaces_and_explanations_add_up_over_generations) {
    hd_plan *plan = plan_job(28, SIZE_MAX);
    assert_string_equal(hd_plan_algorithm(plan), "halves");
    assert_true(hd_chosen(plan)->cycles == SPLIT_CYCLES + 2 * (SPLIT_CYCLES + 2 * 7 * 7));
    assert_int_equal(hd_plan_workspace_bytes(plan), 2 * SPLIT_BYTES + 7);
    assert_explains(plan, "\n  half                                       halves                   "
                          "2        108       71 B\n"
                          "    half                                     whole                    "
                          "2         49        7 B\n");
    hd_plan_release(plan);
}

TEST(the_children_s_workspace_counts_against_the_cap) {
    hd_plan *plan = plan_job(28, 2 * SPLIT_BYTES + 6);
    assert_string_equal(hd_plan_algorithm(plan), "whole");
    assert_explains(plan, "declined: needs more workspace");
    hd_plan_release(plan);
}

TEST(only_the_winner_s_children_outlive_the_cache_and_they_go_with_it) {
    hd_plan *split = plan_job(28, SIZE_MAX), *whole = plan_job(4, SIZE_MAX);
    hd_cache_forget();
    assert_int_equal(plans_alive, 3 + 1);
    hd_plan_release(split);
    assert_int_equal(plans_alive, 1);
    hd_plan_release(whole);
    assert_int_equal(plans_alive, 0);
}

TEST(the_cache_counts_the_children_that_a_plan_keeps_alive) {
    hd_cache_forget();
    hd_plan *plan = plan_job(28, SIZE_MAX);
    assert_in_range(plan->cached.bytes, 3 * sizeof(job_plan), 4 * sizeof(job_plan));
    hd_plan_release(plan);
}

/* ---- The library's own ---- */

static void check_twin(void *inexact, const hd_plan *candidate) {
    if (hd_chosen(candidate)->solver->exact)
        return;
    ++*(int *)inexact;
    const hd_plan *twin = candidate->exact_twin->child.plan;
    assert_true(hd_chosen(twin)->solver->exact);
    assert_true(hd_plan_workspace_bytes(candidate) >= hd_plan_workspace_bytes(twin));
}

TEST(each_inexact_candidate_has_room_for_the_exact_twin) {
    heddle_conv_problem problem = square_problem(64, 64, 56, 3, 1);
    problem.layout = HEDDLE_NCHW;
    heddle_conv_plan *plan = plan_for(&problem, NULL, 2);
    hd_cache_forget();
    int inexact = 0;
    assert_ok(hd_visit_candidates(&plan->base, check_twin, &inexact));
    assert_true(inexact > 0);
    assert_false(plan->chosen.solver->exact);
    assert_explains(&plan->base, "in its place, on masks and counters");
    heddle_conv_plan_free(plan);
}

TEST(a_sequence_adds_up_its_convolutions) {
    sample_plan sample;
    assert_ok(
        sample_plan_create("sequence", &(heddle_plan_options)HEDDLE_PLAN_OPTIONS_INIT, &sample));
    const hd_plan *plan = (const hd_plan *)sample.sequence_plan;
    heddle_explanation *explanation = NULL;
    assert_ok(heddle_sequence_plan_explain(sample.sequence_plan, &explanation));
    double cycles = 0;
    for (heddle_value value = 0; value < 100; value++) {
        const heddle_conv_plan *conv = heddle_sequence_plan_conv(sample.sequence_plan, value);
        if (!conv)
            continue;
        cycles += conv->chosen.cycles;
        assert_true(hd_plan_workspace_bytes(plan) > heddle_conv_plan_workspace_bytes(conv));
        assert_non_null(
            strstr(heddle_explanation_text(explanation), heddle_conv_plan_algorithm(conv)));
    }
    assert_true(cycles > 0 && hd_chosen(plan)->cycles == cycles);
    heddle_explanation_free(explanation);
    sample_plan_free(&sample);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(costs_workspaces_and_explanations_add_up_over_generations),
        cmocka_unit_test(the_children_s_workspace_counts_against_the_cap),
        cmocka_unit_test(only_the_winner_s_children_outlive_the_cache_and_they_go_with_it),
        cmocka_unit_test(the_cache_counts_the_children_that_a_plan_keeps_alive),
        cmocka_unit_test(each_inexact_candidate_has_room_for_the_exact_twin),
        cmocka_unit_test(a_sequence_adds_up_its_convolutions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
