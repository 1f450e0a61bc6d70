/* Every candidate that tuning could pick for the operations that also run on a GPU, against the
 * reference; and tuning itself, on the device. */
#include "check/trial/batch_norm.h"
#include "check/trial/bitpack.h"
#include "check/trial/group_norm.h"
#include "check/trial/rows.h"
#include "devices/device.h"
#include "plan/plan.h"
#include "saved/problem.h"

enum {
    MOST_CANDIDATES = 160
};

/* Checks the candidates of one problem, each once. */
typedef struct {
    double (*error)(void *trial, const hd_plan *candidate); /* as a share of what is allowed */
    void *recipe;
    hd_words seen[MOST_CANDIDATES];
    int count;
} examiner;

static void examine(void *visitor, const hd_plan *candidate) {
    examiner *e = visitor;
    const hd_words choice = hd_choice_of(candidate);
    for (int i = 0; i < e->count; i++)
        if (strcmp(e->seen[i].text, choice.text) == 0)
            return;
    assert_in_range(e->count, 0, MOST_CANDIDATES - 1);
    e->seen[e->count++] = choice;
    const double error = e->error(e->recipe, candidate);
    if (!(error <= 1))
        fail_msg("%s by %s: %g times the allowed error",
                 hd_write_problem(candidate->operation, hd_problem_of(candidate), false).text,
                 choice.text, error);
}

/* Tunes the problem, and returns how many candidates its operation offers. */
static int check_candidates(const char *name, const void *problem, void *recipe,
                            double (*error)(void *, const hd_plan *)) {
    const hd_operation *const *operation = hd_operations;
    while (strcmp((*operation)->name, name) != 0)
        operation++;
    const heddle_tuning tuning = {sizeof tuning, 1e-3, .candidates = 3};
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.gpu = device == DEVICE_CPU ? NULL : &gpu;
    options.threads = 3;
    options.tuning = &tuning;
    hd_plan *plan = NULL;
    assert_ok(hd_plan_create(*operation, problem, &options, (void *)&plan));
    assert_int_equal(plan->origin, HD_TUNED);

    static examiner e;
    e = (examiner){error, .recipe = recipe};
    assert_ok(hd_visit_candidates(plan, examine, &e));
    const int offered = e.count;
    examine(&e, plan);
    assert_int_equal(e.count, offered); /* the winner was among them */
    hd_plan_release(plan);
    return offered;
}

static double rows_error(void *recipe, const hd_plan *candidate) {
    const rows_recipe *r = recipe;
    rows_trial trial = rows_trial_start(r, (const heddle_rows_plan *)candidate);
    const double error = rows_trial_check(&trial);
    rows_trial_free(&trial);
    return error / tensor_tolerance(r->problem.dtype);
}

TEST(rows) {
    static const int64_t shapes[][2] = {{900, 24}, {77, 333}, {19, 1024}, {3, 9001}};
    const int cases = brief ? 8 : device == DEVICE_CPU ? 16 : 32;
    int most = 0;
    for (int i = 0; i < cases; i++) {
        rows_recipe r = {HEDDLE_ROWS_PROBLEM_INIT, device, .residual = pick(2),
                         .misaligned = pick(3) ? 0 : ~0U, .offset = 1};
        r.problem.operation = (heddle_rows_operation)(i % 4);
        r.problem.pass = (heddle_rows_pass)(i / 4 % 2);
        r.problem.dtype = (heddle_dtype)(i % 3);
        r.problem.outer = shapes[(i + i / 8) % 4][0];
        r.problem.width = shapes[(i + i / 8) % 4][1];
        most = (int)hd_max(most, check_candidates("rows", &r.problem, &r, rows_error));
    }
    assert_true(most >= 4);
}

static double batch_norm_error(void *recipe, const hd_plan *candidate) {
    const batch_norm_recipe *r = recipe;
    batch_norm_trial trial = batch_norm_trial_start(r, (const heddle_batch_norm_plan *)candidate);
    const double error = batch_norm_trial_check(&trial);
    batch_norm_trial_free(&trial);
    return error / tensor_tolerance(r->problem.dtype);
}

TEST(batch_norm) {
    for (int i = 0; i < (brief ? 4 : 8); i++) {
        batch_norm_recipe r = {HEDDLE_BATCH_NORM_PROBLEM_INIT, device, .adds = pick(2)};
        r.problem.pass = (heddle_batch_norm_pass)(i % 4);
        r.problem.layout = (heddle_layout)((i + i / 4) % 2);
        r.problem.dtype = (heddle_dtype)(i % 3);
        r.problem.relu = pick(2);
        r.problem.batch = 3;
        r.problem.channels = i % 3 ? 100 : 64;
        r.problem.space = i % 3 ? 49 : 256;
        assert_true(check_candidates("batch-norm", &r.problem, &r, batch_norm_error) >= 2);
    }
}

static double group_norm_error(void *recipe, const hd_plan *candidate) {
    const group_norm_recipe *r = recipe;
    group_norm_trial trial = group_norm_trial_start(r, (const heddle_group_norm_plan *)candidate);
    const double error = group_norm_trial_check(&trial);
    group_norm_trial_free(&trial);
    return error / tensor_tolerance(r->problem.dtype);
}

TEST(group_norm) {
    for (int i = 0; i < (brief ? 2 : 4); i++) {
        group_norm_recipe r = {HEDDLE_GROUP_NORM_PROBLEM_INIT, device, .seed = random_state};
        r.problem.pass = (heddle_group_norm_pass)(i % 2);
        r.problem.layout = (heddle_layout)((i + i / 2) % 2);
        r.problem.dtype = (heddle_dtype)(i % 3);
        r.problem.channels = 48;
        r.problem.groups = 4;
        r.problem.space = 720;
        assert_true(check_candidates("group-norm", &r.problem, &r, group_norm_error) >= 2);
    }
}

static double bitpack_error(void *recipe, const hd_plan *candidate) {
    bitpack_trial trial = bitpack_trial_start(recipe, (const heddle_bitpack_plan *)candidate);
    const double error = bitpack_trial_check(&trial);
    bitpack_trial_free(&trial);
    return error == 0 ? 0 : 2;
}

TEST(bitpack) {
    for (int i = 0; i < 4; i++) {
        bitpack_recipe r = {HEDDLE_BITPACK_PROBLEM_INIT, .device = device};
        r.problem.pass = i == 3 ? HEDDLE_BITPACK_UNPACK : HEDDLE_BITPACK_PACK;
        r.problem.threshold_kind = (heddle_threshold_kind)(i % 3);
        r.problem.rows = 7;
        r.problem.width = 1001;
        const int count = check_candidates("bitpack", &r.problem, &r, bitpack_error);
        const int solvers = r.problem.pass == HEDDLE_BITPACK_PACK ? 2 : 1;
        /* On a GPU, each has one launch. */
        assert_true(device == DEVICE_CPU ? count > solvers : count == solvers);
    }
}

int main(int argc, char **argv) {
    choose_device(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows),
        cmocka_unit_test(batch_norm),
        cmocka_unit_test(group_norm),
        cmocka_unit_test(bitpack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
