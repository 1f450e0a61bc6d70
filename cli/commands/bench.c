#include "cli/commands/commands.h"

#include "cli/conv/report.h"
#include "cli/conv/trial.h"
#include "cli/logs/replay.h"
#include "cli/support/progress.h"
#include "cli/support/text.h"

#include <inttypes.h>

typedef struct {
    double flops, seconds;
} effort;

typedef struct {
    verdict verdict;
    effort effort; /* of one run; only if it passed */
    int runs;
} measurement;

typedef struct {
    measurement *layers;
    effort total; /* of those that passed, each as often as its count says */
    int64_t total_count;
    int failures;
    double peak_gflops;
} results;

static double gflops(effort e) {
    return e.flops / e.seconds / 1e9;
}

static measurement measure_layer(const planned_layer *planned, const check_settings *settings,
                                 double seconds) {
    trial t = trial_start(&planned->layer.problem, planned->plan, settings);
    measurement m = {.verdict = trial_check(&t, settings)};
    if (m.verdict.passed) {
        const timing time = trial_time(&t, seconds);
        m.effort = (effort){2 * conv_multiplications(t.problem), time.seconds};
        m.runs = time.runs;
    }
    trial_free(&t);
    return m;
}

static results measure_layers(const workload *w, const check_settings *settings, double seconds) {
    results r = {.layers = allocated(calloc((size_t)w->count, sizeof *r.layers))};
    require(heddle_cpu_measure_peak(0, &r.peak_gflops));
    for (int i = 0; i < w->count; i++) {
        if (!w->layers[i].plan)
            continue;
        progress_show("Timing", i, w->count);
        const measurement m = r.layers[i] = measure_layer(&w->layers[i], settings, seconds);
        const int64_t count = m.verdict.passed ? w->layers[i].layer.count : 0;
        r.total.flops += (double)count * m.effort.flops;
        r.total.seconds += (double)count * m.effort.seconds;
        r.total_count += count;
        r.failures += !m.verdict.passed;
    }
    progress_clear();
    return r;
}

static json_t *effort_as_json(effort e, double peak_gflops) {
    return json_pack("{s:f, s:o, s:o}", "seconds", e.seconds, "gflops", number_as_json(gflops(e)),
                     "share_of_peak", number_as_json(gflops(e) / peak_gflops));
}

static json_t *measurement_as_json(const measurement *m, double peak_gflops) {
    json_t *details = verdict_as_json(&m->verdict);
    if (m->verdict.passed) {
        json_object_update_new(details, effort_as_json(m->effort, peak_gflops));
        json_object_set_new(details, "runs", json_integer(m->runs));
    }
    return details;
}

static void print_as_json(const workload *w, const results *r) {
    json_t *layers = json_array();
    for (int i = 0; i < w->count; i++) {
        json_t *details =
            w->layers[i].plan ? measurement_as_json(&r->layers[i], r->peak_gflops) : NULL;
        json_array_append_new(layers, conv_layer_as_json(&w->layers[i], details));
    }
    json_t *report = conv_report_as_json(w, layers);
    json_object_set_new(report, "peak_gflops", number_as_json(r->peak_gflops));
    json_object_set_new(report, "total", effort_as_json(r->total, r->peak_gflops));
    json_object_set_new(report, "passed", json_boolean(r->failures == 0));
    print_json(report);
}

static void add_effort(table *t, effort e, double peak_gflops) {
    table_add(t, "%s", text_of_seconds(e.seconds).text);
    table_add(t, "%.1f", gflops(e));
    table_add(t, "%.0f%%", 100 * gflops(e) / peak_gflops);
}

static void print_as_table(const workload *w, const results *r) {
    table t = table_start(LAYER_ALIGNMENTS "rrrr",
                          (const char *[]){LAYER_HEADINGS, "error", "time", "GFLOP/s", "of peak"});
    for (int i = 0; i < w->count; i++) {
        const measurement *m = &r->layers[i];
        if (!conv_start_row(&t, &w->layers[i]))
            continue;
        table_add(&t, "%.1e", m->verdict.error);
        if (m->verdict.passed)
            add_effort(&t, m->effort, r->peak_gflops);
        else
            table_add(&t, "FAILED");
        table_end_row(&t);
    }
    if (r->total_count > 1) {
        table_add(&t, "total");
        table_add(&t, "%" PRId64, r->total_count);
        table_skip(&t, 3);
        add_effort(&t, r->total, r->peak_gflops);
    }
    conv_print_title(w);
    table_print(&t);
    conv_print_declined(w);
    printf("\nThe measured peak is %.0f GFLOP/s. Rates count the arithmetic of direct convolution,"
           "\nso Winograd can pass it. Errors are relative L2 against float64, on a sample of\n"
           "each large result.\n",
           r->peak_gflops);
}

int command_bench(int argc, char **argv) {
    command_line line = {
        .usage = "bench " CONV_USAGE,
        .about = "Checks each layer as heddle check does, and then gives the median time of its\n"
                 "runs. Exits with 1 if any is too far off.\n\n" CONV_LAYERS_HELP "\n" LOG_HELP
                 " Each logged time\nthen stands beside Heddle's:\n\n"
                 "  ONEDNN_VERBOSE=1 python model.py > calls.log; heddle bench calls.log",
        .examples = "  heddle bench resnet18\n"
                    "  heddle bench mb16ic128ih28oc128kh3ph1 --algorithm direct --threads 1",
    };
    bool json = false;
    double seconds = 0.2;
    check_settings settings = CHECK_SETTINGS_INIT;
    add_switch(&line, "json", "print JSON", &json);
    add_real(&line, "seconds", "S", "how long to time each layer; default 0.2", &seconds, 0, 3600);
    add_check_flags(&line, &settings);
    call_log log = {0};
    workload w = workload_from_command_line(&line, argc, argv, &log);
    if (log.count) {
        const int status = replay_log(&log, &settings, seconds, json);
        log_free(&log);
        return status;
    }
    trial_require_memory(&w);

    const results r = measure_layers(&w, &settings, seconds);
    if (json)
        print_as_json(&w, &r);
    else
        print_as_table(&w, &r);
    free(r.layers);
    workload_free(&w);
    return r.failures ? EXIT_CHECK_FAILED : EXIT_SUCCESS;
}
