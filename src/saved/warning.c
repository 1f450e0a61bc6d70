#include "saved/warning.h"

#include "base/status.h"
#include "heddle/tune.h"

#include <stdio.h>

static heddle_warning_function *_Atomic warning_handler;

void heddle_set_warning_handler(heddle_warning_function *handler) {
    warning_handler = handler;
}

void hd_warn_unused(const char *subject) {
    char message[2 * HD_MESSAGE_BYTES];
    snprintf(message, sizeof message, "%s is not used: %s", subject, heddle_error_message());
    heddle_warning_function *const handler = warning_handler;
    if (handler)
        handler(message);
    else
        fprintf(stderr, "heddle: warning: %s\n", message);
}

void hd_warn_of_entry(const char *path, int64_t line) {
    char subject[960];
    snprintf(subject, sizeof subject, "%.900s:%" PRId64 ": the entry", path, line);
    hd_warn_unused(subject);
}
