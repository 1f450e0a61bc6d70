/* Small text files, read whole and replaced whole. */
#ifndef HD_BASE_FILE_H
#define HD_BASE_FILE_H

#include "heddle/base.h"

typedef struct {
    char *bytes; /* to free; a zero byte follows them */
    size_t length;
} hd_contents;

/* Leaves out a byte order mark, and turns every kind of line end into "\n". */
heddle_status hd_read_text(const char *path, size_t most_bytes, hd_contents *contents);

/* Readers see the old contents or the new ones, even after a crash. A symbolic link is followed,
 * and a device or a pipe is just written to. */
heddle_status hd_replace_file(const char *path, const char *bytes, size_t length);

/* Waits until no other thread or process holds the lock of a file, which is created if need be. */
heddle_status hd_lock_file(const char *path, int *lock);
void hd_unlock_file(int lock);

#endif
