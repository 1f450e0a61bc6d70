/* Convolution on .npy files. */
#include "cli/conv/flags.h"
#include "cli/conv/post_ops.h"

#include <inttypes.h>

enum {
    X,
    DY,
    WEIGHT,
    BIAS,
    ADDEND,
    RESULT,
    DWEIGHT,
    DBIAS,
};

static const file_use uses[] = {
    {"input", "r-o", X, "x: (N, C, H, W), or (N, H, W, C) with --layout nhwc"},
    {"gradient", "-rr", DY, "dy"},
    {"weight", "rr-", WEIGHT, "(out channels, in channels / groups, H, W)"},
    {"bias", "oo-", BIAS, "one value per channel of the result"},
    {"addend", "oo-", ADDEND, "for a sum post-op; shaped like the result"},
    {"output", "rr-", RESULT, "where y or dx goes"},
    {"weight-output", "--o", DWEIGHT, "where the weight's gradient goes"},
    {"bias-output", "--o", DBIAS, "where the bias's gradient goes"},
    {0},
};

static bool accumulate;

static void add_flags(command_line *line, call *c) {
    conv_add_geometry_flags(line, c);
    add_switch(line, "accumulate", "add the weight and bias gradients to what their files hold",
               &accumulate);
}

static void check_flags(const heddle_conv_problem *p, const command_line *line) {
    refuse_flags(line, (const char *[]){"size|kernel", "kernel", "size"}[p->pass],
                 "is not needed, as the files give it");
    if (p->pass != HEDDLE_CONV_BACKWARD_WEIGHTS)
        refuse_flags(line, "accumulate", "is only for backward-weights");
    else if (!flag_given(line, "weight-output") && !flag_given(line, "bias-output"))
        fail("conv backward-weights needs --weight-output, --bias-output or both");
    if (p->pass == HEDDLE_CONV_BACKWARD_DATA && !flag_given(line, "size"))
        fail("conv backward-data needs --size, which is that of dx");
    if (flag_given(line, "weight-output") &&
        !(flag_given(line, "input") && flag_given(line, "kernel")))
        fail("--weight-output needs --input and --kernel");
    if (post_ops_read_addend(p) != flag_given(line, "addend"))
        fail("--addend and a sum in --post-ops go together, but only one is given");
}

typedef struct {
    int64_t batch, channels, height, width;
} dimensions;

static dimensions dimensions_of(const tensor_file *file, heddle_layout layout) {
    const int64_t *size = tensor_file_shape(file, 4, 4)->size;
    for (int axis = 0; axis < 4; axis++)
        if (size[axis] > HEDDLE_CONV_MAX_SIZE)
            fail("--%s %s has an axis past the limit of %" PRId64, file->flag, file->path,
                 HEDDLE_CONV_MAX_SIZE);
    if (layout == HEDDLE_NHWC)
        return (dimensions){size[0], size[3], size[1], size[2]};
    return (dimensions){size[0], size[1], size[2], size[3]};
}

/* Later files win, and each is then checked against the result. */
static void take_sizes(call *c, const command_line *line, tensor_file **inputs,
                       tensor_file **outputs) {
    heddle_conv_problem *p = &c->problem.conv;
    check_flags(p, line);
    for (int role = DWEIGHT; role <= DBIAS; role++)
        if (accumulate && outputs[role])
            tensor_file_load(outputs[role], NPY_FLOAT32_ONLY);
    if (inputs[DY]) {
        const dimensions dy = dimensions_of(inputs[DY], p->layout);
        p->batch = dy.batch;
        p->out_channels = dy.channels;
        if (!outputs[RESULT] && !(inputs[X] && flag_given(line, "kernel"))) {
            /* The bias's gradient is a sum over dy, so the plainest layer with that dy will do. */
            inputs[X] = NULL;
            p->in_channels = p->groups = 1;
            p->height = (heddle_conv_axis){dy.height, 1, 1, 1, 0, 0};
            p->width = (heddle_conv_axis){dy.width, 1, 1, 1, 0, 0};
        }
    }
    if (inputs[X]) {
        const dimensions x = dimensions_of(inputs[X], p->layout);
        p->batch = x.batch;
        p->in_channels = x.channels;
        p->height.input = x.height;
        p->width.input = x.width;
    }
    if (inputs[WEIGHT]) {
        const dimensions weight = dimensions_of(inputs[WEIGHT], HEDDLE_NCHW);
        p->out_channels = weight.batch;
        p->in_channels = weight.channels * p->groups;
        p->height.kernel = weight.height;
        p->width.kernel = weight.width;
    }
    conv_settle_padding(p, line);
}

static npy_shape shape_of(dimensions d, heddle_layout layout) {
    if (layout == HEDDLE_NHWC)
        return (npy_shape){4, {d.batch, d.height, d.width, d.channels}};
    return (npy_shape){4, {d.batch, d.channels, d.height, d.width}};
}

static npy_array expect(const call *c, int role, const npy_shape *first) {
    (void)first;
    const heddle_conv_problem *p = &c->problem.conv;
    const dimensions x = {p->batch, p->in_channels, p->height.input, p->width.input};
    dimensions y = {p->batch, p->out_channels, 0, 0};
    require(heddle_conv_output_size(p, &y.height, &y.width));
    const dimensions result = p->pass == HEDDLE_CONV_BACKWARD_DATA ? x : y;
    npy_shape shape = shape_of(role == X ? x : role == DY ? y : result, p->layout);
    if (role == WEIGHT || role == DWEIGHT)
        shape = (npy_shape){
            4, {p->out_channels, p->in_channels / p->groups, p->height.kernel, p->width.kernel}};
    if (role == BIAS || role == DBIAS)
        shape = (npy_shape){1, {result.channels}};
    return (npy_array){shape, .dtype = HEDDLE_FLOAT32};
}

static heddle_status run(const call *c, const void *plan, void **by_role) {
    (void)c;
    heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
    args.x = by_role[X];
    args.dy = by_role[DY];
    args.weight = by_role[WEIGHT];
    args.bias = by_role[BIAS];
    args.addend = by_role[ADDEND];
    args.y = args.dx = by_role[RESULT];
    args.dweight = by_role[DWEIGHT];
    args.dbias = by_role[DBIAS];
    args.accumulate = accumulate;
    return heddle_conv_run(plan, &args, NULL);
}

const file_runner conv_files = {
    .uses = uses,
    .dtypes = NPY_FLOAT32_ONLY,
    .help = "A convolution's files are float32. Backward-data needs --size, and the weight's\n"
            "gradient --input and --kernel. The bias's gradient needs only --gradient.",
    .example = "--input x.npy --weight w.npy --padding 1 --output y.npy",
    .add_flags = add_flags,
    .take_sizes = take_sizes,
    .expect = expect,
    .run = run,
};
