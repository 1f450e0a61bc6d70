/* A region's recent plans, by the sizes of its inputs and the numbers in the known ones. Any thread
 * may call these. */
#ifndef PROVIDER_PLAN_CACHE_H
#define PROVIDER_PLAN_CACHE_H

#include "runtime.h"

#include <pthread.h>

typedef struct cached_plan {
    heddle_sequence_plan *plan;
    double *seconds; /* for each step, in the last run that was profiled */
    struct cached_plan *next;
    int64_t holders; /* the cache, and each run that uses it */
    size_t key_words;
    int64_t key[];
} cached_plan;

typedef struct {
    pthread_mutex_t lock;
    cached_plan *newest; /* and on to the least recently used */
    int64_t capacity, plans_made;
} plan_cache;

/* These three give a plan that the caller holds until it releases it, or NULL. */
cached_plan *find_plan(plan_cache *cache, const int64_t *key, size_t key_words);
cached_plan *last_used_plan(plan_cache *cache);
/* Takes the plan over, even if memory is short. */
cached_plan *keep_plan(plan_cache *cache, const int64_t *key, size_t key_words,
                       heddle_sequence_plan *plan);

void release_plan(plan_cache *cache, cached_plan *held);
void clear_plans(plan_cache *cache);

int64_t step_count(const heddle_sequence_plan *plan);

#endif
