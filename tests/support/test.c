#include "support/test.h"

#include <stdlib.h>
#include <string.h>

void check_status(heddle_status actual, heddle_status expected, const char *words, const char *file,
                  int line) {
    const char *message = actual == HEDDLE_OK ? "" : heddle_error_message();
    if (actual == expected && strstr(message, words))
        return;
    print_error("got status %d \"%s\", expected %d \"%s\"\n", actual, message, expected, words);
    _fail(file, line);
    __builtin_unreachable();
}

heddle_isa first_isa(void) {
    const char *name = getenv("HEDDLE_TEST_FIRST_ISA");
    heddle_isa isa = HEDDLE_ISA_PORTABLE;
    while (name && strcmp(name, heddle_isa_name(isa)) != 0) {
        isa = next_isa(isa);
        assert_non_null(heddle_isa_name(isa));
    }
    return isa;
}

heddle_isa next_isa(heddle_isa isa) {
    do
        isa++;
    while (heddle_isa_name(isa) && !heddle_isa_available(isa));
    return isa;
}

void last_job_first(void *pool, int count, heddle_job *job, void *argument) {
    (void)pool;
    while (count--)
        job(argument, count);
}
