/* Group norm, as the commands see it. */
#include "check/trial/group_norm.h"
#include "cli/batch_norm/descriptor.h"
#include "cli/batch_norm/post_ops.h"
#include "cli/calls/flags.h"
#include "cli/conv/post_ops.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void read_post_ops(const flag *f, const char *text) {
    heddle_group_norm_problem *p = f->target;
    post_ops_read_flag(text, p->post_ops, &p->post_op_count);
}

static void add_flags(command_line *line, call *c, bool with_files) {
    heddle_group_norm_problem *p = &c->problem.groups;
    add_integer(line, "groups", with_files ? "default 1" : "default 1, or the descriptor's",
                &p->groups, 1, HEDDLE_GROUP_NORM_MAX_CHANNELS);
    add_layout_flag(line, &p->layout, with_files);
    add_flag(line, (flag){"post-ops", "LIST", "activations, such as silu or relu:0.01",
                          read_post_ops, .target = p});
    add_eps_flag(line, "default 1e-5", &p->eps);
    if (with_files)
        return;
    add_batch_flag(line, &p->batch);
    add_dtype_flag(line, FLOAT_DTYPES, &p->dtype);
}

static void add_shape_flags(command_line *line, call *c) {
    add_image_flags(line, &c->problem.groups.channels, &c->problem.groups.space);
}

/* A batch norm's, after the groups. */
static bool read_descriptor(const char *text, call *c, layer_name *name, refusal *why) {
    heddle_group_norm_problem *p = &c->problem.groups;
    if (*text == 'g' && isdigit((unsigned char)text[1])) {
        char *rest = NULL;
        p->groups = strtoll(text + 1, &rest, 10);
        text = rest + (*rest == '_');
    }
    heddle_batch_norm_problem sizes = {.eps = p->eps};
    if (!batch_norm_descriptor_parse(text, &sizes, why))
        return false;
    if (p->groups < 1 || sizes.channels % p->groups)
        return REFUSE(why, "there are %" PRId64 " groups, which do not divide ic", p->groups);
    p->batch = sizes.batch;
    p->channels = sizes.channels;
    p->space = sizes.space;
    p->eps = sizes.eps;
    return descriptor_read_name(strchrnul(text, 'n'), name->text, &name->count, why);
}

static void label_shape(const call *c, call_label *label) {
    const heddle_group_norm_problem *p = &c->problem.groups;
    TEXT_APPEND(label->shape, "%" PRId64 "x%" PRId64 "x%" PRId64 " g%" PRId64 " %s %s", p->batch,
                p->channels, p->space, p->groups, heddle_dtype_name(p->dtype),
                choice_at(LAYOUTS, p->layout).text);
    post_ops_label(p->post_ops, p->post_op_count, label);
}

static json_t *problem_as_json(const call *c) {
    const heddle_group_norm_problem *p = &c->problem.groups;
    json_t *post_ops = post_ops_names(p->post_ops, p->post_op_count);
    return json_pack("{s:s, s:s, s:I, s:I, s:I, s:I, s:o}", "dtype", heddle_dtype_name(p->dtype),
                     "layout", choice_at(LAYOUTS, p->layout).text, "batch", (json_int_t)p->batch,
                     "channels", (json_int_t)p->channels, "space", (json_int_t)p->space, "groups",
                     (json_int_t)p->groups, "post_ops", post_ops);
}

DEFINE_PLANNING(heddle_group_norm_plan, groups)

static int64_t trial_bytes(const call *c, bool checked) {
    const heddle_group_norm_problem *p = &c->problem.groups;
    return (group_norm_count(p, GROUP_X) + 2 * group_norm_count(p, GROUP_WEIGHT) +
            group_norm_count(p, GROUP_MEAN)) *
           (checked ? GROUP_NORM_CHECK_BYTES_PER_ELEMENT
                    : 3 * (int64_t)heddle_dtype_bytes(p->dtype));
}

static group_norm_recipe recipe_of(const call *c, uint64_t seed) {
    return (group_norm_recipe){c->problem.groups, c->device, .center = 1, .seed = seed};
}

DEFINE_MEASURING(group_norm, GROUP_WORKSPACE)

const operation group_norm_operation = {
    .name = "group-norm",
    .blank_problem = &(const heddle_group_norm_problem)HEDDLE_GROUP_NORM_PROBLEM_INIT,
    .words = {"group-norm", 0},
    .passes = {"forward|backward", offsetof(heddle_group_norm_problem, pass)},
    .runs_on_gpus = true,
    .add_flags = add_flags,
    .add_shape_flags = add_shape_flags,
    .required_shape_flags = "channels",
    .read_descriptor = read_descriptor,
    .layers_help =
        "LAYERS are benchdnn descriptors, or files of those: g32mb2ic320ih64 is a batch of 2\n"
        "with 320 channels of 64 x 64, in 32 groups. iw gives another width, and id a depth.",
    .example = "g32mb1ic320ih64 g32mb1ic32id32 --post-ops silu",
    .label_shape = label_shape,
    .problem_as_json = problem_as_json,
    .plan = plan,
    .free_plan = free_plan,
    .measure = measure,
    .trial_bytes = trial_bytes,
    .error_help = TENSOR_ERROR_HELP,
    .files = &group_norm_files,
};
