/* Times heddle_kernel_occupancy(), checks and all, on kernels that vary from call to call. */
#include "heddle/heddle.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    KERNELS = 4096,
    ROUNDS = 501,
};

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void require(heddle_status status) {
    if (status != HEDDLE_OK) {
        fprintf(stderr, "%s\n", heddle_error_message());
        exit(EXIT_FAILURE);
    }
}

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
        const double start = nanoseconds();
        for (int i = 0; i < KERNELS; i++) {
            heddle_occupancy occupancy = HEDDLE_OCCUPANCY_INIT;
            require(heddle_kernel_occupancy(&gpu, &kernels[i], &occupancy));
        }
        times[round] = (nanoseconds() - start) / KERNELS;
    }
    qsort(times, ROUNDS, sizeof *times, ascending);
    printf("%.1f ns per query: the median of %d rounds over %d kernels\n", times[ROUNDS / 2],
           ROUNDS, KERNELS);
    return EXIT_SUCCESS;
}
