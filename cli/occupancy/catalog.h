/* The functions that logs have reported on, each build of each once. */
#ifndef CLI_OCCUPANCY_CATALOG_H
#define CLI_OCCUPANCY_CATALOG_H

#include "cli/refusal.h"

#include <stddef.h>
#include <stdint.h>

enum {
    NOT_REPORTED = -1,

    MAX_BUILDS = 250000,
    MAX_BUILDS_OF_SYMBOL = 1000,
    MAX_NAME_BYTES = 64 << 20, /* of all symbols and names together */
};

/* What code is compiled for, such as sm_90a. */
typedef struct {
    char name[16]; /* empty if unknown */
    int major, minor;
    bool specific; /* the suffix "a": it runs on no other chip */
} target;

/* One function, compiled for one target. */
typedef struct build {
    char *symbol;
    char *name; /* demangled; the builds of a symbol share both */
    target target;
    bool is_kernel; /* other functions are kept only if they spill, and have no target */
    int64_t registers, static_shared_bytes, stack_bytes;
    int64_t barriers, spill_store_bytes, spill_load_bytes; /* or NOT_REPORTED */
    struct build *earlier;                                 /* the previous one of this symbol */
} build;

typedef struct {
    build **builds; /* in the order of their first mention */
    size_t count, capacity, name_bytes;
    void *by_symbol; /* a tsearch() tree of each symbol's latest build */
} catalog;

/* Copies `found`, unless it repeats a known build: a template has one in every file that uses it.
 */
bool catalog_add(catalog *c, const build *found, refusal *why);

/* Puts the linker's figures in the place of those that the compiler gave, if it has. */
void catalog_link(catalog *c, const build *found);

/* The latest build of a symbol, or NULL. `earlier` leads to the others. */
build *catalog_find(const catalog *c, const char *symbol);

void catalog_free(catalog *c);

static inline bool build_spills(const build *b) {
    return b->spill_store_bytes > 0 || b->spill_load_bytes > 0;
}

#endif
