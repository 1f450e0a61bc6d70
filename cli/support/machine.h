/* The CPU that a command is about: this one, or the one that --machine and --isa describe. */
#ifndef CLI_SUPPORT_MACHINE_H
#define CLI_SUPPORT_MACHINE_H

#include "cli/support/flags.h"
#include "heddle/plan.h"

/* For commands that run nothing. `line` must last as long as the two below are called. */
void add_machine_flags(command_line *line);

/* Whether either flag was given. */
bool machine_is_named(void);

const heddle_cpu *machine_cpu(void);

/* The default options, for that CPU and the command's threads. */
heddle_plan_options machine_options(void);

#endif
