/* What the depthwise kernels would cost, in an SM's cycles. A block takes so many `turns`. */
#ifndef HD_CONV_CUDA_DEPTHWISE_COST_H
#define HD_CONV_CUDA_DEPTHWISE_COST_H

#include "conv/cuda/depthwise/strips.h"
#include "conv/cuda/depthwise/tiles.h"
#include "conv/cuda/solver.h"

double hd_strips_cycles(const hd_gpu_conv_search *search, const hd_strip_walk *walk,
                        const hd_launch *launch, int64_t turns);
double hd_tiles_cycles(const hd_gpu_conv_search *search, const hd_depthwise_tiling *tiling,
                       const hd_launch *launch, int64_t turns);

#endif
