// The kernels behind measurements.
#include "cuda/tools.h"

__device__ int64_t own_vector() {
    return int64_t{blockIdx.x} * HD_TOOL_THREADS + threadIdx.x;
}

extern "C" __global__ void copy(const hd_tool_parameters p) {
    if (own_vector() < p.vectors)
        static_cast<uint4 *>(p.to)[own_vector()] = static_cast<const uint4 *>(p.from)[own_vector()];
}

// Reading leaves the cache full of clean lines. Writing would leave the next kernel to pay for
// their way back to memory.
extern "C" __global__ void evict(const hd_tool_parameters p) {
    if (own_vector() < p.vectors)
        static_cast<const volatile uint32_t *>(p.from)[own_vector() * 4];
}
