/* Planning, tuning, checking and timing an operation on random tensors of a given shape. */
#include "cli/rows/commands.h"

#include "cli/calls/tuning.h"
#include "cli/rows/settings.h"
#include "cli/support/memory.h"
#include "cli/support/outcome.h"
#include "cli/trial/bitpack.h"
#include "cli/trial/rows.h"

#include <inttypes.h>
#include <stdlib.h>

#define USAGE ROW_OPERATIONS " --width N [options]"

enum {
    DEFAULT_ELEMENTS = 1 << 22
};

typedef struct {
    row_settings settings;
    bool json, residual, per_column;
    row_plan plan;
    rows_trial rows;
    bitpack_trial bits;
} study;

static void study_start(command_line *line, int operation, int argc, char **argv, study *t) {
    row_settings *s = &t->settings;
    int64_t rows = 0, width = 0, inner = 1;
    int dtype = HEDDLE_FLOAT32;
    add_switch(line, "json", "print JSON", &t->json);
    add_integer(line, "width", "the elements in a row", &width, 1, HEDDLE_ROWS_MAX_ELEMENTS);
    add_integer(line, "rows", "by default, enough for 2^22 elements", &rows, 1,
                HEDDLE_ROWS_MAX_ELEMENTS);
    if (operation < HEDDLE_LAYER_NORM)
        add_integer(line, "inner", "for a tensor of rows x width x inner; default 1", &inner, 1,
                    HEDDLE_ROWS_MAX_ELEMENTS);
    else if (operation < OPERATION_BITPACK)
        add_switch(line, "residual", "add a residual first, and keep the sum", &t->residual);
    else if (operation == OPERATION_BITPACK)
        add_switch(line, "per-column", "a threshold for each column", &t->per_column);
    if (operation != OPERATION_UNPACK)
        add_choice(line, "dtype",
                   operation < OPERATION_BITPACK ? "float32|float16|bfloat16"
                                                 : "float32|float16|bfloat16|float64|bool|int8|"
                                                   "uint8|int16|uint16|int32|uint32|int64|uint64",
                   "default float32", &dtype);
    row_add_flags(line, operation, s);
    row_parse(line, argc, argv, s);
    if (!width)
        fail("%s needs --width", row_operation_name(operation));

    s->rows.dtype = s->bits.dtype = s->bits.threshold_dtype =
        operation == OPERATION_UNPACK ? HEDDLE_BOOL : (heddle_dtype)dtype;
    s->rows.outer = s->bits.rows = rows ? rows : (DEFAULT_ELEMENTS - 1) / width / inner + 1;
    s->rows.width = s->bits.width = width;
    s->rows.inner = inner;
    s->bits.threshold_kind =
        t->per_column ? HEDDLE_THRESHOLD_PER_COLUMN : HEDDLE_THRESHOLD_HOST_SCALAR;
    t->plan = row_plan_create(s);
}

static void study_free(study *t) {
    rows_trial_free(&t->rows);
    bitpack_trial_free(&t->bits);
    row_plan_free(t->plan);
}

/* NULL without --json. */
static json_t *study_as_json(const study *t) {
    const row_settings *s = &t->settings;
    if (!t->json)
        return NULL;
    return json_pack("{s:s, s:s, s:s, s:s, s:I, s:I, s:I, s:s}", "operation",
                     row_operation_name(s->operation), "pass", s->pass ? "backward" : "forward",
                     "device", placement_kind(&s->place), "dtype", heddle_dtype_name(s->rows.dtype),
                     "rows", (json_int_t)s->rows.outer, "width", (json_int_t)s->rows.width, "inner",
                     (json_int_t)s->rows.inner, "algorithm", row_plan_algorithm(t->plan));
}

int rows_plan(int operation, int argc, char **argv) {
    command_line line = {
        .usage = "plan " USAGE,
        .about = "Explains an operation's plan: on a GPU its load width, its rows per block, its\n"
                 "occupancy and what limits that. Nothing is run, and --arch needs no GPU.",
        .examples = "  heddle plan softmax --width 50257 --dtype bfloat16 --arch sm_80\n"
                    "  heddle plan layer-norm --rows 4096 --width 768 --pass backward",
    };
    study t = {0};
    add_planning_flags(&line, &t.settings.place);
    study_start(&line, operation, argc, argv, &t);
    heddle_explanation *explanation = NULL;
    require(t.plan.rows ? heddle_rows_plan_explain(t.plan.rows, &explanation)
                        : heddle_bitpack_plan_explain(t.plan.bits, &explanation));
    report_explanation(study_as_json(&t), explanation);
    study_free(&t);
    return EXIT_SUCCESS;
}

