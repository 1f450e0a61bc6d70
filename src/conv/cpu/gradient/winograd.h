/* The Winograd weight gradient: the forward algorithm read backwards. For each
 * position, the transformed inputs times the transformed dy, summed over the tiles, is the gradient
 * of the transformed weights. The transposed weight transform *folds* that into the taps.
 *
 * With a depth, each plane of the kernel has sums of its own, from the same transformed tiles.
 *
 * There are two drivers, and each has two schedules:
 *
 *   fused    a task transforms its own blocks of tiles, and keeps all positions' sums
 *   sliced     ... for one slice of the channels, so that those sums stay in cache
 *   staged   all threads transform a block; then a task takes it through one slice, folding at once
 *   split      ... or only a part of its tiles, when slices are too few for the threads */
#ifndef HD_CONV_CPU_GRADIENT_WINOGRAD_H
#define HD_CONV_CPU_GRADIENT_WINOGRAD_H

#include "conv/cpu/gradient/gradient.h"
#include "conv/cpu/winograd/winograd.h"

enum {
    HD_BLOCKS_PER_FOLD = 32, /* in the fused driver; this bounds the length of a float32 sum */
    HD_FOLD_ADDITIONS =
        2 * HD_MAX_POINTS, /* a fold counts as so many, as its terms partly cancel */
};

void hd_run_fused_gradient(const hd_conv_job *job);
void hd_run_staged_gradient(const hd_conv_job *job);

/* The inputs of one slice. A product reads them a row per step, so rows are an odd number of lines.
 */
static inline hd_matrices hd_gradient_inputs(const hd_conv *conv,
                                             const hd_gradient_blocking *blocking) {
    const int64_t row = (hd_divide_up(blocking->sources, HD_LINE_FLOATS) | 1) * HD_LINE_FLOATS;
    return (hd_matrices){NULL, (hd_input_rows(conv, &blocking->blocks) | 1) * row, row};
}

/* The floats of one position's sums for one panel: [kernel's plane][source channel][width]. */
static inline int64_t hd_position_floats(const hd_conv *conv,
                                         const hd_gradient_blocking *blocking) {
    return (conv->planes.kernel * blocking->sources | 1) *
           hd_first_panel_width(conv->matmul, conv->destination_channels);
}

#endif
