#include "cli/commands/commands.h"

#include "cli/calls/report.h"
#include "cli/support/output.h"
#include "cli/support/progress.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#define USUAL_PATH "heddle-plans.txt"

enum {
    DAY_SECONDS = 86400
};

typedef struct {
    const char *path;
    double seconds, budget; /* negative if not given */
    int64_t candidates;
    bool again;
} tune_settings;

typedef struct {
    const workload *w;
    int index;
    const char *model_algorithm; /* NULL if the layer was tuned before */
    double seconds, model_seconds;
    int candidates;
    int64_t line;
} outcome;

static void add_flags(command_line *line, tune_settings *s) {
    /* The variable's file need not exist yet, so the library must not go looking for it. */
    static char usual_path[PATH_MAX + 1];
    const char *variable = getenv("HEDDLE_PLANS");
    TEXT_APPEND(usual_path, "%s", variable && *variable ? variable : USUAL_PATH);
    unsetenv("HEDDLE_PLANS");
    *s = (tune_settings){usual_path, -1, -1,
                         .candidates = ((heddle_tuning)HEDDLE_TUNING_INIT).candidates};
    add_text(line, "plans", "FILE", "to add to; default $HEDDLE_PLANS, or " USUAL_PATH, &s->path);
    add_real(line, "seconds", "S", "at most, for each layer; default 1", &s->seconds, 0,
             DAY_SECONDS);
    add_real(line, "budget", "S", "at most, for all layers together", &s->budget, 0, DAY_SECONDS);
    add_integer(line, "candidates", "at most, for each layer; default 12", &s->candidates, 2,
                HEDDLE_MAX_TUNING_CANDIDATES);
    add_switch(line, "again", "measure what the file has already, too", &s->again);
}

/* ---- Tuning ---- */

static bool note_progress(void *argument, const heddle_tuning_progress *progress) {
    outcome *o = argument;
    const call_label *label = &o->w->layers[o->index].label;
    char text[512] = "";
    TEXT_APPEND(text, "Tuning layer %d of %d: %s %s, %.1f s", o->index + 1, o->w->count,
                label->operation, label->shape, progress->elapsed_seconds);
    progress_say(text, progress->finished);
    o->model_algorithm = progress->model_algorithm;
    o->candidates = progress->candidates;
    return true;
}

static int64_t fact_named(const layer *l, const char *name) {
    const heddle_fact *fact = NULL;
    for (size_t i = 0; (fact = heddle_explanation_fact(l->planned.explanation, i)); i++)
        if (strcmp(fact->section, "tuning") == 0 && strcmp(fact->name, name) == 0)
            return fact->value;
    return 0;
}

static void tune_layer(layer *l, heddle_tuning tuning, outcome *o) {
    tuning.progress = note_progress;
    tuning.argument = o;
    call_plan_free(&l->call, &l->planned);
    const heddle_status status = call_plan_create(&l->call, &tuning, &l->planned);
    if (status == HEDDLE_SYSTEM_ERROR)
        require(status);
    if (status != HEDDLE_OK) {
        layer_skip(l, heddle_error_message());
        return;
    }
    o->seconds = 1e-9 * (double)fact_named(l, "measured_ns");
    o->model_seconds = 1e-9 * (double)fact_named(l, "model_ns");
    o->line = fact_named(l, "saved_line");
    if (!o->line)
        layer_skip(l, l->call.reproducible
                          ? "the call is reproducible, and such plans are never tuned"
                          : "the time of --budget ran out before this layer");
}

/* What is left of a budget is shared by the layers that are left. */
static double seconds_for(const tune_settings *s, double spent, int layers_left) {
    if (s->budget < 0)
        return s->seconds < 0 ? 1 : s->seconds;
    const double share = fmax(s->budget - spent, 0) / layers_left;
    return s->seconds < 0 ? share : fmin(share, s->seconds);
}

