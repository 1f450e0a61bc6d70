/* What the kernels on tensor cores would cost, in an SM's cycles. */
#ifndef HD_CONV_CUDA_TENSOR_CORES_COST_H
#define HD_CONV_CUDA_TENSOR_CORES_COST_H

#include "conv/cuda/solver.h"
#include "conv/cuda/tensor_cores/banded.h"
#include "conv/cuda/tensor_cores/gemm.h"
#include "conv/cuda/tensor_cores/sliding.h"

/* An SM holds `resident` blocks of the launch at once. */
double hd_gemm_cycles(const hd_gpu_conv_search *search, const hd_gemm *gemm,
                      const hd_launch *launch, int resident);
double hd_banded_cycles(const hd_gpu_conv_search *search, const hd_banded *banded,
                        const hd_launch *launch, int resident);
double hd_sliding_cycles(const hd_gpu_conv_search *search, const hd_sliding *sliding, int bundle,
                         const hd_launch *launch, int resident);

#endif
