/* A convolution of a sequence: its plan, and packed weights that the sequence's plans share. */
#ifndef HD_SEQUENCE_CONV_H
#define HD_SEQUENCE_CONV_H

#include "sequence/sequence.h"

typedef struct {
    heddle_conv_plan *plan;
    const heddle_conv_packed *packed; /* the layer's weights times its scale */
    const float *bias;
} hd_packed_conv;

/* For the layer that makes `value`. A zeroed or half-planned convolution can be freed too. */
heddle_status hd_plan_conv(heddle_sequence *sequence, heddle_value value,
                           const heddle_conv_problem *problem, const heddle_plan_options *options,
                           hd_packed_conv *conv);
void hd_free_conv(heddle_sequence *sequence, heddle_value value, hd_packed_conv *conv);

/* The sequence has checked all that could make this fail. */
void hd_run_conv(const hd_packed_conv *conv, const float *source, const float *addend,
                 float *result, const heddle_context *context);

#endif
