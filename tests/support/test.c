#include "support/test.h"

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

void last_job_first(void *pool, int count, heddle_job *job, void *argument) {
    (void)pool;
    while (count--)
        job(argument, count);
}
