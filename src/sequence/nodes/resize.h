/* What fusion asks of a resize. */
#ifndef HD_SEQUENCE_NODES_RESIZE_H
#define HD_SEQUENCE_NODES_RESIZE_H

#include "sequence/value.h"

/* Whether it does no more than take each position twice along every spatial axis. */
bool hd_doubles_pixels(const hd_value *value);

#endif
