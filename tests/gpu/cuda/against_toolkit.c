/* The planner against the toolkit's cuda_occupancy.h, on every capability that the header knows. */
#include "gpu/cases.h"

#include <cuda_occupancy.h>

typedef struct {
    cudaOccDeviceProp device;
    cudaOccFuncAttributes function;
    cudaOccDeviceState state;
} toolkit_case;

static toolkit_case translate(const heddle_gpu *gpu, const heddle_kernel *kernel) {
    return (toolkit_case){
        .device = {.computeMajor = gpu->major,
                   .computeMinor = gpu->minor,
                   .maxThreadsPerBlock = gpu->threads_per_block,
                   .maxThreadsPerMultiprocessor = gpu->warps_per_sm * 32,
                   .regsPerBlock = gpu->registers_per_block,
                   .regsPerMultiprocessor = gpu->registers_per_sm,
                   .warpSize = 32,
                   .sharedMemPerBlock = gpu->default_shared_bytes_per_block,
                   .sharedMemPerMultiprocessor = gpu->shared_bytes_per_sm,
                   .numSms = 1,
                   .sharedMemPerBlockOptin = gpu->shared_bytes_per_block,
                   .reservedSharedMemPerBlock = gpu->reserved_shared_bytes},
        .function = {.maxThreadsPerBlock = kernel->max_threads ? kernel->max_threads : INT_MAX,
                     .numRegs = kernel->registers,
                     .sharedSizeBytes = kernel->static_shared_bytes,
                     .shmemLimitConfig =
                         kernel->opt_in ? FUNC_SHMEM_LIMIT_OPTIN : FUNC_SHMEM_LIMIT_DEFAULT,
                     .maxDynamicSharedSizeBytes = gpu->shared_bytes_per_block,
                     .numBlockBarriers = kernel->barriers},
        .state = {.carveoutConfig = kernel->carveout},
    };
}

/* The header gives blocks to three kinds of kernel that no compiler makes. */
static bool header_is_wrong(const heddle_gpu *gpu, const heddle_kernel *kernel) {
    return (gpu->major == 3 && gpu->minor == 0 && kernel->registers > 63) ||
           (gpu->major >= 7 && kernel->registers == 256) ||
           (gpu->major >= 7 && kernel->static_shared_bytes > 49152);
}

static heddle_kernel current; /* the header's callback takes no pointer */

static size_t dynamic_bytes(int threads) {
    return (size_t)(current.shared_bytes + current.shared_bytes_per_thread * threads);
}

static void compare_occupancy(const heddle_gpu *gpu, const heddle_kernel *kernel) {
    const toolkit_case c = translate(gpu, kernel);
    cudaOccResult theirs = {0};
    assert_int_equal(cudaOccMaxActiveBlocksPerMultiprocessor(&theirs, &c.device, &c.function,
                                                             &c.state, kernel->threads,
                                                             dynamic_bytes(kernel->threads)),
                     CUDA_OCC_SUCCESS);
    const heddle_occupancy ours = occupancy_of(gpu, *kernel);
    const int32_t *limits = ours.limits;
    assert_for(gpu, kernel, ours.blocks_per_sm == theirs.activeBlocksPerMultiprocessor);
    assert_for(gpu, kernel, limits[HEDDLE_RESOURCE_WARPS] == theirs.blockLimitWarps);
    assert_for(gpu, kernel, limits[HEDDLE_RESOURCE_REGISTERS] == theirs.blockLimitRegs);
    assert_for(gpu, kernel, limits[HEDDLE_RESOURCE_SHARED_MEMORY] == theirs.blockLimitSharedMem);
    assert_for(gpu, kernel, limits[HEDDLE_RESOURCE_BLOCKS] == theirs.blockLimitBlocks);
    assert_for(gpu, kernel, limits[HEDDLE_RESOURCE_BARRIERS] == theirs.blockLimitBarriers);
    assert_for(gpu, kernel, ours.allocated_registers == theirs.allocatedRegistersPerBlock);
    assert_for(gpu, kernel, ours.allocated_shared_bytes == (int)theirs.allocatedSharedMemPerBlock);
}

static void compare_block_size(const heddle_gpu *gpu, const heddle_kernel *drawn) {
    heddle_kernel kernel = *drawn;
    kernel.max_threads = draw(0, 1) ? 0 : kernel.threads;
    const toolkit_case c = translate(gpu, &kernel);
    int blocks = 0, threads = 0;
    assert_int_equal(cudaOccMaxPotentialOccupancyBlockSize(&blocks, &threads, &c.device,
                                                           &c.function, &c.state, dynamic_bytes, 0),
                     CUDA_OCC_SUCCESS);
    heddle_block_size best = HEDDLE_BLOCK_SIZE_INIT;
    assert_int_equal(heddle_best_block_size(gpu, &kernel, NULL, NULL, &best),
                     threads ? HEDDLE_OK : HEDDLE_UNSUPPORTED);
    assert_for(gpu, &kernel, best.threads == threads && best.blocks_per_sm == blocks);
}

static void compare_all(int rounds, void (*compare)(const heddle_gpu *, const heddle_kernel *)) {
    int compared = 0, capabilities = 0;
    for (size_t i = 0; heddle_gpu_capability_name(i); i++) {
        const heddle_gpu gpu = gpu_named(heddle_gpu_capability_name(i));
        if (gpu.major < 3)
            continue;
        capabilities++;
        for (int done = 0; done < rounds;) {
            current = draw_kernel(&gpu);
            if (header_is_wrong(&gpu, &current)) {
                assert_for(&gpu, &current, occupancy_of(&gpu, current).blocks_per_sm == 0);
            } else {
                compare(&gpu, &current);
                done++, compared++;
            }
        }
    }
    print_message("%d configurations on %d capabilities\n", compared, capabilities);
}

TEST(occupancy_and_every_limit) {
    compare_all(80000, compare_occupancy);
}

TEST(best_block_size) {
    compare_all(4000, compare_block_size);
}

/* The header's inverse forgets the reserved bytes, so its own answer fits a block less. */
TEST(available_shared_memory) {
    const heddle_gpu gpu = gpu_named("9.0");
    const heddle_kernel kernel = kernel_of(1024, 32, 0);
    const toolkit_case c = translate(&gpu, &kernel);
    size_t theirs = 0;
    int64_t ours = 0;
    assert_int_equal(
        cudaOccAvailableDynamicSMemPerBlock(&theirs, &c.device, &c.function, &c.state, 2, 1024),
        CUDA_OCC_SUCCESS);
    assert_ok(heddle_max_shared_bytes(&gpu, &kernel, 1, &ours));
    assert_int_equal(ours, 115712);
    assert_in_range(theirs, ours, ours + gpu.reserved_shared_bytes);
    print_message("two blocks on 9.0: %" PRId64 " bytes; the header says %zu\n", ours, theirs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(occupancy_and_every_limit),
        cmocka_unit_test(best_block_size),
        cmocka_unit_test(available_shared_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
