#include "plan/cache.h"

#include "base/lock.h"

#include <stdlib.h>
#include <string.h>

enum {
    BUCKET_BITS = 10
};

static hd_cached *buckets[1 << BUCKET_BITS];
static hd_cached ring = {.newer = &ring, .older = &ring}; /* ring.older is the newest plan */
static size_t held_bytes, limit_bytes = 4 << 20;
static uint64_t this_era;

static uint64_t hash_of(const void *key, size_t bytes) {
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t hash = 0;
    for (size_t at = 0; at < bytes; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)key + at, sizeof word);
        hash = (hash << 7 | hash >> 57) + word * golden_ratio;
    }
    return hash * golden_ratio;
}

/* The link that points to the plan with this key, or the NULL that ends its bucket. */
static hd_cached **link_to(uint64_t hash, const void *key, size_t key_bytes) {
    hd_cached **link = &buckets[hash >> (64 - BUCKET_BITS)];
    while (*link && ((*link)->hash != hash || (*link)->key_bytes != key_bytes ||
                     memcmp((*link)->key, key, key_bytes) != 0))
        link = &(*link)->next_in_bucket;
    return link;
}

static void leave_ring(hd_cached *plan) {
    plan->newer->older = plan->older;
    plan->older->newer = plan->newer;
}

static void enter_ring(hd_cached *plan) {
    plan->newer = &ring;
    plan->older = ring.older;
    ring.older->newer = plan;
    ring.older = plan;
}

static void evict_to(size_t bytes) {
    for (hd_cached *oldest = ring.newer; held_bytes > bytes;) {
        hd_cached *next = oldest->newer;
        leave_ring(oldest);
        *link_to(oldest->hash, oldest->key, oldest->key_bytes) = oldest->next_in_bucket;
        held_bytes -= oldest->bytes;
        hd_cache_release(oldest);
        oldest = next;
    }
}

hd_cached *hd_cache_find(const void *key, size_t key_bytes, uint64_t *era) {
    const uint64_t hash = hash_of(key, key_bytes);
    hd_lock(HD_LOCK_CACHE);
    *era = this_era;
    hd_cached *plan = *link_to(hash, key, key_bytes);
    if (plan) {
        atomic_fetch_add(&plan->holders, 1);
        leave_ring(plan);
        enter_ring(plan);
    }
    hd_unlock(HD_LOCK_CACHE);
    return plan;
}

void hd_cache_add(hd_cached *plan, size_t bytes, const void *key, size_t key_bytes, uint64_t era) {
    *plan = (hd_cached){.holders = 1,
                        .bytes = bytes,
                        .key = key,
                        .key_bytes = key_bytes,
                        .hash = hash_of(key, key_bytes)};
    hd_lock(HD_LOCK_CACHE);
    hd_cached **link = link_to(plan->hash, key, key_bytes);
    if (!*link && era == this_era) { /* another thread may have just made the same plan */
        *link = plan;
        atomic_fetch_add(&plan->holders, 1);
        enter_ring(plan);
        held_bytes += bytes;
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

void hd_cache_release(hd_cached *plan) {
    if (plan && atomic_fetch_sub(&plan->holders, 1) == 1)
        free(plan);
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
