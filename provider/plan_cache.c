#include "plan_cache.h"

#include <stdlib.h>
#include <string.h>

int64_t step_count(const heddle_sequence_plan *plan) {
    int64_t count = 0;
    while (heddle_sequence_plan_step(plan, count))
        count++;
    return count;
}

static void let_go(cached_plan *held) {
    if (--held->holders > 0)
        return;
    heddle_sequence_plan_free(held->plan);
    free(held->seconds);
    free(held);
}

static void drop_from(cached_plan **link) {
    while (*link) {
        cached_plan *dropped = *link;
        *link = dropped->next;
        let_go(dropped);
    }
}

static bool has_key(const cached_plan *entry, const int64_t *key, size_t key_words) {
    return entry->key_words == key_words && !memcmp(entry->key, key, key_words * sizeof *key);
}

cached_plan *find_plan(plan_cache *cache, const int64_t *key, size_t key_words) {
    pthread_mutex_lock(&cache->lock);
    cached_plan **link = &cache->newest;
    while (*link && !has_key(*link, key, key_words))
        link = &(*link)->next;
    cached_plan *found = *link;
    if (found) {
        *link = found->next;
        found->next = cache->newest;
        cache->newest = found;
        found->holders++;
    }
    pthread_mutex_unlock(&cache->lock);
    return found;
}

cached_plan *last_used_plan(plan_cache *cache) {
    pthread_mutex_lock(&cache->lock);
    cached_plan *found = cache->newest;
    if (found)
        found->holders++;
    pthread_mutex_unlock(&cache->lock);
    return found;
}

cached_plan *keep_plan(plan_cache *cache, const int64_t *key, size_t key_words,
                       heddle_sequence_plan *plan) {
    cached_plan *kept = malloc(sizeof *kept + key_words * sizeof *key);
    if (!kept) {
        heddle_sequence_plan_free(plan);
        return NULL;
    }
    *kept = (cached_plan){.plan = plan, .holders = 2, .key_words = key_words};
    memcpy(kept->key, key, key_words * sizeof *key);

    pthread_mutex_lock(&cache->lock);
    kept->next = cache->newest;
    cache->newest = kept;
    cache->plans_made++;
    cached_plan **link = &kept->next;
    for (int64_t count = 1; *link && count < cache->capacity; count++)
        link = &(*link)->next;
    drop_from(link);
    pthread_mutex_unlock(&cache->lock);
    return kept;
}

void release_plan(plan_cache *cache, cached_plan *held) {
    pthread_mutex_lock(&cache->lock);
    let_go(held);
    pthread_mutex_unlock(&cache->lock);
}

void clear_plans(plan_cache *cache) {
    drop_from(&cache->newest);
}
