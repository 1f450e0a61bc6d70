/* The packed weights that the plans of one sequence share. */
#ifndef HD_SEQUENCE_PACKINGS_H
#define HD_SEQUENCE_PACKINGS_H

#include "sequence/sequence.h"

/* The weights of the layer that makes `value`, times its scale, in the form that `plan` reads. They
 * live until each holder has let go of them. */
heddle_status hd_hold_packing(heddle_sequence *sequence, heddle_value value,
                              const heddle_conv_plan *plan, const heddle_conv_packed **packed);
void hd_let_go_of_packing(heddle_sequence *sequence, heddle_value value,
                          const heddle_conv_packed *packed);

#endif
