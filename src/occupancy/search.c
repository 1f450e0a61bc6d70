/* The inverse questions. Each is a search over hd_occupancy(), so the rules stand there alone. */
#include "base/arithmetic.h"
#include "base/status.h"
#include "machine/gpu.h"
#include "occupancy/occupancy.h"

#include <stdlib.h>

static bool fits(const heddle_gpu *gpu, const heddle_kernel *kernel, int64_t blocks) {
    return hd_occupancy(gpu, kernel).blocks_per_sm >= blocks;
}

/* Moves `*member` of a kernel that fits `blocks` blocks as far towards `goal` as keeps that so.
 * Bisection works because the block count is monotonic in every member. */
static void stretch(const heddle_gpu *gpu, heddle_kernel *kernel, int64_t blocks, int64_t *member,
                    int64_t goal) {
    int64_t good = *member, bad = goal < good ? goal - 1 : goal + 1;
    while (llabs(bad - good) > 1) {
        *member = (good + bad) / 2;
        if (fits(gpu, kernel, blocks))
            good = *member;
        else
            bad = *member;
    }
    *member = good;
}

static const char *binding_resource(const heddle_occupancy *occupancy) {
    heddle_resource resource = HEDDLE_RESOURCE_WARPS;
    while (occupancy->limits[resource] != occupancy->blocks_per_sm)
        resource++;
    return heddle_resource_name(resource);
}

/* Raises `*member` from its least value to the most, up to `cap`, that reaches `target`. */
static heddle_status maximise(const heddle_gpu *gpu, heddle_kernel *kernel, double target,
                              int64_t *member, int64_t cap, int64_t *answer) {
    if (!(target > 0 && target <= 1))
        return HD_FAIL(HEDDLE_INVALID, "target is %g, but must be above 0 and at most 1", target);
    const heddle_occupancy most = hd_occupancy(gpu, kernel);
    HD_TRY(hd_check_launchable(gpu, &most));
    if (most.fraction < target)
        return HD_FAIL(HEDDLE_UNSUPPORTED,
                       "target is %g, but the limit on %s holds this kernel to %g on %s", target,
                       binding_resource(&most), most.fraction, gpu->name);

    /* The same division as in hd_occupancy(), so that any fraction of its own is met exactly. */
    const int32_t warps_per_block = most.warps_per_sm / most.blocks_per_sm;
    int32_t blocks = 1;
    while ((double)(blocks * warps_per_block) / gpu->warps_per_sm < target)
        blocks++;
    stretch(gpu, kernel, blocks, member, cap);
    *answer = *member;
    return HEDDLE_OK;
}

heddle_status heddle_max_registers(const heddle_gpu *their_gpu, const heddle_kernel *their_kernel,
                                   double target, int64_t *registers) {
    heddle_gpu gpu;
    heddle_kernel kernel, lean = HEDDLE_KERNEL_INIT;
    HD_REQUIRE(registers);
    HD_TRY(hd_import_gpu(their_gpu, &gpu));
    HD_TRY(hd_import_struct("kernel", &lean, their_kernel));
    lean.registers = 1;
    HD_TRY(hd_import_kernel(their_kernel ? &lean : NULL, HD_THREADS_REQUIRED, &kernel));
    return maximise(&gpu, &kernel, target, &kernel.registers, gpu.registers_per_thread, registers);
}

heddle_status heddle_max_shared_bytes(const heddle_gpu *their_gpu,
                                      const heddle_kernel *their_kernel, double target,
                                      int64_t *shared_bytes) {
    heddle_gpu gpu;
    heddle_kernel kernel;
    HD_REQUIRE(shared_bytes);
    HD_TRY(hd_import_gpu(their_gpu, &gpu));
    HD_TRY(hd_import_kernel(their_kernel, HD_THREADS_REQUIRED, &kernel));
    kernel.shared_bytes = 0;
    return maximise(&gpu, &kernel, target, &kernel.shared_bytes, gpu.shared_bytes_per_block,
                    shared_bytes);
}

/* Starts from the leanest kernel there is, and gives each member back as much of its value as
 * still fits, beginning with those that are hardest to do without. */
