/* Each solver of the CPU keeps the error bound that it declares, on random data. */
#include "check/reference/batch_norm.h"
#include "check/reference/rows.h"
#include "support/conv_case.h"

typedef struct {
    void *data;
    void (*check)(void *data, const hd_plan *candidate, double bound);
    const hd_solver *met[HD_MAX_SOLVERS];
    size_t count;
} examiner;

static void examine_first_of_solver(void *visitor, const hd_plan *candidate) {
    examiner *e = visitor;
    const hd_solver *solver = hd_chosen(candidate)->solver;
    for (size_t i = 0; i < e->count; i++)
        if (e->met[i] == solver)
            return;
    e->met[e->count++] = solver;
    e->check(e->data, candidate, solver->error_bound);
}

/* ---- Convolution ---- */

static void check_conv(void *c, const hd_plan *candidate, double bound) {
    case_run(c, (const heddle_conv_plan *)candidate, NULL);
    case_compare(c, (const heddle_conv_plan *)candidate, bound);
}

TEST(convolutions) {
    static const int64_t layers[][4] = {/* inputs, outputs, kernel, groups */
                                        {160, 32, 3, 1}, {200, 32, 1, 1}, {3, 32, 3, 1},
                                        {32, 2, 3, 1},   {32, 32, 3, 8},  {32, 32, 3, 32}};
    for (heddle_conv_pass pass = 0; pass <= HEDDLE_CONV_BACKWARD_WEIGHTS; pass++) {
        for (size_t i = 0; i < HD_COUNT(layers); i++) {
            const int64_t *l = layers[i];
            heddle_conv_problem problem = square_problem(l[0], l[1], 14, l[2], l[2] / 2);
            problem.pass = pass;
            problem.groups = l[3];
            conv_case c = case_create(&problem, i, false);
            case_expect(&c);
            heddle_conv_plan *plan = plan_for(&problem, NULL, 2);
            examiner e = {&c, .check = check_conv};
            assert_ok(hd_visit_candidates((hd_plan *)plan, examine_first_of_solver, &e));
            assert_true(e.count > 0);
            heddle_conv_plan_free(plan);
            case_free(&c);
        }
    }
}

/* ---- Batch norm and the rows, forward ---- */

enum {
    ROWS = 40,
    WIDTH = HD_SHORT_SUM,
    ELEMENTS = ROWS * WIDTH,
};

static float x[ELEMENTS], y[ELEMENTS];
static double precise_x[ELEMENTS], expected[ELEMENTS];

static void draw_x(void) {
    reference_fill(x, ELEMENTS, &(uint64_t){1});
    for (int i = 0; i < ELEMENTS; i++)
        precise_x[i] = x[i];
}

static void check_y(const hd_plan *candidate, double bound) {
    const double error = reference_error(y, expected, ELEMENTS);
    if (!(error <= bound))
        fail_msg("%s has an error of %g, past its %g", hd_plan_algorithm(candidate), error, bound);
    fill(y, ELEMENTS, 0);
}

static void check_batch_norm(void *args, const hd_plan *candidate, double bound) {
    assert_ok(heddle_batch_norm_run((const heddle_batch_norm_plan *)candidate, args, NULL));
    check_y(candidate, bound);
}

TEST(batch_norm) {
    heddle_batch_norm_problem problem = HEDDLE_BATCH_NORM_PROBLEM_INIT;
    problem.batch = 1;
    problem.channels = ROWS;
    problem.space = WIDTH;
    draw_x();
    reference_batch_norm(&problem, &(reference_batch_norm_args){precise_x, .y = expected});
    heddle_batch_norm_plan *plan = NULL;
    assert_ok(heddle_batch_norm_plan_create(&problem, NULL, &plan));
    heddle_batch_norm_args args = {sizeof args, x, .y = y};
    examiner e = {&args, .check = check_batch_norm};
    assert_ok(hd_visit_candidates((hd_plan *)plan, examine_first_of_solver, &e));
    assert_int_equal(e.count, 3);
    heddle_batch_norm_plan_free(plan);
}

static void check_rows(void *args, const hd_plan *candidate, double bound) {
    assert_ok(heddle_rows_run((const heddle_rows_plan *)candidate, args, NULL));
    check_y(candidate, bound);
}

TEST(rows) {
    draw_x();
    heddle_rows_problem problem = HEDDLE_ROWS_PROBLEM_INIT;
    problem.width = WIDTH;
    for (int variant = 0; variant <= HEDDLE_RMS_NORM + 1; variant++) {
        const bool strided = variant > HEDDLE_RMS_NORM;
        problem.operation = strided ? HEDDLE_SOFTMAX : (heddle_rows_operation)variant;
        problem.outer = strided ? 1 : ROWS;
        problem.inner = ROWS / problem.outer;
        reference_rows(&problem, &(heddle_rows_args){.x = precise_x, .y = expected});
        heddle_rows_plan *plan = NULL;
        assert_ok(heddle_rows_plan_create(&problem, NULL, &plan));
        heddle_rows_args args = {sizeof args, .x = x, .y = y};
        examiner e = {&args, .check = check_rows};
        assert_ok(hd_visit_candidates((hd_plan *)plan, examine_first_of_solver, &e));
        assert_int_equal(e.count, strided ? 1 : 2);
        heddle_rows_plan_free(plan);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(convolutions),
        cmocka_unit_test(batch_norm),
        cmocka_unit_test(rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
