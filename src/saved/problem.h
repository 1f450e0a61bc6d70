/* The problem of any operation as words, for plan files and the log. */
#ifndef HD_SAVED_PROBLEM_H
#define HD_SAVED_PROBLEM_H

#include "plan/operation.h"

/* The operation's name, and then its words. */
hd_words hd_write_problem(const hd_operation *operation, const void *problem, bool as_key);

/* Checks the problem too. */
heddle_status hd_read_problem(const hd_words *words, const hd_operation **operation,
                              hd_any_request *problem);

#endif
