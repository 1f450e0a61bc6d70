/* Occupancy: how many blocks of a CUDA kernel an SM holds at once, what limits that, and what would
 * raise it. These calls are pure arithmetic, and cheap enough to make at every launch.
 *
 *   heddle_gpu gpu = HEDDLE_GPU_INIT;
 *   heddle_kernel kernel = HEDDLE_KERNEL_INIT;
 *   heddle_occupancy occupancy = HEDDLE_OCCUPANCY_INIT;
 *   kernel.threads = 256;
 *   kernel.registers = 72;
 *   if (heddle_gpu_find("H100", &gpu) || heddle_kernel_occupancy(&gpu, &kernel, &occupancy))
 *       fprintf(stderr, "%s\n", heddle_error_message());
 */
#ifndef HEDDLE_OCCUPANCY_H
#define HEDDLE_OCCUPANCY_H

#include "heddle/gpu.h"

HEDDLE_BEGIN_DECLARATIONS

/* ---- Describe a kernel ---- */

/* A count past these is an error. One that is merely too much for the GPU gives 0 blocks. */
#define HEDDLE_KERNEL_MAX_THREADS 16384
#define HEDDLE_KERNEL_MAX_REGISTERS 1024
#define HEDDLE_KERNEL_MAX_SHARED_BYTES 268435456
#define HEDDLE_KERNEL_MAX_SHARED_BYTES_PER_THREAD 65536
#define HEDDLE_KERNEL_MAX_BARRIERS 16

#define HEDDLE_NO_CARVEOUT (-1)

/* What one block needs. */
typedef struct heddle_kernel {
    size_t struct_size;
    int64_t threads;
    int64_t max_threads; /* its __launch_bounds__; 0 if it has none */
    int64_t registers;   /* per thread */

    int64_t shared_bytes;            /* dynamic shared memory, as given at the launch */
    int64_t shared_bytes_per_thread; /* more of that, for each thread of the block */
    int64_t static_shared_bytes;     /* as the compiler reports it */

    int64_t barriers; /* __syncthreads() is one, and each other named barrier one more */

    /* The percentage of the SM's shared memory that the kernel prefers, leaving the rest to the L1
     * cache. It rounds up to a size that the chip has and that holds one block. */
    int64_t carveout;

    /* Whether the program raises cudaFuncAttributeMaxDynamicSharedMemorySize when it must. */
    bool opt_in;
} heddle_kernel;

/* clang-format off */
#define HEDDLE_KERNEL_INIT {sizeof(heddle_kernel), 0, 0, 0, 0, 0, 0, 1, HEDDLE_NO_CARVEOUT, true}
/* clang-format on */

/* ---- Its occupancy ---- */

typedef enum heddle_resource {
    HEDDLE_RESOURCE_WARPS = 0,
    HEDDLE_RESOURCE_REGISTERS = 1,
    HEDDLE_RESOURCE_SHARED_MEMORY = 2,
    HEDDLE_RESOURCE_BLOCKS = 3,
    HEDDLE_RESOURCE_BARRIERS = 4,
} heddle_resource;

#define HEDDLE_MAX_RESOURCES 8
#define HEDDLE_UNLIMITED INT32_MAX

/* "warps", "registers", "shared_memory", "blocks" or "barriers"; NULL for any other value. */
HEDDLE_API const char *heddle_resource_name(heddle_resource resource);

typedef struct heddle_occupancy {
    size_t struct_size;
    int32_t blocks_per_sm, warps_per_sm;
    double fraction; /* of the warps that the SM could hold */

    /* By heddle_resource: the blocks that each would allow on its own, or HEDDLE_UNLIMITED. Those
     * that equal blocks_per_sm are the ones that bind. */
    int32_t limits[HEDDLE_MAX_RESOURCES];

    int32_t allocated_registers;    /* to one block, after rounding */
    int32_t allocated_shared_bytes; /* likewise, and with the reserved bytes */
    int32_t carveout_bytes;         /* the SM's shared memory that the blocks divide */
    bool needs_opt_in;              /* the block passes the default limit on shared memory */

    /* NULL if the kernel can launch. If not, blocks_per_sm is 0, this is a constant string such as
     * "too many registers per block", and the two numbers are in the unit that it names. */
    const char *reason;
    int64_t needed, allowed;
} heddle_occupancy;

/* clang-format off */
#define HEDDLE_OCCUPANCY_INIT {sizeof(heddle_occupancy), 0, 0, 0, {0}, 0, 0, 0, false, NULL, 0, 0}
/* clang-format on */

HEDDLE_API heddle_status heddle_kernel_occupancy(const heddle_gpu *gpu, const heddle_kernel *kernel,
                                                 heddle_occupancy *occupancy);

/* ---- What to change ----
 *
 * Where a question has no answer, these return HEDDLE_UNSUPPORTED and say what is in the way. */

typedef struct heddle_block_size {
    size_t struct_size;
    int32_t threads;
    int32_t blocks_per_sm, warps_per_sm;
    bool better; /* it keeps more warps on the SM than the kernel's present size does */
    double fraction;
} heddle_block_size;

/* clang-format off */
#define HEDDLE_BLOCK_SIZE_INIT {sizeof(heddle_block_size), 0, 0, 0, false, 0}
/* clang-format on */

/* Gives the dynamic shared memory of a block of `threads` threads. */
typedef int64_t heddle_shared_bytes_function(int64_t threads, void *argument);

/* The block size that keeps the most threads on an SM, and among equals the largest, as CUDA
 * chooses. kernel->threads may be 0 if there is no present size. Unless `shared_bytes` is NULL,
 * its results take the place of kernel->shared_bytes. */
HEDDLE_API heddle_status heddle_best_block_size(const heddle_gpu *gpu, const heddle_kernel *kernel,
                                                heddle_shared_bytes_function *shared_bytes,
                                                void *argument, heddle_block_size *best);

/* The largest kernel->registers, or kernel->shared_bytes, at which the occupancy is still `target`
 * (above 0, at most 1) or more. That member need not be set; the others stay as they are. */
HEDDLE_API heddle_status heddle_max_registers(const heddle_gpu *gpu, const heddle_kernel *kernel,
                                              double target, int64_t *registers);
HEDDLE_API heddle_status heddle_max_shared_bytes(const heddle_gpu *gpu, const heddle_kernel *kernel,
                                                 double target, int64_t *shared_bytes);

/* The kernel after the smallest change that fits at least one more block on an SM, or that lets it
 * launch at all. Only members that are in the way change, each by no more than it must. The block
 * shrinks only if warps are the limit, opting in and a larger carve-out come before any cut in
 * shared memory, and dynamic memory is cut before static. */
HEDDLE_API heddle_status heddle_gain_block(const heddle_gpu *gpu, const heddle_kernel *kernel,
                                           heddle_kernel *changed);

HEDDLE_END_DECLARATIONS

#endif
