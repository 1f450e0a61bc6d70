/* A problem as the GPU's solvers and kernels see it. */
#ifndef HD_CONV_CUDA_LAYER_H
#define HD_CONV_CUDA_LAYER_H

#include "conv/cuda/parameters.h"

/* For a checked problem. Fails for one that is left to cuDNN. An empty batch becomes one image. */
heddle_status hd_gpu_layer_of(const heddle_conv_problem *problem, hd_gpu_layer *layer);

#endif
