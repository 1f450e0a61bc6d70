/* Direct convolution as a matrix product whose rows are pixels, read in place through a table of
 * pointers. Each pointer leads to a *segment* of adjacent values: the channels under one tap or, in
 * the few-inputs form, under a whole row of taps.
 *
 * Vectors run along the destination channels, except in the few-outputs form: there they run along
 * the source channels, and each result is the sum of a vector's lanes. */
#ifndef HD_CONV_CPU_DIRECT_DIRECT_H
#define HD_CONV_CPU_DIRECT_DIRECT_H

#include "conv/solver.h"
#include "matmul/blocking.h"

enum {
    HD_DIRECT_GENERAL,
    HD_DIRECT_1X1,
    HD_DIRECT_FEW_INPUTS,
    HD_DIRECT_FEW_OUTPUTS,
};

/* A *piece* is summed from zero: several whole segments, or a part of one. */
typedef struct {
    int64_t segments, depth;
} hd_pieces;

static inline hd_pieces hd_pieces_of(const hd_direct_blocking *blocking, int64_t segments,
                                     int64_t length) {
    return (hd_pieces){hd_even_block(hd_max(segments, 1), hd_max(blocking->depth / length, 1)),
                       hd_even_block(length, blocking->depth)};
}

extern const hd_conv_method hd_direct_method;

void hd_direct_run(const hd_conv_job *job);

#endif
