/* The cache of plans, for all operations. It is one of the holders of each plan in it. */
#ifndef HD_PLAN_CACHE_H
#define HD_PLAN_CACHE_H

#include "plan/operation.h"

/* A plan's place in the cache. */
typedef struct {
    size_t bytes; /* with those of its children, which it keeps alive */
    uint64_t hash;
    hd_plan *next_in_bucket, *newer, *older;
} hd_cache_entry;

/* The plan for a request, which the caller then holds; or NULL. The requests of two operations can
 * have the very same bytes, so the operation is part of the key. */
hd_plan *hd_cache_find(const hd_operation *operation, const void *request, uint64_t *era);

/* Remembers a new plan, unless the `era` in which hd_cache_find() missed it is over. */
void hd_cache_add(hd_plan *plan, uint64_t era);

/* Drops all plans and begins a new era, as a request may now give another plan. */
void hd_cache_forget(void);

#endif