heddle_status heddle_gain_block(const heddle_gpu *their_gpu, const heddle_kernel *their_kernel,
                                heddle_kernel *changed) {
    heddle_gpu gpu;
    heddle_kernel kernel;
    HD_TRY(hd_import_gpu(their_gpu, &gpu));
    HD_TRY(hd_import_kernel(their_kernel, HD_THREADS_REQUIRED, &kernel));
    const int64_t blocks = hd_occupancy(&gpu, &kernel).blocks_per_sm + 1;

    heddle_kernel lean = HEDDLE_KERNEL_INIT;
    lean.threads = lean.registers = 1;
    lean.barriers = 0;
    lean.max_threads = kernel.max_threads;
    const heddle_occupancy most = hd_occupancy(&gpu, &lean);
    if (most.blocks_per_sm < blocks)
        return HD_FAIL(HEDDLE_UNSUPPORTED, "the limit on %s holds any kernel to %d blocks on %s",
                       binding_resource(&most), most.blocks_per_sm, gpu.name);

    stretch(&gpu, &lean, blocks, &lean.threads, kernel.threads);
    stretch(&gpu, &lean, blocks, &lean.registers, kernel.registers);
    stretch(&gpu, &lean, blocks, &lean.barriers, kernel.barriers);
    stretch(&gpu, &lean, blocks, &lean.static_shared_bytes, kernel.static_shared_bytes);
    stretch(&gpu, &lean, blocks, &lean.shared_bytes_per_thread, kernel.shared_bytes_per_thread);
    stretch(&gpu, &lean, blocks, &lean.shared_bytes, kernel.shared_bytes);
    if (kernel.carveout != HEDDLE_NO_CARVEOUT) {
        lean.carveout = 100;
        stretch(&gpu, &lean, blocks, &lean.carveout, kernel.carveout);
    }
    lean.opt_in = kernel.opt_in || hd_occupancy(&gpu, &lean).needs_opt_in;
    return hd_export_struct("changed", changed, &lean);
}

static heddle_status resize(heddle_kernel *kernel, int64_t threads,
                            heddle_shared_bytes_function *shared_bytes, void *argument) {
    kernel->threads = threads;
    if (shared_bytes)
        kernel->shared_bytes = shared_bytes(threads, argument);
    return hd_check_range("shared_bytes", kernel->shared_bytes, 0, HEDDLE_KERNEL_MAX_SHARED_BYTES);
}

heddle_status heddle_best_block_size(const heddle_gpu *their_gpu, const heddle_kernel *their_kernel,
                                     heddle_shared_bytes_function *shared_bytes, void *argument,
                                     heddle_block_size *best) {
    heddle_gpu gpu;
    heddle_kernel kernel;
    HD_TRY(hd_import_gpu(their_gpu, &gpu));
    HD_TRY(hd_import_kernel(their_kernel, HD_THREADS_OPTIONAL, &kernel));

    int32_t present_warps = 0;
    if (kernel.threads) {
        HD_TRY(resize(&kernel, kernel.threads, shared_bytes, argument));
        present_warps = hd_occupancy(&gpu, &kernel).warps_per_sm;
    }

    /* The largest size allowed, then each multiple of a warp below it. */
    const int64_t bound = kernel.max_threads ? kernel.max_threads : gpu.threads_per_block;
    heddle_block_size found = HEDDLE_BLOCK_SIZE_INIT;
    heddle_occupancy trial = HEDDLE_OCCUPANCY_INIT;
    for (int32_t threads = (int32_t)hd_min(bound, gpu.threads_per_block); threads > 0;
         threads = (int32_t)hd_round_down(threads - 1, HEDDLE_WARP_THREADS)) {
        HD_TRY(resize(&kernel, threads, shared_bytes, argument));
        trial = hd_occupancy(&gpu, &kernel);
        if (threads * trial.blocks_per_sm > found.threads * found.blocks_per_sm) {
            found.threads = threads;
            found.blocks_per_sm = trial.blocks_per_sm;
            found.warps_per_sm = trial.warps_per_sm;
            found.fraction = trial.fraction;
            found.better = trial.warps_per_sm > present_warps;
        }
    }
    return found.threads ? hd_export_struct("best", best, &found)
                         : hd_check_launchable(&gpu, &trial);
}
