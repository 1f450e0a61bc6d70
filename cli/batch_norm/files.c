/* Batch norm on .npy files. */
#include "check/trial/batch_norm.h"
#include "cli/calls/operation.h"

/* The passes are training, inference, backward, backward-frozen, moments, merge, apply,
 * backward-sums, backward-apply and fold. */
static const file_use uses[] = {
    {"input", "rrrrr-rrrr", NORM_X, "x: (N, C, ...), or (N, ..., C) with --layout nhwc"},
    {"gradient", "--rr---rr-", NORM_DY, "dy"},
    {"addend", "oo----o---", NORM_ADDEND, "is added before the ReLU"},
    {"mask", "--oo---oo-", NORM_MASK, "the ReLU's, from --mask-output"},
    {"weight", "oooo--oooo", NORM_WEIGHT, "one value per channel, as in the next six"},
    {"bias", "oooo--oooo", NORM_BIAS, "the shift; a backward pass takes it with --post-ops"},
    {"running-mean", "or---o---r", NORM_RUNNING_MEAN, "is only read; see --running-mean-output"},
    {"running-var", "or---o---r", NORM_RUNNING_VAR, "likewise"},
    {"mean", "--rr--rrr-", NORM_MEAN, "from --mean-output"},
    {"invstd", "--rr--rrr-", NORM_INVSTD, "from --invstd-output"},
    {"conv-bias", "---------o", NORM_CONV_BIAS, "of the convolution whose weight is --input"},
    {"moments", "-----r----", NORM_MOMENTS, "those of all processes, stacked: (shares, 3, C)"},
    {"sums", "--------r-", NORM_SUMS, "those of all processes, added up"},
    {"output", "rrrr--r-rr", NORM_Y, "where y, dx or the folded weight goes"},
    {"mask-output", "oo----o---", NORM_MASK, "where the ReLU's mask goes"},
    {"mean-output", "o----r----", NORM_MEAN, "where the batch's mean goes"},
    {"invstd-output", "o----r----", NORM_INVSTD, "where 1 / sqrt(variance + eps) goes"},
    {"running-mean-output", "o----o----", NORM_RUNNING_MEAN, "where the new running mean goes"},
    {"running-var-output", "o----o----", NORM_RUNNING_VAR, "where the new running variance goes"},
    {"addend-output", "--oo----o-", NORM_DADDEND, "where the addend's gradient goes"},
    {"weight-output", "--oo---o--", NORM_DWEIGHT, "where the weight's gradient goes"},
    {"bias-output", "--oo---o--", NORM_DBIAS, "where the bias's gradient goes"},
    {"conv-bias-output", "---------r", NORM_FOLDED_BIAS, "where the folded bias goes"},
    {"moments-output", "----r-----", NORM_MOMENTS, "where this process's moments go"},
    {"sums-output", "-------r--", NORM_SUMS, "where its sums go"},
    {0},
};

static double momentum = 0.1;

static void add_flags(command_line *line, call *c) {
    (void)c;
    add_real(line, "momentum", "M", "of the running statistics; default 0.1", &momentum, 0, 1);
}

static void take_shape(heddle_batch_norm_problem *p, const tensor_file *x) {
    const npy_shape *shape = tensor_file_shape(x, 2, NPY_MAX_RANK);
    const bool folds = p->pass == HEDDLE_BATCH_NORM_FOLD;
    const int axis = folds ? 0 : p->layout == HEDDLE_NCHW ? 1 : shape->rank - 1;
    p->dtype = x->array.dtype;
    p->batch = folds ? 1 : shape->size[0];
    p->channels = shape->size[axis];
    p->space = count_axes(shape, 1, axis) * count_axes(shape, axis + 1, shape->rank);
}

static void take_sizes(call *c, const command_line *line, tensor_file **inputs,
                       tensor_file **outputs) {
    (void)line;
    heddle_batch_norm_problem *p = &c->problem.norm;
    if (inputs[NORM_X]) {
        take_shape(p, inputs[NORM_X]);
    } else {
        const npy_shape *moments = tensor_file_shape(inputs[NORM_MOMENTS], 3, 3);
        p->batch = moments->size[0];
        p->channels = moments->size[2];
    }
    c->adds = inputs[NORM_ADDEND] || outputs[NORM_DADDEND];
    p->relu |= inputs[NORM_MASK] || outputs[NORM_MASK];
    if (p->relu && inputs[NORM_DY] && !inputs[NORM_MASK])
        fail("a backward pass with --relu needs --mask");
    for (int role = NORM_WEIGHT; role < NORM_MEAN; role++)
        p->float32_parameters &= !inputs[role] || inputs[role]->array.dtype != p->dtype;
    const bool updates =
        p->pass == HEDDLE_BATCH_NORM_TRAINING || p->pass == HEDDLE_BATCH_NORM_MERGE;
    const int running = !!inputs[NORM_RUNNING_MEAN] + !!inputs[NORM_RUNNING_VAR] +
                        !!outputs[NORM_RUNNING_MEAN] + !!outputs[NORM_RUNNING_VAR];
    if (updates && running % 4)
        fail("--running-mean, --running-var, --running-mean-output and --running-var-output go "
             "together in training, which updates them; to only read them, "
             "give --pass inference");
}

/* A mask is bytes, as it is in Python. */
static npy_array expect(const call *c, int role, const npy_shape *first) {
    const heddle_batch_norm_problem *p = &c->problem.norm;
    const int64_t count = batch_norm_count(p, role);
    if (role == NORM_MASK)
        return (npy_array){{1, {count * (int64_t)sizeof(uint32_t)}}, .dtype = HEDDLE_UINT8};
    npy_shape shape = role < NORM_MASK ? *first : (npy_shape){1, {count}};
    if (role >= NORM_MOMENTS)
        shape = p->pass == HEDDLE_BATCH_NORM_MERGE ? (npy_shape){3, {p->batch, 3, p->channels}}
                                                   : (npy_shape){2, {3, p->channels}};
    return (npy_array){shape, .dtype = batch_norm_dtype(p, role)};
}

static heddle_status run(const call *c, const void *plan, void **by_role) {
    (void)c;
    heddle_batch_norm_args args = batch_norm_args(by_role);
    args.momentum = momentum;
    if (args.dy) {
        args.dx = args.y;
        args.y = NULL;
    }
    return heddle_batch_norm_run(plan, &args, NULL);
}

const file_runner batch_norm_files = {
    .uses = uses,
    .dtypes = NPY_ANY_DTYPE,
    .help = "The passes from moments to backward-apply are the stages for a batch that is\n"
            "spread over processes. Fold puts inference into a convolution's weight and bias.",
    .example = "--input x.npy --output y.npy --relu --mask-output mask.npy",
    .add_flags = add_flags,
    .take_sizes = take_sizes,
    .expect = expect,
    .run = run,
};
