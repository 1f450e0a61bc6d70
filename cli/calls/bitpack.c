/* Calls that pack or unpack bits. */
#include "cli/trial/bitpack.h"
#include "cli/calls/call.h"
#include "cli/support/stopwatch.h"

#include <inttypes.h>

static call_label label(const call *c) {
    const heddle_bitpack_problem *p = &c->problem.bits;
    call_label l;
    snprintf(l.operation, sizeof l.operation,
             p->pass == HEDDLE_BITPACK_PACK ? "bitpack" : "unpack");
    snprintf(l.shape, sizeof l.shape, "%" PRId64 "x%" PRId64 " %s%s", p->rows, p->width,
             heddle_dtype_name(p->dtype),
             p->threshold_kind == HEDDLE_THRESHOLD_PER_COLUMN ? " per column" : "");
    return l;
}

static heddle_status plan(const call *c, const heddle_plan_options *options, call_plan *planned) {
    heddle_bitpack_plan *made = NULL;
    const heddle_status status = heddle_bitpack_plan_create(&c->problem.bits, options, &made);
    *planned = (call_plan){made, .algorithm = heddle_bitpack_plan_algorithm(made)};
    return made ? heddle_bitpack_plan_explain(made, &planned->explanation) : status;
}

static void free_plan(void *made) {
    heddle_bitpack_plan_free(made);
}

static call_measurement measure(const call *c, const void *made, const check_settings *settings,
                                double seconds) {
    const heddle_bitpack_problem *p = &c->problem.bits;
    if (!memory_suffices((p->rows + 1) * p->width * BITPACK_CHECK_BYTES_PER_ELEMENT))
        return TOO_LARGE_TO_MEASURE;
    bitpack_trial trial = bitpack_trial_start(
        &(bitpack_recipe){*p, c->device, .seed = (uint64_t)settings->seed}, made);
    call_measurement m = {.error = bitpack_trial_check(&trial)};
    m.passed = m.error == 0;
    if (m.passed)
        m.seconds = stopwatch_time_on(c->device, bitpack_trial_run, &trial, seconds);
    bitpack_trial_free(&trial);
    return m;
}

const call_kind bitpack_calls = {
    .name = "bitpack",
    .blank_problem = &(const heddle_bitpack_problem)HEDDLE_BITPACK_PROBLEM_INIT,
    .label = label,
    .plan = plan,
    .free_plan = free_plan,
    .measure = measure,
};
