/* What a reduction decides at planning time. See terms.h. */
#ifndef HD_CONV_REDUCTIONS_BLOCKING_H
#define HD_CONV_REDUCTIONS_BLOCKING_H

#include "layout/view.h"

typedef struct {
    int64_t images, classes[HD_MAX_RANK], cells[HD_MAX_RANK]; /* the most in a slab */
    bool stacked;                                             /* see hd_recipe */
    bool apart;  /* each slab is a task, whose children have one thread; else they go one by one */
    bool copied; /* the children read dense copies of their sources, and of dy */
    bool summed; /* the children's destination is in scratch */

    /* Offsets into a worker's scratch if `apart`, and otherwise into the shared. */
    int64_t source_at, sums_at, totals_at, child_at;
} hd_reduction_blocking;

#endif
