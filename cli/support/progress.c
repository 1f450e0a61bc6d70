#include "cli/support/progress.h"

#include <stdio.h>
#include <unistd.h>

/* The cursor rests at the start of the line, so that an error message overwrites it. */
void progress_show(const char *activity, int index, int count) {
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "%s layer %d of %d\033[K\r", activity, index + 1, count);
}

void progress_say(const char *text, bool last_of_step) {
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "%.79s\033[K\r", text);
    else if (last_of_step)
        fprintf(stderr, "%s\n", text);
}

void progress_clear(void) {
    if (isatty(STDERR_FILENO))
        fputs("\033[K", stderr);
}
