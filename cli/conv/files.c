/* Convolution on .npy files. */
#include "cli/conv/axes.h"
#include "cli/conv/flags.h"

#include <inttypes.h>

enum {
    X,
    DY,
    WEIGHT,
    BIAS,
    ADDEND,
    SLOPES,
    RESULT,
    DWEIGHT,
    DBIAS,
};

static const file_use uses[] = {
    {"input", "r-o", X, "x: (N, C, [[D,] H,] W), or C last with --layout nhwc"},
    {"gradient", "-rr", DY, "dy"},
    {"weight", "rr-", WEIGHT, "(out channels, in channels / groups, [[D,] H,] W)"},
    {"bias", "oo-", BIAS, "one value per channel of the result"},
    {"addend", "oo-", ADDEND, "for a sum or a product; shaped like the result"},
    {"slopes", "oo-", SLOPES, "for a prelu; one per channel of the result"},
    {"output", "rr-", RESULT, "where y or dx goes"},
    {"weight-output", "--o", DWEIGHT, "where the weight's gradient goes"},
    {"bias-output", "--o", DBIAS, "where the bias's gradient goes"},
    {0},
};

static bool accumulate;
static int rank; /* the files' number of spatial axes */

static void add_flags(command_line *line, call *c) {
    conv_add_geometry_flags(line, c);
    add_switch(line, "accumulate", "add the weight and bias gradients to what their files hold",
               &accumulate);
}

static void check_flags(const heddle_conv_problem *p, const command_line *line) {
    refuse_flags(line, (const char *[]){"size|kernel", "kernel", "size"}[p->pass],
                 "is not needed, as the shapes of the files give it; leave it out");
    if (p->pass != HEDDLE_CONV_BACKWARD_WEIGHTS)
        refuse_flags(line, "accumulate", "is only for backward-weights");
    else if (!flag_given(line, "weight-output") && !flag_given(line, "bias-output"))
        fail("conv backward-weights needs --weight-output, --bias-output or both");
    if (p->pass == HEDDLE_CONV_BACKWARD_DATA && !flag_given(line, "size"))
        fail("conv backward-data needs --size, that of the convolution's input");
    if (flag_given(line, "weight-output") &&
        !(flag_given(line, "input") && flag_given(line, "kernel")))
        fail("--weight-output needs --input and --kernel");
    if (heddle_post_ops_read_addend(p->post_ops, p->post_op_count) != flag_given(line, "addend"))
        fail("--addend and a sum or a product in --post-ops go together: give both, or neither");
    if (heddle_post_ops_read_slopes(p->post_ops, p->post_op_count) != flag_given(line, "slopes"))
        fail("--slopes and a prelu in --post-ops go together: give both, or neither");
}

typedef struct {
    int64_t batch, channels, sizes[CONV_AXES];
} dimensions;

/* Where a spatial axis is among those of a file. */
static int place_of(int axis, heddle_layout layout) {
    return (layout == HEDDLE_NHWC ? 1 : 2) + axis - (CONV_AXES - rank);
}

static int place_of_channels(heddle_layout layout) {
    return layout == HEDDLE_NHWC ? rank + 1 : 1;
}

static dimensions dimensions_of(const tensor_file *file, heddle_layout layout) {
    const int64_t *size = tensor_file_shape(file, rank + 2, rank + 2)->size;
    for (int axis = 0; axis < rank + 2; axis++)
        if (size[axis] > HEDDLE_CONV_MAX_SIZE)
            fail("--%s %s has an axis past the limit of %" PRId64, file->flag, file->path,
                 HEDDLE_CONV_MAX_SIZE);
    dimensions d = {size[0], size[place_of_channels(layout)], {1, 1, 1}};
    for (int axis = CONV_AXES - rank; axis < CONV_AXES; axis++)
        d.sizes[axis] = size[place_of(axis, layout)];
    return d;
}

static int rank_of(const tensor_file *file) {
    const npy_shape *shape = &file->array.shape;
    if (shape->rank < 3 || shape->rank > 2 + CONV_AXES)
        fail("--%s %s has the shape %s, but must have 3, 4 or 5 axes", file->flag, file->path,
             npy_format_shape(shape).text);
    return shape->rank - 2;
}

