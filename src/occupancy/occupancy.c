/* The blocks that each resource of an SM allows, and the least of them. */
#include "occupancy/occupancy.h"

#include "base/arithmetic.h"
#include "base/status.h"
#include "machine/gpu.h"

/* Divisions are much of a query's time, and every real chip's units are powers of two. */
static int32_t round_up(int32_t value, int32_t unit) {
    return unit & (unit - 1) ? (int32_t)hd_round_up(value, unit) : (value + unit - 1) & -unit;
}

static int32_t warps_per_block(const heddle_kernel *kernel) {
    return (int32_t)hd_divide_up(kernel->threads, HEDDLE_WARP_THREADS);
}

/* Whether the block needs more than is allowed. The first such excess is the reason given. */
static bool exceeds(heddle_occupancy *result, int64_t needed, int64_t allowed, const char *reason) {
    if (needed > allowed && !result->reason) {
        result->reason = reason;
        result->needed = needed;
        result->allowed = allowed;
    }
    return needed > allowed;
}

static int32_t warp_limit(const heddle_gpu *gpu, const heddle_kernel *kernel,
                          heddle_occupancy *result) {
    const int64_t bound = kernel->max_threads ? kernel->max_threads : kernel->threads;
    const int32_t warps = warps_per_block(kernel);
    if (exceeds(result, kernel->threads, gpu->threads_per_block, "too many threads per block") ||
        exceeds(result, kernel->threads, bound, "too many threads for the launch bounds") ||
        exceeds(result, warps, gpu->warps_per_sm, "too many warps for an SM"))
        return 0;
    return gpu->warps_per_sm / warps;
}

/* No warp can use what is left over in each partition, so warps are counted there first. */
static int32_t register_limit(const heddle_gpu *gpu, const heddle_kernel *kernel,
                              heddle_occupancy *result) {
    const int32_t registers = (int32_t)kernel->registers, warps = warps_per_block(kernel);
    const int32_t per_warp = round_up(registers * HEDDLE_WARP_THREADS, gpu->register_unit);
    const int32_t charged = per_warp * round_up(warps, gpu->warp_unit);
    const int32_t room = gpu->registers_per_sm / (gpu->partitions * per_warp) * gpu->partitions;
    result->allocated_registers = per_warp * warps;
    if (exceeds(result, registers, gpu->registers_per_thread, "too many registers per thread") ||
        exceeds(result, charged, gpu->registers_per_block, "too many registers per block") ||
        exceeds(result, warps, room, "too many warps for an SM's registers"))
        return 0;
    return room / warps;
}

/* Every chip that can trade shared memory for L1 cache does so in these steps, between its own
 * least and greatest size. */
static int32_t carveout_bytes(const heddle_gpu *gpu, int64_t percent, int32_t block_bytes) {
    static const int32_t steps_kib[] = {0, 8, 16, 32, 64, 100, 132, 164, 196, 228, INT32_MAX};
    const int64_t all = gpu->shared_bytes_per_sm;
    const int64_t preferred = percent == HEDDLE_NO_CARVEOUT ? all : percent * all / 100;
    const int64_t wanted = hd_max(hd_max(preferred, block_bytes), gpu->least_carveout_bytes);
    const int32_t wanted_kib = (int32_t)hd_divide_up(wanted, 1024);
    size_t too_small = 0;
    for (size_t i = 0; i < HD_COUNT(steps_kib); i++)
        too_small += steps_kib[i] < wanted_kib;
    return (int32_t)hd_min(all, INT64_C(1024) * steps_kib[too_small]);
}

static int32_t shared_limit(const heddle_gpu *gpu, const heddle_kernel *kernel,
                            heddle_occupancy *result) {
    const int32_t used = (int32_t)(kernel->static_shared_bytes + hd_dynamic_shared_bytes(kernel));
    const int32_t allocated = round_up(used + gpu->reserved_shared_bytes, gpu->shared_unit_bytes);
    /* The driver itself opts in for a kernel whose static memory passes the default. */
    const int32_t by_default = kernel->static_shared_bytes > gpu->default_shared_bytes_per_block
                                   ? gpu->shared_bytes_per_block
                                   : gpu->default_shared_bytes_per_block;
    result->allocated_shared_bytes = allocated;
    result->carveout_bytes = carveout_bytes(gpu, kernel->carveout, allocated);
    result->needs_opt_in = used > by_default && used <= gpu->shared_bytes_per_block;
    if (exceeds(result, used, gpu->shared_bytes_per_block,
                "too many bytes of shared memory per block") ||
        exceeds(result, kernel->static_shared_bytes, gpu->static_shared_bytes_per_block,
                "too many bytes of static shared memory") ||
        exceeds(result, used, kernel->opt_in ? used : by_default,
                "too many bytes of shared memory without opting in") ||
        exceeds(result, allocated, gpu->shared_bytes_per_sm,
                "too many bytes of shared memory for an SM"))
        return 0;
    return allocated ? result->carveout_bytes / allocated : HEDDLE_UNLIMITED;
}

