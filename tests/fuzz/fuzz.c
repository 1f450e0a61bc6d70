#include "fuzz/fuzz.h"

#include "support/test.h"

#include <locale.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* One thread does all the jobs of a plan, so that an input repeats exactly. */
__attribute__((constructor)) static void set_up(void) {
    omp_set_max_active_levels(0);
    setenv("CMOCKA_TEST_ABORT", "1", true);
    setlocale(LC_CTYPE, "C.UTF-8");
}

input fuzz_input(const uint8_t *data, size_t size) {
    char *head = calloc(size + 1, 1);
    return (input){"input", memcpy(head, data, size), .length = size};
}

const char *fuzz_file(const void *data, size_t size) {
    static char path[32];
    static int file;
    if (!*path) {
        file = memfd_create("input", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    assert_int_equal(ftruncate(file, 0), 0);
    assert_int_equal(pwrite(file, data, size, 0), size);
    return path;
}
