#include "cli/calls/tuning.h"

#include "cli/support/json.h"
#include "cli/support/progress.h"
#include "cli/support/stopwatch.h"
#include "cli/support/table.h"
#include "cli/support/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define USUAL_PATH "heddle-plans.txt"

enum {
    DAY_SECONDS = 86400
};

void tune_add_flags(command_line *line, tune_settings *s) {
    /* The variable's file need not exist yet, so the library must not go looking for it. */
    static char variable[4096];
    const char *path = getenv("HEDDLE_PLANS");
    snprintf(variable, sizeof variable, "%s", path && *path ? path : USUAL_PATH);
    unsetenv("HEDDLE_PLANS");
    *s = (tune_settings){variable, -1, -1,
                         .candidates = ((heddle_tuning)HEDDLE_TUNING_INIT).candidates};
    add_text(line, "plans", "FILE", "to add to; default $HEDDLE_PLANS, or " USUAL_PATH, &s->path);
    add_real(line, "seconds", "S", "at most, for each problem; default 1", &s->seconds, 0,
             DAY_SECONDS);
    add_real(line, "budget", "S", "at most, for all problems together", &s->budget, 0, DAY_SECONDS);
    add_integer(line, "candidates", "at most, for each problem; default 12", &s->candidates, 2,
                HEDDLE_MAX_TUNING_CANDIDATES);
    add_switch(line, "again", "measure what the file has already, too", &s->again);
}

typedef struct {
    call_label label;
    int index, count;                        /* among all calls */
    char *skipped;                           /* why, or NULL */
    const char *algorithm, *model_algorithm; /* the second is NULL if it was saved before */
    double seconds, model_seconds;
    int candidates;
    int64_t line;
} outcome;

static bool note_progress(void *argument, const heddle_tuning_progress *progress) {
    outcome *o = argument;
    char text[512];
    snprintf(text, sizeof text, "Tuning %d of %d: %s %s, %.1f s", o->index + 1, o->count,
             o->label.operation, o->label.shape, progress->elapsed_seconds);
    progress_say(text, progress->finished);
    o->model_algorithm = progress->model_algorithm;
    o->candidates = progress->candidates;
    return true;
}

static int64_t fact_named(const heddle_explanation *explanation, const char *name) {
    const heddle_fact *fact = NULL;
    for (size_t i = 0; (fact = heddle_explanation_fact(explanation, i)); i++)
        if (strcmp(fact->section, "tuning") == 0 && strcmp(fact->name, name) == 0)
            return fact->value;
    return 0;
}

static void tune_call(const call *c, heddle_tuning tuning, outcome *o) {
    call_plan planned;
    tuning.progress = note_progress;
    tuning.argument = o;
    if (!call_plan_create(c, &tuning, &planned)) {
        o->skipped = allocated(strdup(heddle_error_message()));
        return;
    }
    o->algorithm = planned.algorithm;
    o->seconds = 1e-9 * (double)fact_named(planned.explanation, "measured_ns");
    o->model_seconds = 1e-9 * (double)fact_named(planned.explanation, "model_ns");
    o->line = fact_named(planned.explanation, "saved_line");
    if (!o->line)
        o->skipped = allocated(strdup(c->reproducible ? "a reproducible plan is never tuned"
                                                      : "the budget was spent"));
    call_plan_free(c, &planned);
}

/* What is left of a budget is shared by the calls that are left. */
static double seconds_for(const tune_settings *s, double spent, int calls_left) {
    if (s->budget < 0)
        return s->seconds < 0 ? 1 : s->seconds;
    const double share = fmax(s->budget - spent, 0) / calls_left;
    return s->seconds < 0 ? share : fmin(share, s->seconds);
}

