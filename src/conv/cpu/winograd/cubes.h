/* Cubic tiles, F(4 x 4 x 4, 3 x 3 x 3): a third transform, along the depth.
 *
 * The planes have their 2-D transforms as for any depth. For one position, what remains is a 1-D
 * convolution along the depth, whose values are matrices. Here that is done by Winograd's algorithm
 * too, with six products for four planes instead of twelve. It goes position by position, so its
 * own matrices stay in a near cache. */
#ifndef HD_CONV_CPU_WINOGRAD_CUBES_H
#define HD_CONV_CPU_WINOGRAD_CUBES_H

#include "conv/cpu/winograd/winograd.h"

/* The scratch memory that a worker needs. */
int64_t hd_cube_floats(const hd_conv *conv, const hd_winograd_blocking *blocking);

/* As hd_multiply_positions(), for all positions. */
void hd_multiply_cubes(const hd_tile_block *block, heddle_range channels, float *scratch);

/* ---- Kernels ---- */

/* Each value of a transform is a run of `floats`, in whole vectors. Inputs from `inputs` on count
 * as zeros, and results from `results` on are dropped. `to` may be `from`. */
typedef struct {
    const float *from;
    int64_t from_stride, inputs;
    float *to;
    int64_t to_stride, results;
    int64_t floats;
} hd_depth_runs;

typedef void hd_depth_transform(const hd_depth_runs *runs);

typedef struct {
    hd_depth_transform *transform_inputs, *transform_outputs, *transform_weights;
} hd_cube_kernels;

HD_DECLARE_KERNELS(hd_cube_kernels, hd_winograd_cubes);

#endif
