#include "cli/support/memory.h"

#include "cli/support/text.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    LINE_BYTES = 64
};

/* What the machine has, or less under `ulimit -v`. */
static int64_t available_bytes(void) {
    const int64_t installed = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    struct rlimit cap = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &cap);
    return cap.rlim_cur < (rlim_t)installed ? (int64_t)cap.rlim_cur : installed;
}

bool check_memory(const char *purpose, int64_t bytes, refusal *why) {
    return bytes <= available_bytes() ||
           REFUSE(why, "%s needs %s of memory, but the limit here is %s", purpose,
                  text_of_bytes(bytes).text, text_of_bytes(available_bytes()).text);
}

void require_memory(const char *purpose, int64_t bytes) {
    refusal why;
    if (!check_memory(purpose, bytes, &why))
        fail("%s", why.reason);
}

void *allocate_tensor(int64_t bytes) {
    require_memory("a tensor", bytes);
    void *memory = aligned_alloc(LINE_BYTES, ((size_t)bytes / LINE_BYTES + 1) * LINE_BYTES);
    if (!memory)
        fail("there is no memory left for a tensor of %s", text_of_bytes(bytes).text);
    return memory;
}
