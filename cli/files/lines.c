#include "cli/files/lines.h"

#include "cli/support/fail.h"

#include <stdlib.h>

line_reader lines_start(input *in) {
    return (line_reader){in, .text = allocated(malloc(MAX_LINE_BYTES))};
}

/* All that matters in a log is ASCII, so skipping zero bytes reads UTF-16 as well. */
static int next_byte(line_reader *lines) {
    int byte = 0;
    while (!byte)
        byte = input_byte(lines->in);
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

bool lines_next(line_reader *lines) {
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
    lines->number += any;
    return any;
}

void lines_end(line_reader *lines) {
    free(lines->text);
}
