/* Where candidates are timed: a device, with tensors and a workspace that they all share. */
#ifndef HD_TUNE_TESTBED_H
#define HD_TUNE_TESTBED_H

#include "plan/plan.h"

/* A device is a CUDA device's number, or this. */
enum {
    HD_CPU = -1
};

typedef struct {
    int device;
    hd_trial trial;
    void *ballast; /* on a CPU, for cold weights: reading it empties the caches */
    int64_t ballast_bytes;
} hd_testbed;

/* The device that is the plan's machine; HEDDLE_UNSUPPORTED if this process has none. */
heddle_status hd_find_device(const hd_plan *plan, int *device);

/* Close it even if this fails. */
heddle_status hd_testbed_open(const hd_plan *plan, int device, size_t workspace_bytes,
                              hd_testbed *testbed);
void hd_testbed_close(hd_testbed *testbed);

/* Times one run, which is not logged. `prepared` is what the operation has prepared for this plan.
 * On a GPU, and for cold weights, the caches are emptied first. */
heddle_status hd_testbed_time(const hd_testbed *testbed, const hd_plan *plan, void *prepared,
                              double *seconds);

#endif
