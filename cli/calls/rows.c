/* Calls of softmax and the norms. */
#include "cli/trial/rows.h"
#include "cli/calls/call.h"
#include "cli/rows/settings.h"
#include "cli/support/stopwatch.h"

#include <inttypes.h>

static call_label label(const call *c) {
    const heddle_rows_problem *p = &c->problem.rows;
    char inner[32] = "";
    if (p->inner != 1)
        snprintf(inner, sizeof inner, "x%" PRId64, p->inner);
    call_label l;
    snprintf(l.operation, sizeof l.operation, "%s %s", row_operation_name(p->operation),
             p->pass == HEDDLE_ROWS_BACKWARD ? "backward" : "forward");
    snprintf(l.shape, sizeof l.shape, "%" PRId64 "x%" PRId64 "%s %s%s", p->outer, p->width, inner,
             heddle_dtype_name(p->dtype), c->adds ? " +residual" : "");
    return l;
}

static heddle_status plan(const call *c, const heddle_plan_options *options, call_plan *planned) {
    heddle_rows_plan *made = NULL;
    const heddle_status status = heddle_rows_plan_create(&c->problem.rows, options, &made);
    *planned = (call_plan){made, .algorithm = heddle_rows_plan_algorithm(made)};
    return made ? heddle_rows_plan_explain(made, &planned->explanation) : status;
}

static void free_plan(void *made) {
    heddle_rows_plan_free(made);
}

static call_measurement measure(const call *c, const void *made, const check_settings *settings,
                                double seconds) {
    const heddle_rows_problem *p = &c->problem.rows;
    const int64_t elements = p->inner && p->width ? p->outer * p->width * p->inner : 0;
    if (!memory_suffices((elements + p->width) * ROWS_CHECK_BYTES_PER_ELEMENT))
        return TOO_LARGE_TO_MEASURE;
    const rows_recipe recipe = {*p, c->device, c->adds, .seed = (uint64_t)settings->seed};
    rows_trial trial = rows_trial_start(&recipe, made);
    call_measurement m = {.error = rows_trial_check(&trial)};
    m.passed = m.error <= tensor_tolerance(p->dtype);
    if (m.passed)
        m.seconds = stopwatch_time_on(c->device, rows_trial_run, &trial, seconds);
    rows_trial_free(&trial);
    return m;
}

const call_kind rows_calls = {
    .name = "rows",
    .blank_problem = &(const heddle_rows_problem)HEDDLE_ROWS_PROBLEM_INIT,
    .label = label,
    .plan = plan,
    .free_plan = free_plan,
    .measure = measure,
};
