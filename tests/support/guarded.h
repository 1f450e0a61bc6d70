/* Buffers between pages that may not be touched, so that any stray access ends the test. */
#ifndef TESTS_SUPPORT_GUARDED_H
#define TESTS_SUPPORT_GUARDED_H

#include <stdbool.h>
#include <stddef.h>

/* A buffer can touch only one of its guards: the one after it if `at_end`, else the one before.
 * Every byte is 0xFF, which makes each float a NaN. */
void *guarded_allocate(size_t bytes, bool at_end);

/* Also checks that the slack between the buffer and its other guard is as it was. */
void guarded_free(void *buffer, size_t bytes);

#endif
