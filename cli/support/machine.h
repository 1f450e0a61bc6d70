/* The machine that a command is about: this one, or the one that its flags describe. */
#ifndef CLI_SUPPORT_MACHINE_H
#define CLI_SUPPORT_MACHINE_H

#include "cli/support/flags.h"
#include "heddle/plan.h"

/* For commands that run nothing: --machine and --isa, and --arch. `line` must last as long as the
 * functions below are called. */
void add_machine_flags(command_line *line);
void add_arch_flag(command_line *line);

/* Whether --machine or --isa was given. */
bool machine_is_named(void);

const heddle_cpu *machine_cpu(void);

/* That of --arch, or else the device's. NULL, with the library's message, if Heddle cannot use it.
 */
const heddle_gpu *machine_gpu(int device);

/* The device of check/trial/tensor.h for a value of --device, or else it fails. */
int device_named(const char *text);

#endif
