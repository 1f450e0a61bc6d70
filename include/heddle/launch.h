/* The shapes of CUDA launches: grids, load widths, and rows per block.
 *
 * The calls that take a GPU need its sm_count, and return HEDDLE_UNSUPPORTED, with the reason, for
 * a kernel that cannot launch on it. */
#ifndef HEDDLE_LAUNCH_H
#define HEDDLE_LAUNCH_H

#include "heddle/occupancy.h"

HEDDLE_BEGIN_DECLARATIONS

/* No count of elements, loads or bytes may pass this. */
#define HEDDLE_LAUNCH_MAX_ELEMENTS (INT64_C(1) << 60)

/* ---- How a given grid fills the GPU ---- */

/* A wave is as many blocks as the whole GPU holds at once. */
typedef struct heddle_waves {
    size_t struct_size;
    int64_t waves; /* counting the last one, full or not */
    int64_t blocks_per_wave, last_wave_blocks;
    double last_wave_idle; /* the share of the last wave's places that stay empty */
    double fraction;       /* the occupancy over all SMs and waves, if blocks take equally long */
    bool too_few_blocks;   /* less than one wave: the grid is the limit, not the kernel */
} heddle_waves;

/* clang-format off */
#define HEDDLE_WAVES_INIT {sizeof(heddle_waves), 0, 0, 0, 0, 0, false}
/* clang-format on */

HEDDLE_API heddle_status heddle_grid_waves(const heddle_gpu *gpu, const heddle_kernel *kernel,
                                           int64_t blocks, heddle_waves *waves);

/* ---- Grid-stride loops ---- */

typedef struct heddle_launch {
    size_t struct_size;
    int64_t blocks, threads;
    int64_t shared_bytes;        /* the dynamic shared memory to launch with */
    int64_t elements_per_thread; /* the most that any thread takes */
} heddle_launch;

/* clang-format off */
#define HEDDLE_LAUNCH_INIT {sizeof(heddle_launch), 0, 0, 0, 0}
/* clang-format on */

/* The launch for a loop over `elements` (at least 1) in steps of the whole grid: one wave, or fewer
 * blocks if they give each element a thread. If kernel->threads is 0, it takes the best size. */
HEDDLE_API heddle_status heddle_grid_stride_launch(const heddle_gpu *gpu,
                                                   const heddle_kernel *kernel, int64_t elements,
                                                   heddle_launch *launch);

/* ---- Row kernels ---- */

/* The widest load, of 16, 8, 4, 2 or 1 bytes, that divides the row's length and each of `count`
 * addresses. If rows are not adjacent, list their stride in bytes among the addresses. */
HEDDLE_API heddle_status heddle_widest_load(int64_t row_bytes, const uint64_t *addresses,
                                            size_t count, int64_t *load_bytes);

/* How many rows of `loads` loads each a block should take. A row gets as many whole warps as have
 * two loads for every thread (one warp at least), rounded up to a power of two and capped at the
 * block; it so has `threads / *rows` threads. `threads` must be a power of two from 32 to 1024. */
HEDDLE_API heddle_status heddle_rows_per_block(int64_t loads, int64_t threads, int64_t *rows);

HEDDLE_END_DECLARATIONS

#endif
