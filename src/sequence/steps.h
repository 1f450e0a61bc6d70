/* Running the steps between convolutions. */
#ifndef HD_SEQUENCE_STEPS_H
#define HD_SEQUENCE_STEPS_H

#include "sequence/plan.h"

void hd_run_step(const hd_step *step, const float *source, const float *addend, float *result,
                 const hd_target *target, const heddle_context *context);

#endif
