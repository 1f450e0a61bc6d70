/* Batch norm for inference, which is a scale and a shift for each channel. */
#ifndef HD_SEQUENCE_NODES_BATCH_NORM_H
#define HD_SEQUENCE_NODES_BATCH_NORM_H

#include "sequence/value.h"

typedef struct {
    double scale, shift;
} hd_affine;

/* For a batch norm whose statistics, weight and bias are constant. */
hd_affine hd_batch_norm_affine(const hd_value *value, int64_t channel);

#endif
