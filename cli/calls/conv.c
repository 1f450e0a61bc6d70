/* Calls of convolution. */
#include "cli/calls/call.h"
#include "cli/conv/report.h"
#include "cli/conv/settings.h"
#include "cli/conv/trial.h"
#include "cli/support/stopwatch.h"

#include <string.h>

static call_label label(const call *c) {
    const heddle_conv_problem *p = &c->problem.conv;
    call_label l;
    snprintf(l.operation, sizeof l.operation, "conv %s", conv_pass_name(p->pass));
    char *end = stpcpy(stpcpy(l.shape, conv_shape_text(p).text), " ");
    end = stpcpy(end, conv_layout_name(p->layout));
    for (int64_t i = 0; i < p->post_op_count; i++)
        end = stpcpy(end, (const char *[]){" +relu", " +clamp", " +sum"}[p->post_ops[i].kind]);
    return l;
}

static heddle_status plan(const call *c, const heddle_plan_options *options, call_plan *planned) {
    heddle_conv_plan *made = NULL;
    const heddle_status status = heddle_conv_plan_create(&c->problem.conv, options, &made);
    *planned = (call_plan){made, .algorithm = heddle_conv_plan_algorithm(made)};
    return made ? heddle_conv_plan_explain(made, &planned->explanation) : status;
}

static void free_plan(void *made) {
    heddle_conv_plan_free(made);
}

static call_measurement measure(const call *c, const void *made, const check_settings *settings,
                                double seconds) {
    if (!memory_suffices(trial_tensor_bytes(&c->problem.conv)))
        return TOO_LARGE_TO_MEASURE;
    trial t = trial_start(&c->problem.conv, made, settings);
    const verdict v = trial_check(&t, settings);
    const call_measurement m = {v.error, v.passed,
                                .seconds = v.passed ? trial_time(&t, seconds).seconds : 0};
    trial_free(&t);
    return m;
}

const call_kind conv_calls = {
    .name = "conv",
    .blank_problem = &(const heddle_conv_problem)HEDDLE_CONV_PROBLEM_INIT,
    .label = label,
    .plan = plan,
    .free_plan = free_plan,
    .measure = measure,
};
