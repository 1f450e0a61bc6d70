/* Calls of batch norm. */
#include "cli/trial/batch_norm.h"
#include "cli/calls/call.h"
#include "cli/support/stopwatch.h"

#include <inttypes.h>
#include <string.h>

static call_label label(const call *c) {
    const heddle_batch_norm_problem *p = &c->problem.norm;
    call_label l;
    snprintf(l.operation, sizeof l.operation, "batch-norm %s",
             heddle_batch_norm_pass_name(p->pass));
    for (char *gap = l.operation; (gap = strchr(gap, '_'));)
        *gap = '-';
    snprintf(l.shape, sizeof l.shape, "%" PRId64 "x%" PRId64 "x%" PRId64 " %s %s%s%s", p->batch,
             p->channels, p->space, heddle_dtype_name(p->dtype),
             p->layout == HEDDLE_NHWC ? "nhwc" : "nchw", c->adds ? " +sum" : "",
             p->relu ? " +relu" : "");
    return l;
}

static heddle_status plan(const call *c, const heddle_plan_options *options, call_plan *planned) {
    heddle_batch_norm_plan *made = NULL;
    const heddle_status status = heddle_batch_norm_plan_create(&c->problem.norm, options, &made);
    *planned = (call_plan){made, .algorithm = heddle_batch_norm_plan_algorithm(made)};
    return made ? heddle_batch_norm_plan_explain(made, &planned->explanation) : status;
}

static void free_plan(void *made) {
    heddle_batch_norm_plan_free(made);
}

static call_measurement measure(const call *c, const void *made, const check_settings *settings,
                                double seconds) {
    const heddle_batch_norm_problem *p = &c->problem.norm;
    if (p->pass > HEDDLE_BATCH_NORM_BACKWARD_FROZEN)
        return (call_measurement){.skipped = "only whole passes are replayed"};
    if (!memory_suffices((batch_norm_count(p, NORM_X) + p->channels) *
                         BATCH_NORM_CHECK_BYTES_PER_ELEMENT))
        return TOO_LARGE_TO_MEASURE;
    const unsigned omitted = p->pass == HEDDLE_BATCH_NORM_INFERENCE ? 1 << NORM_MASK : 0;
    batch_norm_trial trial =
        batch_norm_trial_start(&(batch_norm_recipe){*p, c->device, c->adds, .omitted = omitted,
                                                    .seed = (uint64_t)settings->seed},
                               made);
    call_measurement m = {.error = batch_norm_trial_check(&trial)};
    m.passed = m.error <= tensor_tolerance(p->dtype);
    if (m.passed)
        m.seconds = stopwatch_time_on(c->device, batch_norm_trial_run, &trial, seconds);
    batch_norm_trial_free(&trial);
    return m;
}

const call_kind batch_norm_calls = {
    .name = "batch-norm",
    .blank_problem = &(const heddle_batch_norm_problem)HEDDLE_BATCH_NORM_PROBLEM_INIT,
    .label = label,
    .plan = plan,
    .free_plan = free_plan,
    .measure = measure,
};
