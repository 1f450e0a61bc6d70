#include "common/fail.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wctype.h>

char *text_printable(const char *text) {
    char *copy = allocated(malloc(4 * strlen(text) + 1)), *end = copy;
    while (*text) {
        wchar_t character = 0;
        const int length = mbtowc(&character, text, MB_CUR_MAX);
        if (length > 0 && iswprint((wint_t)character)) {
            end = mempcpy(end, text, (size_t)length);
            text += length;
        } else {
            end += sprintf(end, "\\x%02x", (unsigned char)*text++);
        }
    }
    *end = '\0';
    return copy;
}

/* Skips the exit handlers: a sanitizer's would report the abandoned work as leaks. */
static _Noreturn void give_up(const char *message) {
    fflush(stdout);
    fprintf(stderr, "heddle: %s\n", message);
    _Exit(EXIT_BAD_CALL);
}

void fail(const char *format, ...) {
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    give_up(text_printable(message));
}

void warn(const char *message) {
    char *printable = text_printable(message);
    fprintf(stderr, "heddle: warning: %s\n", printable);
    free(printable);
}

void require(heddle_status status) {
    if (status != HEDDLE_OK)
        fail("%s", heddle_error_message());
}

int flushed(int status) {
    if (fflush(stdout) != 0 || ferror(stdout))
        fail("cannot write the output: %s", strerror(errno));
    return status;
}

void *allocated(void *memory) {
    if (!memory)
        give_up("out of memory");
    return memory;
}
