/* Winograd's products on AMX. The transforms magnify errors, so these take three pieces, which are
 * as accurate as float32. The transformed weights are split when they are packed, as
 * [group][position][panel][chunk][plane of the kernel][step]. A position's inputs are split just
 * before they are multiplied, which also brings them into L1. */
#ifndef HD_CONV_CPU_WINOGRAD_SPLIT_H
#define HD_CONV_CPU_WINOGRAD_SPLIT_H

#include "conv/cpu/winograd/winograd.h"
#include "matmul/split_matrices.h"

/* The kernel, if the search's solver should try it; else NULL. */
const hd_split_kernel *hd_winograd_split_kernel(const hd_conv_search *search);

/* Of one group's weights at one position. */
static inline int64_t hd_split_position_bytes(const hd_conv *conv) {
    return conv->planes.kernel *
           hd_split_panels_bytes(HD_MOST_PIECES, conv->source_channels, conv->destination_channels);
}

/* `rows` are the piece's plain weights, which have been packed by channel. */
void hd_split_transformed_weights(const hd_panel_piece *piece, const hd_target *target,
                                  hd_tiling tiling, const float *rows, void *transformed);

/* As hd_multiply_positions(), for the positions themselves. */
void hd_multiply_split_positions(const hd_tile_block *block, heddle_range positions,
                                 heddle_range channels, float *scratch);

#endif
