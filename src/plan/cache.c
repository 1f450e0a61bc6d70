#include "plan/cache.h"

#include "base/lock.h"
#include "plan/plan.h"

#include <string.h>

enum {
    BUCKET_BITS = 10
};

static hd_plan *buckets[1 << BUCKET_BITS];
static hd_plan *newest, *oldest;
static size_t held_bytes, limit_bytes = 4 << 20;
static uint64_t this_era;

/* A request's size is a multiple of 8. */
static uint64_t hash_of(const hd_operation *operation, const void *request) {
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t hash = (uintptr_t)operation;
    for (size_t at = 0; at < operation->layout.request_bytes; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)request + at, sizeof word);
        hash = (hash << 7 | hash >> 57) + word * golden_ratio;
    }
    return hash * golden_ratio;
}

/* The link that points to the plan with this key, or the NULL that ends its bucket. */
static hd_plan **link_to(uint64_t hash, const hd_operation *operation, const void *request) {
    hd_plan **link = &buckets[hash >> (64 - BUCKET_BITS)];
    while (*link && ((*link)->cached.hash != hash || (*link)->operation != operation ||
                     memcmp(hd_problem_of(*link), request, operation->layout.request_bytes) != 0))
        link = &(*link)->cached.next_in_bucket;
    return link;
}

static void leave_queue(hd_plan *plan) {
    hd_plan *newer = plan->cached.newer, *older = plan->cached.older;
    *(newer ? &newer->cached.older : &newest) = older;
    *(older ? &older->cached.newer : &oldest) = newer;
}

static void enter_queue(hd_plan *plan) {
    plan->cached.newer = NULL;
    plan->cached.older = newest;
    *(newest ? &newest->cached.newer : &oldest) = plan;
    newest = plan;
}

static void evict_to(size_t bytes) {
    while (oldest && held_bytes > bytes) {
        hd_plan *plan = oldest;
        leave_queue(plan);
        *link_to(plan->cached.hash, plan->operation, hd_problem_of(plan)) =
            plan->cached.next_in_bucket;
        held_bytes -= plan->cached.bytes;
        hd_plan_release(plan);
    }
}

hd_plan *hd_cache_find(const hd_operation *operation, const void *request, uint64_t *era) {
    const uint64_t hash = hash_of(operation, request);
    hd_lock(HD_LOCK_CACHE);
    *era = this_era;
    hd_plan *plan = *link_to(hash, operation, request);
    if (plan) {
        leave_queue(plan);
        enter_queue(hd_plan_hold(plan));
    }
    hd_unlock(HD_LOCK_CACHE);
    return plan;
}

static size_t bytes_of(const hd_plan *plan) {
    size_t bytes = plan->operation->layout.bytes;
    const hd_children *const lists[] = {hd_chosen(plan)->children, plan->exact_twin};
    for (size_t i = 0; i < sizeof lists / sizeof(hd_children *); i++)
        for (const hd_children *children = lists[i]; children; children = children->next)
            bytes += sizeof *children + bytes_of(children->child.plan);
    return bytes;
}

void hd_cache_add(hd_plan *plan, uint64_t era) {
    plan->cached = (hd_cache_entry){.bytes = bytes_of(plan),
                                    .hash = hash_of(plan->operation, hd_problem_of(plan))};
    hd_lock(HD_LOCK_CACHE);
    hd_plan **link = link_to(plan->cached.hash, plan->operation, hd_problem_of(plan));
    if (!*link && era == this_era) { /* another thread may have just made the same plan */
        *link = hd_plan_hold(plan);
        enter_queue(plan);
        held_bytes += plan->cached.bytes;
        evict_to(limit_bytes);
    }
    hd_unlock(HD_LOCK_CACHE);
}

void hd_cache_forget(void) {
    hd_lock(HD_LOCK_CACHE);
    this_era++;
    evict_to(0);
    hd_unlock(HD_LOCK_CACHE);
}

void heddle_set_plan_cache_limit(size_t bytes) {
    hd_lock(HD_LOCK_CACHE);
    limit_bytes = bytes;
    evict_to(limit_bytes);
    hd_unlock(HD_LOCK_CACHE);
}

size_t heddle_plan_cache_bytes(void) {
    hd_lock(HD_LOCK_CACHE);
    const size_t bytes = held_bytes;
    hd_unlock(HD_LOCK_CACHE);
    return bytes;
}
