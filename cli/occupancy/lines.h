/* The lines of a build log as a terminal would show them, in constant memory. */
#ifndef CLI_OCCUPANCY_LINES_H
#define CLI_OCCUPANCY_LINES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    MAX_LINE_BYTES = 1 << 20 /* the rest of a longer line is dropped */
};

typedef struct {
    FILE *stream;
    const char *name; /* for messages */
    int64_t number;   /* of the line in `text`, from 1 */
    char *text;       /* without colour codes, and with single spaces between its words */
    bool after_return;
} line_reader;

/* The path "-" is standard input. Fails if the file cannot be opened. */
line_reader lines_open(const char *path);

/* Returns false at the end. A line ends in LF, CRLF or CR. */
bool lines_next(line_reader *lines);

void lines_close(line_reader *lines);

#endif
