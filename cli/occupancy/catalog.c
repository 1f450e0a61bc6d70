#include "cli/occupancy/catalog.h"

#include "common/fail.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* The C++ runtime's demangler, whose header is for C++ only. */
char *demangle_cxx(const char *symbol, char *buffer, size_t *bytes,
                   int *status) __asm__("__cxa_demangle");

/* Without the test for "_Z", a kernel called f would come out as the type float. */
static char *demangle(const char *symbol) {
    char *name = strncmp(symbol, "_Z", 2) == 0 ? demangle_cxx(symbol, NULL, NULL, NULL) : NULL;
    return name ? name : allocated(strdup(symbol));
}

static int compare_symbols(const void *a, const void *b) {
    return strcmp(((const build *)a)->symbol, ((const build *)b)->symbol);
}

build *catalog_find(const catalog *c, const char *symbol) {
    build **latest = tfind(&(build){.symbol = (char *)symbol}, &c->by_symbol, compare_symbols);
    return latest ? *latest : NULL;
}

static void append(catalog *c, const build *found) {
    build *copy = allocated(malloc(sizeof *copy));
    *copy = *found;
    build **latest = allocated(tsearch(copy, &c->by_symbol, compare_symbols));
    copy->earlier = *latest == copy ? NULL : *latest;
    *latest = copy;
    copy->symbol = copy->earlier ? copy->earlier->symbol : allocated(strdup(found->symbol));
    copy->name = copy->earlier ? copy->earlier->name : demangle(found->symbol);
    c->name_bytes += copy->earlier ? 0 : strlen(copy->symbol) + strlen(copy->name);
    if (c->count == c->capacity) {
        c->capacity = 2 * c->capacity + 64;
        c->builds = allocated(reallocarray(c->builds, c->capacity, sizeof(build *)));
    }
    c->builds[c->count++] = copy;
}

static bool same_target(const build *a, const build *b) {
    return strcmp(a->target.name, b->target.name) == 0;
}

/* NOT_REPORTED is less than any figure, so this also fills the gaps of one tool from another. */
static void keep_larger(int64_t *kept, int64_t other) {
    *kept = other > *kept ? other : *kept;
}

static void merge(build *kept, const build *other) {
    keep_larger(&kept->barriers, other->barriers);
    keep_larger(&kept->stack_bytes, other->stack_bytes);
    keep_larger(&kept->spill_store_bytes, other->spill_store_bytes);
    keep_larger(&kept->spill_load_bytes, other->spill_load_bytes);
}

bool catalog_add(catalog *c, const build *found, refusal *why) {
    int namesakes = 0;
    for (build *known = catalog_find(c, found->symbol); known; known = known->earlier) {
        if (same_target(known, found) && known->registers == found->registers &&
            known->static_shared_bytes == found->static_shared_bytes) {
            merge(known, found);
            return true;
        }
        namesakes++;
    }
    if (namesakes == MAX_BUILDS_OF_SYMBOL)
        return REFUSE(why,
                      "%.200s has more different builds than the limit of %d; a build is an "
                      "architecture with its registers and memory",
                      found->symbol, MAX_BUILDS_OF_SYMBOL);
    if (c->count == MAX_BUILDS)
        return REFUSE(why, "there are more different kernels than the limit of %d", MAX_BUILDS);
    append(c, found);
    return c->name_bytes <= MAX_NAME_BYTES ||
           REFUSE(why, "the kernels' names are past the limit of %d MiB", MAX_NAME_BYTES >> 20);
}

void catalog_link(catalog *c, const build *found) {
    for (build *known = catalog_find(c, found->symbol); known; known = known->earlier) {
        if (same_target(known, found)) {
            known->registers = found->registers;
            known->static_shared_bytes = found->static_shared_bytes;
            return;
        }
    }
}

static void free_builds_of_symbol(void *latest) {
    free(((build *)latest)->symbol);
    free(((build *)latest)->name);
    for (build *b = latest, *earlier = NULL; b; b = earlier) {
        earlier = b->earlier;
        free(b);
    }
}

void catalog_free(catalog *c) {
    tdestroy(c->by_symbol, free_builds_of_symbol);
    free(c->builds);
}