static void print_as_json(const tune_settings *s, const outcome *outcomes, int count) {
    json_t *problems = json_array();
    for (const outcome *o = outcomes; o < outcomes + count; o++) {
        json_t *entry = json_pack("{s:s, s:s, s:o}", "operation", o->label.operation, "shape",
                                  o->label.shape, "skipped", text_as_json(o->skipped));
        if (!o->skipped)
            json_object_update_new(
                entry, json_pack("{s:b, s:i, s:s, s:f, s:s?, s:f, s:I}", "measured",
                                 o->model_algorithm != NULL, "candidates", o->candidates,
                                 "algorithm", o->algorithm, "seconds", o->seconds,
                                 "model_algorithm", o->model_algorithm, "model_seconds",
                                 o->model_seconds, "line", (json_int_t)o->line));
        json_array_append_new(problems, entry);
    }
    print_json(json_pack("{s:o, s:o}", "plans", text_as_json(s->path), "problems", problems));
}

static void print_as_table(const tune_settings *s, const outcome *outcomes, int count) {
    table t = table_start("lllrlrr", (const char *[]){"operation", "shape", "cost model", "time",
                                                      "tuned", "time", "gain"}),
          skipped = table_start("lll", NULL);
    int measured = 0, known = 0;
    for (const outcome *o = outcomes; o < outcomes + count; o++) {
        table *own = o->skipped ? &skipped : &t;
        table_add(own, "%s", o->label.operation);
        table_add(own, "%s", o->label.shape);
        if (o->skipped) {
            table_add(own, "%s", o->skipped);
            continue;
        }
        table_add(&t, "%s", o->model_algorithm ? o->model_algorithm : "(tuned before)");
        table_add(&t, "%s", text_of_seconds(o->model_seconds).text);
        table_add(&t, "%s", o->algorithm);
        table_add(&t, "%s", text_of_seconds(o->seconds).text);
        table_add(&t, "%.2fx", o->model_seconds / o->seconds);
        ++*(o->model_algorithm ? &measured : &known);
    }
    table_print(&t);
    if (skipped.count)
        puts("\nSkipped:");
    table_print(&skipped);
    char *path = text_printable(s->path);
    printf("\nSaved %d plan%s in %s.", measured, measured == 1 ? "" : "s", path);
    if (known)
        printf(" It had %d already, which --again would measure anew.", known);
    putchar('\n');
    free(path);
}

/* So that a bad call leaves no file behind. */
static void require_a_plan(const call *calls, int count) {
    for (const call *c = calls; c < calls + count; c++) {
        call_plan planned;
        if (call_plan_create(c, NULL, &planned)) {
            call_plan_free(c, &planned);
            return;
        }
    }
    fail("%s", count ? heddle_error_message() : "the log has no call that Heddle can run");
}

int tune_calls(const tune_settings *s, const call *calls, int count) {
    if (heddle_get_reproducible())
        fail("reproducible plans are never tuned, as a measurement would decide their rounding");
    if (s->seconds == 0 || s->budget == 0)
        fail("--%s is 0, which leaves no time to measure", s->seconds == 0 ? "seconds" : "budget");
    require_a_plan(calls, count);
    heddle_tuning tuning = HEDDLE_TUNING_INIT;
    tuning.path = s->path;
    tuning.candidates = (int32_t)s->candidates;
    tuning.again = s->again;
    tuning.seconds = 0;
    require(heddle_set_tuning(&tuning)); /* which only opens the file */

    outcome *outcomes = allocated(calloc((size_t)count, sizeof *outcomes));
    const double start = stopwatch_now();
    bool any = false;
    for (int i = 0; i < count; i++) {
        outcomes[i] = (outcome){calls[i].kind->label(&calls[i]), i, .count = count};
        tuning.seconds = seconds_for(s, i ? stopwatch_now() - start : 0, count - i);
        tune_call(&calls[i], tuning, &outcomes[i]);
        any |= !outcomes[i].skipped;
    }
    progress_clear();
    if (!any)
        fail("%s", outcomes[0].skipped);
    (s->json ? print_as_json : print_as_table)(s, outcomes, count);
    for (int i = 0; i < count; i++)
        free(outcomes[i].skipped);
    free(outcomes);
    return EXIT_SUCCESS;
}

int tune_placed_call(const tune_settings *settings, const placement *place, call c) {
    c.device = place->device;
    c.max_workspace = place->max_workspace;
    snprintf(c.algorithm, sizeof c.algorithm, "%s", place->algorithm ? place->algorithm : "");
    return tune_calls(settings, &c, 1);
}
