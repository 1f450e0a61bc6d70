/* Packing and unpacking bits, as the commands see them. */
#include "check/trial/bitpack.h"
#include "cli/calls/flags.h"

#include <inttypes.h>

#define BIT_ORDERS "big|little"

static bool is_per_column(const heddle_bitpack_problem *p) {
    return p->threshold_kind == HEDDLE_THRESHOLD_PER_COLUMN;
}

static void read_per_column(const flag *f, const char *text) {
    (void)text;
    *(heddle_threshold_kind *)f->target = HEDDLE_THRESHOLD_PER_COLUMN;
}

static void add_flags(command_line *line, call *c, bool with_files) {
    heddle_bitpack_problem *p = &c->problem.bits;
    add_choice(line, "bit-order", BIT_ORDERS, "big, the default, starts at a byte's top bit",
               &p->bit_order);
    if (with_files || p->pass == HEDDLE_BITPACK_UNPACK)
        return;
    add_flag(line, (flag){"per-column", NULL, "a threshold for each column", read_per_column,
                          .target = &p->threshold_kind});
    add_dtype_flag(line,
                   FLOAT_DTYPES "|float64|bool|int8|uint8|int16|uint16|int32|uint32|int64|uint64",
                   &p->dtype);
}

static void add_shape_flags(command_line *line, call *c) {
    add_row_flags(line, &c->problem.bits.rows, &c->problem.bits.width);
}

static bool read_descriptor(const char *text, call *c, layer_name *name, refusal *why) {
    (void)name;
    return read_row_descriptor(text, &c->problem.bits.rows, &c->problem.bits.width, NULL, why);
}

static void complete(call *c, const command_line *line) {
    (void)line;
    heddle_bitpack_problem *p = &c->problem.bits;
    p->rows = usual_rows(p->rows, p->width, 1);
    p->dtype = p->threshold_dtype = p->pass == HEDDLE_BITPACK_UNPACK ? HEDDLE_BOOL : p->dtype;
}

static void label_shape(const call *c, call_label *label) {
    const heddle_bitpack_problem *p = &c->problem.bits;
    TEXT_APPEND(label->shape, "%" PRId64 "x%" PRId64 " %s%s", p->rows, p->width,
                heddle_dtype_name(p->dtype), is_per_column(p) ? " per column" : "");
}

static json_t *problem_as_json(const call *c) {
    const heddle_bitpack_problem *p = &c->problem.bits;
    return json_pack("{s:s, s:I, s:I, s:s, s:b}", "dtype", heddle_dtype_name(p->dtype), "rows",
                     (json_int_t)p->rows, "width", (json_int_t)p->width, "bit_order",
                     choice_at(BIT_ORDERS, p->bit_order).text, "per_column", is_per_column(p));
}

DEFINE_PLANNING(heddle_bitpack_plan, bits)

static int64_t trial_bytes(const call *c, bool checked) {
    const heddle_bitpack_problem *p = &c->problem.bits;
    return (p->rows + 1) * p->width *
           (checked ? BITPACK_CHECK_BYTES_PER_ELEMENT : (int64_t)heddle_dtype_bytes(p->dtype));
}

static void measure(const call *c, const void *made, measurement *m) {
    const bitpack_recipe recipe = {c->problem.bits, c->device, .seed = (uint64_t)m->settings.seed};
    bitpack_trial t = bitpack_trial_start(&recipe, made);
    m->error = bitpack_trial_check(&t);
    m->values = m->values_compared =
        recipe.problem.pass == HEDDLE_BITPACK_PACK ? t.bits.count : t.values.count;
    m->bytes = tensors_bytes((tensor[]){t.values, t.threshold, t.bits}, 3);
    measurement_finish(m, c->device, bitpack_trial_run, &t);
    bitpack_trial_free(&t);
}

const operation bitpack_operation = {
    .name = "bitpack",
    .blank_problem = &(const heddle_bitpack_problem)HEDDLE_BITPACK_PROBLEM_INIT,
    .words = {"bitpack|unpack", offsetof(heddle_bitpack_problem, pass)},
    .runs_on_gpus = true,
    .add_flags = add_flags,
    .add_shape_flags = add_shape_flags,
    .required_shape_flags = "width",
    .read_descriptor = read_descriptor,
    .layers_help = ROW_LAYERS_HELP,
    .example = "512x768 --bit-order little",
    .complete = complete,
    .label_shape = label_shape,
    .problem_as_json = problem_as_json,
    .plan = plan,
    .free_plan = free_plan,
    .measure = measure,
    .trial_bytes = trial_bytes,
    .error_help = "the share of wrong bytes",
    .files = &bitpack_files,
};