static int32_t barrier_limit(const heddle_gpu *gpu, const heddle_kernel *kernel,
                             heddle_occupancy *result) {
    if (!gpu->barriers_per_sm || !kernel->barriers)
        return HEDDLE_UNLIMITED;
    if (exceeds(result, kernel->barriers, gpu->barriers_per_sm, "too many barriers for an SM"))
        return 0;
    return gpu->barriers_per_sm / (int32_t)kernel->barriers;
}

static void apply_limit(heddle_occupancy *result, heddle_resource resource, int32_t blocks) {
    result->limits[resource] = blocks;
    result->blocks_per_sm = (int32_t)hd_min(result->blocks_per_sm, blocks);
}

static void calculate(const heddle_gpu *gpu, const heddle_kernel *kernel,
                      heddle_occupancy *result) {
    result->reason = NULL;
    result->needed = result->allowed = 0;
    for (int i = 0; i < HEDDLE_MAX_RESOURCES; i++)
        result->limits[i] = HEDDLE_UNLIMITED;
    result->blocks_per_sm = HEDDLE_UNLIMITED;
    apply_limit(result, HEDDLE_RESOURCE_WARPS, warp_limit(gpu, kernel, result));
    apply_limit(result, HEDDLE_RESOURCE_REGISTERS, register_limit(gpu, kernel, result));
    apply_limit(result, HEDDLE_RESOURCE_SHARED_MEMORY, shared_limit(gpu, kernel, result));
    apply_limit(result, HEDDLE_RESOURCE_BLOCKS, gpu->blocks_per_sm);
    apply_limit(result, HEDDLE_RESOURCE_BARRIERS, barrier_limit(gpu, kernel, result));
    result->warps_per_sm = result->blocks_per_sm * warps_per_block(kernel);
    result->fraction = (double)result->warps_per_sm / gpu->warps_per_sm;
}

heddle_occupancy hd_occupancy(const heddle_gpu *gpu, const heddle_kernel *kernel) {
    heddle_occupancy result = HEDDLE_OCCUPANCY_INIT;
    calculate(gpu, kernel, &result);
    return result;
}

heddle_status hd_check_launchable(const heddle_gpu *gpu, const heddle_occupancy *occupancy) {
    if (!occupancy->reason)
        return HEDDLE_OK;
    return HD_FAIL(HEDDLE_UNSUPPORTED,
                   "the kernel cannot launch on %s: %s (%" PRId64 ", at most %" PRId64 ")",
                   gpu->name, occupancy->reason, occupancy->needed, occupancy->allowed);
}

heddle_status hd_import_kernel(const heddle_kernel *theirs, hd_threads_rule rule,
                               heddle_kernel *kernel) {
    if (!theirs)
        return HD_FAIL(HEDDLE_INVALID, "kernel is NULL");
    *kernel = (heddle_kernel)HEDDLE_KERNEL_INIT;
    HD_TRY(hd_import_struct("kernel", kernel, theirs));
    const struct {
        const char *name;
        int64_t value, least, most;
    } members[] = {
        {"threads", kernel->threads, rule, HEDDLE_KERNEL_MAX_THREADS},
        {"max_threads", kernel->max_threads, 0, HEDDLE_KERNEL_MAX_THREADS},
        {"registers", kernel->registers, 1, HEDDLE_KERNEL_MAX_REGISTERS},
        {"shared_bytes", kernel->shared_bytes, 0, HEDDLE_KERNEL_MAX_SHARED_BYTES},
        {"shared_bytes_per_thread", kernel->shared_bytes_per_thread, 0,
         HEDDLE_KERNEL_MAX_SHARED_BYTES_PER_THREAD},
        {"static_shared_bytes", kernel->static_shared_bytes, 0, HEDDLE_KERNEL_MAX_SHARED_BYTES},
        {"barriers", kernel->barriers, 0, HEDDLE_KERNEL_MAX_BARRIERS},
        {"carveout", kernel->carveout, HEDDLE_NO_CARVEOUT, 100},
    };
#pragma GCC unroll 8
    for (size_t i = 0; i < HD_COUNT(members); i++)
        if (members[i].value < members[i].least || members[i].value > members[i].most)
            return hd_check_range(members[i].name, members[i].value, members[i].least,
                                  members[i].most);
    return HEDDLE_OK;
}

heddle_status heddle_kernel_occupancy(const heddle_gpu *their_gpu,
                                      const heddle_kernel *their_kernel,
                                      heddle_occupancy *occupancy) {
    heddle_gpu gpu;
    heddle_kernel kernel;
    HD_TRY(hd_import_gpu(their_gpu, &gpu));
    HD_TRY(hd_import_kernel(their_kernel, HD_THREADS_REQUIRED, &kernel));
    /* In place if the sizes allow: copying what was just written stalls the CPU. */
    if (occupancy && occupancy->struct_size == sizeof *occupancy) {
        calculate(&gpu, &kernel, occupancy);
        return HEDDLE_OK;
    }
    const heddle_occupancy result = hd_occupancy(&gpu, &kernel);
    return hd_export_struct("occupancy", occupancy, &result);
}

const char *heddle_resource_name(heddle_resource resource) {
    static const char *const names[] = {"warps", "registers", "shared_memory", "blocks",
                                        "barriers"};
    return (unsigned)resource < HD_COUNT(names) ? names[resource] : NULL;
}
