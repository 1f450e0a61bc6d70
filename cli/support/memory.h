/* Memory for tensors. */
#ifndef CLI_SUPPORT_MEMORY_H
#define CLI_SUPPORT_MEMORY_H

#include "cli/refusal.h"
#include "common/fail.h"

/* Both ask whether this process can have so much. An allocation might succeed regardless, and the
 * kernel end the process once the pages are touched. */
bool check_memory(const char *purpose, int64_t bytes, refusal *why);
void require_memory(const char *purpose, int64_t bytes);

/* Untouched memory to free, on a cache line's boundary. `bytes` may be 0. */
void *allocate_tensor(int64_t bytes);

#endif
