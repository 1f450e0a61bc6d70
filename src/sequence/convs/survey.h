/* What holds for a layer at every size: the algorithms that can run it, and the forms of its
 * weights.
 */
#ifndef HD_SEQUENCE_CONVS_SURVEY_H
#define HD_SEQUENCE_CONVS_SURVEY_H

#include "sequence/convs/layer.h"

/* Sets each layer's algorithm, and what a cap on packed weights needs to know. */
heddle_status hd_survey_layers(hd_conv_layer *layers, const hd_target *target);

#endif
