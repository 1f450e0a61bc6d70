/* A convolution's spatial axes by number: 0 is the depth, 1 the height and 2 the width. */
#ifndef CLI_CONV_AXES_H
#define CLI_CONV_AXES_H

#include "heddle/conv.h"

enum {
    CONV_AXES = 3
};

static inline heddle_conv_axis *conv_axis_at(heddle_conv_problem *p, int axis) {
    return (heddle_conv_axis *[]){&p->depth, &p->height, &p->width}[axis];
}

static inline heddle_conv_axis conv_axis(const heddle_conv_problem *p, int axis) {
    return (heddle_conv_axis[]){p->depth, p->height, p->width}[axis];
}

/* One pixel, which one tap reads without padding. */
static inline bool conv_axis_is_flat(heddle_conv_axis axis) {
    return axis.input == 1 && axis.kernel == 1 && !axis.pad_before && !axis.pad_after;
}

/* The problem has the last so many of the axes. */
static inline int conv_rank(const heddle_conv_problem *p) {
    return !conv_axis_is_flat(p->depth) ? 3 : !conv_axis_is_flat(p->height) ? 2 : 1;
}

#endif
