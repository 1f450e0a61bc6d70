/* The arithmetic that divides work among threads and caches, for kernels of your own. */
#ifndef HEDDLE_BALANCE_H
#define HEDDLE_BALANCE_H

#include "heddle/cpu.h"

HEDDLE_BEGIN_DECLARATIONS

typedef struct heddle_range {
    int64_t first, count;
} heddle_range;

/* Part `index` of `items` cut into `parts` consecutive ranges whose sizes differ by one at most,
 * the larger ones first. It is empty if there is no such part. */
HEDDLE_API heddle_range heddle_split_evenly(int64_t items, int64_t parts, int64_t index);

/* The bytes of cache `level` (1 to 3) that each of `threads` threads can count on. A level that is
 * absent, or no larger than the one inside it, gives that one's share; an unknown L1 counts as
 * 32 KiB. Returns 0 for an invalid argument. */
HEDDLE_API int64_t heddle_cache_share(const heddle_cpu *cpu, int level, int threads);

/* ---- Two passes over channels ----
 *
 * For work that sums each channel up and then passes over it again, as batch normalization does. A
 * *block* is the least number of channels that is worth working on. */

/* How many of `blocks` to take through both passes at a time, so that the second pass reads from a
 * cache of `cache_bytes`: as many as fit, and at least one. A block has `block_bytes` in each of
 * `tensors`. Returns 0 if there are no blocks, or for a negative argument. */
HEDDLE_API int64_t heddle_balance_cache(int64_t blocks, int64_t block_bytes, int tensors,
                                        int64_t cache_bytes);

/* Three sizes, or the numbers of parts that they are cut into. */
typedef struct heddle_extent {
    int64_t blocks, batch, space;
} heddle_extent;

typedef struct heddle_task {
    heddle_range blocks, batch, space;
} heddle_task;

/* Cuts `work` into at most `threads` tasks. Blocks come first, as tasks with blocks of their own
 * share no sums. When threads outnumber them, the batch follows and then space; an earlier axis
 * gives up parts only to make the largest task clearly smaller. Gives zeros unless all sizes are
 * positive and `threads` is from 1 to HEDDLE_MAX_THREADS. */
HEDDLE_API heddle_extent heddle_balance_threads(heddle_extent work, int threads);

/* Task `index` of that cut. Every element is in exactly one; a spare thread's ranges are empty. */
HEDDLE_API heddle_task heddle_balanced_task(heddle_extent work, heddle_extent parts, int64_t index);

HEDDLE_END_DECLARATIONS

#endif
