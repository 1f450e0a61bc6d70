/* The pixels that tiles will soon read or write, to be fetched bit by bit during the products. */
#ifndef HD_CONV_CPU_WINOGRAD_AHEAD_H
#define HD_CONV_CPU_WINOGRAD_AHEAD_H

#include "conv/cpu/winograd/tiles.h"

enum {
    HD_MOST_BOXES = 16 /* any more are not fetched */
};

/* Some channels of a box of pixels. */
typedef struct {
    const char *start;
    int64_t bytes; /* of each pixel */
    int64_t sizes[HD_MAX_RANK], strides[HD_MAX_RANK];
} hd_pixel_box;

typedef struct {
    hd_pixel_box boxes[HD_MOST_BOXES];
    int count, current;
    int64_t at[HD_MAX_RANK]; /* the next pixel of the current box */
    int64_t bytes;           /* that are left */
} hd_ahead;

void hd_clear_ahead(hd_ahead *ahead);

/* Adds what a block of tiles reads of the source, or else covers of the destination. `channels`
 * count through the groups. Channels-first tensors are not fetched. */
void hd_look_ahead(hd_ahead *ahead, const hd_conv *conv, hd_tiling tiling, hd_block_extent block,
                   bool source, const float *tensor, heddle_range channels);

/* Cuts about the first of `parts` equal parts off what is left. `ahead` may be NULL. */
hd_prefetch hd_take_ahead(hd_ahead *ahead, int64_t parts);

#endif
