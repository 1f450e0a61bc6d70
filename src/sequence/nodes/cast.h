/* bfloat16 in a sequence. Within a plan its tensors are float32: an input is widened by a cast of
 * its own, and an output is rounded as it is stored. */
#ifndef HD_SEQUENCE_NODES_CAST_H
#define HD_SEQUENCE_NODES_CAST_H

#include "sequence/schedule.h"

/* Turns an input of bfloat16 into a cast, whose operand is the caller's tensor. */
heddle_status hd_widen_input(hd_region *region, hd_value *value);

/* Adds the steps that fill a dense output of bfloat16. */
heddle_status hd_round_into(hd_schedule *schedule, hd_value *value, const hd_tensor *output);

#endif
