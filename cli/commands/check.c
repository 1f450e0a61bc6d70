#include "cli/commands/commands.h"

#include "cli/calls/report.h"

#include <inttypes.h>

static json_t *check_as_json(const void *layers, int index) {
    return measurement_as_json(&((const layer *)layers)[index].measurement);
}

static void print_as_table(const workload *w, int failures) {
    table t =
        table_start(LAYER_ALIGNMENTS "rrrl", (const char *[]){LAYER_HEADINGS, "values compared",
                                                              "error", "tolerance", "result"});
    int checked = 0;
    bool sampled = false;
    for (const layer *l = w->layers; l < w->layers + w->count; l++) {
        const measurement *m = &l->measurement;
        if (!report_start_row(&t, l))
            continue;
        table_add(&t, "%" PRId64 " of %" PRId64, m->values_compared, m->values);
        table_add(&t, "%.1e", m->error);
        table_add(&t, "%g", m->tolerance);
        table_add(&t, "%s", m->passed ? "ok" : "FAILED");
        checked++;
        sampled |= m->values_compared < m->values;
    }
    report_print(w, &t);
    printf("\n%d of %d passed.", checked - failures, checked);
    if (!w->log.count)
        printf(" The error is %s.", workload_require_a_layer(w)->call.operation->error_help);
    puts(sampled ? "\nLarge results were spot-checked; --exhaustive compares every value." : "");
}

int command_check(int argc, char **argv) {
    command_line line = {
        .name = "check",
        .about = "Runs layers on random tensors, and compares the results with plain float64\n"
                 "loops. Exits with 1 if any is too far off.",
        .examples =
            "  heddle check resnet18\n"
            "  heddle check mb2ic48ih19oc200kh3ph1 --algorithm winograd --post-ops sum,relu\n"
            "  heddle check rms-norm 64x4096 --dtype bfloat16 --residual",
    };
    measurement_settings settings;
    add_measurement_flags(&line, &settings);
    workload w = workload_from_command_line(&line, argc, argv);
    const int failures = workload_measure(&w, &settings);
    workload_require_a_layer(&w);
    if (w.json)
        report_print_json(&w, check_as_json, w.layers, json_pack("{s:b}", "passed", !failures));
    else
        print_as_table(&w, failures);
    workload_free(&w);
    return failures ? EXIT_CHECK_FAILED : EXIT_SUCCESS;
}
