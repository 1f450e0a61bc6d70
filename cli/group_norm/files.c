/* Group norm on .npy files. */
#include "check/trial/group_norm.h"
#include "cli/calls/operation.h"

/* The passes are forward and backward. */
static const file_use uses[] = {
    {"input", "rr", GROUP_X, "x: (N, C, ...), or (N, ..., C) with --layout nhwc"},
    {"gradient", "-r", GROUP_DY, "dy"},
    {"weight", "oo", GROUP_WEIGHT, "one value per channel"},
    {"bias", "oo", GROUP_BIAS, "likewise; the backward pass needs it with a post-op"},
    {"mean", "-r", GROUP_MEAN, "from --mean-output"},
    {"invstd", "-r", GROUP_INVSTD, "from --invstd-output"},
    {"output", "rr", GROUP_Y, "where y or dx goes"},
    {"mean-output", "o-", GROUP_MEAN, "where each group's mean goes: (N, groups)"},
    {"invstd-output", "o-", GROUP_INVSTD, "where 1 / sqrt(variance + eps) goes"},
    {"weight-output", "-o", GROUP_DWEIGHT, "where the weight's gradient goes"},
    {"bias-output", "-o", GROUP_DBIAS, "where the bias's gradient goes"},
    {0},
};

static void add_flags(command_line *line, call *c) {
    (void)line, (void)c;
}

static void take_sizes(call *c, const command_line *line, tensor_file **inputs,
                       tensor_file **outputs) {
    (void)line, (void)outputs;
    heddle_group_norm_problem *p = &c->problem.groups;
    const npy_shape *shape = tensor_file_shape(inputs[GROUP_X], 2, NPY_MAX_RANK);
    const int axis = p->layout == HEDDLE_NCHW ? 1 : shape->rank - 1;
    const tensor_file *parameter = inputs[inputs[GROUP_WEIGHT] ? GROUP_WEIGHT : GROUP_BIAS];
    p->dtype = inputs[GROUP_X]->array.dtype;
    p->float32_parameters = !parameter || parameter->array.dtype != p->dtype;
    p->batch = shape->size[0];
    p->channels = shape->size[axis];
    p->space = count_axes(shape, 1, axis) * count_axes(shape, axis + 1, shape->rank);
}

static npy_array expect(const call *c, int role, const npy_shape *first) {
    const heddle_group_norm_problem *p = &c->problem.groups;
    const npy_shape shape = role < GROUP_WEIGHT ? *first
                            : role < GROUP_MEAN ? (npy_shape){1, {p->channels}}
                                                : (npy_shape){2, {p->batch, p->groups}};
    return (npy_array){shape, .dtype = group_norm_dtype(p, role)};
}

static heddle_status run(const call *c, const void *plan, void **by_role) {
    heddle_group_norm_args args = group_norm_args(by_role);
    if (c->problem.groups.pass == HEDDLE_GROUP_NORM_BACKWARD) {
        args.dx = args.y;
        args.y = NULL;
    }
    return heddle_group_norm_run(plan, &args, NULL);
}

const file_runner group_norm_files = {
    .uses = uses,
    .dtypes = NPY_ANY_DTYPE,
    .help = "With as many groups as channels, this is instance norm.",
    .example = "--input x.npy --groups 4 --post-ops silu --output y.npy",
    .add_flags = add_flags,
    .take_sizes = take_sizes,
    .expect = expect,
    .run = run,
};
