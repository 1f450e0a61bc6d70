#include "simd/peak.h"

#include "base/parallel.h"
#include "base/status.h"

#include <math.h>
#include <omp.h>

enum {
    ROUNDS = 1 << 20, /* two milliseconds or so */
    ATTEMPTS = 40,
};

static void spin(const void *argument, int64_t index, int worker) {
    (void)index, (void)worker;
    const hd_peak_kernels *kernels = argument;
    kernels->spin(ROUNDS);
}

heddle_status heddle_cpu_measure_peak(int threads, double *gflops) {
    HD_REQUIRE(gflops);
    HD_TRY(hd_check_range("threads", threads, 0, HEDDLE_MAX_THREADS));
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    HD_TRY(heddle_cpu_probe(&cpu));
    if (!threads)
        threads = heddle_get_num_threads();

    const hd_peak_kernels *kernels = HD_KERNELS_FOR(hd_peak, cpu.isa);
    const heddle_context context = HEDDLE_CONTEXT_INIT;
    const double flops = kernels->spin(1) * ROUNDS * threads;
    double shortest = INFINITY;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        const double start = omp_get_wtime();
        hd_parallel_for(&context, threads, threads, spin, kernels);
        shortest = fmin(shortest, omp_get_wtime() - start);
    }
    *gflops = flops / shortest * 1e-9;
    return HEDDLE_OK;
}
