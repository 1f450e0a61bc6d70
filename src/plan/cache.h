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

/* The plan with this key, which the caller then holds; or NULL. Keys are multiples of 8 bytes. */
hd_cached *hd_cache_find(const void *key, size_t key_bytes, uint64_t *era);

/* Makes the caller the holder of a new plan. It is remembered unless the `era` in which
 * hd_cache_find() missed it is over. */
void hd_cache_add(hd_cached *plan, size_t bytes, const void *key, size_t key_bytes, uint64_t era);

/* Drops all plans and begins a new era, as a request may now give another plan. */
void hd_cache_forget(void);

void hd_cache_release(hd_cached *plan);

#endif
