/* The flags of the row operations and of bit packing, which work along rows too. */
#ifndef CLI_ROWS_SETTINGS_H
#define CLI_ROWS_SETTINGS_H

#include "cli/support/placement.h"

#define ROW_OPERATIONS "softmax|log-softmax|layer-norm|rms-norm|bitpack|unpack"

/* The first ones are those of heddle_rows_operation. */
enum {
    OPERATION_BITPACK = HEDDLE_RMS_NORM + 1,
    OPERATION_UNPACK,
    OPERATION_COUNT,
};

typedef struct {
    int operation;
    placement place;
    heddle_rows_problem rows;
    heddle_bitpack_problem bits;

    int pass, bit_order; /* as flags set them, until they are put into the problems */
    double scale, eps;
} row_settings;

/* One of the two is set. */
typedef struct {
    heddle_rows_plan *rows;
    heddle_bitpack_plan *bits;
} row_plan;

/* -1 if the word is no operation's name. */
int row_operation_named(const char *word);
const char *row_operation_name(int operation);

static inline bool is_norm(const row_settings *s) {
    return s->operation == HEDDLE_LAYER_NORM || s->operation == HEDDLE_RMS_NORM;
}

static inline bool is_bitwise(const row_settings *s) {
    return s->operation >= OPERATION_BITPACK;
}

/* Starts the settings, and adds the flags that the operation has in every command. */
void row_add_flags(command_line *line, int operation, row_settings *settings);

/* Reads the flags, which must be all of the arguments. */
void row_parse(command_line *line, int argc, char **argv, row_settings *settings);

/* For problems whose sizes and dtypes have been set. */
row_plan row_plan_create(const row_settings *settings);
void row_plan_free(row_plan plan);
const char *row_plan_algorithm(row_plan plan);

#endif
