/* Memory for tensors. */
#ifndef CLI_SUPPORT_MEMORY_H
#define CLI_SUPPORT_MEMORY_H

#include "cli/refusal.h"
#include "cli/support/fail.h"

/* All three ask whether this process can have so much. An allocation might succeed regardless, and
 * the kernel end the process once the pages are touched. */
bool memory_suffices(int64_t bytes);
bool check_memory(const char *purpose, int64_t bytes, refusal *why);
void require_memory(const char *purpose, int64_t bytes);

/* To free, on a cache line's boundary, and perhaps empty. The first is untouched, the second zeros.
 */
void *allocate_tensor(int64_t bytes);
float *allocate_floats(int64_t count);

#endif
