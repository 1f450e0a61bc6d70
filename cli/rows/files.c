/* Softmax and the norms on .npy files. */
#include "check/trial/rows.h"
#include "cli/calls/operation.h"

#include <inttypes.h>

/* For softmax, log-softmax, layer norm and RMS norm; forward and backward. */
static const file_use uses[] = {
    {"input", "rr rr rr rr", ROWS_X, "x, or y for a softmax's backward pass"},
    {"gradient", "-r -r -r -r", ROWS_DY, "dy"},
    {"residual", "-- -- o- o-", ROWS_RESIDUAL, "is added to x first"},
    {"sum-gradient", "-- -- -o -o", ROWS_DSUM, "of x + residual, from its other uses"},
    {"weight", "-- -- oo oo", ROWS_WEIGHT, "one value per column"},
    {"bias", "-- -- o- --", ROWS_BIAS, "one value per column"},
    {"output", "rr rr rr rr", ROWS_Y, "where y or dx goes"},
    {"sum-output", "-- -- o- o-", ROWS_SUM, "where x + residual goes"},
    {"weight-output", "-- -- -o -o", ROWS_DWEIGHT, "where the weight's gradient goes"},
    {"bias-output", "-- -- -o --", ROWS_DBIAS, "where the bias's gradient goes"},
    {0},
};

static int64_t given_axis = -1;

static void add_flags(command_line *line, call *c) {
    if (!rows_is_norm(&c->problem.rows))
        add_integer(line, "axis", "default -1, the last", &given_axis, -NPY_MAX_RANK, NPY_MAX_RANK);
}

static void take_sizes(call *c, const command_line *line, tensor_file **inputs,
                       tensor_file **outputs) {
    (void)line;
    if (outputs[ROWS_SUM] && !inputs[ROWS_RESIDUAL])
        fail("--sum-output needs --residual");
    const npy_shape *shape = tensor_file_shape(inputs[ROWS_X], 1, NPY_MAX_RANK);
    const int axis = (int)(given_axis < 0 ? given_axis + shape->rank : given_axis);
    if (axis < 0 || axis >= shape->rank)
        fail("--axis is %" PRId64 ", but the shape %s has no such axis", given_axis,
             npy_format_shape(shape).text);
    heddle_rows_problem *p = &c->problem.rows;
    const tensor_file *parameter = inputs[inputs[ROWS_WEIGHT] ? ROWS_WEIGHT : ROWS_BIAS];
    c->adds = inputs[ROWS_RESIDUAL] || inputs[ROWS_DSUM];
    p->dtype = inputs[ROWS_X]->array.dtype;
    p->float32_parameters = parameter && parameter->array.dtype == HEDDLE_FLOAT32;
    p->outer = count_axes(shape, 0, axis);
    p->width = shape->size[axis];
    p->inner = count_axes(shape, axis + 1, shape->rank);
}

static npy_array expect(const call *c, int role, const npy_shape *first) {
    const heddle_rows_problem *p = &c->problem.rows;
    return (npy_array){ROWS_PARAMETERS >> role & 1 ? (npy_shape){1, {p->width}} : *first,
                       .dtype = rows_dtype(p, role)};
}

static heddle_status run(const call *c, const void *plan, void **by_role) {
    heddle_rows_args args = rows_args(by_role);
    if (args.dy) {
        const bool reads_x = rows_is_norm(&c->problem.rows);
        args.dx = args.y;
        args.x = reads_x ? by_role[ROWS_X] : NULL;
        args.y = reads_x ? NULL : by_role[ROWS_X];
    }
    return heddle_rows_run(plan, &args, NULL);
}

const file_runner rows_files = {
    .uses = uses,
    .dtypes = NPY_ANY_DTYPE,
    .help = "Rows lie along the last axis of a float32 or float16 array.",
    .example = "--input x.npy --output y.npy",
    .add_flags = add_flags,
    .take_sizes = take_sizes,
    .expect = expect,
    .run = run,
};
