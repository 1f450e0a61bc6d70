/* A table whose columns are as wide as their contents. */
#ifndef CLI_SUPPORT_TABLE_H
#define CLI_SUPPORT_TABLE_H

#include "common/fail.h"

typedef struct {
    const char *alignments; /* a letter per column: 'l' for left, 'r' for right */
    char **cells;
    size_t count, capacity;
} table;

/* `headings` has one entry per column, or is NULL for a table without any. */
table table_start(const char *alignments, const char *const *headings);

/* Adds the next cell, row by row. The arguments may hold users' text. */
PRINTF_LIKE(2) void table_add(table *t, const char *format, ...);

/* These leave the next cells empty: so many, or the rest of the row. */
void table_skip(table *t, int cells);
void table_end_row(table *t);

/* Prints the table to stdout, and frees it. */
void table_print(table *t);

#endif
