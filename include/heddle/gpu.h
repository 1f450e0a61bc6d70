/* The description of an NVIDIA GPU: the limits that decide how many blocks of a kernel one of its
 * multiprocessors (SMs) holds. It is plain data, and only heddle_gpu_probe() needs a GPU or CUDA.
 * For a chip that Heddle lacks, find its nearest relative and change the members that differ. */
#ifndef HEDDLE_GPU_H
#define HEDDLE_GPU_H

#include "heddle/base.h"

HEDDLE_BEGIN_DECLARATIONS

#define HEDDLE_WARP_THREADS 32

typedef struct heddle_gpu {
    size_t struct_size;
    char name[64];        /* such as "sm_90a", "H100", or what the driver calls it */
    int32_t major, minor; /* the compute capability; no calculation looks at it */
    int32_t sm_count;     /* 0 if unknown, as it is for a bare capability */

    int32_t warps_per_sm, blocks_per_sm;
    int32_t barriers_per_sm; /* 0 if barriers set no limit */
    int32_t threads_per_block;
    int32_t blocks_per_grid; /* along x */

    int32_t registers_per_sm, registers_per_block, registers_per_thread;
    int32_t register_unit; /* a warp gets a multiple of this */
    int32_t partitions;    /* equal parts of the register file; a warp lives in one */
    int32_t warp_unit;     /* against registers_per_block, a block's warps round up to a multiple */

    int32_t shared_bytes_per_sm;
    int32_t least_carveout_bytes;   /* how far the SM can shrink that in favour of its L1 cache */
    int32_t shared_bytes_per_block; /* with opt-in */
    int32_t default_shared_bytes_per_block; /* without */
    int32_t static_shared_bytes_per_block;  /* in __shared__ variables of fixed size */
    int32_t reserved_shared_bytes;          /* what CUDA takes in each block, beyond those three */
    int32_t shared_unit_bytes;              /* a block gets a multiple of this */
} heddle_gpu;

/* clang-format off */
#define HEDDLE_GPU_INIT \
    {sizeof(heddle_gpu), "", 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}
/* clang-format on */

/* Describes a compute capability ("9.0", "90", "sm_90", "sm_90a", "compute_90") or a product
 * ("H100", "NVIDIA GeForce RTX 4090"), in any case. A product also gives the SM count, unless its
 * models differ in that. */
HEDDLE_API heddle_status heddle_gpu_find(const char *name, heddle_gpu *gpu);

/* The capabilities and the products that heddle_gpu_find() knows, by index; NULL past the last. */
HEDDLE_API const char *heddle_gpu_capability_name(size_t index);
HEDDLE_API const char *heddle_gpu_product_name(size_t index);

/* Describes CUDA device number `device`. Whatever its driver can report is taken from the driver,
 * and the rest from the newest known capability that is not newer than the device's. Initialises
 * the driver, but creates no context. Returns HEDDLE_UNSUPPORTED without a driver or a GPU. */
HEDDLE_API heddle_status heddle_gpu_probe(int device, heddle_gpu *gpu);

/* ---- The integer members by name, for tools and bindings ---- */

/* NULL for an index past the last. */
HEDDLE_API const char *heddle_gpu_limit_name(size_t index);

HEDDLE_API heddle_status heddle_gpu_get_limit(const heddle_gpu *gpu, const char *name,
                                              int64_t *value);
HEDDLE_API heddle_status heddle_gpu_set_limit(heddle_gpu *gpu, const char *name, int64_t value);

HEDDLE_END_DECLARATIONS

#endif
