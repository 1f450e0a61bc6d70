/* The forward pass's second sweep together with the activation that most networks have after it. */
#ifndef HD_GROUP_NORM_FUSED_H
#define HD_GROUP_NORM_FUSED_H

#include "batch_norm/slabs.h"
#include "heddle/post_ops.h"

/* The coefficients are by row if it is `planar`, and else by column. y may be x. */
typedef struct {
    const float *x;
    float *y;
    int64_t rows, columns, x_pitch, y_pitch;
    hd_coefficient_arrays k;
    bool planar;
    bool stream; /* wherever rows are whole cache lines */
} hd_fused_rows;

static inline bool hd_can_fuse(const heddle_post_op *op) {
    return op->kind == HEDDLE_POST_RELU || op->kind == HEDDLE_POST_SILU;
}

typedef struct {
    void (*write)(const hd_fused_rows *rows, const heddle_post_op *op);
} hd_fused_kernels;

HD_DECLARE_KERNELS(hd_fused_kernels, hd_group_norm_fused);

#endif
