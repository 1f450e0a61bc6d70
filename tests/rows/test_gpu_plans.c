/* What the GPU's planner makes of rows of any width. No GPU is needed. */
#include "check/reference/compare.h"
#include "rows/gpu_schedule.h"
#include "rows/plan.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>

static uint64_t random_state = 1;

static int64_t pick(int64_t count) {
    return (int64_t)(reference_random(&random_state) % (uint64_t)count);
}

/* Widths are from 32 to 200,000, evenly in the logarithm. */
static heddle_rows_plan *plan_at_random(const char *capability, int sms, int64_t elements) {
    heddle_rows_problem p = HEDDLE_ROWS_PROBLEM_INIT;
    p.operation = (heddle_rows_operation)pick(4);
    p.pass = (heddle_rows_pass)pick(2);
    p.dtype = (heddle_dtype)pick(3);
    p.width = llround(32 * pow(6250, (double)pick(1000) / 999));
    p.outer = 1 + elements / p.width;
    heddle_gpu gpu = HEDDLE_GPU_INIT;
    assert_ok(heddle_gpu_find(capability, &gpu));
    gpu.sm_count = sms;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.gpu = &gpu;
    heddle_rows_plan *plan = NULL;
    assert_ok(heddle_rows_plan_create(&p, &options, &plan));
    return plan;
}

TEST(an_h100_reads_rows_of_any_width_once) {
    for (int i = 0; i < 2000; i++) {
        heddle_rows_plan *plan = plan_at_random("9.0", 132, 1 << 26);
        assert_string_not_equal(heddle_rows_plan_algorithm(plan), "split");
        heddle_rows_plan_free(plan);
    }
}

/* A team's rows must all start at the same place within a vector. */
static void take_rows(const hd_rows_parameters *p, int64_t first, int64_t rounds, int *takers) {
    const int64_t step_bytes = p->step * (int64_t)heddle_dtype_bytes(p->problem.dtype);
    assert_true(rounds <= 1 || step_bytes % HD_VECTOR_BYTES == 0);
    for (int64_t round = 0; round < rounds; round++) {
        const int64_t row = first + round * p->step / p->problem.width;
        assert_in_range(row, 0, p->problem.outer - 1);
        takers[row]++;
    }
}

TEST(each_row_has_one_team_however_many_clusters_are_resident) {
    int with_stints = 0;
    for (int i = 0; i < 2000; i++) {
        heddle_rows_plan *plan =
            plan_at_random("9.0", 1 + (int)pick(132), pick(1 << (10 + pick(13))));
        const hd_rows_teams *t = &plan->chosen.ragged_teams;
        const bool asks_driver = t->exchange == HD_ROWS_CLUSTER && t->resident;
        hd_rows_parameters p = {.problem = plan->request.problem};
        hd_rows_schedule(t, asks_driver ? 1 + pick(t->groups + 2) : 0, &p);
        assert_in_range(p.groups, 1, t->groups + (asks_driver ? t->group_unit - 1 : 0));
        with_stints += p.has_stints;

        int *takers = calloc((size_t)p.problem.outer, sizeof *takers);
        assert_non_null(takers);
        const int64_t teams = p.groups * (t->launch.threads / t->team_threads);
        for (int64_t team = 0; team < teams; team++)
            take_rows(&p, p.has_stints ? p.stints[team].first_row : team,
                      p.has_stints ? p.stints[team].rounds : p.rounds + (team < p.longer_teams),
                      takers);
        int64_t taken_once = 0;
        for (int64_t row = 0; row < p.problem.outer; row++)
            taken_once += takers[row] == 1;
        assert_int_equal(taken_once, p.problem.outer);
        free(takers);
        heddle_rows_plan_free(plan);
    }
    assert_true(with_stints >= 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_h100_reads_rows_of_any_width_once),
        cmocka_unit_test(each_row_has_one_team_however_many_clusters_are_resident),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
