#include "cli/logs/replay.h"

#include "cli/support/progress.h"

#include <stdlib.h>
#include <string.h>

/* Applying saved statistics is the work of inference, for which there is a trial. */
static call stand_in_for(call c) {
    if (c.kind == &batch_norm_calls && c.problem.norm.pass == HEDDLE_BATCH_NORM_APPLY)
        c.problem.norm.pass = HEDDLE_BATCH_NORM_INFERENCE;
    return c;
}

static replayed_call replay_call(const logged_call *logged, const check_settings *settings,
                                 double seconds) {
    const call stand_in = stand_in_for(logged->call), *c = &stand_in;
    replayed_call r = {logged, .label = c->kind ? c->kind->label(&logged->call) : logged->label};
    call_plan planned;
    if (!c->kind) {
        r.skipped = allocated(strdup(logged->obstacle.reason));
    } else if (!call_plan_create(c, NULL, &planned)) {
        r.skipped = allocated(strdup(heddle_error_message()));
    } else {
        r.algorithm = planned.algorithm;
        r.measurement = c->kind->measure(c, planned.plan, settings, seconds);
        r.skipped = r.measurement.skipped ? allocated(strdup(r.measurement.skipped)) : NULL;
        call_plan_free(c, &planned);
    }
    return r;
}

static void add_to(replay_total *total, const replayed_call *r) {
    const logged_call *logged = r->logged;
    const double count = (double)logged->count;
    total->count += logged->count;
    total->logged += logged->seconds;
    total->logged_at_best += count * logged->least_seconds;
    total->heddle += r->measurement.passed ? count * r->measurement.seconds : logged->seconds;
}

int replay_log(const call_log *log, const check_settings *settings, double seconds, bool json) {
    replay r = {log, .calls = allocated(calloc((size_t)log->count, sizeof *r.calls))};
    for (int i = 0; i < log->count; i++) {
        progress_show("Timing", i, log->count);
        const replayed_call *done = &r.calls[i];
        r.calls[i] = replay_call(log->calls[i], settings, seconds);
        r.failures += !done->skipped && !done->measurement.passed;
        if (done->logged->seconds > 0)
            add_to(&r.all, done);
        if (done->logged->seconds > 0 && done->measurement.passed)
            add_to(&r.compared, done);
    }
    progress_clear();
    (json ? replay_print_json : replay_print_table)(&r);
    for (int i = 0; i < log->count; i++)
        free(r.calls[i].skipped);
    free(r.calls);
    return r.failures ? EXIT_CHECK_FAILED : EXIT_SUCCESS;
}
