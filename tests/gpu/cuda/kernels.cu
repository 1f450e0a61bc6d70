/* Kernels with many register counts, static shared sizes and barrier counts. They are loaded and
 * asked about, never launched. The driver does not report barriers, so each name ends in them. */

/* Keeps `values` floats live through a loop, so that the compiler takes the registers it may. */
template <int values, int shared_bytes, int barriers> __device__ void work(float *x, int steps) {
    float live[values];
#pragma unroll
    for (int i = 0; i < values; i++)
        live[i] = x[i * blockDim.x + threadIdx.x];
#pragma unroll 1
    for (int step = 0; step < steps; step++)
#pragma unroll
        for (int i = 0; i < values; i++)
            live[i] += live[(i + 1) % values] * live[i];
    if constexpr (shared_bytes > 0) {
        __shared__ volatile char tile[shared_bytes];
        tile[threadIdx.x % shared_bytes] = steps;
        live[0] += tile[steps % shared_bytes];
    }
    if constexpr (barriers > 0)
        asm volatile("bar.sync %0;" ::"n"(barriers - 1));
#pragma unroll
    for (int i = 0; i < values; i++)
        x[i * blockDim.x + threadIdx.x] = live[i];
}

#define KERNEL(registers, shared_bytes, barriers)                                                  \
    extern "C" __global__ void __maxnreg__(registers)                                              \
        kernel_##registers##_##shared_bytes##_##barriers(float *x, int steps) {                    \
        work<registers - 12, shared_bytes, barriers>(x, steps);                                    \
    }

/* clang-format off */
KERNEL(24, 0, 0)      KERNEL(24, 0, 1)      KERNEL(24, 0, 2)      KERNEL(24, 0, 3)
KERNEL(24, 0, 5)      KERNEL(32, 0, 8)      KERNEL(32, 100, 11)   KERNEL(32, 0, 16)
KERNEL(32, 1, 1)      KERNEL(32, 6272, 1)   KERNEL(32, 6273, 1)   KERNEL(32, 49152, 1)
KERNEL(33, 0, 1)      KERNEL(40, 128, 1)    KERNEL(41, 4224, 4)   KERNEL(48, 0, 0)
KERNEL(56, 20000, 1)  KERNEL(64, 0, 1)      KERNEL(65, 1000, 7)   KERNEL(72, 0, 1)
KERNEL(80, 32768, 2)  KERNEL(92, 0, 1)      KERNEL(104, 0, 1)     KERNEL(128, 16384, 1)
KERNEL(129, 0, 1)     KERNEL(168, 0, 3)     KERNEL(200, 8192, 1)  KERNEL(255, 0, 1)
#ifdef __CUDA_ARCH_SPECIFIC__
KERNEL(32, 65536, 1)
#endif
    /* clang-format on */
