/* Checking a plan on random tensors, and timing it. */
#ifndef CLI_CALLS_MEASUREMENT_H
#define CLI_CALLS_MEASUREMENT_H

#include "cli/support/flags.h"
#include "cli/support/json.h"
#include "cli/support/stopwatch.h"

typedef struct {
    int64_t seed;
    double tolerance; /* negative for the operation's own */
    bool exhaustive;  /* compare every value, however long that takes */
    double seconds;   /* how long to time it; negative for not at all */
} measurement_settings;

typedef struct {
    measurement_settings settings;

    /* From the operation. */
    double error; /* infinite if a value is missing or a guard is broken */
    double tolerance;
    int64_t values, values_compared;
    int64_t bytes; /* of all its tensors, once each */
    double flops;  /* if the operation counts those */

    bool passed;
    timing time; /* only if it passed */
    timing copy; /* of as many bytes, unless it counts flops or has a logged time to compare with */
} measurement;

/* Starts the settings, and adds --seed, --tolerance and --exhaustive. */
void add_measurement_flags(command_line *line, measurement_settings *settings);

/* Judges the error, and times run(trial) if the settings ask for that. */
void measurement_finish(measurement *m, int device, heddle_cuda_work *run, void *trial);

json_t *measurement_as_json(const measurement *m);

#endif
