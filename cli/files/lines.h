/* The lines of a log as a terminal would show them, in constant memory. */
#ifndef CLI_FILES_LINES_H
#define CLI_FILES_LINES_H

#include "cli/files/input.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_LINE_BYTES = 1 << 20 /* the rest of a longer line is dropped */
};

typedef struct {
    input *in;
    int64_t number; /* of the line in `text`, from 1 */
    char *text;     /* without colour codes, and with single spaces between its words */
    bool after_return;
} line_reader;

/* The input must outlive the reader. */
line_reader lines_start(input *in);

/* Returns false at the end. A line ends in LF, CRLF or CR. */
bool lines_next(line_reader *lines);

void lines_end(line_reader *lines);

#endif
