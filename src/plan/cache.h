/* The cache of plans, for all operations. A plan is one block of memory that begins with a
 * hd_cached, owns nothing else, and is freed when its last holder lets go. */
#ifndef HD_PLAN_CACHE_H
#define HD_PLAN_CACHE_H

#include "heddle/plan.h"

#include <stdatomic.h>

typedef struct hd_cached {
    atomic_long holders;
    size_t bytes;
    const void *key; /* inside the plan; keys of different operations differ in their first bytes */
    size_t key_bytes;
    uint64_t hash;
    struct hd_cached *next_in_bucket, *newer, *older;
} hd_cached;

/* The plan with this key, which the caller now holds; or NULL. Keys are multiples of 8 bytes. */
hd_cached *hd_cache_find(const void *key, size_t key_bytes);

/* Makes the caller the first holder of a plan from malloc(), and remembers it if there is room. */
void hd_cache_add(hd_cached *plan, size_t bytes, const void *key, size_t key_bytes);

/* Both steps in one: finds the plan, or else has `make` complete a zeroed one of `bytes`, in which
 * the key already stands at `key_offset`. */
heddle_status hd_cache_obtain(const void *key, size_t key_bytes, size_t key_offset, size_t bytes,
                              heddle_status (*make)(hd_cached *plan), hd_cached **plan);

void hd_cache_release(hd_cached *plan);

#endif
