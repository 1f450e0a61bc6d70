/* A convolution's destination channels, cut into the panels of its register kernel. */
#ifndef HD_CONV_CPU_PANELS_H
#define HD_CONV_CPU_PANELS_H

#include "conv/geometry.h"
#include "matmul/blocking.h"

/* One panel of one group. With f floats per destination channel, its weights begin at start * f. */
typedef struct {
    int64_t group;
    int64_t channel, channels; /* its first destination channel within the group, and how many */
    int64_t width;             /* `channels`, rounded up to whole vectors */
    int64_t start;
} hd_panel;

static inline int64_t hd_panel_width(const hd_conv *conv) {
    return conv->matmul->packing.width;
}

/* What so many values take in a panel or a matrix. */
static inline int64_t hd_operand_bytes(const hd_conv *conv, int64_t values) {
    return values * conv->matmul->packing.value_bytes;
}

/* The bytes of a piece of the first panel, so many steps deep. */
static inline int64_t hd_panel_bytes(const hd_conv *conv, int64_t depth) {
    return hd_operand_bytes(conv,
                            depth * hd_first_panel_width(conv->matmul, conv->destination_channels));
}

static inline int64_t hd_panels_per_group(const hd_conv *conv) {
    return hd_divide_up(conv->destination_channels, hd_panel_width(conv));
}

static inline hd_panel hd_panel_at(const hd_conv *conv, int64_t group, int64_t channel) {
    const int64_t channels = hd_min(hd_panel_width(conv), conv->destination_channels - channel);
    return (hd_panel){group, channel, channels, hd_padded_channels(conv->matmul, channels),
                      group * hd_padded_channels(conv->matmul, conv->destination_channels) +
                          channel};
}

/* Panels are numbered through all groups. */
static inline hd_panel hd_panel_by_index(const hd_conv *conv, int64_t index) {
    const int64_t per_group = hd_panels_per_group(conv);
    return hd_panel_at(conv, index / per_group, index % per_group * hd_panel_width(conv));
}

/* The cycles of a product of rows x depth by depth x channels, summed `block` steps at a time. */
double hd_product_cycles(const hd_matmul *matmul, double rows, int64_t channels, int64_t depth,
                         int64_t block);

#endif
