/* What the solvers on tensor cores share in planning a hd_tiling. */
#ifndef HD_CONV_CUDA_TENSOR_CORES_TILING_PLAN_H
#define HD_CONV_CUDA_TENSOR_CORES_TILING_PLAN_H

#include "base/dtype.h"
#include "conv/cuda/solver.h"
#include "conv/cuda/tensor_cores/tiling.h"

enum {
    HD_MOST_EXTENT = 1 << 14, /* of a box, a window or a stride: no more would fit shared memory */
    HD_MOST_PAD = 1 << 20,
};

/* Whether a layer has one or two dimensions. */
static inline bool hd_is_flat(const hd_gpu_layer *layer) {
    const hd_gpu_axis *planes = &layer->planes;
    return planes->source == 1 && planes->destination == 1 && planes->kernel == 1 && !planes->pad;
}

static inline bool hd_is_plain(const hd_gpu_axis *axis) {
    return axis->stride == 1 && axis->spread == 1 && axis->dilation == 1 &&
           axis->pad >= -HD_MOST_PAD && axis->pad <= HD_MOST_PAD;
}

/* The elements in 16 bytes. */
static inline int hd_chunk_length(const hd_gpu_layer *layer) {
    return HD_VECTOR_BYTES / (int)hd_dtype_bytes(layer->dtype);
}

/* The size of the parts, if a length is cut evenly into as few as are no longer than `most`. */
static inline int64_t hd_even_part(int64_t length, int64_t most) {
    return hd_divide_up(length, hd_max(1, hd_divide_up(length, most)));
}

/* Returns the place of so many more bytes of a block's shared memory. */
static inline int hd_reserve_shared(int64_t *total, int64_t bytes) {
    const int64_t offset = *total;
    *total = hd_min(offset + hd_round_up(bytes, 128), HEDDLE_KERNEL_MAX_SHARED_BYTES);
    return (int)offset;
}

/* Sets the extents and fields of a box that has its scales. Returns false if its coordinates or the
 * offsets within it would pass 32 bits. */
bool hd_size_box(hd_box *box, const int64_t extents[HD_BOX_AXES], const hd_gpu_strides *strides);

/* Returns false for too many. An axis whose lattices are not set has one. */
bool hd_count_tiles(hd_tiling *tiling, const int64_t tiles[HD_BOX_AXES], int64_t slabs);

/* For a launch that has its threads, registers and shared memory: names its kernel for the layer's
 * pass and precision, and gives each slab its walkers. Returns the blocks that an SM holds, which
 * may be 0. */
int hd_spread_tiles(const hd_gpu_conv_search *search, const char *kernel, hd_tiling *tiling,
                    hd_conv_launch *launch);

#endif
