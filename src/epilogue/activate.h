/* Post-ops on values in memory. Only ReLUs, clamps and sums are compiled into every kernel: the
 * others are here, once for each instruction set. */
#ifndef HD_EPILOGUE_ACTIVATE_H
#define HD_EPILOGUE_ACTIVATE_H

#include "heddle/post_ops.h"
#include "simd/shape.h"

/* `count` rows of `length` values, which are `pitch` apart in `from` and `to`. */
typedef struct {
    const float *from, *with;
    float *to;
    int64_t count, length, pitch, with_pitch;
} hd_value_rows;

typedef struct {
    /* For a post-op that reads neither an addend nor slopes. `from` may be `to`. A result's bits do
     * not depend on its position. */
    void (*activate)(const heddle_post_op *op, const float *from, float *to, int64_t count);
    /* For any post-op. `with` has the addend or the slope of each value, if the post-op reads one.
     */
    void (*combine)(const heddle_post_op *op, const float *from, const float *with, float *to,
                    int64_t count);
    /* The same for several rows. */
    void (*map_rows)(const heddle_post_op *op, const hd_value_rows *rows);
} hd_activation_kernels;

HD_DECLARE_KERNELS(hd_activation_kernels, hd_activation);

#endif
