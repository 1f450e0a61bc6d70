/* A plan with random tensors to run on, and its check against the float64 reference. */
#ifndef CLI_CONV_TRIAL_H
#define CLI_CONV_TRIAL_H

#include "cli/conv/workload.h"
#include "cli/support/json.h"

typedef struct {
    const heddle_conv_problem *problem;
    const heddle_conv_plan *plan;
    float *x, *y, *weights, *bias, *addend; /* each of the first four, or its gradient */
    heddle_conv_packed *packed;
    heddle_conv_args args;
} trial;

typedef struct {
    int64_t seed;
    double tolerance; /* negative for the pass's own */
    bool exhaustive;  /* compare every value, however long that takes */
} check_settings;

#define CHECK_SETTINGS_INIT ((check_settings){.seed = 1, .tolerance = -1})

typedef struct {
    double error; /* relative L2; infinite if any value is not finite */
    double tolerance;
    int64_t compared, values;
    bool passed;
} verdict;

/* --seed, --tolerance and --exhaustive. */
void add_check_flags(command_line *line, check_settings *settings);

/* Fails if the tensors of any layer with a plan would not fit in this machine's memory. */
void trial_require_memory(const workload *w);

trial trial_start(const planned_layer *planned, const check_settings *settings);
void trial_run(const trial *t);

/* Runs it once, and judges the result. */
verdict trial_check(const trial *t, const check_settings *settings);

void trial_free(trial *t);

/* How many a direct convolution makes in any pass, those with padding included. */
double conv_multiplications(const heddle_conv_problem *problem);

json_t *verdict_as_json(const verdict *v);

#endif
