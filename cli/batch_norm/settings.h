/* The flags that batch norm has in every command. */
#ifndef CLI_BATCH_NORM_SETTINGS_H
#define CLI_BATCH_NORM_SETTINGS_H

#include "cli/support/placement.h"

typedef struct {
    placement place;
    heddle_batch_norm_problem problem;
    bool json;

    int pass, layout; /* as flags set them, until they are put into the problem */
    double eps;
} batch_norm_settings;

void batch_norm_add_flags(command_line *line, batch_norm_settings *settings);

/* Reads the flags, and returns the other arguments. */
operands batch_norm_parse(command_line *line, int argc, char **argv, batch_norm_settings *settings);

/* As --pass spells it. */
const char *batch_norm_pass_word(const batch_norm_settings *settings);

/* For a problem whose sizes and dtypes have been set. */
heddle_batch_norm_plan *batch_norm_plan_for(const batch_norm_settings *settings);

#endif
