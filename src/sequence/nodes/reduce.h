/* Reductions, for the pools that have one window too. */
#ifndef HD_SEQUENCE_NODES_REDUCE_H
#define HD_SEQUENCE_NODES_REDUCE_H

#include "sequence/schedule.h"

/* Schedules `value` as a node of `kind`, one of the three reductions, over those axes of its first
 * operand that have a bit in `reduced`. If the value has the operand's rank, it keeps them. */
heddle_status hd_schedule_reduction(hd_schedule *schedule, hd_value *value, heddle_node_kind kind,
                                    unsigned reduced);

/* Schedules a float32 value whose elements are all the same, as what an empty operand leaves. */
heddle_status hd_schedule_uniform(hd_schedule *schedule, hd_value *value, float number);

#endif
