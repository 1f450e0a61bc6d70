#include "cli/commands/commands.h"

#include "cli/conv/report.h"
#include "cli/support/machine.h"
#include "cli/support/text.h"

static heddle_explanation *explain(const heddle_conv_plan *plan) {
    heddle_explanation *explanation = NULL;
    require(heddle_conv_plan_explain(plan, &explanation));
    return explanation;
}

static json_t *plan_as_json(const heddle_conv_plan *plan) {
    heddle_explanation *explanation = explain(plan);
    json_t *details = explanation_as_json(explanation);
    heddle_explanation_free(explanation);
    return details;
}

static void print_as_json(const workload *w) {
    json_t *layers = json_array();
    for (const planned_layer *planned = w->layers; planned < w->layers + w->count; planned++) {
        json_t *details = planned->plan ? plan_as_json(planned->plan) : NULL;
        json_array_append_new(layers, conv_layer_as_json(planned, details));
    }
    print_json(conv_report_as_json(w, layers));
}

static void print_explanations(const workload *w) {
    const char *gap = "";
    for (const planned_layer *planned = w->layers; planned < w->layers + w->count; planned++) {
        if (!planned->plan)
            continue;
        char *name = text_printable(planned->layer.name);
        heddle_explanation *explanation = explain(planned->plan);
        printf("%s%s%s%s", gap, name, *name ? "\n" : "", heddle_explanation_text(explanation));
        heddle_explanation_free(explanation);
        free(name);
        gap = "\n";
    }
    conv_print_declined(w);
}

static void print_choices(const workload *w) {
    table t = table_start(LAYER_ALIGNMENTS "r", (const char *[]){LAYER_HEADINGS, "workspace"});
    for (const planned_layer *planned = w->layers; planned < w->layers + w->count; planned++)
        if (conv_start_row(&t, planned))
            table_add(&t, "%s",
                      text_of_bytes((int64_t)heddle_conv_plan_workspace_bytes(planned->plan)).text);
    conv_print_title(w);
    table_print(&t);
    conv_print_declined(w);
}

int command_plan(int argc, char **argv) {
    command_line line = {
        .usage = "plan " CONV_USAGE,
        .about = "Explains a layer's plan: the algorithm, its blocks against the caches, its\n"
                 "threads, and what each rival would cost. Several layers give a table of the\n"
                 "choices. Nothing is run.\n\n" CONV_LAYERS_HELP,
        .examples = "  heddle plan --in-channels 64 --out-channels 64 --size 56 --kernel 3\n"
                    "  heddle plan resnet50 --batch 16 --pass backward-data\n"
                    "  heddle plan vgg16 --machine 'l3:2(size=32MiB) l2:8(size=1MiB) l1d:1 pu:2' "
                    "--isa avx512",
    };
    bool json = false, explain_all = false;
    add_switch(&line, "json", "print JSON", &json);
    add_switch(&line, "explain", "explain each of several layers", &explain_all);
    add_machine_flags(&line);
    workload w = workload_from_command_line(&line, argc, argv, NULL);
    if (json)
        print_as_json(&w);
    else if (explain_all || w.count == 1)
        print_explanations(&w);
    else
        print_choices(&w);
    workload_free(&w);
    return EXIT_SUCCESS;
}
