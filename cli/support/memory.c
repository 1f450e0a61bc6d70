#include "cli/support/memory.h"

#include "cli/support/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LINE_BYTES = 64
};

static int64_t installed_bytes(void) {
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

bool memory_suffices(int64_t bytes) {
    return bytes <= installed_bytes();
}

void require_memory(const char *purpose, int64_t bytes) {
    if (!memory_suffices(bytes))
        fail("%s needs %s of memory, but this machine has %s", purpose, text_of_bytes(bytes).text,
             text_of_bytes(installed_bytes()).text);
}

float *allocate_floats(int64_t count) {
    require_memory("a tensor", count * (int64_t)sizeof(float));
    const size_t bytes = ((size_t)count * sizeof(float) / LINE_BYTES + 1) * LINE_BYTES;
    return memset(allocated(aligned_alloc(LINE_BYTES, bytes)), 0, bytes);
}
