/* The parameters of a 16-bit layer: its weights, bias and slopes, or their gradients. Solvers take
 * them in float32, so a run keeps copies at the front of its workspace. */
#ifndef HD_CONV_PARAMETERS_H
#define HD_CONV_PARAMETERS_H

#include "conv/geometry.h"
#include "plan/target.h"

/* 0 for a float32 layer. */
int64_t hd_wide_parameter_bytes(const hd_conv *conv);

/* The same tensors, with copies in `memory` for the parameters of a 16-bit layer. A gradient's copy
 * has its values only if they are added to. */
heddle_conv_tensors hd_widen_parameters(const hd_conv *conv, const hd_target *target,
                                        heddle_conv_tensors tensors, char *memory,
                                        const heddle_context *context);

/* Rounds the gradients of `wide`, which the call above gave, into those of `tensors`. */
void hd_narrow_gradients(const hd_conv *conv, const hd_target *target,
                         const heddle_conv_tensors *wide, const heddle_conv_tensors *tensors,
                         const heddle_context *context);

#endif
