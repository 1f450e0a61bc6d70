/* Packed weights: their orders, and making them from the caller's. */
#ifndef HD_CONV_PACK_H
#define HD_CONV_PACK_H

#include "conv/geometry.h"
#include "conv/tile.h"
#include "heddle/run.h"

typedef enum {
    HD_PACK_BY_TAP,     /* [group][panel][slot][source channel][panel's width] */
    HD_PACK_BY_CHANNEL, /* [group][panel][source channel][slot][panel's width] */
    /* [vector of channels][slot][j < group size][lanes]: lane l holds the weight from source
     * channel l to destination channel l ^ j */
    HD_PACK_BY_LANE,
    HD_PACK_BY_OUTPUT, /* [destination channel][slot][source channel, padded to whole vectors] */
} hd_weight_order;

typedef struct {
    hd_weight_order order;
    /* If not 0, the Winograd transform for this tile size follows, of weights by channel:
     * [group][panel][position][source channel][panel's width] */
    int tile;
} hd_packing;

/* One panel of one group. With f floats per destination channel, its weights begin at start * f. */
typedef struct {
    int64_t group;
    int64_t channel, channels; /* its first destination channel within the group, and how many */
    int64_t width;             /* `channels`, rounded up to whole vectors */
    int64_t start;
} hd_panel;

static inline int64_t hd_panels_per_group(const hd_conv *conv, hd_simd_shape simd) {
    return hd_divide_up(conv->destination_channels, hd_panel_width(simd));
}

static inline hd_panel hd_panel_at(const hd_conv *conv, hd_simd_shape simd, int64_t group,
                                   int64_t channel) {
    const int64_t channels = hd_min(hd_panel_width(simd), conv->destination_channels - channel);
    return (hd_panel){group, channel, channels, hd_round_up(channels, simd.lanes),
                      group * hd_round_up(conv->destination_channels, simd.lanes) + channel};
}

/* Panels are numbered through all groups. */
static inline hd_panel hd_panel_by_index(const hd_conv *conv, hd_simd_shape simd, int64_t index) {
    const int64_t per_group = hd_panels_per_group(conv, simd);
    return hd_panel_at(conv, simd, index / per_group, index % per_group * hd_panel_width(simd));
}

/* For HD_PACK_BY_LANE: where the weight from `channel` to channel ^ j has its tap 0 in the caller's
 * tensor. */
static inline int64_t hd_lane_weight(const hd_conv *conv, int64_t channel, int64_t j) {
    const int64_t size = conv->source_channels;
    return channel / size * conv->weights.group + (channel ^ j) % size * conv->weights.destination +
           channel % size * conv->weights.source;
}

int64_t hd_packed_floats(const hd_conv *conv, hd_simd_shape simd, hd_packing packing);
double hd_packing_cycles(const hd_conv *conv, const hd_target *target, hd_packing packing);
void hd_pack_weights(const hd_conv *conv, const hd_target *target, hd_packing packing,
                     const float *plain, float *packed, const heddle_context *context);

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
