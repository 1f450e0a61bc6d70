/* Convolution, as the commands see it. */
#include "cli/conv/flags.h"
#include "cli/conv/trial.h"

#include <inttypes.h>
#include <string.h>

static bool read_descriptor(const char *text, call *c, layer_name *name, refusal *why) {
    conv_layer read;
    if (!descriptor_parse(text, &read, why))
        return false;
    read.problem.layout = c->problem.conv.layout;
    c->problem.conv = read.problem;
    memcpy(name->text, read.name, sizeof name->text);
    name->count = read.count;
    return true;
}

/* Such as " k3" or " k1x7". Adds nothing if both numbers are `usual`. */
static void add_pair(call_label *label, char key, int64_t height, int64_t width, int64_t usual) {
    if (height != usual || width != usual)
        TEXT_APPEND(label->shape, " %c%" PRId64, key, height);
    if (height != width)
        TEXT_APPEND(label->shape, "x%" PRId64, width);
}

static void label_shape(const call *c, call_label *label) {
    const heddle_conv_problem *p = &c->problem.conv;
    TEXT_APPEND(label->shape, "%" PRId64 "x%" PRId64 "x%" PRId64 "x%" PRId64 " -> %" PRId64,
                p->batch, p->in_channels, p->height.input, p->width.input, p->out_channels);
    add_pair(label, 'k', p->height.kernel, p->width.kernel, 0);
    add_pair(label, 's', p->height.stride, p->width.stride, 1);
    add_pair(label, 'p', p->height.pad_before, p->width.pad_before, 0);
    add_pair(label, 'd', p->height.dilation, p->width.dilation, 1);
    add_pair(label, 'g', p->groups, p->groups, 1);
    TEXT_APPEND(label->shape, " %s", choice_at(LAYOUTS, p->layout).text);
    for (int64_t i = 0; i < p->post_op_count; i++)
        TEXT_APPEND(label->shape, " +%s", choice_at("relu|clamp|sum", p->post_ops[i].kind).text);
}

static json_t *pair_as_json(json_int_t first, json_int_t second) {
    return json_pack("[I, I]", first, second);
}

static json_t *problem_as_json(const call *c) {
    const heddle_conv_problem *p = &c->problem.conv;
    const heddle_conv_axis *h = &p->height, *w = &p->width;
    int64_t height = 0, width = 0;
    heddle_conv_output_size(p, &height, &width);
    json_t *problem =
        json_pack("{s:s, s:s, s:s, s:I, s:I, s:I, s:I}", "descriptor", descriptor_format(p).text,
                  "dtype", "float32", "layout", choice_at(LAYOUTS, p->layout).text, "batch",
                  (json_int_t)p->batch, "in_channels", (json_int_t)p->in_channels, "out_channels",
                  (json_int_t)p->out_channels, "groups", (json_int_t)p->groups);
    json_object_set_new(problem, "size", pair_as_json(h->input, w->input));
    json_object_set_new(problem, "output_size", pair_as_json(height, width));
    json_object_set_new(problem, "kernel", pair_as_json(h->kernel, w->kernel));
    json_object_set_new(problem, "stride", pair_as_json(h->stride, w->stride));
    json_object_set_new(problem, "dilation", pair_as_json(h->dilation, w->dilation));
    json_object_set_new(problem, "padding",
                        json_pack("[o, o]", pair_as_json(h->pad_before, h->pad_after),
                                  pair_as_json(w->pad_before, w->pad_after)));
    return problem;
}

static heddle_status plan(const call *c, const heddle_plan_options *options, call_plan *planned) {
    heddle_conv_plan *made = NULL;
    const heddle_status status = heddle_conv_plan_create(&c->problem.conv, options, &made);
    *planned = (call_plan){made, heddle_conv_plan_algorithm(made),
                           .workspace_bytes = heddle_conv_plan_workspace_bytes(made)};
    return made ? heddle_conv_plan_explain(made, &planned->explanation) : status;
}

static void free_plan(void *made) {
    heddle_conv_plan_free(made);
}

const operation conv_operation = {
    .name = "conv",
    .blank_problem = &(const heddle_conv_problem)HEDDLE_CONV_PROBLEM_INIT,
    .words = {"conv", 0},
    .passes = {"forward|backward-data|backward-weights", offsetof(heddle_conv_problem, pass)},
    .counts_flops = true,
    .add_flags = conv_add_flags,
    .add_shape_flags = conv_add_shape_flags,
    .required_shape_flags = "in-channels|out-channels|size|kernel",
    .read_descriptor = read_descriptor,
    .networks = networks,
    .layers_help = "LAYERS are networks (resnet18, resnet50, vgg16, unet, mobilenet_v2), benchdnn\n"
                   "descriptors such as mb1ic64ih56oc64kh3ph1, or files of descriptors.",
    .example = "resnet18",
    .complete = conv_complete,
    .label_shape = label_shape,
    .problem_as_json = problem_as_json,
    .plan = plan,
    .free_plan = free_plan,
    .measure = conv_measure,
    .trial_bytes = conv_trial_bytes,
    .error_help = "relative L2, against float64",
    .files = &conv_files,
};
