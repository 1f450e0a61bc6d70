#include "plan/device.h"

#include "base/arithmetic.h"
#include "occupancy/occupancy.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    OLDEST_MAJOR = 8,
    GUESSED_SM_COUNT = 108, /* an A100's */
};

/* An H100's: the cycles of an empty launch, and the bytes per cycle that an SM gets from memory
 * when all of them ask, and when few do. */
static const double launch_cycles = 4000, shared_bandwidth = 13, lone_bandwidth = 32;

heddle_status hd_check_capability(const heddle_gpu *gpu) {
    if (gpu->major < OLDEST_MAJOR)
        return HD_FAIL(HEDDLE_UNSUPPORTED,
                       "%s has compute capability %d.%d, but Heddle's kernels need %d.0 or later",
                       gpu->name, gpu->major, gpu->minor, OLDEST_MAJOR);
    return HEDDLE_OK;
}

/* That of the capability's largest chips. Each run asks the driver whether its own has as much. */
static int largest_cluster(const heddle_gpu *gpu) {
    if (gpu->major < 9)
        return 1;
    return gpu->major <= 10 ? 2 * HD_PORTABLE_CLUSTER_BLOCKS : HD_PORTABLE_CLUSTER_BLOCKS;
}

heddle_status hd_device_from_options(const heddle_plan_options *options, hd_device *device) {
    memset(device, 0, sizeof *device);
    if (!options->gpu)
        return hd_target_from_options(options, &device->target);

    HD_TRY(hd_import_gpu(options->gpu, &device->gpu));
    HD_TRY(hd_check_capability(&device->gpu));
    device->on_gpu = true;
    device->cluster_blocks = largest_cluster(&device->gpu);
    device->guessed_sm_count = !device->gpu.sm_count;
    if (device->guessed_sm_count)
        device->gpu.sm_count = GUESSED_SM_COUNT;
    hd_target_set_limits(&device->target, options);
    return HEDDLE_OK;
}

heddle_status hd_context_for_device(const hd_device *device, const heddle_context *theirs,
                                    heddle_context *context) {
    if (!device->on_gpu)
        return hd_context_for_target(&device->target, theirs, context);
    *context = (heddle_context)HEDDLE_CONTEXT_INIT;
    return hd_import_struct("context", context, theirs);
}

heddle_occupancy hd_launch_occupancy(const heddle_gpu *gpu, const hd_launch *launch) {
    heddle_kernel kernel = HEDDLE_KERNEL_INIT;
    kernel.threads = launch->threads;
    kernel.registers = launch->registers;
    kernel.shared_bytes = launch->shared_bytes;
    kernel.static_shared_bytes = launch->static_shared_bytes;
    return hd_occupancy(gpu, &kernel);
}

int64_t hd_resident_blocks(const heddle_gpu *gpu, const hd_launch *launch) {
    return (int64_t)hd_launch_occupancy(gpu, launch).blocks_per_sm * gpu->sm_count;
}

double hd_launch_cycles(const heddle_gpu *gpu, const hd_launch *launch, double bytes) {
    const double bandwidth =
        fmin(shared_bandwidth * gpu->sm_count, lone_bandwidth * (double)launch->blocks);
    /* A lone block leaves its SM's loads idle whenever its threads wait for each other. */
    const double stalls = hd_launch_occupancy(gpu, launch).blocks_per_sm == 1 ? 1.25 : 1;
    return launch_cycles + bytes / bandwidth * stalls;
}

void hd_explain_device(heddle_explanation *explanation, const hd_device *device) {
    const heddle_gpu *gpu = &device->gpu;
    if (device->on_gpu)
        hd_explain_headline(explanation, "Machine:   %s, compute capability %d.%d, %d SMs%s",
                            gpu->name, gpu->major, gpu->minor, gpu->sm_count,
                            device->guessed_sm_count ? " (assumed)" : "");
    else
        hd_explain_machine(explanation);
}

void hd_explain_launch(heddle_explanation *explanation, const heddle_gpu *gpu,
                       const hd_launch *launch) {
    const heddle_occupancy occupancy = hd_launch_occupancy(gpu, launch);
    char limits[96] = "";
    for (heddle_resource resource = 0; heddle_resource_name(resource); resource++)
        if (occupancy.limits[resource] == occupancy.blocks_per_sm)
            snprintf(limits + strlen(limits), sizeof limits - strlen(limits), "%s%s",
                     *limits ? " and " : "", heddle_resource_name(resource));

    hd_explain_section(explanation, "launch");
    hd_explain_noted(explanation, "blocks", launch->blocks, "%.2f waves of %s",
                     (double)launch->blocks / occupancy.blocks_per_sm / gpu->sm_count,
                     launch->kernel);
    hd_explain_value(explanation, "threads_per_block", launch->threads);
    hd_explain_noted(explanation, "registers", launch->registers, "at most");
    hd_explain_value(explanation, "shared_bytes",
                     launch->shared_bytes + launch->static_shared_bytes);
    hd_explain_value(explanation, "blocks_per_sm", occupancy.blocks_per_sm);
    hd_explain_noted(explanation, "occupancy_percent", lround(100 * occupancy.fraction),
                     "limited by %s", limits);
}
