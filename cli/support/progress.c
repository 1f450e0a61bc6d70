#include "cli/support/progress.h"

#include <stdio.h>
#include <unistd.h>

/* The cursor rests at the start of the line, so that an error message overwrites it. */
void progress_show(const char *activity, int index, int count) {
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "%s layer %d of %d\033[K\r", activity, index + 1, count);
}

void progress_clear(void) {
    if (isatty(STDERR_FILENO))
        fputs("\033[K", stderr);
}
