/* Reading what ptxas, nvlink and cuobjdump say about kernels' resources, out of any build log. */
#ifndef CLI_OCCUPANCY_LOG_H
#define CLI_OCCUPANCY_LOG_H

#include "cli/occupancy/catalog.h"

/* Adds the functions of the log at `path` ("-" for standard input) to `found`. Kernels for which
 * the log names no target get `assumed`, if that has a name. Fails, with the line, wherever a
 * figure could be lost or go to the wrong kernel. */
void read_log(const char *path, target assumed, catalog *found);

/* From a name such as "sm_90a", with anything after it. Other text gives a target without a name.
 */
target parse_target(const char *text);

#endif
