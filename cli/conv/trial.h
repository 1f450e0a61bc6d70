/* A convolution on random tensors, compared with the float64 reference. */
#ifndef CLI_CONV_TRIAL_H
#define CLI_CONV_TRIAL_H

#include "cli/calls/operation.h"

/* As operation.h describes them. */
void conv_measure(const call *c, const void *plan, measurement *m);
int64_t conv_trial_bytes(const call *c, bool checked);

#endif
