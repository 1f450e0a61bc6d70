/* Masks and counters. Their users compare results with 0, cast them to integers, or rely on a pixel
 * having no effect at all, so under "auto" they get an algorithm that adds the products as they
 * are. On ordinary values each test here returns after a few reads. */
#ifndef HD_CONV_EXACTNESS_H
#define HD_CONV_EXACTNESS_H

#include "conv/geometry.h"

/* Why a run needs an exact algorithm. */
typedef enum {
    HD_ORDINARY_VALUES,
    HD_WHOLE_WEIGHTS,
    HD_ZERO_TAP,       /* in every filter, as in a causal convolution */
    HD_WHOLE_OPERANDS, /* of backward weights */
} hd_exactness;

/* `scale` has a factor for each destination channel, or is NULL. The weights count as whole if they
 * are so with it or without it. */
hd_exactness hd_judge_weights(const hd_conv *conv, const void *weights, const float *scale);

/* Both must be dense, so judge whole tensors before taking views of them. `x` is NULL if only the
 * bias's gradient is wanted. */
hd_exactness hd_judge_gradient(const hd_conv *conv, const void *x, const void *dy);

/* Words such as "the weights are all whole numbers". */
const char *hd_exactness_reason(hd_exactness exactness);

#endif
