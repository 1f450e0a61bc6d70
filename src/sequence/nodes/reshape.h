/* Reshaping, which the shuffles end with too. */
#ifndef HD_SEQUENCE_NODES_RESHAPE_H
#define HD_SEQUENCE_NODES_RESHAPE_H

#include "sequence/kind.h"

/* Gives the value's tensor the elements of `source` in their sequence, by a copy if need be. */
heddle_status hd_schedule_reshape(hd_schedule *schedule, hd_value *value, const hd_tensor *source);

#endif
