#include "saved/store.h"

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

/* An entry without the spare room of its words, which is most of it. */
typedef struct {
    const char *key, *choice; /* in `text`; the tree compares keys */
    hd_provenance provenance;
    int64_t reading; /* of its file; a later one has outdated it */
    bool refused;
    char text[];
} node;

typedef struct {
    char text[sizeof(hd_key)];
} joined_key;

static void *tree;
static source *sources;
static heddle_tuning default_tuning;
static atomic_bool has_entries, tunes; /* so that a process without tuning takes no lock */

static joined_key join(const hd_key *key) {
    joined_key joined;
    char *end = stpcpy(stpcpy(joined.text, key->problem.text), "|");
    stpcpy(stpcpy(stpcpy(end, key->options.text), "|"), key->machine.text);
    return joined;
}

static int compare(const void *a, const void *b) {
    return strcmp(((const node *)a)->key, ((const node *)b)->key);
}

static source *source_of(const char *path) {
    return (source *)(path - offsetof(source, path));
}

static int64_t readings_of(const node *n) {
    return n->provenance.path ? source_of(n->provenance.path)->readings : 0;
}

static node *find(const hd_key *key) {
    const joined_key joined = join(key);
    node *const *found = tfind(&(node){.key = joined.text}, &tree, compare);
    return found && (*found)->reading == readings_of(*found) ? *found : NULL;
}

static node *node_of(const hd_entry *entry) {
    const joined_key key = join(&entry->key);
    node *n = malloc(sizeof *n + strlen(key.text) + strlen(entry->choice.text) + 2);
    if (!n)
        return NULL;
    *n = (node){.key = n->text, .provenance = entry->provenance};
    char *choice = stpcpy(n->text, key.text) + 1;
    stpcpy(choice, entry->choice.text);
    n->choice = choice;
    return n;
}

bool hd_store_is_empty(void) {
    return !has_entries;
}

heddle_status hd_store_put(const hd_entry *entry) {
    node *added = node_of(entry), **place = NULL;
    hd_lock(HD_LOCK_STORE);
    if (added) {
        added->reading = readings_of(added);
        place = tsearch(added, &tree, compare);
    }
    if (!place) {
        free(added);
    } else if (*place != added) {
        free(*place);
        *place = added;
    }
    has_entries = true;
    hd_unlock(HD_LOCK_STORE);
    hd_cache_forget();
    return place ? HEDDLE_OK : HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a saved plan");
}

bool hd_store_find(const hd_key *key, hd_entry *entry) {
    hd_lock(HD_LOCK_STORE);
    const node *found = find(key);
    if (found)
        *entry =
            (hd_entry){*key, hd_words_of(found->choice, strlen(found->choice)), found->provenance};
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
