#include "cli/commands/commands.h"

#include "cli/calls/report.h"
#include "cli/commands/replay.h"

#include <inttypes.h>

/* Work is arithmetic, beside the machine's peak; or else bytes, beside a copy of as many. */
typedef struct {
    double work, seconds, ideal_seconds;
} effort;

typedef struct {
    const workload *w;
    double peak_gflops; /* 0 if the work is bytes */
    effort total;       /* of the layers that passed, each as often as its count says */
    int64_t total_count;
} results;

static effort effort_of(const measurement *m, double peak_gflops) {
    if (peak_gflops > 0)
        return (effort){m->flops, m->time.seconds, m->flops / peak_gflops / 1e9};
    return (effort){(double)m->bytes, m->time.seconds, m->copy.seconds};
}

static results add_up(const workload *w) {
    results r = {.w = w};
    if (call_counts_flops(&workload_require_a_layer(w)->call))
        require(heddle_cpu_measure_peak(0, &r.peak_gflops));
    for (int i = 0; i < w->count; i++) {
        const layer *l = &w->layers[i];
        if (!l->measurement.passed)
            continue;
        const effort e = effort_of(&l->measurement, r.peak_gflops);
        const double count = (double)l->name.count;
        r.total.work += count * e.work;
        r.total.seconds += count * e.seconds;
        r.total.ideal_seconds += count * e.ideal_seconds;
        r.total_count += l->name.count;
    }
    return r;
}

static json_t *effort_as_json(const results *r, effort e) {
    const bool flops = r->peak_gflops > 0;
    return json_pack("{s:f, s:o, s:o}", "seconds", e.seconds, flops ? "gflops" : "gb_per_second",
                     number_as_json(e.work / e.seconds / 1e9),
                     flops ? "share_of_peak" : "share_of_copy",
                     number_as_json(e.ideal_seconds / e.seconds));
}

static json_t *result_as_json(const void *argument, int index) {
    const results *r = argument;
    const measurement *m = &r->w->layers[index].measurement;
    json_t *members = measurement_as_json(m);
    if (m->passed)
        json_object_update_new(members, effort_as_json(r, effort_of(m, r->peak_gflops)));
    return members;
}

static void print_as_json(const results *r, bool passed) {
    report_print_json(r->w, result_as_json, r,
                      json_pack("{s:o, s:o, s:b}", "peak_gflops", positive_or_null(r->peak_gflops),
                                "total", effort_as_json(r, r->total), "passed", passed));
}

static void add_effort(table *t, effort e) {
    table_add(t, "%s", text_of_seconds(e.seconds).text);
    table_add(t, "%.1f", e.work / e.seconds / 1e9);
    table_add(t, "%.0f%%", 100 * e.ideal_seconds / e.seconds);
}

static void print_as_table(const results *r) {
    const workload *w = r->w;
    const bool flops = r->peak_gflops > 0;
    table t = table_start(LAYER_ALIGNMENTS "rrrr", (const char *[]){LAYER_HEADINGS, "error", "time",
                                                                    flops ? "GFLOP/s" : "GB/s",
                                                                    flops ? "of peak" : "of copy"});
    for (int i = 0; i < w->count; i++) {
        const measurement *m = &w->layers[i].measurement;
        if (!report_start_row(&t, &w->layers[i]))
            continue;
        table_add(&t, "%.1e", m->error);
        if (m->passed)
            add_effort(&t, effort_of(m, r->peak_gflops));
        else
            table_add(&t, "FAILED");
        table_end_row(&t);
    }
    if (r->total_count > 1) {
        report_start_total(&t, r->total_count);
        table_skip(&t, 1);
        add_effort(&t, r->total);
    }
    report_print(w, &t);
    if (flops)
        printf("\nThe measured peak is %.0f GFLOP/s. Rates count the arithmetic of direct "
               "convolution,\nso Winograd can pass it.",
               r->peak_gflops);
    else
        printf("\nRates count each tensor once, and the copy moves as many bytes.");
    printf("\nThe error is %s.\n", workload_require_a_layer(w)->call.operation->error_help);
}

static void report_speeds(const workload *w, bool passed) {
    const results r = add_up(w);
    if (w->json)
        print_as_json(&r, passed);
    else
        print_as_table(&r);
}

int command_bench(int argc, char **argv) {
    command_line line = {
        .name = "bench",
        .about = "Checks each layer as heddle check does, and then gives the median time of its\n"
                 "runs, beside the machine's limit or a log's time. On a GPU each run starts with\n"
                 "a cold L2. Exits with 1 if any result is too far off.",
        .examples = "  heddle bench resnet18\n"
                    "  heddle bench mb4ic128ih28oc128kh3ph1 --algorithm direct --threads 1\n"
                    "  heddle bench softmax 512x1000 16x32000\n"
                    "  ONEDNN_VERBOSE=1 python model.py > calls.log; heddle bench calls.log",
    };
    measurement_settings settings;
    add_real(&line, "seconds", "S", "how long to time each layer; default 0.2", &settings.seconds,
             0, 3600);
    add_measurement_flags(&line, &settings);
    settings.seconds = 0.2;
    workload w = workload_from_command_line(&line, argc, argv);
    const bool passed = workload_measure(&w, &settings) == 0;
    (w.log.count ? report_replay : report_speeds)(&w, passed);
    workload_free(&w);
    return passed ? EXIT_SUCCESS : EXIT_CHECK_FAILED;
}
