/* Files that appear whole or not at all. */
#ifndef CLI_SUPPORT_OUTPUT_H
#define CLI_SUPPORT_OUTPUT_H

#include <stdio.h>

/* Writes a file's contents. It need not check for errors, and must not exit. */
typedef void output_writer(FILE *stream, const void *contents);

typedef struct {
    const char *path;
    output_writer *write;
    const void *contents;
} output_file;

/* Writes each file beside its path, and renames them once all are complete; or fails and leaves
 * the old files as they were. Devices and pipes, such as /dev/stdout, are written directly. */
void output_write(const output_file *files, size_t count);

#endif
