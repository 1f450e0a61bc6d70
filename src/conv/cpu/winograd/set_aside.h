/* Direct convolution of the tiles that the guard sets aside, in all three passes.
 *
 * A *batch* is a few such tiles, from anywhere in a block. Their source pixels are copied, a line
 * of channels at a time, into the *patches* of a hd_window_product. That goes through the weights
 * in the order in which Winograd's algorithm keeps them, by channel and then by tap. */
#ifndef HD_CONV_CPU_WINOGRAD_SET_ASIDE_H
#define HD_CONV_CPU_WINOGRAD_SET_ASIDE_H

#include "conv/cpu/gradient/gradient.h"
#include "conv/cpu/winograd/winograd.h"

_Static_assert(HD_MAX_POINTS <= HD_PATCH_ROW / HD_LINE_FLOATS, "a patch must hold a tile");

/* The scratch memory that a worker needs, for blocks of so many tiles. */
int64_t hd_batch_floats(hd_tiling tiling, int64_t tiles);

/* `tiles` count among those set aside. A result's bits do not depend on which go together. */
hd_stage hd_convolve_directly;

/* Adds their part to the slice's gradients. */
void hd_add_gradients_directly(const hd_tile_block *block, heddle_range tiles,
                               const hd_slice *slice, float *scratch);

/* ---- Kernels ---- */

typedef struct {
    /* Copies channels-last pixels, and pads the last vector of each with zeros. */
    void (*copy_pixels)(const float *from, int64_t from_stride, int64_t pixels, int64_t channels,
                        float *to, int64_t to_stride);
    /* Stores row p of `sums` at places[p] of the sink. */
    void (*store)(const float *sums, int64_t stride, const int64_t *places, int64_t pixels,
                  int64_t channels, const hd_sink *sink);
} hd_patch_kernels;

HD_DECLARE_KERNELS(hd_patch_kernels, hd_patch);

#endif
