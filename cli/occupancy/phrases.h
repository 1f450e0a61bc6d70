/* The wording that the sentences, the table and the picture share. */
#ifndef CLI_OCCUPANCY_PHRASES_H
#define CLI_OCCUPANCY_PHRASES_H

#include "cli/occupancy/report.h"
#include "common/fail.h"

/* Returned by value, so that `percent(f).text` can be an argument of printf(). */
typedef struct {
    char text[256];
} phrase;

/* Adds an item to a list, after a comma if it is not the first. */
PRINTF_LIKE(2) void add_item(phrase *list, const char *format, ...);

phrase percent(double fraction);                 /* "37.5%" */
phrase counted(int64_t count, const char *noun); /* "1 block", "3 blocks" */
phrase resource_words(heddle_resource resource); /* "shared memory" */

/* "256 threads, 72 registers, 4224 bytes of shared memory" */
phrase kernel_words(const heddle_kernel *kernel);

/* The resources that bind, or why the kernel cannot launch. */
phrase limit_words(const heddle_occupancy *occupancy);

/* The members in which `to` differs, such as "64 registers". */
phrase change_words(const heddle_kernel *from, const heddle_kernel *to);

int64_t total_shared_bytes(const heddle_kernel *kernel);

#endif
