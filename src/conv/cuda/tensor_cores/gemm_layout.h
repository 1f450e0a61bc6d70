/* All that follows from the planner's choices for the implicit matrix product of gemm.h. */
#ifndef HD_CONV_CUDA_TENSOR_CORES_GEMM_LAYOUT_H
#define HD_CONV_CUDA_TENSOR_CORES_GEMM_LAYOUT_H

#include "conv/cuda/tensor_cores/gemm.h"

/* Sets the windows, the panels and the depth, from the choice's bundle, folds, panels and slices.
 * Returns false if these do not suit the layer. */
bool hd_gemm_shape_matrix(const hd_gpu_layer *layer, hd_gemm *gemm);

/* After that: the extent of a patch along a spatial axis, under so many cells. */
int64_t hd_gemm_patch_extent(const hd_gemm *gemm, int axis, int64_t cells);

/* The cells of one lattice of the whole destination along an axis. */
int64_t hd_gemm_all_cells(const hd_gpu_layer *layer, const hd_gemm *gemm, int axis);

/* Sets the rest but the walkers. Returns the bytes of a block's shared memory, or 0 if the choice
 * is too large. */
int hd_gemm_lay_out(const hd_gpu_layer *layer, hd_gemm *gemm);

#endif
