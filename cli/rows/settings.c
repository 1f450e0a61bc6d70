#include "cli/rows/settings.h"

#include "cli/support/fail.h"

#include <string.h>

enum {

    MAX_REAL = 1000000000
};

const char *row_operation_name(int operation) {
    return (const char *[]){
        "softmax", "log-softmax", "layer-norm", "rms-norm", "bitpack", "unpack"}[operation];
}

int row_operation_named(const char *word) {
    for (int operation = 0; operation < OPERATION_COUNT; operation++)
        if (strcmp(word, row_operation_name(operation)) == 0)
            return operation;
    return -1;
}

static void add_operation_flags(command_line *line, row_settings *s) {
    if (is_bitwise(s)) {
        add_choice(line, "bit-order", "big|little", "big, the default, starts at a byte's top bit",
                   &s->bit_order);
        return;
    }
    add_choice(line, "pass", "forward|backward", "default forward", &s->pass);
    if (is_norm(s))
        add_real(line, "eps", "E", "default 1e-5 for layer-norm, 1e-6 for rms-norm", &s->eps, 0,
                 MAX_REAL);
    else
        add_real(line, "scale", "S", "multiplies x first; default 1", &s->scale, -MAX_REAL,
                 MAX_REAL);
    if (s->operation == HEDDLE_SOFTMAX)
        add_switch(line, "zero-masked-rows", "a row of nothing but -inf gives zeros, not NaN",
                   &s->rows.zero_masked_rows);
}

void row_add_flags(command_line *line, int operation, row_settings *s) {
    *s = (row_settings){operation, .rows = HEDDLE_ROWS_PROBLEM_INIT, HEDDLE_BITPACK_PROBLEM_INIT,
                        .scale = 1, .eps = operation == HEDDLE_RMS_NORM ? 1e-6 : 1e-5};
    add_operation_flags(line, s);
    add_placement_flags(line, &s->place);
}

void row_parse(command_line *line, int argc, char **argv, row_settings *s) {
    const operands rest = parse_command_line(line, argc, argv);
    if (rest.count)
        fail("'%s' needs a flag before it; --help lists the options", rest.words[0]);
    check_placement(line, &s->place);
    s->rows.operation = (heddle_rows_operation)s->operation;
    s->rows.pass = (heddle_rows_pass)s->pass;
    s->rows.scale = (float)s->scale;
    s->rows.eps = (float)s->eps;
    s->bits.pass = s->operation == OPERATION_UNPACK ? HEDDLE_BITPACK_UNPACK : HEDDLE_BITPACK_PACK;
    s->bits.bit_order = (heddle_bit_order)s->bit_order;
}

row_plan row_plan_create(const row_settings *s) {
    heddle_gpu gpu;
    const heddle_plan_options options = placement_options(&s->place, &gpu);
    row_plan plan = {0};
    require(is_bitwise(s) ? heddle_bitpack_plan_create(&s->bits, &options, &plan.bits)
                          : heddle_rows_plan_create(&s->rows, &options, &plan.rows));
    return plan;
}

void row_plan_free(row_plan plan) {
    heddle_rows_plan_free(plan.rows);
    heddle_bitpack_plan_free(plan.bits);
}

const char *row_plan_algorithm(row_plan plan) {
    return plan.rows ? heddle_rows_plan_algorithm(plan.rows)
                     : heddle_bitpack_plan_algorithm(plan.bits);
}
