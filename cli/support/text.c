#include "cli/support/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

void text_append(char *text, size_t room, const char *format, ...) {
    const size_t length = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, room - length, format, arguments);
    va_end(arguments);
}

const char *text_plural(int64_t count) {
    return count == 1 ? "" : "s";
}

int text_width(const char *text) {
    int width = 0;
    wchar_t character = 0;
    for (int length = 0; (length = mbtowc(&character, text, MB_CUR_MAX)) > 0; text += length)
        width += wcwidth(character);
    return width;
}

short_text text_of_bytes(int64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    int unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    short_text result;
    snprintf(result.text, sizeof result.text, amount < 100 ? "%.3g %s" : "%.0f %s", amount,
             units[unit]);
    return result;
}

short_text text_of_seconds(double seconds) {
    static const char *const units[] = {"s", "ms", "us"};
    int unit = 0;
    for (; seconds < 1 && unit < 2; unit++)
        seconds *= 1000;
    short_text result;
    const int decimals = (seconds < 10) + (seconds < 100);
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, seconds, units[unit]);
    return result;
}
