/* Cuts: the ways to divide a kernel into *pieces*, each of which is the kernel of a convolution of
 * its own. A cut follows from the kernel and the stride alone, so weights that are packed piece by
 * piece serve every size of image. */
#ifndef HD_CONV_REDUCTIONS_CUT_H
#define HD_CONV_REDUCTIONS_CUT_H

#include "conv/cpu/pack.h"
#include "conv/cpu/winograd/tiles.h"

typedef enum {
    HD_UNCUT,
    HD_CUT_PLANES, /* a piece for each tap of the depth */
    HD_CUT_TAPS,   /* a piece for each tap */
    HD_CUT_SHORT,  /* by the phases of the stride, and to at most HD_MAX_TAPS */
} hd_cut;

enum {
    HD_CUTS = HD_CUT_SHORT + 1,
};

/* Along one axis, tap k belongs to phase k % phases. Each phase is split evenly into `parts`, and
 * piece number part * phases + phase is one of those. So the longer pieces come first, and are
 * longer by one tap. */
typedef struct {
    int64_t kernel, phases, parts;
    bool whole; /* the one piece keeps the stride and the dilation; other pieces have neither */
} hd_axis_cut;

hd_axis_cut hd_cut_axis(const hd_conv *conv, int axis, hd_cut cut);

static inline int64_t hd_axis_pieces(const hd_axis_cut *cut) {
    return cut->phases * cut->parts;
}

/* A piece's first tap, and how many it has. They are `phases` apart. */
heddle_range hd_piece_taps(const hd_axis_cut *cut, int64_t piece);

/* Gives `piece`, a copy of a convolution, the view of some of its weights. Returns where they
 * begin among all. The piece's axes must have their kernels already. */
int64_t hd_view_piece(hd_conv *piece, const hd_axis_cut cuts[HD_MAX_RANK],
                      const int64_t first_taps[HD_MAX_RANK]);

/* A piece as a convolution of no particular size. Pieces are numbered through the axes. Returns
 * where its plain weights begin. */
int64_t hd_find_piece(const hd_conv *conv, hd_cut cut, int64_t number, hd_conv *piece);

/* ---- Packed pieces (packed_pieces.c) ---- */

/* How one of a convolution's pieces is packed. That is as all are, but a single tap has nothing to
 * transform, and a line of taps among larger pieces takes the largest tile. */
hd_packing hd_piece_packing(const hd_conv *conv, hd_packing packing, const hd_conv *piece);

/* As those of cpu/pack.h, for a packing with a cut. */
int64_t hd_packed_pieces_bytes(const hd_conv *conv, hd_simd_shape simd, hd_packing packing);
double hd_packing_pieces_cycles(const hd_conv *conv, const hd_target *target, hd_packing packing);
void hd_pack_pieces(const hd_conv *conv, const hd_target *target, hd_packing packing,
                    const float *plain, const float *scale, float *packed,
                    const heddle_context *context);

const float *hd_packed_piece(const float *packed, int64_t piece);

/* What a piece gives for a window of zeros: for each destination channel 0, or NaN if one of its
 * weights is not finite. NULL if all of the layer's weights are. */
const float *hd_piece_on_padding(const hd_conv *conv, const float *packed, int64_t piece);

#endif
