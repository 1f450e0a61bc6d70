/* Looking into plans, and scratch files for them. */
#ifndef TESTS_SUPPORT_PLANS_H
#define TESTS_SUPPORT_PLANS_H

#include "support/test.h"

/* A fact of a convolution's explanation; -1 if it has none of that name. */
int64_t conv_fact(const heddle_conv_plan *plan, const char *name);

/* The path of a file that does not exist, the same on each call. It is removed at exit. */
const char *scratch_path(void);

void write_text(const char *path, const char *text);

/* It lasts until the next call. */
const char *read_text(const char *path);

/* Sends stderr to a new file. Give the result to the second. */
int redirect_stderr(const char *path);
void restore_stderr(int original);

#endif
