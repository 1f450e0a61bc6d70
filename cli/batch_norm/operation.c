/* Batch norm, as the commands see it. */
#include "check/trial/batch_norm.h"
#include "cli/batch_norm/descriptor.h"
#include "cli/batch_norm/post_ops.h"
#include "cli/calls/flags.h"
#include "cli/conv/post_ops.h"

#include <inttypes.h>
#include <string.h>

static void read_post_ops(const flag *f, const char *text) {
    heddle_batch_norm_problem *p = f->target;
    post_ops_read_flag(text, p->post_ops, &p->post_op_count);
}

static void add_flags(command_line *line, call *c, bool with_files) {
    heddle_batch_norm_problem *p = &c->problem.norm;
    add_layout_flag(line, &p->layout, with_files);
    add_switch(line, "relu", "a ReLU follows, and keeps a mask for the backward pass", &p->relu);
    add_flag(line, (flag){"post-ops", "LIST", "on a GPU, other activations, such as silu",
                          read_post_ops, .target = p});
    add_eps_flag(line, "default 1e-5", &p->eps);
    if (with_files)
        return;
    add_switch(line, "addend", "add a tensor before the ReLU, or give its gradient", &c->adds);
    add_batch_flag(line, &p->batch);
    add_dtype_flag(line, FLOAT_DTYPES, &p->dtype);
}

static void add_shape_flags(command_line *line, call *c) {
    add_image_flags(line, &c->problem.norm.channels, &c->problem.norm.space);
}

static bool read_descriptor(const char *text, call *c, layer_name *name, refusal *why) {
    return batch_norm_descriptor_parse(text, &c->problem.norm, why) &&
           descriptor_read_name(strchrnul(text, 'n'), name->text, &name->count, why);
}

static void complete(call *c, const command_line *line) {
    if (c->problem.norm.pass == HEDDLE_BATCH_NORM_FOLD && !flag_given(line, "layout"))
        c->problem.norm.layout = HEDDLE_NCHW;
}

static void label_shape(const call *c, call_label *label) {
    const heddle_batch_norm_problem *p = &c->problem.norm;
    TEXT_APPEND(label->shape, "%" PRId64 "x%" PRId64 "x%" PRId64 " %s %s%s%s", p->batch,
                p->channels, p->space, heddle_dtype_name(p->dtype),
                choice_at(LAYOUTS, p->layout).text, c->adds ? " +addend" : "",
                p->relu ? " +relu" : "");
    post_ops_label(p->post_ops, p->post_op_count, label);
}

static json_t *problem_as_json(const call *c) {
    const heddle_batch_norm_problem *p = &c->problem.norm;
    return json_pack("{s:s, s:s, s:I, s:I, s:I, s:b, s:b, s:o}", "dtype",
                     heddle_dtype_name(p->dtype), "layout", choice_at(LAYOUTS, p->layout).text,
                     "batch", (json_int_t)p->batch, "channels", (json_int_t)p->channels, "space",
                     (json_int_t)p->space, "relu", p->relu, "addend", c->adds, "post_ops",
                     post_ops_names(p->post_ops, p->post_op_count));
}

DEFINE_PLANNING(heddle_batch_norm_plan, norm)

static int64_t trial_bytes(const call *c, bool checked) {
    const heddle_batch_norm_problem *p = &c->problem.norm;
    return (batch_norm_count(p, NORM_X) + batch_norm_count(p, NORM_MOMENTS)) *
           (checked ? BATCH_NORM_CHECK_BYTES_PER_ELEMENT
                    : 3 * (int64_t)heddle_dtype_bytes(p->dtype));
}

static batch_norm_recipe recipe_of(const call *c, uint64_t seed) {
    const heddle_batch_norm_problem *p = &c->problem.norm;
    const unsigned omitted = p->pass == HEDDLE_BATCH_NORM_INFERENCE ? 1 << NORM_MASK : 0;
    return (batch_norm_recipe){*p, c->device, c->adds, .omitted = omitted, .seed = seed};
}

DEFINE_MEASURING(batch_norm, NORM_WORKSPACE)

const operation batch_norm_operation = {
    .name = "batch-norm",
    .blank_problem = &(const heddle_batch_norm_problem)HEDDLE_BATCH_NORM_PROBLEM_INIT,
    .words = {"batch-norm", 0},
    .passes = {"training|inference|backward|backward-frozen|moments|merge|apply|backward-sums|"
               "backward-apply|fold",
               offsetof(heddle_batch_norm_problem, pass)},
    .runs_on_gpus = true,
    .add_flags = add_flags,
    .add_shape_flags = add_shape_flags,
    .required_shape_flags = "channels",
    .read_descriptor = read_descriptor,
    .layers_help =
        "LAYERS are benchdnn descriptors, or files of those: mb16ic64ih56 is a batch of\n"
        "16 with 64 channels of 56 x 56. iw gives another width, and id a depth.",
    .example = "mb4ic64ih56 mb512ic1024 --relu",
    .complete = complete,
    .label_shape = label_shape,
    .problem_as_json = problem_as_json,
    .plan = plan,
    .free_plan = free_plan,
    .measure = measure,
    .trial_bytes = trial_bytes,
    .error_help = TENSOR_ERROR_HELP,
    .files = &batch_norm_files,
};
