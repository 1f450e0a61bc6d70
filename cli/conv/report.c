#include "cli/conv/report.h"

#include "cli/conv/settings.h"
#include "cli/support/machine.h"
#include "cli/support/text.h"

#include <inttypes.h>

/* ---- For people ---- */

/* Such as " k3" or " k1x7". Prints nothing if both numbers are `usual`. */
static void print_pair(FILE *stream, const char *key, int64_t height, int64_t width,
                       int64_t usual) {
    if (height != usual || width != usual)
        fprintf(stream, " %s%" PRId64, key, height);
    if (height != width)
        fprintf(stream, "x%" PRId64, width);
}

shape_text conv_shape_text(const heddle_conv_problem *p) {
    shape_text shape;
    FILE *stream = allocated(fmemopen(shape.text, sizeof shape.text, "w"));
    fprintf(stream, "%" PRId64 "x%" PRId64 "x%" PRId64 "x%" PRId64 " -> %" PRId64, p->batch,
            p->in_channels, p->height.input, p->width.input, p->out_channels);
    print_pair(stream, "k", p->height.kernel, p->width.kernel, 0);
    print_pair(stream, "s", p->height.stride, p->width.stride, 1);
    print_pair(stream, "d", p->height.dilation, p->width.dilation, 1);
    print_pair(stream, "g", p->groups, p->groups, 1);
    fclose(stream);
    return shape;
}

static void add_name(table *t, const conv_layer *layer) {
    table_add(t, "%s", *layer->name ? layer->name : descriptor_format(&layer->problem).text);
}

bool conv_start_row(table *t, const planned_layer *planned) {
    add_name(t, &planned->layer);
    table_add(t, "%" PRId64, planned->layer.count);
    table_add(t, "%s", conv_shape_text(&planned->layer.problem).text);
    table_add(t, "%s", planned->plan ? heddle_conv_plan_algorithm(planned->plan) : "skipped");
    if (!planned->plan)
        table_end_row(t);
    return planned->plan != NULL;
}

void conv_print_title(const workload *w) {
    const heddle_conv_problem *problem = &w->layers[0].layer.problem;
    const int threads = heddle_get_num_threads();
    printf("Convolution, %s, %s, on %d thread%s with %s\n\n", conv_pass_name(problem->pass),
           conv_layout_name(problem->layout), threads, threads == 1 ? "" : "s",
           heddle_isa_name(machine_cpu()->isa));
}

void conv_print_declined(const workload *w) {
    table t = table_start("ll", NULL);
    for (const planned_layer *planned = w->layers; planned < w->layers + w->count; planned++) {
        if (planned->declined) {
            add_name(&t, &planned->layer);
            table_add(&t, "%s", planned->declined);
        }
    }
    if (t.count)
        puts("\nSkipped:");
    table_print(&t);
}

/* ---- As JSON ---- */

json_t *conv_report_as_json(const workload *w, json_t *layers) {
    const heddle_conv_problem *problem = &w->layers[0].layer.problem;
    return json_pack("{s:s, s:s, s:s, s:s, s:i, s:o}", "operation", "conv", "pass",
                     conv_pass_name(problem->pass), "layout", conv_layout_name(problem->layout),
                     "isa", heddle_isa_name(machine_cpu()->isa), "threads",
                     heddle_get_num_threads(), "layers", layers);
}

static json_t *pair_as_json(json_int_t first, json_int_t second) {
    return json_pack("[I, I]", first, second);
}

static json_t *shape_as_json(const heddle_conv_problem *p) {
    int64_t height = 0, width = 0;
    require(heddle_conv_output_size(p, &height, &width));
    json_t *shape = json_object();
    json_object_set_new(shape, "batch", json_integer(p->batch));
    json_object_set_new(shape, "in_channels", json_integer(p->in_channels));
    json_object_set_new(shape, "out_channels", json_integer(p->out_channels));
    json_object_set_new(shape, "groups", json_integer(p->groups));
    json_object_set_new(shape, "size", pair_as_json(p->height.input, p->width.input));
    json_object_set_new(shape, "output_size", pair_as_json(height, width));
    json_object_set_new(shape, "kernel", pair_as_json(p->height.kernel, p->width.kernel));
    json_object_set_new(shape, "stride", pair_as_json(p->height.stride, p->width.stride));
    json_object_set_new(shape, "dilation", pair_as_json(p->height.dilation, p->width.dilation));
    json_object_set_new(shape, "padding",
                        json_pack("[o, o]", pair_as_json(p->height.pad_before, p->height.pad_after),
                                  pair_as_json(p->width.pad_before, p->width.pad_after)));
    return shape;
}

json_t *conv_layer_as_json(const planned_layer *planned, json_t *details) {
    const conv_layer *layer = &planned->layer;
    const heddle_conv_plan *plan = planned->plan;
    json_t *entry = json_object();
    json_object_set_new(entry, "name", text_as_json(*layer->name ? layer->name : NULL));
    json_object_set_new(entry, "count", json_integer(layer->count));
    json_object_set_new(entry, "descriptor", json_string(descriptor_format(&layer->problem).text));
    json_object_set_new(entry, "shape", shape_as_json(&layer->problem));
    json_object_set_new(entry, "skipped", text_as_json(planned->declined));
    if (plan) {
        json_object_set_new(entry, "algorithm", json_string(heddle_conv_plan_algorithm(plan)));
        json_object_set_new(entry, "workspace_bytes",
                            json_integer((json_int_t)heddle_conv_plan_workspace_bytes(plan)));
        json_object_update_new(entry, details);
    }
    return entry;
}
