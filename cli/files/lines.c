#include "cli/files/lines.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

line_reader lines_start(input *in, refusal *why) {
    return (line_reader){in, why, .text = allocated(malloc(MAX_LINE_BYTES))};
}

/* All that matters in a log is ASCII, so skipping zero bytes reads UTF-16 as well. */
static int next_byte(line_reader *lines) {
    int byte = 0;
    while (!byte)
        byte = ++lines->other_bytes > MAX_OTHER_BYTES ? EOF : input_byte(lines->in);
    return byte;
}

/* Skips the rest of an escape sequence, such as "[1;31m" or "(B", and returns the byte after it. */
static int skip_escape(line_reader *lines) {
    int byte = next_byte(lines);
    const int last_parameter = byte == '[' ? '?' : '/';
    if (byte == '[')
        byte = next_byte(lines);
    while (byte >= ' ' && byte <= last_parameter)
        byte = next_byte(lines);
    return byte >= ' ' ? next_byte(lines) : byte;
}

static bool read_line(line_reader *lines) {
    int byte = next_byte(lines);
    if (byte == '\n' && lines->after_return)
        byte = next_byte(lines);
    const bool any = byte != EOF;

    size_t length = 0;
    for (bool gap = false;; byte = next_byte(lines)) {
        while (byte == '\033')
            byte = skip_escape(lines);
        if (byte == EOF || byte == '\n' || byte == '\r')
            break;
        /* Logs copied from web pages have no-break spaces. */
        const bool no_break = byte == 0xA0 && length > 0 && lines->text[length - 1] == '\xC2';
        length -= no_break;
        if (byte == ' ' || byte == '\t' || no_break) {
            gap = length > 0 && lines->text[length - 1] != ' ';
        } else if (length + 2 < MAX_LINE_BYTES) {
            if (gap)
                lines->text[length++] = ' ';
            lines->text[length++] = (char)byte;
            gap = false;
        }
    }
    lines->text[length] = '\0';
    lines->after_return = byte == '\r';
    return any;
}

bool lines_next(line_reader *lines) {
    const bool any = !lines->refused && read_line(lines);
    lines->number += any;
    lines->other_lines += any;
    if (lines->other_lines > MAX_OTHER_LINES || lines->other_bytes > MAX_OTHER_BYTES)
        lines_refuse(lines, lines->number + !any,
                     "the text between the log's own lines is past the limit of %d lines or %d MiB "
                     "in a row; pick out the log's lines with grep",
                     MAX_OTHER_LINES, MAX_OTHER_BYTES >> 20);
    return any && !lines->refused;
}

void lines_recognize(line_reader *lines) {
    lines->other_lines = lines->other_bytes = 0;
}

void lines_refuse(line_reader *lines, int64_t number, const char *format, ...) {
    if (lines->refused)
        return;
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    lines->refused = !REFUSE(lines->why, "%.400s:%" PRId64 ": %s", lines->in->name, number, reason);
}

bool lines_end(line_reader *lines) {
    free(lines->text);
    return !lines->refused;
}
