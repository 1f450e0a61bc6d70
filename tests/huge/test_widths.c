/* Each row operation at each width, with each of its pointers in turn one element off alignment.
 * devices/test_rows.c draws a sample of these. */
#include "check/trial/rows.h"
#include "devices/device.h"

static void check_pointers(rows_recipe r) {
    const heddle_plan_options options = pick_options();
    heddle_rows_plan *plan = NULL;
    assert_ok(heddle_rows_plan_create(&r.problem, &options, &plan));
    for (r.misaligned = 1; r.misaligned < 1 << ROWS_WORKSPACE; r.misaligned *= 2) {
        if (!(r.misaligned & (rows_inputs(&r) | rows_outputs(&r))))
            continue;
        rows_trial trial = rows_trial_start(&r, plan);
        const double error = rows_trial_check(&trial);
        if (error > tensor_tolerance(r.problem.dtype))
            fail_msg("error %g: %s, pass %d, width %d, %#x misaligned", error,
                     heddle_rows_operation_name(r.problem.operation), r.problem.pass,
                     (int)r.problem.width, r.misaligned);
        rows_trial_free(&trial);
    }
    heddle_rows_plan_free(plan);
}

TEST(every_width_with_each_pointer_off_alignment) {
    rows_recipe r = {HEDDLE_ROWS_PROBLEM_INIT, device, .offset = 1};
    heddle_rows_problem *p = &r.problem;
    p->outer = 2;
    for (p->width = 1; p->width <= 4100; p->width += brief ? 1 + p->width / 64 : 1) {
        p->eps = p->width < 4 ? 0.1F : 1e-5F; /* tiny rows are ill-conditioned */
        r.seed = random_state;
        for (p->operation = 0; heddle_rows_operation_name(p->operation); p->operation++)
            for (p->pass = 0; p->pass <= HEDDLE_ROWS_BACKWARD; p->pass++)
                check_pointers(r);
    }
}

int main(int argc, char **argv) {
    choose_device(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_width_with_each_pointer_off_alignment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
