/* Warnings about plan files. The thread's message gives the cause. */
#ifndef HD_SAVED_WARNING_H
#define HD_SAVED_WARNING_H

#include "heddle/base.h"

/* Says that `subject` is not used. */
void hd_warn_unused(const char *subject);
void hd_warn_of_entry(const char *path, int64_t line);

#endif
