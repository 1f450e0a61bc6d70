/* A scratch file. */
#ifndef TESTS_SUPPORT_SCRATCH_H
#define TESTS_SUPPORT_SCRATCH_H

#include "support/test.h"

/* The path of a file that does not exist, the same on each call. It is removed at exit. */
const char *scratch_path(void);

void write_text(const char *path, const char *text);

/* It lasts until the next call. */
const char *read_text(const char *path);

/* Sends stderr to a new file. Give the result to the second. */
int redirect_stderr(const char *path);
void restore_stderr(int original);

#endif
