/* What plan, check and bench tell of one operation, after their own words on its problem. Each
 * function takes those words as JSON, which it frees, or as NULL if they were printed. */
#ifndef CLI_SUPPORT_OUTCOME_H
#define CLI_SUPPORT_OUTCOME_H

#include "cli/support/json.h"
#include "heddle/cuda.h"

/* Frees the explanation too. */
void report_explanation(json_t *report, heddle_explanation *explanation);

typedef struct {
    const char *measure; /* what the error is; NULL for the largest relative one */
    double error, tolerance;

    int device;
    heddle_cuda_work *run;
    void *trial;
    size_t bytes; /* of all its tensors, once each */
} outcome;

/* Also times the trial beside a copy, unless `seconds` is negative or the check has failed. Returns
 * the exit status. */
int report_outcome(json_t *report, const outcome *o, double seconds);

#endif