/* Later files win, and each is then checked against the result. */
static void take_sizes(call *c, const command_line *line, tensor_file **inputs,
                       tensor_file **outputs) {
    heddle_conv_problem *p = &c->problem.conv;
    check_flags(p, line);
    const tensor_file *first = inputs[WEIGHT] ? inputs[WEIGHT] : inputs[DY];
    rank = rank_of(first);
    p->dtype = first->array.dtype;
    conv_apply_geometry_flags(p, line, rank);
    for (int role = DWEIGHT; role <= DBIAS; role++)
        if (accumulate && outputs[role])
            tensor_file_load(outputs[role], NPY_FLOAT32_OR_16);
    if (inputs[DY]) {
        const dimensions dy = dimensions_of(inputs[DY], p->layout);
        p->batch = dy.batch;
        p->out_channels = dy.channels;
        if (!outputs[RESULT] && !(inputs[X] && flag_given(line, "kernel"))) {
            /* The bias's gradient is a sum over dy, so the plainest layer with that dy will do. */
            inputs[X] = NULL;
            p->in_channels = p->groups = 1;
            for (int axis = 0; axis < CONV_AXES; axis++)
                *conv_axis_at(p, axis) = (heddle_conv_axis){dy.sizes[axis], 1, 1, 1, 0, 0};
        }
    }
    if (inputs[X]) {
        const dimensions x = dimensions_of(inputs[X], p->layout);
        p->batch = x.batch;
        p->in_channels = x.channels;
        for (int axis = 0; axis < CONV_AXES; axis++)
            conv_axis_at(p, axis)->input = x.sizes[axis];
    }
    if (inputs[WEIGHT]) {
        const dimensions weight = dimensions_of(inputs[WEIGHT], HEDDLE_NCHW);
        p->out_channels = weight.batch;
        p->in_channels = weight.channels * p->groups;
        for (int axis = 0; axis < CONV_AXES; axis++)
            conv_axis_at(p, axis)->kernel = weight.sizes[axis];
    }
    conv_settle_padding(p, line);
}

static npy_shape shape_of(dimensions d, heddle_layout layout) {
    npy_shape shape = {rank + 2, {d.batch}};
    shape.size[place_of_channels(layout)] = d.channels;
    for (int axis = CONV_AXES - rank; axis < CONV_AXES; axis++)
        shape.size[place_of(axis, layout)] = d.sizes[axis];
    return shape;
}

static npy_array expect(const call *c, int role, const npy_shape *first) {
    (void)first;
    const heddle_conv_problem *p = &c->problem.conv;
    const dimensions x = {
        p->batch, p->in_channels, {p->depth.input, p->height.input, p->width.input}};
    dimensions y = {p->batch, p->out_channels, {0}};
    require(heddle_conv_output_sizes(p, y.sizes));
    const dimensions weight = {p->out_channels,
                               p->in_channels / p->groups,
                               {p->depth.kernel, p->height.kernel, p->width.kernel}};
    const dimensions result = p->pass == HEDDLE_CONV_BACKWARD_DATA ? x : y;
    npy_shape shape = shape_of(role == X ? x : role == DY ? y : result, p->layout);
    if (role == WEIGHT || role == DWEIGHT)
        shape = shape_of(weight, HEDDLE_NCHW);
    if (role == BIAS || role == SLOPES || role == DBIAS)
        shape = (npy_shape){1, {result.channels}};
    return (npy_array){shape, .dtype = p->dtype};
}

static heddle_conv_tensors args_of(void **by_role) {
    heddle_conv_tensors args = HEDDLE_CONV_TENSORS_INIT;
    args.x = by_role[X];
    args.dy = by_role[DY];
    args.weight = by_role[WEIGHT];
    args.bias = by_role[BIAS];
    args.addend = by_role[ADDEND];
    args.slopes = by_role[SLOPES];
    args.y = args.dx = by_role[RESULT];
    args.dweight = by_role[DWEIGHT];
    args.dbias = by_role[DBIAS];
    args.accumulate = accumulate;
    return args;
}

static heddle_status run(const call *c, const void *plan, void **by_role) {
    (void)c;
    const heddle_conv_tensors args = args_of(by_role);
    return heddle_conv_run_tensors(plan, &args, NULL);
}

static const char *algorithm_on(const void *plan, void **by_role) {
    const heddle_conv_tensors args = args_of(by_role);
    heddle_conv_plan *running = NULL;
    require(heddle_conv_plan_for_tensors(plan, &args, &running));
    const char *algorithm = heddle_conv_plan_algorithm(running);
    heddle_conv_plan_free(running);
    return algorithm;
}

const file_runner conv_files = {
    .uses = uses,
    .dtypes = NPY_FLOAT32_OR_16,
    .help = "A convolution's files are all float32, or all float16. Backward-data needs --size,\n"
            "and the weight's gradient --input and --kernel. The bias's needs only --gradient.",
    .example = "--input x.npy --weight w.npy --padding 1 --output y.npy",
    .add_flags = add_flags,
    .take_sizes = take_sizes,
    .expect = expect,
    .run = run,
    .algorithm_on = algorithm_on,
};
