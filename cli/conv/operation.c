/* Convolution, as the commands see it. */
#include "check/reference/conv.h"
#include "check/reference/values.h"
#include "check/trial/conv.h"
#include "cli/conv/axes.h"
#include "cli/conv/flags.h"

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

/* A 1-D layer is shown as an image of one row. */
static int first_shown_axis(const heddle_conv_problem *p) {
    return conv_rank(p) == CONV_AXES ? 0 : 1;
}

/* The same member of each axis. */
#define PER_AXIS(p, member)                                                                        \
    ((const int64_t[]){(p)->depth.member, (p)->height.member, (p)->width.member})

/* Such as " k3" or " k1x7". Adds nothing if all numbers are `usual`. */
static void add_numbers(call_label *label, char key, const int64_t *numbers, int first,
                        int64_t usual) {
    bool alike = true;
    for (int axis = first; axis < CONV_AXES; axis++)
        alike &= numbers[axis] == numbers[first];
    if (!alike || numbers[first] != usual)
        TEXT_APPEND(label->shape, " %c%" PRId64, key, numbers[first]);
    for (int axis = first + 1; axis < CONV_AXES && !alike; axis++)
        TEXT_APPEND(label->shape, "x%" PRId64, numbers[axis]);
}

static void label_shape(const call *c, call_label *label) {
    const heddle_conv_problem *p = &c->problem.conv;
    const int first = first_shown_axis(p);
    TEXT_APPEND(label->shape, "%" PRId64 "x%" PRId64, p->batch, p->in_channels);
    for (int axis = first; axis < CONV_AXES; axis++)
        TEXT_APPEND(label->shape, "x%" PRId64, conv_axis(p, axis).input);
    TEXT_APPEND(label->shape, " -> %" PRId64, p->out_channels);
    add_numbers(label, 'k', PER_AXIS(p, kernel), first, 0);
    add_numbers(label, 's', PER_AXIS(p, stride), first, 1);
    add_numbers(label, 'p', PER_AXIS(p, pad_before), first, 0);
    add_numbers(label, 'd', PER_AXIS(p, dilation), first, 1);
    if (p->groups != 1)
        TEXT_APPEND(label->shape, " g%" PRId64, p->groups);
    if (p->dtype != HEDDLE_FLOAT32)
        TEXT_APPEND(label->shape, " %s", heddle_dtype_name(p->dtype));
    else if (p->allow_tf32)
        TEXT_APPEND(label->shape, " tf32");
    TEXT_APPEND(label->shape, " %s", choice_at(LAYOUTS, p->layout).text);
    for (int64_t i = 0; i < p->post_op_count; i++)
        TEXT_APPEND(label->shape, " +%s", heddle_post_op_describe(p->post_ops[i].kind)->name);
}

static json_t *numbers_as_json(const int64_t *numbers, int first) {
    json_t *list = json_array();
    for (int axis = first; axis < CONV_AXES; axis++)
        json_array_append_new(list, json_integer(numbers[axis]));
    return list;
}

static json_t *problem_as_json(const call *c) {
    const heddle_conv_problem *p = &c->problem.conv;
    const int first = first_shown_axis(p);
    int64_t outputs[CONV_AXES] = {0};
    heddle_conv_output_sizes(p, outputs);
    json_t *problem = json_pack(
        "{s:s, s:s, s:s, s:I, s:I, s:I, s:I}", "descriptor", descriptor_format(p).text, "dtype",
        heddle_dtype_name(p->dtype), "layout", choice_at(LAYOUTS, p->layout).text, "batch",
        (json_int_t)p->batch, "in_channels", (json_int_t)p->in_channels, "out_channels",
        (json_int_t)p->out_channels, "groups", (json_int_t)p->groups);
    json_object_set_new(problem, "size", numbers_as_json(PER_AXIS(p, input), first));
    json_object_set_new(problem, "output_size", numbers_as_json(outputs, first));
    json_object_set_new(problem, "kernel", numbers_as_json(PER_AXIS(p, kernel), first));
    json_object_set_new(problem, "stride", numbers_as_json(PER_AXIS(p, stride), first));
    json_object_set_new(problem, "dilation", numbers_as_json(PER_AXIS(p, dilation), first));
    json_t *padding = json_array();
    for (int axis = first; axis < CONV_AXES; axis++)
        json_array_append_new(padding,
                              json_pack("[I, I]", (json_int_t)conv_axis(p, axis).pad_before,
                                        (json_int_t)conv_axis(p, axis).pad_after));
    json_object_set_new(problem, "padding", padding);
    return problem;
}

DEFINE_PLANNING(heddle_conv_plan, conv)

static int64_t trial_bytes(const call *c, bool checked) {
    (void)checked;
    return conv_trial_bytes(&c->problem.conv);
}

static void measure(const call *c, const void *made, measurement *m) {
    const heddle_conv_problem *p = &c->problem.conv;
    conv_trial t = conv_trial_start(p, made, c->device, (uint64_t)m->settings.seed);
    m->values = reference_conv_measure(p).result;
    m->values_compared = m->settings.exhaustive ? m->values : conv_sample_size(p);
    m->error = conv_trial_check(&t, m->values_compared);
    m->tolerance = reference_conv_tolerance(p);
    if (p->allow_tf32 && p->dtype == HEDDLE_FLOAT32 && c->device != DEVICE_CPU)
        m->tolerance += 2 * reference_narrowing(HEDDLE_FLOAT16); /* which has TF32's mantissa */
    if (c->arithmetic == HEDDLE_ARITHMETIC_BFLOAT16 && c->device == DEVICE_CPU)
        m->tolerance += 2 * reference_narrowing(HEDDLE_BFLOAT16);
    m->bytes = tensors_bytes(t.tensors, CONV_WORKSPACE);
    m->flops = 2 * conv_multiplications(p);
    measurement_finish(m, c->device, conv_trial_run, &t);
    conv_trial_free(&t);
}

const operation conv_operation = {
    .name = "conv",
    .blank_problem = &(const heddle_conv_problem)HEDDLE_CONV_PROBLEM_INIT,
    .words = {"conv", 0},
    .passes = {"forward|backward-data|backward-weights", offsetof(heddle_conv_problem, pass)},
    .runs_on_gpus = true,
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
    .measure = measure,
    .trial_bytes = trial_bytes,
    .error_help = "relative L2, against float64",
    .files = &conv_files,
};
