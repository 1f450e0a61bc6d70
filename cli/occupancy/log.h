/* Reading what ptxas, nvlink and cuobjdump say about kernels' resources, out of any build log. */
#ifndef CLI_OCCUPANCY_LOG_H
#define CLI_OCCUPANCY_LOG_H

#include "cli/files/input.h"
#include "cli/occupancy/catalog.h"

/* Adds a log's functions to `found`. Kernels for which the log names no target get `assumed`, if
 * that has a name. Refuses, with the line, wherever a figure could be lost or go to the wrong
 * kernel. */
bool compiler_log_parse(input *in, target assumed, catalog *found, refusal *why);

/* The same from a path, which is "-" for standard input; or fails. */
void compiler_log_read(const char *path, target assumed, catalog *found);

/* From a name such as "sm_90a", with anything after it. Other text gives a target without a name.
 */
target parse_target(const char *text);

#endif
