/* The shapes of a reduction's terms. There are few, and all terms of one shape share a child plan.
 */
#ifndef HD_CONV_REDUCTIONS_SHAPES_H
#define HD_CONV_REDUCTIONS_SHAPES_H

#include "conv/reductions/reductions.h"

enum {
    HD_MOST_SIDES = 16
};

/* The sides that terms have along one axis, but for those that differ only in their sources. */
typedef struct {
    int count;
    struct {
        hd_term_side side;
        int64_t times;
    } sides[HD_MOST_SIDES];
} hd_side_list;

/* A shape is one side of each axis, with a full or the last number of images. */
typedef struct {
    const hd_reduction *reduction;
    hd_side_list axes[HD_MAX_RANK];
    int count;
    bool single_terms; /* each cell is in exactly one term */
} hd_term_shapes;

/* Returns false if there are too many, or a term is past the limits on sizes. The cut into planes
 * has few enough, if a slab has one plane. */
bool hd_list_shapes(const hd_reduction *reduction, hd_term_shapes *shapes);

/* A term of one shape. Returns how many a run has. */
double hd_shape_at(const hd_term_shapes *shapes, int index, hd_conv *term);

#endif
