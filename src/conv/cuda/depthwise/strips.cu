// The kernels of strips.h.
#include "conv/cuda/depthwise/strips_data.cuh"
#include "conv/cuda/depthwise/strips_gradient.cuh"

#define DEFINE_KERNELS(...) HD_FOR_CONV_TYPES(HD_DEFINE_STRIP_KERNEL, __VA_ARGS__)
HD_STRIP_KERNELS(DEFINE_KERNELS)
