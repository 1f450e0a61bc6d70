#include "cli/calls/workload.h"

#include "cli/calls/flags.h"
#include "cli/calls/sources.h"
#include "cli/support/machine.h"
#include "cli/support/memory.h"
#include "cli/support/progress.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const command_line *line;
    call call;                       /* the target of the flags */
    int first_shape_flag, shape_end; /* among the line's flags */
} request;

/* ---- Layers ---- */

static void add_layer_of_flags(workload *w, const request *r) {
    const operation *o = r->call.operation;
    short_text name;
    for (int i = 0; *(name = choice_at(o->required_shape_flags, i)).text; i++)
        if (!flag_given(r->line, name.text))
            fail("--%s is missing: describe a layer by flags, or name layers as in: heddle %s %s",
                 name.text, r->line->name, o->example);
    sources_add_layer(w, &(layer){r->call, .name.count = 1});
}

static void add_layers_of_words(workload *w, const request *r, operands words) {
    for (int i = r->first_shape_flag; i < r->shape_end; i++)
        if (r->line->flags[i].text)
            fail("--%s describes a layer of its own, so it cannot go with '%s'",
                 r->line->flags[i].name, words.words[0]);
    for (int i = 0; i < words.count; i++)
        sources_add_word(w, &r->call, words.words[i]);
    if (w->log.count && w->count)
        fail("a log cannot go with networks or descriptors; give them in separate commands");
}

/* A flag counts for more than a descriptor or a log. */
static void apply_flags(const request *r, call *c) {
    if (c->operation == r->call.operation)
        reread_flags(r->line, &r->call, c, sizeof *c);
    if (r->call.max_workspace >= 0)
        c->max_workspace = r->call.max_workspace;
    if (flag_given(r->line, "arithmetic"))
        c->arithmetic = r->call.arithmetic;
}

/* A call keeps its logged threads if this machine has them. */
static void add_layers_of_log(workload *w, const request *r) {
    refuse_flags(
        r->line, "pass|post-ops|batch|dtype|relu|addend|residual|per-column|device|arch",
        "cannot go with a log, as each logged call is replayed with the setting that it had");
    const int most_threads = machine_cpu()->hardware_threads;
    for (int i = 0; i < w->log.count; i++) {
        const logged_call *logged = w->log.calls[i];
        layer l = {logged->call, .name.count = logged->count, logged, logged->label};
        call *c = &l.call;
        c->threads = logged->from_onednn ? w->log.threads : c->threads;
        if (flag_given(r->line, "threads") || c->threads < 1 || c->threads > most_threads)
            c->threads = heddle_get_num_threads();
        if (logged->from_onednn && w->log.trains && c->operation == &conv_operation)
            c->problem.conv.packed_weights = false;
        apply_flags(r, c);
        if (!logged->foreign)
            sources_add_layer(w, &l);
    }
}

static void complete_layers(workload *w, request *r) {
    check_device(r->line, &r->call);
    for (layer *l = w->layers; l < w->layers + w->count; l++) {
        if (l->skipped)
            continue;
        apply_flags(r, &l->call);
        l->call.device = r->call.device;
        if (l->call.operation->complete)
            l->call.operation->complete(&l->call, r->line);
    }
}

/* ---- Plans ---- */

void layer_skip(layer *l, const char *reason) {
    if (asprintf(&l->skipped, "%s%s%s", l->place ? l->place : "", l->place ? ": " : "", reason) < 0)
        allocated(NULL);
}

/* A bad layer of the command line ends the command. One of a log or a file is only skipped. */
static bool is_from_file(const layer *l) {
    return l->logged || l->place;
}

static void plan_layer(layer *l) {
    if (l->skipped)
        return;
    if (!l->call.operation) {
        layer_skip(l, l->logged->obstacle.reason);
        return;
    }
    l->label = call_label_of(&l->call);
    const heddle_status status = call_plan_create(&l->call, NULL, &l->planned);
    if (status == HEDDLE_UNSUPPORTED || (status == HEDDLE_INVALID && is_from_file(l)))
        layer_skip(l, heddle_error_message());
    else
        require(status);
}

workload workload_from_command_line(command_line *line, int argc, char **argv) {
    workload w = {0};
    request r = {line, .call = take_operation(line, &argc, &argv, false)};
    add_switch(line, "json", "print JSON", &w.json);
    add_heading(line, "One layer, in place of LAYERS");
    r.first_shape_flag = line->count;
    r.call.operation->add_shape_flags(line, &r.call);
    r.shape_end = line->count;
    add_heading(line, "For every layer");
    add_call_flags(line, &r.call, false);

    const operands words = parse_command_line(line, argc, argv);
    if (words.count)
        add_layers_of_words(&w, &r, words);
    else
        add_layer_of_flags(&w, &r);
    if (w.log.count)
        add_layers_of_log(&w, &r);
    else
        complete_layers(&w, &r);
    for (int i = 0; i < w.count; i++)
        plan_layer(&w.layers[i]);
    return w;
}

const layer *workload_require_a_layer(const workload *w) {
    for (int i = 0; i < w->count; i++)
        if (!w->layers[i].skipped)
            return &w->layers[i];
    fail("%s", w->count ? w->layers[0].skipped : "the log has no call that Heddle can run");
}

void workload_free(workload *w) {
    for (layer *l = w->layers; l < w->layers + w->count; l++) {
        call_plan_free(&l->call, &l->planned);
        free(l->place);
        free(l->skipped);
    }
    free(w->layers);
    log_free(&w->log);
}

/* ---- Measuring ---- */

void workload_check_memory(workload *w, bool checked) {
    for (layer *l = w->layers; l < w->layers + w->count; l++) {
        if (l->skipped || (!checked && l->call.device != DEVICE_CPU))
            continue;
        const int64_t bytes =
            l->call.operation->trial_bytes(&l->call, checked) + (int64_t)l->planned.workspace_bytes;
        refusal why;
        if (!is_from_file(l))
            require_memory(l->label.shape, bytes);
        else if (!check_memory("it", bytes, &why))
            layer_skip(l, why.reason);
    }
}

int workload_measure(workload *w, const measurement_settings *settings) {
    workload_check_memory(w, true);
    int failures = 0;
    for (int i = 0; i < w->count; i++) {
        layer *l = &w->layers[i];
        if (l->skipped)
            continue;
        progress_show(settings->seconds < 0 ? "Checking" : "Timing", i, w->count);
        measurement *m = &l->measurement;
        m->settings = *settings;
        l->call.operation->measure(&l->call, l->planned.plan, m);
        if (m->time.runs && !call_counts_flops(&l->call) && !l->logged)
            m->copy = stopwatch_time_copy(l->call.device, m->bytes, settings->seconds);
        failures += !m->passed;
    }
    progress_clear();
    return failures;
}
