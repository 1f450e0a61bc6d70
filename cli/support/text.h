/* Text for people. All of it is UTF-8, whatever the locale. */
#ifndef CLI_SUPPORT_TEXT_H
#define CLI_SUPPORT_TEXT_H

#include "common/fail.h"

/* Adds to the string in an array, as far as that has room. */
#define TEXT_APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)
PRINTF_LIKE(3) void text_append(char *text, size_t room, const char *format, ...);

/* "s" unless the count is 1. */
const char *text_plural(int64_t count);

/* The terminal columns that printable text takes. */
int text_width(const char *text);

/* Returned by value, so that `text_of_bytes(n).text` can be an argument of printf(). */
typedef struct {
    char text[32];
} short_text;

/* Such as "48 KiB" or "1.25 MiB". */
short_text text_of_bytes(int64_t bytes);

/* Such as "48.2 us" or "1.25 ms". */
short_text text_of_seconds(double seconds);

#endif
