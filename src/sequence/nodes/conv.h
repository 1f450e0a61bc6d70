/* Convolutions and linear layers, as problems of conv.h. */
#ifndef HD_SEQUENCE_NODES_CONV_H
#define HD_SEQUENCE_NODES_CONV_H

#include "sequence/convs/layer.h"

/* Whether it is one of those, or a matrix product that is as good as a linear layer. */
bool hd_is_layer(const hd_value *value);

/* Fills in all that follows from the node and its weights alone. */
heddle_status hd_describe_layer(hd_value *value, hd_conv_layer *layer);

/* Makes such a matrix product a linear layer. */
heddle_status hd_make_linear(hd_value *value);

#endif
