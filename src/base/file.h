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

/* Readers see the old contents or the new ones, even after a crash: see common/replace.h. */
heddle_status hd_replace_file(const char *path, const hd_contents *contents);

typedef struct {
    const char *path;
    int descriptor;
    bool created;
} hd_file_lock;

/* Waits until no other thread or process holds the lock of a file. One that is absent is created,
 * and removed again if it is still empty when it is unlocked. */
heddle_status hd_lock_file(const char *path, hd_file_lock *lock);
void hd_unlock_file(const hd_file_lock *lock);

#endif
