#include "tune/store.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct source {
    struct source *next;
    int64_t readings;
    bool loaded;
    char path[];
} source;

typedef struct {
    hd_entry entry;  /* first, as is its key: the tree compares keys */
    int64_t reading; /* of its file; a later one has outdated it */
    bool refused;
} node;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *tree;
static source *sources;
static heddle_tuning default_tuning;
static atomic_bool has_entries, tunes; /* so that a process without tuning takes no lock */

static void lock(void) {
    pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&mutex);
}

__attribute__((constructor)) static void guard_store_from_forks(void) {
    pthread_atfork(lock, unlock, unlock);
}

static int compare(const void *a, const void *b) {
    return hd_compare_keys(a, b);
}

static source *source_of(const char *path) {
    return (source *)(path - offsetof(source, path));
}

static int64_t readings_of(const hd_entry *entry) {
    return entry->provenance.path ? source_of(entry->provenance.path)->readings : 0;
}

static node *find(const hd_key *key) {
    node *const *found = tfind(key, &tree, compare);
    return found && (*found)->reading == readings_of(&(*found)->entry) ? *found : NULL;
}

bool hd_store_is_empty(void) {
    return !has_entries;
}

heddle_status hd_store_put(const hd_entry *entry) {
    node *added = malloc(sizeof *added), **place = NULL;
    lock();
    if (added) {
        *added = (node){*entry, .reading = readings_of(entry)};
        place = tsearch(added, &tree, compare);
    }
    if (place && *place != added)
        **place = *added;
    if (!place || *place != added)
        free(added);
    has_entries = true;
    unlock();
    hd_cache_forget();
    return place ? HEDDLE_OK : HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a saved plan");
}

bool hd_store_find(const hd_key *key, hd_entry *entry) {
    lock();
    const node *found = find(key);
    if (found)
        *entry = found->entry;
    unlock();
    return found != NULL;
}

bool hd_store_first_refusal(const hd_key *key) {
    lock();
    node *found = find(key);
    const bool first = found && !found->refused;
    if (first)
        found->refused = true;
    unlock();
    return first;
}

heddle_status hd_store_path(const char *path, const char **kept, bool *loaded) {
    lock();
    source *found = sources;
    while (found && strcmp(found->path, path) != 0)
        found = found->next;
    if (!found && (found = calloc(1, sizeof *found + strlen(path) + 1))) {
        memcpy(found->path, path, strlen(path));
        found->next = sources;
        sources = found;
    }
    if (found && loaded)
        *loaded = found->loaded;
    unlock();
    if (!found)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a path");
    *kept = found->path;
    return HEDDLE_OK;
}

void hd_store_begin_file(const char *path) {
    lock();
    source_of(path)->readings++;
    source_of(path)->loaded = true;
    unlock();
    hd_cache_forget();
}

void heddle_forget_plans(void) {
    lock();
    tdestroy(tree, free);
    tree = NULL;
    has_entries = false;
    for (source *file = sources; file; file = file->next)
        file->loaded = false;
    unlock();
    hd_cache_forget();
}

void hd_store_set_tuning(const heddle_tuning *tuning) {
    lock();
    default_tuning = *tuning;
    tunes = tuning->seconds > 0;
    unlock();
}

heddle_tuning hd_store_tuning(void) {
    if (!tunes)
        return (heddle_tuning){0};
    lock();
    const heddle_tuning tuning = default_tuning;
    unlock();
    return tuning;
}
