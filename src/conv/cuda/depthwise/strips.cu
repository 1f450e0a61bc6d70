// The kernels of strips.h.
#include "conv/cuda/depthwise/strips_data.cuh"
#include "conv/cuda/depthwise/strips_gradient.cuh"

#define DEFINE_KERNEL(T, role, kernel, stride, spread, columns, slots, registers)                  \
    extern "C" __global__ void __maxnreg__(registers)                                              \
        strips_##role##_##kernel##_##stride##_##spread##_##columns##_##T(HD_CONV_PARAMETERS p) {   \
        role<Shape<T, kernel, stride, spread, columns, slots>>(p);                                 \
    }
#define DEFINE_KERNELS(...) HD_FOR_CONV_TYPES(DEFINE_KERNEL, __VA_ARGS__)

HD_STRIP_KERNELS(DEFINE_KERNELS)
