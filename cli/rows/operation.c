/* Softmax and the norms along rows, as the commands see them. */
#include "check/trial/rows.h"
#include "cli/calls/flags.h"

#include <inttypes.h>

enum {
    MAX_SCALE = 1000000000
};

static void add_flags(command_line *line, call *c, bool with_files) {
    heddle_rows_problem *p = &c->problem.rows;
    if (p->operation == HEDDLE_RMS_NORM)
        p->eps = 1e-6F;
    if (rows_is_norm(p))
        add_eps_flag(line, p->operation == HEDDLE_RMS_NORM ? "default 1e-6" : "default 1e-5",
                     &p->eps);
    else
        add_float(line, "scale", "S", "multiplies x first; default 1", &p->scale, -MAX_SCALE,
                  MAX_SCALE);
    if (p->operation == HEDDLE_SOFTMAX)
        add_switch(line, "zero-masked-rows", "a row of nothing but -inf gives zeros, not NaN",
                   &p->zero_masked_rows);
    if (with_files)
        return;
    if (rows_is_norm(p))
        add_switch(line, "residual", "add a residual first, and keep the sum", &c->adds);
    add_dtype_flag(line, FLOAT_DTYPES, &p->dtype);
}

static void add_shape_flags(command_line *line, call *c) {
    heddle_rows_problem *p = &c->problem.rows;
    add_row_flags(line, &p->outer, &p->width);
    if (!rows_is_norm(p))
        add_integer(line, "inner", "for a tensor of rows x width x inner; default 1", &p->inner, 1,
                    HEDDLE_ROWS_MAX_ELEMENTS);
}

static bool read_descriptor(const char *text, call *c, layer_name *name, refusal *why) {
    (void)name;
    heddle_rows_problem *p = &c->problem.rows;
    return read_row_descriptor(text, &p->outer, &p->width, rows_is_norm(p) ? NULL : &p->inner, why);
}

static void complete(call *c, const command_line *line) {
    (void)line;
    heddle_rows_problem *p = &c->problem.rows;
    p->outer = usual_rows(p->outer, p->width, p->inner);
}

static void label_shape(const call *c, call_label *label) {
    const heddle_rows_problem *p = &c->problem.rows;
    TEXT_APPEND(label->shape, "%" PRId64 "x%" PRId64, p->outer, p->width);
    if (p->inner != 1)
        TEXT_APPEND(label->shape, "x%" PRId64, p->inner);
    TEXT_APPEND(label->shape, " %s%s", heddle_dtype_name(p->dtype), c->adds ? " +residual" : "");
}

static json_t *problem_as_json(const call *c) {
    const heddle_rows_problem *p = &c->problem.rows;
    return json_pack("{s:s, s:I, s:I, s:I, s:b}", "dtype", heddle_dtype_name(p->dtype), "rows",
                     (json_int_t)p->outer, "width", (json_int_t)p->width, "inner",
                     (json_int_t)p->inner, "residual", c->adds);
}

DEFINE_PLANNING(heddle_rows_plan, rows)

static int64_t trial_bytes(const call *c, bool checked) {
    const heddle_rows_problem *p = &c->problem.rows;
    const int64_t elements = p->inner && p->width ? p->outer * p->width * p->inner : 0;
    return (elements + p->width) *
           (checked ? ROWS_CHECK_BYTES_PER_ELEMENT : 3 * (int64_t)heddle_dtype_bytes(p->dtype));
}

static rows_recipe recipe_of(const call *c, uint64_t seed) {
    return (rows_recipe){c->problem.rows, c->device, c->adds, .seed = seed};
}

DEFINE_MEASURING(rows, ROWS_WORKSPACE)

const operation rows_operation = {
    .name = "rows",
    .blank_problem = &(const heddle_rows_problem)HEDDLE_ROWS_PROBLEM_INIT,
    .words = {"softmax|log-softmax|layer-norm|rms-norm", offsetof(heddle_rows_problem, operation)},
    .passes = {"forward|backward", offsetof(heddle_rows_problem, pass)},
    .runs_on_gpus = true,
    .add_flags = add_flags,
    .add_shape_flags = add_shape_flags,
    .required_shape_flags = "width",
    .read_descriptor = read_descriptor,
    .layers_help = ROW_LAYERS_HELP,
    .example = "512x768 16x32000 --dtype bfloat16",
    .complete = complete,
    .label_shape = label_shape,
    .problem_as_json = problem_as_json,
    .plan = plan,
    .free_plan = free_plan,
    .measure = measure,
    .trial_bytes = trial_bytes,
    .error_help = TENSOR_ERROR_HELP,
    .files = &rows_files,
};
