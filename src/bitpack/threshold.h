/* Turning a scalar threshold of any type into a comparison in x's own. */
#ifndef HD_BITPACK_THRESHOLD_H
#define HD_BITPACK_THRESHOLD_H

#include "bitpack/task.h"

/* Sets the task's bound from a threshold in the host's memory. */
void hd_set_bound(hd_bitpack_task *task, const void *threshold);

#endif
