/* Plan files: a header, then entries among comments and blank lines. */
#ifndef HD_SAVED_FILE_H
#define HD_SAVED_FILE_H

#include "base/file.h"
#include "saved/entry.h"

typedef struct {
    hd_contents contents;
    const char *line; /* the current one */
    size_t length;
    int64_t number; /* from 1 */
    bool is_entry;  /* or is meant as one */
} hd_plan_file;

/* Fails unless the file is empty, or has the header of the version that this library writes. */
heddle_status hd_plan_file_open(const char *path, hd_plan_file *file);

/* Moves to the next line, or returns false. */
bool hd_plan_file_next(hd_plan_file *file);

void hd_plan_file_close(hd_plan_file *file);

/* Puts the entry in the place of the last one with its key, or else at the end, and sets its line.
 * All other lines stay. With NULL, it only sees to it that the file is there and can be written. */
heddle_status hd_plan_file_put(const char *path, hd_entry *entry);

#endif
