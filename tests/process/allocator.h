/* The program's own malloc() and its kin, which count allocations and refuse some. They stand in
 * front of the C library's, or of AddressSanitizer's, so they see what other libraries ask too. */
#ifndef TESTS_PROCESS_ALLOCATOR_H
#define TESTS_PROCESS_ALLOCATOR_H

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifdef HD_SANITIZE
#define BEHIND(name) __asm__("__interceptor_" name)
#else
#define BEHIND(name) __asm__("__libc_" name)
#endif

void *real_malloc(size_t bytes) BEHIND("malloc");
void *real_calloc(size_t count, size_t bytes) BEHIND("calloc");
void *real_realloc(void *block, size_t bytes) BEHIND("realloc");
void *real_memalign(size_t alignment, size_t bytes) BEHIND("memalign");
void real_free(void *block) BEHIND("free");

/* The sanitizer allocates before it can check anything. */
#define EARLY __attribute__((no_sanitize("address", "undefined")))
#define STAND_IN __attribute__((visibility("default"), noinline)) EARLY

/* Whose allocations are watched. Each takes in those before it. */
typedef enum {
    NOBODY,
    HEDDLE, /* with Expat, which survives a refusal as well */
    LIBC,   /* as in fopen() */
    EVERYBODY,
} allocator_client;

static struct {
    allocator_client watched;
    _Atomic long count;
    long first_refused, last_refused; /* counting from 1 */
    void *live[4096];
    size_t live_count;
} allocator;

static allocator_client client_at(const void *address) {
    Dl_info theirs, ours;
    if (!dladdr(address, &theirs) || !dladdr(&allocator, &ours))
        return EVERYBODY;
    if (theirs.dli_fbase == ours.dli_fbase || strstr(theirs.dli_fname, "/libexpat.so"))
        return HEDDLE;
    return strstr(theirs.dli_fname, "/libc.so") ? LIBC : EVERYBODY;
}

EARLY static void forget_block(const void *block) {
    for (size_t i = 0; i < allocator.live_count; i++)
        if (allocator.live[i] == block)
            allocator.live[i] = allocator.live[--allocator.live_count];
}

typedef struct {
    void *old;
    size_t alignment, bytes;
    bool zeroed;
} block_request;

EARLY static void *serve(const void *caller, block_request r) {
    const bool watched = allocator.watched && client_at(caller) <= allocator.watched;
    const long number = watched ? ++allocator.count : 0;
    if (watched && number >= allocator.first_refused && number <= allocator.last_refused) {
        errno = ENOMEM;
        return NULL;
    }
    forget_block(r.old);
    void *block = r.old         ? real_realloc(r.old, r.bytes)
                  : r.alignment ? real_memalign(r.alignment, r.bytes)
                  : r.zeroed    ? real_calloc(1, r.bytes)
                                : real_malloc(r.bytes);
    if (watched && allocator.watched != EVERYBODY)
        allocator.live[allocator.live_count++] = block;
    return block;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,misc-definitions-in-headers) */

STAND_IN void *malloc(size_t bytes) {
    return serve(__builtin_return_address(0), (block_request){.bytes = bytes});
}

STAND_IN void *calloc(size_t count, size_t bytes) {
    return serve(__builtin_return_address(0),
                 (block_request){.bytes = count * bytes, .zeroed = true});
}

STAND_IN void *realloc(void *block, size_t bytes) {
    return serve(__builtin_return_address(0), (block_request){block, .bytes = bytes});
}

STAND_IN void *reallocarray(void *block, size_t count, size_t bytes) {
    return serve(__builtin_return_address(0), (block_request){block, .bytes = count * bytes});
}

STAND_IN void *memalign(size_t alignment, size_t bytes) {
    return serve(__builtin_return_address(0), (block_request){NULL, alignment, bytes, false});
}

STAND_IN int posix_memalign(void **result, size_t alignment, size_t bytes) {
    void *block =
        serve(__builtin_return_address(0), (block_request){NULL, alignment, bytes, false});
    if (block)
        *result = block;
    return block ? 0 : ENOMEM;
}

STAND_IN void free(void *block) {
    forget_block(block);
    real_free(block);
}

/* `live` shows the leaks. LeakSanitizer cannot tell the loader's lasting blocks through serve(). */
int leave_leaks_to_us(void) __asm__("__lsan_is_turned_off");
STAND_IN int leave_leaks_to_us(void) {
    return 1;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name,misc-definitions-in-headers) */

/* Refuses the allocations with these numbers. With 0, 0 it only counts. */
static void watch_allocations(allocator_client client, long first_refused, long last_refused) {
    allocator.count = 0;
    allocator.live_count = 0;
    allocator.first_refused = first_refused;
    allocator.last_refused = last_refused;
    allocator.watched = client;
}

/* Returns how many there were. Their blocks stay in `live` until they are freed. */
static long stop_watching(void) {
    allocator.watched = NOBODY;
    return allocator.count;
}

#endif
