/* A log of the runs of all operations, which `heddle bench` and `heddle tune` can replay. */
#ifndef HEDDLE_LOG_H
#define HEDDLE_LOG_H

#include "heddle/base.h"

HEDDLE_BEGIN_DECLARATIONS

/* While this is on, each run that succeeds prints a line to stderr. It starts on if the variable
 * HEDDLE_VERBOSE is set to anything but 0.
 *
 *   heddle_call | cpu threads=2 | rows operation=softmax ... | whole | time_ns=41200
 *
 * A run on a GPU does not wait for its kernels, so its line has `launched` in place of a time. */
HEDDLE_API void heddle_set_verbose(bool verbose);

/* Reads and checks a problem as logs and plan files spell it. `problem` is the struct of the
 * operation that is named, such as a heddle_conv_problem for "conv", and starts from its _INIT
 * value. Numbers that cannot change a run's time, such as eps, are not spelled. */
HEDDLE_API heddle_status heddle_parse_problem(const char *text, const char *operation,
                                              void *problem);

HEDDLE_END_DECLARATIONS

#endif
