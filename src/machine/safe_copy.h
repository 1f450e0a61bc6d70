/* hwloc trusts the descriptions that it loads, and crashes on many a damaged one. So it gets a copy
 * that has been checked, and has only what the planner sees: packages, data caches, cores and CPUs.
 */
#ifndef HD_MACHINE_SAFE_COPY_H
#define HD_MACHINE_SAFE_COPY_H

#include "heddle/base.h"

#include <stdio.h>

enum {
    HD_MAX_CPUS = 4096, /* logical ones */
    HD_MAX_LEVELS = 32, /* of things within things */
};

/* Takes the XML of any version of hwloc. `path` is for messages. */
heddle_status hd_copy_safe_xml(const char *path, const char *xml, FILE *copy);

heddle_status hd_copy_safe_synthetic(const char *text, FILE *copy);

/* Fails with the message for a text that is no synthetic topology. */
heddle_status hd_refuse_synthetic(const char *text);

#endif
