/* What the libFuzzer targets share. Each fuzz_<name>.c is one, and docs/architecture.md tells how
 * to run them. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "cli/files/input.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* An input whose head, which is to free, has all the bytes. */
input fuzz_input(const uint8_t *data, size_t size);

/* The path of a file in memory that holds the bytes, the same on each call. */
const char *fuzz_file(const void *data, size_t size);

#endif
