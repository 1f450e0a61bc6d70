/* Times heddle_kernel_occupancy(), checks and all, on kernels that vary from call to call. */
#include "bench/support.h"
#include "heddle/heddle.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    KERNELS = 4096,
    ROUNDS = 501,
};

int main(void) {
    heddle_gpu gpu = HEDDLE_GPU_INIT;
    require(heddle_gpu_find("H100", &gpu));

    static heddle_kernel kernels[KERNELS];
    for (heddle_kernel *kernel = kernels; kernel < kernels + KERNELS; kernel++) {
        *kernel = (heddle_kernel)HEDDLE_KERNEL_INIT;
        kernel->threads = 32 * (1 + random() % 32);
        kernel->registers = 16 + random() % 113;
        kernel->shared_bytes = random() % 100000;
        kernel->carveout = random() % 2 ? HEDDLE_NO_CARVEOUT : random() % 101;
    }

    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        const double start = omp_get_wtime();
        for (int i = 0; i < KERNELS; i++) {
            heddle_occupancy occupancy = HEDDLE_OCCUPANCY_INIT;
            require(heddle_kernel_occupancy(&gpu, &kernels[i], &occupancy));
        }
        times[round] = 1e9 * (omp_get_wtime() - start) / KERNELS;
    }
    printf("%.1f ns per query: the median of %d rounds over %d kernels\n", median(times, ROUNDS),
           ROUNDS, KERNELS);
    return EXIT_SUCCESS;
}
