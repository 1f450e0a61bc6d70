/* Which kernels of a log go with which GPUs. */
#ifndef CLI_OCCUPANCY_SELECT_H
#define CLI_OCCUPANCY_SELECT_H

#include "cli/occupancy/report.h"

enum {
    MAX_GPUS = 128,
    MAX_CHANGES = 64,
};

/* The GPUs that the flags name, and the limits that they change in any GPU. */
typedef struct {
    heddle_gpu gpus[MAX_GPUS];
    size_t count;
    struct {
        char name[64];
        int64_t value;
    } changes[MAX_CHANGES];
    size_t change_count;
} gpu_choice;

void change_limits(const gpu_choice *choice, heddle_gpu *gpu);

/* Adds the catalog's kernels whose names contain `filter`, launched as `launch` says. With no GPU
 * chosen, each build is judged on its own target; otherwise each GPU gets the builds that CUDA
 * would load on it. Fails if that leaves a GPU, or the report, without a kernel. */
void report_catalog(report *r, const catalog *found, const char *filter, const gpu_choice *choice,
                    heddle_kernel launch);

#endif
