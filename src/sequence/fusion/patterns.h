/* Patterns: what models and exporters spell out in pieces, and one node does at once. Each function
 * looks at the nodes that end in `value`, and rewrites it if they are its pattern. */
#ifndef HD_SEQUENCE_FUSION_PATTERNS_H
#define HD_SEQUENCE_FUSION_PATTERNS_H

#include "sequence/fusion/fusion.h"

/* SiLU, hardswish, mish and both GELUs. */
void hd_recognize_activation(hd_value *value);

/* Layer, RMS and group norm, and then their weights and biases. */
heddle_status hd_recognize_norm(const hd_graph *graph, hd_value *value);

void hd_recognize_attention(hd_value *value);

/* For a convolution: takes over the nearest upsampling before it. */
heddle_status hd_take_upsampling(const hd_graph *graph, hd_value *value);

/* Makes the value this node, unless that would refuse the operands or give other sizes. */
bool hd_become(hd_value *value, heddle_node node, hd_value *const *operands, int64_t count);

/* The operand that the value is a multiple of, with the factor; NULL if it is not. */
hd_value *hd_multiple_of(const hd_value *value, double *factor);

/* Takes the numbers off a multiple that has one reader, and multiplies the scale by them. */
hd_value *hd_unscaled(hd_value *value, double *scale);

/* Gives the sequence the weights that a fusion has summed for a value, to keep for all its plans
 * and to free. If two threads make them at once, one set stays. */
void hd_keep_summed_taps(const hd_value *value, float *taps);

/* Those weights, as a constant of these sizes. */
heddle_status hd_summed_weight(const hd_graph *graph, const hd_value *value, hd_tensor sizes,
                               hd_value **weight);

#endif
