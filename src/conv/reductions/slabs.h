/* Choosing a reduction's slabs. */
#ifndef HD_CONV_REDUCTIONS_SLABS_H
#define HD_CONV_REDUCTIONS_SLABS_H

#include "conv/reductions/reductions.h"

enum {
    HD_MOST_SLAB_CHOICES = 4
};

/* Lists the slabs that are worth an estimate, with `apart` and `copied`, and returns how many
 * there are. They have 1 / `shrinking` of their usual size, for a cap on the workspace. */
int hd_choose_slabs(const hd_conv_search *search, const hd_reduction *reduction, int64_t shrinking,
                    hd_reduction_blocking choices[HD_MOST_SLAB_CHOICES]);

/* The most in one slab. */
int64_t hd_slab_images(const hd_reduction_blocking *blocking);
int64_t hd_slab_pixels(const hd_reduction_blocking *blocking);

#endif
