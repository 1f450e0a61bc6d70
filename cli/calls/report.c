#include "cli/calls/report.h"

#include "cli/support/machine.h"

#include <inttypes.h>

static bool is_on_gpu(const layer *l) {
    return l->call.operation && l->call.device != DEVICE_CPU;
}

int report_threads(const workload *w) {
    int64_t most = 0;
    for (const layer *l = w->layers; l < w->layers + w->count; l++)
        if (l->call.threads > most)
            most = l->call.threads;
    return most ? (int)most : heddle_get_num_threads();
}

/* ---- For people ---- */

static void add_label(table *t, const layer *l) {
    table_add(t, "%s", *l->name.text ? l->name.text : call_title_of(&l->label).text);
    table_add(t, "%" PRId64, l->name.count);
    table_add(t, "%s%s", l->label.shape, l->logged && is_on_gpu(l) ? " cuda" : "");
}

bool report_start_row(table *t, const layer *l) {
    if (l->skipped)
        return false;
    add_label(t, l);
    table_add(t, "%s", l->planned.algorithm);
    return true;
}

void report_start_total(table *t, int64_t count) {
    table_add(t, "total");
    table_add(t, "%" PRId64, count);
    table_skip(t, 2);
}

static void print_title(const workload *w) {
    const layer *first = w->log.count ? NULL : workload_require_a_layer(w);
    if (first)
        fputs(call_title_of(&first->label).text, stdout);
    else
        printf("Heddle %s", heddle_version());
    const int threads = report_threads(w);
    if (first && is_on_gpu(first))
        printf(", on %s\n\n", machine_gpu(first->call.device)->name);
    else
        printf(", with %s on %d thread%s\n\n", heddle_cpu_instructions(machine_cpu()), threads,
               text_plural(threads));
}

void report_print_skipped(const workload *w) {
    table t = table_start("lrll", NULL);
    for (const layer *l = w->layers; l < w->layers + w->count; l++) {
        if (!l->skipped)
            continue;
        add_label(&t, l);
        if (l->logged && l->logged->seconds > 0)
            table_add(&t, "%s (%s in all)", l->skipped, text_of_seconds(l->logged->seconds).text);
        else
            table_add(&t, "%s", l->skipped);
    }
    if (t.count)
        puts("\nSkipped:");
    table_print(&t);
}

void report_print(const workload *w, table *t) {
    print_title(w);
    table_print(t);
    report_print_skipped(w);
}

/* ---- As JSON ---- */

json_t *layer_as_json(const layer *l) {
    const operation *o = l->call.operation;
    json_t *entry = json_pack(
        "{s:o, s:I, s:o, s:o, s:s, s:o, s:o, s:o}", "name", text_or_null(l->name.text), "count",
        (json_int_t)l->name.count, "operation", text_as_json(l->label.operation), "pass",
        text_or_null(l->label.pass), "device", is_on_gpu(l) ? "cuda" : "cpu", "shape",
        text_as_json(l->label.shape), "problem", o ? o->problem_as_json(&l->call) : json_null(),
        "skipped", text_as_json(l->skipped));
    if (!l->skipped)
        json_object_update_new(entry, json_pack("{s:s, s:I}", "algorithm", l->planned.algorithm,
                                                "workspace_bytes",
                                                (json_int_t)l->planned.workspace_bytes));
    if (l->logged)
        json_object_update_new(
            entry, json_pack("{s:o, s:o, s:o}", "logged_as",
                             text_as_json(l->logged->implementation), "logged_seconds",
                             positive_or_null(l->logged->seconds / (double)l->logged->count),
                             "logged_least_seconds", positive_or_null(l->logged->least_seconds)));
    return entry;
}

void report_print_json(const workload *w, layer_details *details, const void *argument,
                       json_t *summary) {
    json_t *layers = json_array();
    for (int i = 0; i < w->count; i++) {
        json_t *entry = layer_as_json(&w->layers[i]);
        if (!w->layers[i].skipped)
            json_object_update_new(entry, details(argument, i));
        json_array_append_new(layers, entry);
    }
    json_t *report = json_pack("{s:s, s:i, s:o}", "isa", heddle_isa_name(machine_cpu()->isa),
                               "threads", report_threads(w), "layers", layers);
    json_object_update_new(report, summary);
    print_json(report);
}
