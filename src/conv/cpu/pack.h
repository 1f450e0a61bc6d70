/* Packed weights: their orders, and making them from the caller's. */
#ifndef HD_CONV_CPU_PACK_H
#define HD_CONV_CPU_PACK_H

#include "conv/cpu/panels.h"
#include "heddle/run.h"
#include "plan/target.h"

typedef enum {
    HD_PACK_BY_TAP,     /* [group][panel][slot][source channel][panel's width] */
    HD_PACK_BY_CHANNEL, /* [group][panel][source channel][slot][panel's width] */
    /* [vector of channels][slot][j < group size][lanes]: lane l holds the weight from source
     * channel l to destination channel l ^ j; with a channel multiplier, the only one to l */
    HD_PACK_BY_LANE,
    HD_PACK_BY_OUTPUT, /* [destination channel][slot][source channel, padded to whole vectors] */
    HD_PACK_SPLIT,     /* [group][panel][chunk][slot][step]: see split/weights.h */
} hd_weight_order;

typedef struct {
    hd_weight_order order;
    /* If not 0, the Winograd transform for this size (winograd/tiles.h) follows, of weights by
     * channel: [group][panel][position][plane or point][source channel][panel's width] */
    int tile;
    int cut;   /* an hd_cut. The functions below pack one piece of a kernel, and ignore it */
    int split; /* into so many bfloat16 pieces: for HD_PACK_SPLIT, or of the transform; else 0 */
} hd_packing;

/* For HD_PACK_BY_LANE: where the weight from `channel` to channel ^ j has its tap 0 in the caller's
 * tensor. */
static inline int64_t hd_lane_weight(const hd_conv *conv, int64_t channel, int64_t j) {
    return hd_filter_offset(conv, channel ^ j) +
           channel % conv->source_channels * conv->weights.source;
}

int64_t hd_packed_floats(const hd_conv *conv, hd_simd_shape simd, hd_packing packing);
int64_t hd_packed_bytes(const hd_conv *conv, hd_simd_shape simd, hd_packing packing);
double hd_packing_cycles(const hd_conv *conv, const hd_target *target, hd_packing packing);

/* Unless `scale` is NULL, each weight is multiplied by its value for the destination channel. */
void hd_pack_weights(const hd_conv *conv, const hd_target *target, hd_packing packing,
                     const float *plain, const float *scale, float *packed,
                     const heddle_context *context);

/* ---- Kernels ---- */

/* Some source channels of a panel. The row for a channel and a slot is row number
 * (channel - sources.first) * source_rows + slot * slot_rows of the piece. */
typedef struct {
    const hd_conv *conv;
    hd_panel panel;
    heddle_range sources;
    int64_t source_rows, slot_rows;
} hd_panel_piece;

/* `plain` is the caller's whole tensor, `packed` the piece's first row. */
typedef struct {
    void (*pack)(const hd_panel_piece *piece, const float *plain, float *packed);
    /* The other way, for gradients: the sum of `parts` pieces that lie `part_floats` apart. */
    void (*unpack)(const hd_panel_piece *piece, const float *packed, int64_t parts,
                   int64_t part_floats, bool accumulate, float *plain);
} hd_pack_kernels;

HD_DECLARE_KERNELS(hd_pack_kernels, hd_pack);

#endif
