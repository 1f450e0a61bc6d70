/* How the command, or a trial of check/, ends when it cannot go on. The library never does. */
#ifndef COMMON_FAIL_H
#define COMMON_FAIL_H

#include "heddle/base.h"

#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

enum {
    EXIT_CHECK_FAILED = 1,
    EXIT_BAD_CALL = 2,
};

/* A copy to free, in which control characters and invalid bytes are spelled \xNN. */
char *text_printable(const char *text);

/* Prints one line to stderr and exits with EXIT_BAD_CALL. The arguments may hold users' text. */
PRINTF_LIKE(1) _Noreturn void fail(const char *format, ...);

/* Prints one line to stderr. The message may hold users' text. */
void warn(const char *message);

/* Fails with the library's message unless `status` is HEDDLE_OK. */
void require(heddle_status status);

/* Returns an exit status, or fails if stdout has not taken all that was printed. */
int flushed(int status);

/* Returns the result of an allocation, or fails if it is NULL. */
__attribute__((returns_nonnull)) void *allocated(void *memory);

#endif
