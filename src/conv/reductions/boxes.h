/* Moving pixels between a caller's tensor, of any layout and type, and channels-last floats. */
#ifndef HD_CONV_REDUCTIONS_BOXES_H
#define HD_CONV_REDUCTIONS_BOXES_H

#include "conv/solver.h"

/* The positions first + class + i * step, for i < count, along an axis of `size` positions. */
typedef struct {
    int64_t first, step, count, classes, size;
} hd_box_side;

/* Some pixels of a tensor. Each image, with each class of each axis, is one image of the copy. A
 * channels-first box has a step of 1 along its columns. */
typedef struct {
    hd_view tensor, copy;
    int64_t channels;
    heddle_range images;
    hd_box_side sides[HD_MAX_RANK];
} hd_box;

/* Positions outside the tensor give zeros. */
void hd_gather_box(const hd_conv_job *job, int workers, hd_box box, const void *tensor,
                   float *copy);

/* Through the job's sink. For channels first the copy must have its bias already, and room for a
 * vector more. A 16-bit result is only rounded: the copy must be through its post-ops already. */
void hd_scatter_box(const hd_conv_job *job, int workers, hd_box box, const float *copy);

/* ---- Kernels ---- */

typedef struct {
    /* Stores dense pixels through a sink: pixel i at place + i * step. */
    void (*store)(const float *pixels, int64_t count, int64_t channels, const hd_sink *sink,
                  int64_t place, int64_t step);
} hd_box_kernels;

HD_DECLARE_KERNELS(hd_box_kernels, hd_boxes);

#endif
