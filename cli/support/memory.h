/* Memory for tensors. */
#ifndef CLI_SUPPORT_MEMORY_H
#define CLI_SUPPORT_MEMORY_H

#include "cli/support/fail.h"

bool memory_suffices(int64_t bytes);

/* Fails if `purpose` needs more than the machine has. An allocation might succeed, and the kernel
 * end the process once the pages are touched. */
void require_memory(const char *purpose, int64_t bytes);

/* Zeros, to free, on a cache line's boundary. `count` may be 0. */
float *allocate_floats(int64_t count);

#endif
