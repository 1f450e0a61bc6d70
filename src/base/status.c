#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[HD_MESSAGE_BYTES];

const char *heddle_error_message(void) {
    return message;
}

const char *heddle_version(void) {
    return HEDDLE_VERSION;
}

void hd_set_message(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
}

heddle_status hd_check_range(const char *name, int64_t value, int64_t least, int64_t most) {
    if (value >= least && value <= most)
        return HEDDLE_OK;
    return HD_FAIL(HEDDLE_INVALID, "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64,
                   name, value, least, most);
}

/* Copies the members that both versions have, leaving each struct_size as it is. */
static heddle_status copy_members(const char *name, void *to, const void *from, size_t their_size,
                                  size_t our_size) {
    if (their_size <= sizeof(size_t) || their_size > our_size || their_size % sizeof(size_t))
        return HD_FAIL(HEDDLE_INVALID,
                       "%s.struct_size is %zu, but Heddle " HEDDLE_VERSION " has %zu: start the "
                       "struct from its _INIT value, with headers no newer than the library",
                       name, their_size, our_size);
    memcpy((size_t *)to + 1, (const size_t *)from + 1, their_size - sizeof(size_t));
    return HEDDLE_OK;
}

heddle_status hd_import_struct(const char *name, void *ours, const void *theirs) {
    if (!theirs)
        return HEDDLE_OK;
    return copy_members(name, ours, theirs, *(const size_t *)theirs, *(size_t *)ours);
}

heddle_status hd_export_struct(const char *name, void *theirs, const void *ours) {
    if (!theirs)
        return HD_FAIL(HEDDLE_INVALID, "%s is NULL", name);
    return copy_members(name, theirs, ours, *(size_t *)theirs, *(const size_t *)ours);
}
