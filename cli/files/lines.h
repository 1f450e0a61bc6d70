/* The lines of a log as a terminal would show them, in constant memory. */
#ifndef CLI_FILES_LINES_H
#define CLI_FILES_LINES_H

#include "cli/files/input.h"
#include "cli/refusal.h"
#include "common/fail.h"

enum {
    MAX_LINE_BYTES = 1 << 20, /* the rest of a longer line is dropped */

    /* A log may be endless, but other text in it may not. These count it up to each log line. */
    MAX_OTHER_LINES = 1000000,
    MAX_OTHER_BYTES = 64 << 20,
};

typedef struct {
    input *in;
    refusal *why;
    bool refused;
    int64_t number; /* of the line in `text`, from 1 */
    char *text;     /* without colour codes, and with single spaces between its words */
    bool after_return;
    int64_t other_lines, other_bytes;
} line_reader;

/* Both arguments must outlive the reader. */
line_reader lines_start(input *in, refusal *why);

/* Returns false at the end, and after a refusal. A line ends in LF, CRLF or CR. */
bool lines_next(line_reader *lines);

/* Says that the current line is one of the log's own. */
void lines_recognize(line_reader *lines);

/* Gives up on the input because of the line with this number. The first reason stands. */
PRINTF_LIKE(3) void lines_refuse(line_reader *lines, int64_t number, const char *format, ...);

/* Returns false if there was a refusal. */
bool lines_end(line_reader *lines);

#endif
