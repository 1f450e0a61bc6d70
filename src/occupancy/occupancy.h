/* Occupancy for the rest of the library, without the checks and copies of the public calls. */
#ifndef HD_OCCUPANCY_OCCUPANCY_H
#define HD_OCCUPANCY_OCCUPANCY_H

#include "heddle/occupancy.h"

/* Whether a call can do without the kernel's block size. The value is the least that it takes. */
typedef enum {
    HD_THREADS_OPTIONAL = 0,
    HD_THREADS_REQUIRED = 1,
} hd_threads_rule;

/* Copies a caller's kernel and checks it. */
heddle_status hd_import_kernel(const heddle_kernel *theirs, hd_threads_rule rule,
                               heddle_kernel *kernel);

/* Both arguments must have been checked. */
heddle_occupancy hd_occupancy(const heddle_gpu *gpu, const heddle_kernel *kernel);

/* Returns HEDDLE_UNSUPPORTED, with the reason, if the occupancy is no blocks at all. */
heddle_status hd_check_launchable(const heddle_gpu *gpu, const heddle_occupancy *occupancy);

static inline int64_t hd_dynamic_shared_bytes(const heddle_kernel *kernel) {
    return kernel->shared_bytes + kernel->shared_bytes_per_thread * kernel->threads;
}

#endif
