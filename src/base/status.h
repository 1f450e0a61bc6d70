/* Failing with a message, and taking in the structs that callers pass. */
#ifndef HD_BASE_STATUS_H
#define HD_BASE_STATUS_H

#include "heddle/base.h"

#include <errno.h>
#include <inttypes.h>

#define HD_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

enum {
    HD_MESSAGE_BYTES = 1024
};

HD_PRINTF(1) void hd_set_message(const char *format, ...);

/* Sets the thread's message, and has the value `status`. */
#define HD_FAIL(status, ...) (hd_set_message(__VA_ARGS__), (status))

/* Returns from the calling function if `call` fails. */
#define HD_TRY(call)                                                                               \
    do {                                                                                           \
        const heddle_status tried = (call);                                                        \
        if (tried != HEDDLE_OK)                                                                    \
            return tried;                                                                          \
    } while (0)

/* Returns from the calling function if `pointer` is NULL. */
#define HD_REQUIRE(pointer)                                                                        \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return HD_FAIL(HEDDLE_INVALID, "%s is NULL", #pointer);                                \
    } while (0)

/* For a call of the system that has just failed. */
static inline heddle_status hd_status_of_errno(void) {
    return errno == ENOMEM ? HEDDLE_OUT_OF_MEMORY : HEDDLE_SYSTEM_ERROR;
}

heddle_status hd_check_range(const char *name, int64_t value, int64_t least, int64_t most);

/* Both copy a public struct that begins with struct_size, between the caller's version of it
 * (`theirs`) and the library's (`ours`, whose struct_size is set). Members that an older caller
 * lacks keep their values in `ours`, and so do all if hd_import_struct() is given NULL. */
heddle_status hd_import_struct(const char *name, void *ours, const void *theirs);
heddle_status hd_export_struct(const char *name, void *theirs, const void *ours);

#endif
