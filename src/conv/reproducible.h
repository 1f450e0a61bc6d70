/* Reproducible convolution. The order of a sum decides its rounding, and the planner would choose
 * that order by the threads, the caches and the batch. So it first plans for a fixed machine, and
 * then considers only the candidates that sum as this *standard* one does.
 *
 * In forward and backward data, each result is summed by one task, in an order that follows from
 * the algorithm and the depth of a block. Threads and schedule stay free. In backward weights the
 * whole blocking enters the sums, so the standard one is run, on whatever threads there are.
 * A reduction keeps the standard's slabs and form, and its children are reproducible in turn. */
#ifndef HD_CONV_REPRODUCIBLE_H
#define HD_CONV_REPRODUCIBLE_H

#include "conv/solver.h"

/* Turns a problem and a target into those that the standard candidate is chosen for. Of the machine
 * only the instructions remain. */
void hd_conv_standardize(hd_conv *conv, hd_target *target);

/* As the solver's propose(), but only with candidates that give the bits of the standard. */
const char *hd_conv_propose_like(const hd_conv_search *search);

#endif
