#include "support/guarded.h"

#include "support/test.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t whole_pages(size_t bytes) {
    return (bytes + page_bytes() - 1) / page_bytes() * page_bytes();
}

void *guarded_allocate(size_t bytes, bool at_end) {
    const size_t usable = whole_pages(bytes);
    char *mapping =
        mmap(NULL, usable + 2 * page_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(mapping, MAP_FAILED);
    char *start = mapping + page_bytes();
    if (usable) /* qemu refuses an empty range */
        assert_int_equal(mprotect(start, usable, PROT_READ | PROT_WRITE), 0);
    memset(start, 0xFF, usable);
    return at_end ? start + usable - bytes : start;
}

void guarded_free(void *buffer, size_t bytes) {
    const size_t before = (uintptr_t)buffer % page_bytes(), usable = whole_pages(bytes);
    unsigned char *start = (unsigned char *)buffer - before;
    const unsigned char *slack = before ? start : start + bytes;
    unsigned char all_bits = 0xFF;
    for (size_t i = 0; i < usable - bytes; i++)
        all_bits &= slack[i];
    assert_int_equal(all_bits, 0xFF);
    assert_int_equal(munmap(start - page_bytes(), usable + 2 * page_bytes()), 0);
}
