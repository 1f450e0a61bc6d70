#include "cli/commands/commands.h"

#include "cli/conv/report.h"
#include "cli/conv/trial.h"
#include "cli/support/progress.h"

#include <inttypes.h>

/* Returns how many fail. */
static int check_layers(const workload *w, const check_settings *settings, verdict *verdicts) {
    int failures = 0;
    for (int i = 0; i < w->count; i++) {
        if (!w->layers[i].plan)
            continue;
        progress_show("Checking", i, w->count);
        trial t = trial_start(&w->layers[i].layer.problem, w->layers[i].plan, settings);
        verdicts[i] = trial_check(&t, settings);
        failures += !verdicts[i].passed;
        trial_free(&t);
    }
    progress_clear();
    return failures;
}

static void print_as_json(const workload *w, const verdict *verdicts, int failures) {
    json_t *layers = json_array();
    for (int i = 0; i < w->count; i++) {
        json_t *details = w->layers[i].plan ? verdict_as_json(&verdicts[i]) : NULL;
        json_array_append_new(layers, conv_layer_as_json(&w->layers[i], details));
    }
    json_t *report = conv_report_as_json(w, layers);
    json_object_set_new(report, "passed", json_boolean(failures == 0));
    print_json(report);
}

static void print_as_table(const workload *w, const verdict *verdicts, int failures) {
    table t = table_start(LAYER_ALIGNMENTS "rrl",
                          (const char *[]){LAYER_HEADINGS, "values compared", "error", "result"});
    int checked = 0;
    bool sampled = false;
    double tolerance = 0;
    for (int i = 0; i < w->count; i++) {
        const verdict *v = &verdicts[i];
        if (!conv_start_row(&t, &w->layers[i]))
            continue;
        table_add(&t, "%" PRId64 " of %" PRId64, v->compared, v->values);
        table_add(&t, "%.1e", v->error);
        table_add(&t, "%s", v->passed ? "ok" : "FAILED");
        checked++;
        sampled |= v->compared < v->values;
        tolerance = v->tolerance;
    }
    conv_print_title(w);
    table_print(&t);
    conv_print_declined(w);
    printf("\n%d of %d within %g of float64, in relative L2 error.\n", checked - failures, checked,
           tolerance);
    if (sampled)
        puts("Large results were spot-checked; --exhaustive compares every value.");
}

int command_check(int argc, char **argv) {
    command_line line = {
        .usage = "check " CONV_USAGE,
        .about = "Runs layers on random tensors, and compares the results with plain float64\n"
                 "loops. Exits with 1 if any is too far off.\n\n" CONV_LAYERS_HELP,
        .examples =
            "  heddle check resnet18\n"
            "  heddle check mb2ic48ih19oc200kh3ph1 --algorithm winograd --post-ops sum,relu",
    };
    bool json = false;
    check_settings settings = CHECK_SETTINGS_INIT;
    add_switch(&line, "json", "print JSON", &json);
    add_check_flags(&line, &settings);
    workload w = workload_from_command_line(&line, argc, argv, NULL);
    trial_require_memory(&w);

    verdict *verdicts = allocated(calloc((size_t)w.count, sizeof *verdicts));
    const int failures = check_layers(&w, &settings, verdicts);
    if (json)
        print_as_json(&w, verdicts, failures);
    else
        print_as_table(&w, verdicts, failures);
    free(verdicts);
    workload_free(&w);
    return failures ? EXIT_CHECK_FAILED : EXIT_SUCCESS;
}
