/* How results are to be checked, and what a convolution's check has found. */
#ifndef CLI_CONV_VERDICT_H
#define CLI_CONV_VERDICT_H

#include "cli/support/flags.h"
#include "cli/support/json.h"

typedef struct {
    int64_t seed;
    double tolerance; /* negative for the pass's own */
    bool exhaustive;  /* compare every value, however long that takes */
} check_settings;

#define CHECK_SETTINGS_INIT ((check_settings){.seed = 1, .tolerance = -1})

typedef struct {
    double error; /* relative L2; infinite if any value is not finite */
    double tolerance;
    int64_t compared, values;
    bool passed;
} verdict;

/* --seed, --tolerance and --exhaustive. */
void add_check_flags(command_line *line, check_settings *settings);

json_t *verdict_as_json(const verdict *v);

#endif
