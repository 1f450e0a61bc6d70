#include "tune/store.h"

#include "base/lock.h"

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

static void *tree;
static source *sources;
static heddle_tuning default_tuning;
static atomic_bool has_entries, tunes; /* so that a process without tuning takes no lock */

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
    hd_lock(HD_LOCK_STORE);
    if (added) {
        *added = (node){*entry, .reading = readings_of(entry)};
        place = tsearch(added, &tree, compare);
    }
    if (place && *place != added)
        **place = *added;
    if (!place || *place != added)
        free(added);
    has_entries = true;
    hd_unlock(HD_LOCK_STORE);
    hd_cache_forget();
    return place ? HEDDLE_OK : HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a saved plan");
}

bool hd_store_find(const hd_key *key, hd_entry *entry) {
    hd_lock(HD_LOCK_STORE);
    const node *found = find(key);
    if (found)
        *entry = found->entry;
    hd_unlock(HD_LOCK_STORE);
    return found != NULL;
}

bool hd_store_first_refusal(const hd_key *key) {
    hd_lock(HD_LOCK_STORE);
    node *found = find(key);
    const bool first = found && !found->refused;
    if (first)
        found->refused = true;
    hd_unlock(HD_LOCK_STORE);
    return first;
}

heddle_status hd_store_path(const char *path, const char **kept, bool *loaded) {
    hd_lock(HD_LOCK_STORE);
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
    hd_unlock(HD_LOCK_STORE);
    if (!found)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a path");
    *kept = found->path;
    return HEDDLE_OK;
}

void hd_store_reset_file(const char *path, bool loaded) {
    hd_lock(HD_LOCK_STORE);
    source_of(path)->readings++;
    source_of(path)->loaded = loaded;
    hd_unlock(HD_LOCK_STORE);
    hd_cache_forget();
}

void heddle_forget_plans(void) {
    hd_lock(HD_LOCK_STORE);
    tdestroy(tree, free);
    tree = NULL;
    has_entries = false;
    for (source *file = sources; file; file = file->next)
        file->loaded = false;
    hd_unlock(HD_LOCK_STORE);
    hd_cache_forget();
}

void hd_store_set_tuning(const heddle_tuning *tuning) {
    hd_lock(HD_LOCK_STORE);
    default_tuning = *tuning;
    tunes = tuning->seconds > 0;
    hd_unlock(HD_LOCK_STORE);
}

heddle_tuning hd_store_tuning(void) {
    if (!tunes)
        return (heddle_tuning){0};
    hd_lock(HD_LOCK_STORE);
    const heddle_tuning tuning = default_tuning;
    hd_unlock(HD_LOCK_STORE);
    return tuning;
}
