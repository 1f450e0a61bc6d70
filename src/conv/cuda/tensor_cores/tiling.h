/* How the kernels on tensor cores go through a layer.
 *
 * A block keeps to a *slab* of the channels, whose weights or sums it holds, and walks through
 * *tiles* of the pixels. A tile has a *box* in each tensor, which passes through shared memory. */
#ifndef HD_CONV_CUDA_TENSOR_CORES_TILING_H
#define HD_CONV_CUDA_TENSOR_CORES_TILING_H

#include "conv/cuda/parameters.h"
#include "cuda/divisor.h"

enum {
    HD_BOX_IMAGES,
    HD_BOX_PLANES,
    HD_BOX_ROWS,
    HD_BOX_COLUMNS,
    HD_BOX_AXES,

    HD_RING_TILES = 32, /* of which a block knows where their boxes are */
    HD_RING_BYTES = 32 * HD_RING_TILES,
};

/* Along each axis, position i < extent of the box of tile t is position
 *
 *   t / lattices * advance + t % lattices + first + i * scale
 *
 * of the tensor. A dilation makes several *lattices* of pixels, none of which reads another.
 *
 * A position's *coordinates* are one word, with a field for i * scale along each axis, and a guard
 * bit above each field. */
typedef struct {
    struct {
        hd_divisor extent;
        int advance, first, scale;
        int size;  /* the tensor's */
        int shift; /* to the field */
    } axes[HD_BOX_AXES];
    unsigned guards;
} hd_box;

typedef struct {
    hd_box source, destination;
    hd_divisor tiles[HD_BOX_AXES], lattices[HD_BOX_AXES];
    int tile_count, slabs;
    hd_divisor walkers; /* a slab has a block for each */
    int ring;           /* in shared memory */
} hd_tiling;

#endif
