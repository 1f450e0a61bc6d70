/* A layer's weights as the right operand of split products: [group][panel][chunk][slot][step].
 *
 * The depth of a slot is the source channels. But a few channels would leave most of a chunk empty.
 * A row of taps is then *folded* into one slot, whose depth is [tap][channel].
 *
 * Narrow groups would leave most of a step empty. Those that fit one lie on its *diagonal*, and all
 * groups then count as one, each of whose panels reads its own chunk of the source. */
#ifndef HD_CONV_CPU_SPLIT_WEIGHTS_H
#define HD_CONV_CPU_SPLIT_WEIGHTS_H

#include "conv/geometry.h"
#include "matmul/split.h"
#include "plan/target.h"

enum {
    HD_MOST_FOLDED_DEPTH = 512
};

/* It follows from the weights' shape alone. */
typedef struct {
    int64_t diagonal;              /* the channels of a group, if they lie so; else 0 */
    int64_t groups, destinations;  /* the latter of one group */
    int64_t folded, depth;         /* the taps of a slot, and its values */
    int64_t slots, chunks, panels; /* the last of one group */
} hd_split_layer;

hd_split_layer hd_split_layer_of(const hd_conv *conv);

int64_t hd_split_weight_bytes(const hd_conv *conv, int pieces);
double hd_weight_splitting_cycles(const hd_conv *conv, const hd_target *target, int pieces);

/* As hd_pack_weights(). */
void hd_split_weights(const hd_conv *conv, const hd_target *target, int pieces, const float *plain,
                      const float *scale, void *packed, const heddle_context *context);

#endif
