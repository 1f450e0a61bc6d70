/* Skipping the zeros of a source. After a ReLU about half of all values are zero, or more.
 *
 * Each block of pixels decides by its own values. The sums take the same steps in the same order
 * either way, so the choice changes no value, but at most the sign of a zero. */
#ifndef HD_CONV_CPU_DIRECT_SPARSE_H
#define HD_CONV_CPU_DIRECT_SPARSE_H

#include "conv/solver.h"
#include "matmul/products.h"

/* Decides whether a candidate, whose cells have so many segments, will look for zeros, and adds the
 * scratch memory for that. Estimates are for a source without any. This returns a factor for the
 * candidate's, which breaks near ties in favour of the blockings that skip zeros well. */
double hd_plan_for_zeros(const hd_conv_search *search, int64_t segments,
                         hd_conv_candidate *candidate);

/* One phase of a block of pixels. */
typedef struct {
    const hd_conv_job *job;
    int worker;
    const float *const *table;
    const int64_t *places;
    int64_t pixels, segments;
    int64_t slot; /* of its first tap */
    const hd_sink *sink;
    int64_t first_channel; /* of the sink */
} hd_sparse_block;

/* Multiplies the block by the first of these panels, and returns by how many. That is none, unless
 * it has enough zeros. */
int64_t hd_multiply_without_zeros(const hd_sparse_block *block, heddle_range panels);

#endif
