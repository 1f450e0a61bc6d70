/* The files that the command writes, and what a signal leaves of them. */
#ifndef CLI_SUPPORT_OUTPUT_H
#define CLI_SUPPORT_OUTPUT_H

#include "common/replace.h"

#include <stdbool.h>

/* From now on a closed pipe or a file size limit makes a write fail, and Ctrl-C and its like leave
 * no draft. Call it on the main thread, which must be the one that writes. */
void output_handle_signals(void);

/* Writes all of the files, or fails and leaves the old ones as they were. */
void output_write(const hd_new_file *files, size_t count);

/* If that file has gone to stdout, the report goes to stderr. output_write() calls this itself. */
void output_keep_clear_of(const char *path);

/* Whether both are one file or pipe, by whatever links. Devices, which can be shared, never are. */
bool is_same_file(const char *path, const char *other);

#endif
