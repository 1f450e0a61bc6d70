/* The flags that say where, and within which limits, an operation for either device is planned. */
#ifndef CLI_SUPPORT_PLACEMENT_H
#define CLI_SUPPORT_PLACEMENT_H

#include "cli/support/flags.h"
#include "cli/trial/tensor.h"

typedef struct {
    int device;
    const char *arch; /* a GPU to plan for in place of the device */
    const char *algorithm;
    int64_t max_workspace; /* -1 for no limit */
} placement;

/* The second is for commands that run nothing: --arch, --machine and --isa. */
void add_placement_flags(command_line *line, placement *p);
void add_planning_flags(command_line *line, placement *p);

/* After the flags have been read. */
void check_placement(const command_line *line, const placement *p);

/* The options point into `gpu`. */
heddle_plan_options placement_options(const placement *p, heddle_gpu *gpu);

/* "cpu" or "cuda". */
const char *placement_kind(const placement *p);

#endif