static void tune_layers(workload *w, const tune_settings *s, outcome *outcomes) {
    heddle_tuning tuning = HEDDLE_TUNING_INIT;
    tuning.path = s->path;
    tuning.candidates = (int32_t)s->candidates;
    tuning.again = s->again;
    tuning.seconds = 0;
    require(heddle_set_tuning(&tuning)); /* which only opens the file */
    const double start = stopwatch_now();
    for (int i = 0; i < w->count; i++) {
        outcomes[i] = (outcome){w, .index = i};
        tuning.seconds = seconds_for(s, i ? stopwatch_now() - start : 0, w->count - i);
        if (!w->layers[i].skipped)
            tune_layer(&w->layers[i], tuning, &outcomes[i]);
    }
    progress_clear();
}

/* ---- Reporting ---- */

static json_t *outcome_as_json(const void *outcomes, int index) {
    const outcome *o = (const outcome *)outcomes + index;
    return json_pack("{s:b, s:i, s:f, s:s?, s:f, s:I}", "measured", o->model_algorithm != NULL,
                     "candidates", o->candidates, "seconds", o->seconds, "model_algorithm",
                     o->model_algorithm, "model_seconds", o->model_seconds, "line",
                     (json_int_t)o->line);
}

static void print_as_table(const workload *w, const outcome *outcomes, const char *path) {
    table t =
        table_start(LAYER_ALIGNMENTS "rlrr",
                    (const char *[]){LAYER_HEADINGS, "time", "cost model", "time", "speedup"});
    int measured = 0, known = 0;
    for (const outcome *o = outcomes; o < outcomes + w->count; o++) {
        if (!report_start_row(&t, &w->layers[o->index]))
            continue;
        table_add(&t, "%s", text_of_seconds(o->seconds).text);
        table_add(&t, "%s", o->model_algorithm ? o->model_algorithm : "(tuned before)");
        table_add(&t, "%s", text_of_seconds(o->model_seconds).text);
        table_add(&t, "%.2fx", o->model_seconds / o->seconds);
        ++*(o->model_algorithm ? &measured : &known);
    }
    report_print(w, &t);
    char *printable = text_printable(path);
    printf("\nSaved %d plan%s in %s.", measured, text_plural(measured), printable);
    if (known)
        printf(" It had %d already, which --again would measure anew.", known);
    putchar('\n');
    free(printable);
}

int command_tune(int argc, char **argv) {
    command_line line = {
        .name = "tune",
        .about =
            "Measures the cost model's best few candidates for each layer, which on a GPU are\n"
            "launch shapes, and saves the winners in a plan file. --plans FILE and\n"
            "HEDDLE_PLANS=FILE then use them.",
        .examples = "  heddle tune resnet18 --batch 2 --plans plans.txt\n"
                    "  heddle tune softmax 64x32000 --budget 10\n"
                    "  HEDDLE_VERBOSE=1 python model.py 2> calls.log; heddle tune calls.log",
    };
    tune_settings s;
    add_flags(&line, &s);
    workload w = workload_from_command_line(&line, argc, argv);
    refuse_flags(&line, "reproducible",
                 "plans are never tuned: timings could choose another algorithm on each run, and "
                 "so change a result's bits");
    if (s.seconds == 0 || s.budget == 0)
        fail("--%s is 0, which leaves no time to measure", s.seconds == 0 ? "seconds" : "budget");
    workload_check_memory(&w, false);
    workload_require_a_layer(&w); /* before there is a file */

    outcome *outcomes = allocated(calloc((size_t)w.count, sizeof *outcomes));
    tune_layers(&w, &s, outcomes);
    output_keep_clear_of(s.path);
    workload_require_a_layer(&w);
    if (w.json)
        report_print_json(&w, outcome_as_json, outcomes,
                          json_pack("{s:o}", "plans", text_as_json(s.path)));
    else
        print_as_table(&w, outcomes, s.path);
    free(outcomes);
    workload_free(&w);
    return EXIT_SUCCESS;
}
