// The kernels for problems without post-ops.
#include "batch_norm/cuda/block.cuh"

HD_BATCH_NORM_KERNELS(forward, false, false)
HD_BATCH_NORM_KERNELS(backward, true, false)
