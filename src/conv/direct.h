/* Direct convolution as a matrix product whose rows are pixels, read in place through a table of
 * pointers. Each pointer leads to a *segment* of adjacent values: the channels under one tap or, in
 * the few-inputs form, under a whole row of taps.
 *
 * Vectors run along the destination channels, except in the few-outputs form: there they run along
 * the source channels, and each result is the sum of a vector's lanes. */
#ifndef HD_CONV_DIRECT_H
#define HD_CONV_DIRECT_H

#include "conv/solver.h"

enum {
    HD_DIRECT_GENERAL,
    HD_DIRECT_1X1,
    HD_DIRECT_FEW_INPUTS,
    HD_DIRECT_FEW_OUTPUTS,
};

extern const hd_conv_method hd_direct_method;

void hd_direct_run(const hd_conv_job *job);

/* ---- Kernels ---- */

/* A block of pixels times a piece of a panel. */
typedef struct {
    int64_t pixels;
    const float *const *table; /* segment s of pixel p is at table[s * table_stride + p] */
    int64_t table_stride;
    int64_t segments;
    int64_t offset, depth; /* the part of each segment to use */
    const float *panel;
    int64_t output_stride; /* in the panel of the few-outputs form */

    float *partial;   /* [pixel][panel's width]: the sums of earlier pieces */
    bool first, last; /* the last piece goes to the sink */
    const hd_sink *sink;
    const int64_t *places; /* of each pixel in the sink */
    int64_t channel, channels;

    hd_prefetch prefetch[HD_PREFETCHES]; /* but no next matrix */
    bool fetch_destination;
} hd_direct_product;

typedef struct {
    void (*multiply)(const hd_direct_product *product);
    /* The few-outputs form, in one piece, for as many channels as a vector has lanes. The panel is
     * that of HD_PACK_BY_OUTPUT. */
    void (*multiply_few)(const hd_direct_product *product);
} hd_direct_kernels;

HD_DECLARE_KERNELS(hd_direct_kernels, hd_direct);

#endif
