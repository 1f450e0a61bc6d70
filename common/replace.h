/* Files that are replaced whole or not at all. The library and the command share this, so it uses
 * nothing of either. */
#ifndef COMMON_REPLACE_H
#define COMMON_REPLACE_H

#include <stdio.h>

/* Writes a file's contents. It need not check for errors, and must not exit. */
typedef void hd_file_writer(FILE *stream, const void *contents);

typedef struct {
    const char *path;
    hd_file_writer *write;
    const void *contents;
} hd_new_file;

/* Writes a draft of each of a few files, and only then lets all take their places. Symbolic links
 * are followed, and an old file passes on its permissions. Pipes, devices and the likes of
 * /dev/stdout are written directly, once all drafts are complete.
 *
 * Returns NULL, or the path that has failed, with errno set; EEXIST means that it is there twice.
 */
const char *hd_replace_files(const hd_new_file *files, size_t count);

/* For the handler of a signal that ends the process: removes this thread's drafts. */
void hd_discard_drafts(void);

#endif
