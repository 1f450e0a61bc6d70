// The kernels for problems with post-ops.
#include "batch_norm/cuda/block.cuh"

HD_BATCH_NORM_KERNELS(forward, false, true)
HD_BATCH_NORM_KERNELS(backward, true, true)