int rows_tune(int operation, int argc, char **argv) {
    command_line line = {
        .usage = "tune " USAGE,
        .about = TUNE_ABOUT "\nOn a GPU the candidates are launch shapes.",
        .examples =
            "  heddle tune softmax --rows 64 --width 32000 --plans plans.txt\n"
            "  heddle tune layer-norm --rows 8192 --width 768 --dtype bfloat16 --device cuda",
    };
    tune_settings settings;
    tune_add_flags(&line, &settings);
    study t = {0};
    study_start(&line, operation, argc, argv, &t);
    const row_settings *s = &t.settings;
    call c = call_of_kind(t.plan.rows ? &rows_calls : &bitpack_calls);
    if (t.plan.rows)
        c.problem.rows = s->rows;
    else
        c.problem.bits = s->bits;
    settings.json = t.json;
    study_free(&t);
    return tune_placed_call(&settings, &s->place, c);
}

/* ---- Checking and timing ---- */

static double study_check(study *t) {
    const row_settings *s = &t->settings;
    require_memory("the check", s->rows.outer * s->rows.width * s->rows.inner *
                                    (t->plan.rows ? ROWS_CHECK_BYTES_PER_ELEMENT
                                                  : BITPACK_CHECK_BYTES_PER_ELEMENT));
    if (t->plan.bits) {
        t->bits = bitpack_trial_start(&(bitpack_recipe){s->bits, .device = s->place.device},
                                      t->plan.bits);
        return bitpack_trial_check(&t->bits);
    }
    t->rows = rows_trial_start(&(rows_recipe){s->rows, s->place.device, .residual = t->residual},
                               t->plan.rows);
    return rows_trial_check(&t->rows);
}

/* Times it too, unless `seconds` is negative. */
static int check_and_report(study *t, double seconds) {
    const heddle_rows_problem *p = &t->settings.rows;
    outcome o = {"share of wrong bytes",   study_check(t),    0,
                 t->settings.place.device, bitpack_trial_run, .trial = &t->bits};
    if (t->plan.rows)
        o = (outcome){NULL,     o.error,        tensor_tolerance(p->dtype),
                      o.device, rows_trial_run, .trial = &t->rows};
    o.bytes = tensor_bytes(&t->bits.values) + tensor_bytes(&t->bits.bits) +
              tensor_bytes(&t->bits.threshold);
    for (rows_role role = 0; role < ROWS_WORKSPACE; role++)
        o.bytes += tensor_bytes(&t->rows.tensors[role]);
    if (!t->json)
        printf("%s%s, %" PRId64 " rows of %" PRId64 " %s, on %s with the algorithm %s\n",
               row_operation_name(t->settings.operation), p->pass ? " backward" : "",
               p->outer * p->inner, p->width, heddle_dtype_name(p->dtype),
               o.device == DEVICE_CPU ? "the CPU" : "the GPU", row_plan_algorithm(t->plan));
    const int status = report_outcome(study_as_json(t), &o, seconds);
    study_free(t);
    return status;
}

int rows_check(int operation, int argc, char **argv) {
    command_line line = {
        .usage = "check " USAGE,
        .about =
            "Runs an operation on random tensors, and compares every value with plain loops in\n"
            "float64. Exits with 1 if any is too far off.",
        .examples = "  heddle check rms-norm --width 4096 --dtype bfloat16 --residual\n"
                    "  heddle check bitpack --width 197 --dtype int8 --device cuda",
    };
    study t = {0};
    study_start(&line, operation, argc, argv, &t);
    return check_and_report(&t, -1);
}

int rows_bench(int operation, int argc, char **argv) {
    command_line line = {
        .usage = "bench " USAGE,
        .about =
            "Checks an operation as heddle check does, and gives its median time beside that of\n"
            "a copy that moves as many bytes. On a GPU each run starts with a cold L2.",
        .examples = "  heddle bench softmax --width 1000\n"
                    "  heddle bench layer-norm --rows 16384 --width 4096 --device cuda",
    };
    study t = {0};
    double seconds = 0.2;
    add_real(&line, "seconds", "S", "how long to time each of the two; default 0.2", &seconds, 0,
             3600);
    study_start(&line, operation, argc, argv, &t);
    return check_and_report(&t, seconds);
}
