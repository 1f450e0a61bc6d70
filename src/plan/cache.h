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

/* Finds the plan with this key, or else has `make` complete a zeroed one of `bytes`, in which the
 * key already stands at `key_offset`. The caller then holds it. Keys are multiples of 8 bytes. */
heddle_status hd_cache_obtain(const void *key, size_t key_bytes, size_t key_offset, size_t bytes,
                              heddle_status (*make)(hd_cached *plan), hd_cached **plan);

/* The two halves of that. A plan is not remembered if the `era` in which it was missed is over. */
hd_cached *hd_cache_find(const void *key, size_t key_bytes, uint64_t *era);
void hd_cache_add(hd_cached *plan, size_t bytes, const void *key, size_t key_bytes, uint64_t era);

/* Drops all plans and begins a new era, as a request may now give another plan. */
void hd_cache_forget(void);

void hd_cache_release(hd_cached *plan);

#endif
