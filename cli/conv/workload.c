#include "cli/conv/workload.h"

#include "cli/conv/settings.h"
#include "cli/support/fail.h"
#include "cli/support/machine.h"

#include <stdlib.h>
#include <string.h>

enum {
    PACK_AHEAD,
    PACK_EACH_RUN
};

/* The flags that describe one layer. It cannot do without the first few. */
static const char *const shape_flags[] = {"in-channels", "out-channels", "size",     "kernel",
                                          "stride",      "padding",      "dilation", "groups"};

enum {
    SHAPE_FLAGS = sizeof shape_flags / sizeof *shape_flags,
    REQUIRED_SHAPE_FLAGS = 4
};

static layer_list layers_from_flags(const command_line *line, const conv_settings *settings) {
    for (int i = 0; i < REQUIRED_SHAPE_FLAGS; i++)
        if (!flag_given(line, shape_flags[i]))
            fail("--%s is missing: give a layer's --in-channels, --out-channels, --size and "
                 "--kernel, or a network such as resnet18, a descriptor or a file",
                 shape_flags[i]);
    layer_list list = {0};
    layers_add(&list, &(conv_layer){.problem = conv_shapes(settings), .count = 1});
    return list;
}

static layer_list layers_from_words(const command_line *line, operands words, call_log *log) {
    for (int i = 0; i < SHAPE_FLAGS; i++)
        if (flag_given(line, shape_flags[i]))
            fail("--%s describes a layer of its own, so it cannot go with '%s'", shape_flags[i],
                 words.words[0]);
    layer_list list = {.log = log};
    for (int i = 0; i < words.count; i++)
        layers_add_word(&list, words.words[i]);
    if (log && log->count && list.count)
        fail("a log cannot go with networks or descriptors");
    return list;
}

static planned_layer plan_layer(const conv_layer *layer, const heddle_plan_options *options) {
    planned_layer planned = {.layer = *layer};
    const heddle_status status = heddle_conv_plan_create(&layer->problem, options, &planned.plan);
    if (status == HEDDLE_UNSUPPORTED)
        planned.declined = allocated(strdup(heddle_error_message()));
    else
        require(status);
    return planned;
}

/* Gives a call the options that the command line has. */
static void apply_options(const conv_settings *settings, call *c) {
    if (settings->algorithm && c->kind == &conv_calls)
        snprintf(c->algorithm, sizeof c->algorithm, "%s", settings->algorithm);
    if (settings->max_workspace >= 0)
        c->max_workspace = settings->max_workspace;
    c->cold_weights |= settings->cold_weights && c->kind == &conv_calls;
}

/* A call keeps its logged threads if this machine has them, and all else that no flag changes. */
static void adapt_log(const command_line *line, const conv_settings *settings, int packing,
                      call_log *log) {
    for (const char *const *name = (const char *[]){"pass", "post-ops", "batch", NULL}; *name;
         name++)
        if (flag_given(line, *name))
            fail("--%s cannot go with a log, whose calls have their own", *name);
    for (int i = 0; i < log->count; i++) {
        const bool from_onednn = log->calls[i]->from_onednn;
        call *c = &log->calls[i]->call;
        apply_options(settings, c);
        c->threads = from_onednn ? log->threads : c->threads;
        if (flag_given(line, "threads") || c->threads < 1 ||
            c->threads > machine_cpu()->hardware_threads)
            c->threads = heddle_get_num_threads();
        if (c->kind != &conv_calls)
            continue;
        heddle_conv_problem *p = &c->problem.conv;
        if (flag_given(line, "layout"))
            p->layout = settings->layout;
        if (packing >= 0)
            p->packed_weights = packing == PACK_AHEAD && p->pass != HEDDLE_CONV_BACKWARD_WEIGHTS;
        else if (from_onednn && log->trains)
            p->packed_weights = false;
    }
}

workload workload_from_command_line(command_line *line, int argc, char **argv, call_log *log) {
    conv_settings settings = conv_default_settings(HEDDLE_NHWC);
    int packing = -1;
    add_heading(line, "One layer, instead of LAYERS");
    add_integer(line, "in-channels", "in all groups together", &settings.in_channels, 1,
                HEDDLE_CONV_MAX_SIZE);
    add_integer(line, "out-channels", "likewise", &settings.out_channels, 1, HEDDLE_CONV_MAX_SIZE);
    conv_add_geometry_flags(line, &settings);
    add_heading(line, "For every layer");
    add_integer(line, "batch", "default 1, or the descriptor's", &settings.batch, 0,
                HEDDLE_CONV_MAX_SIZE);
    conv_add_plan_flags(line, &settings, "default nhwc");
    add_choice(line, "packing", "ahead|each-run", "of the weights; default ahead for forward only",
               &packing);
    conv_take_name(&argc, &argv);
    const operands words = parse_command_line(line, argc, argv);
    const layer_list list =
        words.count ? layers_from_words(line, words, log) : layers_from_flags(line, &settings);
    if (!list.count) {
        adapt_log(line, &settings, packing, log);
        return (workload){0};
    }
    if (packing < 0)
        packing = settings.pass == HEDDLE_CONV_FORWARD ? PACK_AHEAD : PACK_EACH_RUN;
    else if (settings.pass == HEDDLE_CONV_BACKWARD_WEIGHTS)
        fail("--packing has no meaning for backward-weights, which reads no weights");

    const heddle_plan_options options = conv_plan_options(&settings);
    workload w = {allocated(calloc((size_t)list.count, sizeof *w.layers)), list.count,
                  call_of_kind(&conv_calls)};
    apply_options(&settings, &w.pattern);
    bool any_planned = false;
    for (int i = 0; i < list.count; i++) {
        conv_layer *layer = &list.layers[i];
        layer->problem = conv_problem(&settings, &layer->problem);
        layer->problem.packed_weights = packing == PACK_AHEAD;
        if (flag_given(line, "batch"))
            layer->problem.batch = settings.batch;
        w.layers[i] = plan_layer(layer, &options);
        any_planned |= w.layers[i].plan != NULL;
    }
    if (!any_planned)
        fail("%s", w.layers[0].declined);
    free(list.layers);
    return w;
}

void workload_free(workload *w) {
    for (int i = 0; i < w->count; i++) {
        heddle_conv_plan_free(w->layers[i].plan);
        free(w->layers[i].declined);
    }
    free(w->layers);
}
