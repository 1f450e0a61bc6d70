#include "cli/support/table.h"

#include "cli/support/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    COLUMN_GAP = 2
};

table table_start(const char *alignments, const char *const *headings) {
    table t = {.alignments = alignments};
    for (size_t column = 0; headings && alignments[column]; column++)
        table_add(&t, "%s", headings[column]);
    return t;
}

void table_add(table *t, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (t->count == t->capacity) {
        t->capacity = 2 * t->capacity + 64;
        t->cells = allocated(reallocarray(t->cells, t->capacity, sizeof *t->cells));
    }
    t->cells[t->count++] = text_printable(allocated(length < 0 ? NULL : text));
    free(text);
}

void table_skip(table *t, int cells) {
    for (int i = 0; i < cells; i++)
        table_add(t, "%s", "");
}

void table_end_row(table *t) {
    while (t->count % strlen(t->alignments))
        table_skip(t, 1);
}

void table_print(table *t) {
    const size_t columns = strlen(t->alignments);
    int *widths = allocated(calloc(columns, sizeof *widths));
    for (size_t i = 0; i < t->count; i++)
        if (text_width(t->cells[i]) > widths[i % columns])
            widths[i % columns] = text_width(t->cells[i]);

    int owed = 0; /* spaces are printed only once text follows them */
    for (size_t i = 0; i < t->count; i++) {
        const size_t column = i % columns;
        const int slack = widths[column] - text_width(t->cells[i]);
        const int before = t->alignments[column] == 'r' ? slack : 0;
        owed += before;
        if (*t->cells[i]) {
            printf("%*s%s", owed, "", t->cells[i]);
            owed = 0;
        }
        owed += slack - before + COLUMN_GAP;
        if (column == columns - 1) {
            putchar('\n');
            owed = 0;
        }
        free(t->cells[i]);
    }
    free(widths);
    free(t->cells);
}
