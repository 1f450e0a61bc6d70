#include "cli/commands/commands.h"

#include "cli/calls/report.h"
#include "cli/support/machine.h"

static json_t *plan_as_json(const void *layers, int index) {
    return explanation_as_json(((const layer *)layers)[index].planned.explanation);
}

static void print_explanations(const workload *w) {
    const char *gap = "";
    for (const layer *l = w->layers; l < w->layers + w->count; l++) {
        if (l->skipped)
            continue;
        char *name = text_printable(l->name.text);
        printf("%s%s%s%s", gap, name, *name ? "\n" : "",
               heddle_explanation_text(l->planned.explanation));
        free(name);
        gap = "\n";
    }
    report_print_skipped(w);
}

static void print_choices(const workload *w) {
    table t = table_start(LAYER_ALIGNMENTS "r", (const char *[]){LAYER_HEADINGS, "workspace"});
    for (const layer *l = w->layers; l < w->layers + w->count; l++)
        if (report_start_row(&t, l))
            table_add(&t, "%s", text_of_bytes((int64_t)l->planned.workspace_bytes).text);
    report_print(w, &t);
}

int command_plan(int argc, char **argv) {
    command_line line = {
        .name = "plan",
        .about = "Explains a layer's plan: the algorithm, its blocks against the caches or its\n"
                 "launch on a GPU, and what each rival would cost. Several layers give a table of\n"
                 "the choices. Nothing is run.",
        .examples = "  heddle plan --in-channels 64 --out-channels 64 --size 56 --kernel 3\n"
                    "  heddle plan resnet50 --batch 16 --pass backward-data\n"
                    "  heddle plan vgg16 --machine 'l2:8(size=1MiB) pu:2' --isa avx512\n"
                    "  heddle plan softmax --width 50257 --dtype bfloat16 --arch sm_80",
    };
    bool explain_all = false;
    add_switch(&line, "explain", "explain each of several layers", &explain_all);
    add_machine_flags(&line);
    add_arch_flag(&line);
    workload w = workload_from_command_line(&line, argc, argv);
    workload_require_a_layer(&w);
    if (w.json)
        report_print_json(&w, plan_as_json, w.layers, json_object());
    else if (explain_all || w.count == 1)
        print_explanations(&w);
    else
        print_choices(&w);
    workload_free(&w);
    return EXIT_SUCCESS;
}
