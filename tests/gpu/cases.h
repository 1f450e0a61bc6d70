/* GPUs and kernels for the tests of the GPU planner. */
#ifndef TESTS_GPU_CASES_H
#define TESTS_GPU_CASES_H

#include "support/test.h"

#include <inttypes.h>
#include <stdlib.h>

static inline heddle_gpu gpu_named(const char *name) {
    heddle_gpu gpu = HEDDLE_GPU_INIT;
    assert_ok(heddle_gpu_find(name, &gpu));
    return gpu;
}

static inline heddle_kernel kernel_of(int64_t threads, int64_t registers, int64_t shared_bytes) {
    heddle_kernel kernel = HEDDLE_KERNEL_INIT;
    kernel.threads = threads;
    kernel.registers = registers;
    kernel.shared_bytes = shared_bytes;
    return kernel;
}

static inline heddle_occupancy occupancy_of(const heddle_gpu *gpu, heddle_kernel kernel) {
    heddle_occupancy occupancy = HEDDLE_OCCUPANCY_INIT;
    assert_ok(heddle_kernel_occupancy(gpu, &kernel, &occupancy));
    return occupancy;
}

/* The generator is never seeded, so every run draws the same cases. */
static inline int64_t draw(int64_t least, int64_t most) {
    return least + random() % (most - least + 1);
}

/* Sizes of every magnitude, half of them within a byte of where rounding changes. */
static inline int64_t draw_bytes(int64_t most) {
    const int64_t bytes = draw(0, most >> draw(0, 7));
    return draw(0, 1) && bytes >= 128 ? bytes / 128 * 128 + draw(-1, 1) : bytes;
}

/* Most of these can launch, and some pass each of the GPU's limits. */
static inline heddle_kernel draw_kernel(const heddle_gpu *gpu) {
    heddle_kernel kernel = HEDDLE_KERNEL_INIT;
    kernel.threads = draw(0, 1) ? 32 * draw(1, 33) : draw(1, 1030 >> draw(0, 3));
    kernel.registers = draw(1, 260 >> draw(0, 3));
    kernel.shared_bytes = draw(0, 3) ? draw_bytes(gpu->shared_bytes_per_sm + 2048) : 0;
    kernel.shared_bytes_per_thread = draw(0, 3) ? 0 : draw(1, 128);
    kernel.static_shared_bytes = draw(0, 1) ? draw_bytes(50 << 10) : 0;
    kernel.barriers = draw(0, 1) ? 1 : draw(0, 16);
    kernel.carveout = draw(0, 1) ? HEDDLE_NO_CARVEOUT : draw(0, 100);
    kernel.opt_in = draw(0, 3);
    return kernel;
}

/* Fails the test with the command that repeats the case, unless `condition` holds. */
#define assert_for(gpu, kernel, condition)                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            print_case(gpu, kernel);                                                               \
            fail_msg("%s", #condition);                                                            \
        }                                                                                          \
    } while (0)

static inline void print_case(const heddle_gpu *gpu, const heddle_kernel *kernel) {
    print_error("heddle occupancy --arch '%s' --threads %" PRId64 " --registers %" PRId64
                " --shared %" PRId64 " --shared-per-thread %" PRId64 " --static-shared %" PRId64
                " --barriers %" PRId64 " --carveout %" PRId64 "%s\n",
                gpu->name, kernel->threads, kernel->registers, kernel->shared_bytes,
                kernel->shared_bytes_per_thread, kernel->static_shared_bytes, kernel->barriers,
                kernel->carveout, kernel->opt_in ? "" : " --no-opt-in");
}

#endif
