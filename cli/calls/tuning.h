/* heddle tune, once any operation's flags have been turned into calls. */
#ifndef CLI_CALLS_TUNING_H
#define CLI_CALLS_TUNING_H

#include "cli/calls/call.h"
#include "cli/support/placement.h"

#define TUNE_ABOUT                                                                                 \
    "Measures the cost model's best few candidates for each problem, and saves the\n"              \
    "winners in a plan file. --plans FILE and HEDDLE_PLANS=FILE then use them."

typedef struct {
    const char *path;
    double seconds, budget; /* negative if not given */
    int64_t candidates;
    bool again, json;
} tune_settings;

/* Starts the settings too, and leaves --json to the caller. Call it before adding an operation's
 * flags. */
void tune_add_flags(command_line *line, tune_settings *settings);

/* Prints the report, and returns the exit status. */
int tune_calls(const tune_settings *settings, const call *calls, int count);

/* The same for one call, which has only its problem yet. */
int tune_placed_call(const tune_settings *settings, const placement *place, call c);

#endif
