/* Planning for operations that run on a CPU or a GPU: the target, and the GPU's launches. */
#ifndef HD_PLAN_DEVICE_H
#define HD_PLAN_DEVICE_H

#include "heddle/occupancy.h"
#include "machine/gpu.h"
#include "plan/explain.h"

enum {
    HD_PORTABLE_CLUSTER_BLOCKS = 8 /* a kernel must be allowed to have more */
};

/* Like a hd_target, it can be part of a cache key. */
typedef struct {
    hd_target target; /* for a GPU, only the algorithm and the workspace cap are set */
    heddle_gpu gpu;
    int cluster_blocks; /* the most in a cluster; 1 where there are no clusters */
    bool on_gpu;
    bool guessed_sm_count; /* the GPU is a bare capability */
    bool is_part;          /* of a caller's GPU: what the context of a run has */
} hd_device;

heddle_status hd_device_from_options(const heddle_plan_options *options, hd_device *device);

/* Fails for a GPU that is older than the kernels. */
heddle_status hd_check_capability(const heddle_gpu *gpu);

/* Like hd_context_for_target(), for either kind of device. */
heddle_status hd_context_for_device(const hd_device *device, const heddle_context *theirs,
                                    heddle_context *context);

typedef struct {
    const char *module; /* the source's path below src/ */
    char kernel[48];
    int registers, static_shared_bytes; /* the most that the compiler may give it */
    int64_t blocks;
    int threads, shared_bytes;
    int cluster_blocks; /* 0 or 1 without clusters */
    bool cooperative;   /* its blocks are all resident, and may wait for each other */

    /* From capability 9.0, it may start before the launch ahead of it has ended. The kernel must
     * then call await_launch_ahead() before it touches memory. */
    bool starts_early;
} hd_launch;

heddle_occupancy hd_launch_occupancy(const heddle_gpu *gpu, const hd_launch *launch);

/* The blocks that the whole GPU holds at once: 0 if it cannot launch them. */
int64_t hd_resident_blocks(const heddle_gpu *gpu, const hd_launch *launch);

/* The cost of a launch that moves so many bytes, in an SM's clock cycles. */
double hd_launch_cycles(const heddle_gpu *gpu, const hd_launch *launch, double bytes);

/* The headline about the machine, and a section on a launch. */
void hd_explain_device(heddle_explanation *explanation, const hd_device *device);
void hd_explain_launch(heddle_explanation *explanation, const heddle_gpu *gpu,
                       const hd_launch *launch);

#endif
