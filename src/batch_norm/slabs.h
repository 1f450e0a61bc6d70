/* How the CPU cuts a channel's values into *slabs*, and its kernels.
 *
 * A slab is summed up in float32, and a channel's slabs are merged in order, in float64. The cut
 * follows from the shape alone and tasks take whole slabs, so no result depends on the threads. */
#ifndef HD_BATCH_NORM_SLABS_H
#define HD_BATCH_NORM_SLABS_H

#include "base/memory.h"
#include "heddle/batch_norm.h"
#include "simd/shape.h"

/* The tensor is a matrix. Channels first, a row is a sample, in which each channel has a *plane* of
 * consecutive values. Channels last, a row is `fold` pixels, and each channel has that many
 * columns. A slab is some rows of one piece of a plane, or of one column. */
typedef struct {
    bool planar;
    int64_t rows, row_length;
    int64_t fold;  /* 1 if planar */
    int64_t plane; /* 1 if not */
    int64_t slab_rows, slab_length;
    int64_t row_slabs, plane_slabs; /* how many there are along each axis */
} hd_slabs;

hd_slabs hd_cut_slabs(const heddle_batch_norm_problem *problem);

enum {
    HD_SLAB_VALUES = 4096, /* of a slab of planes, unless it needs more for its streams */
    HD_PLANE_STREAMS = 4,  /* rows that are read side by side, which draws more from memory */
};

/* Short planes would leave vectors partly empty. Where a slab has several rows, neighbouring planes
 * are therefore joined, and each of their places is taken as a column. */
enum {
    HD_LONGEST_JOINED_PLANE = 256,
    HD_LEAST_JOINED_ROWS = 4,
    HD_JOINED_COLUMNS = 1024, /* at most */
};

/* How many; if they can, they fill whole cache lines. */
static inline int64_t hd_joined_planes(int64_t plane) {
    const int64_t most = HD_JOINED_COLUMNS / plane;
    const int64_t unit = HD_LINE_FLOATS / hd_min(plane & -plane, HD_LINE_FLOATS);
    return most < unit ? most : hd_round_down(most, unit);
}

/* `rows` runs of `length` elements. Planar, there are `planes` such patches, `plane` apart. */
typedef struct {
    int64_t start, rows, length, stride;
    int64_t planes, plane;
} hd_patch;

/* The tensors of a sweep. It is backward if it has a dy. */
typedef struct {
    heddle_dtype dtype;
    const void *x; /* NULL if dx does not depend on it */
    const void *addend, *dy;
    void *result, *daddend;
    uint32_t *mask;
    bool relu, stream;
    bool repeatable;  /* writing an element twice does no harm */
    bool interleaved; /* parts of a long run take turns, which draws more from memory */
    int64_t ahead; /* unless 0, writing planes prefetches the inputs so many elements further on */
} hd_sweep;

/* Arrays of the sums of slabs, with d = x - anchor. Forward: of d and of d * d, about an anchor
 * that the kernel sets near the mean. Backward: of g and of g * d, about a given one. */
typedef struct {
    float *anchor, *first, *second;
} hd_partials;

/* Arrays of channel.h's coefficients. Along a run of columns they repeat with `period`, which is a
 * cache line's floats or more. Where they do repeat, the arrays go on for a line past it. */
typedef struct {
    float *center, *scale, *shift, *slope;
    int64_t period;
} hd_coefficient_arrays;

/* Each gives one sum for each plane, or for each column. */
typedef struct {
    void (*planes)(const hd_sweep *sweep, const hd_patch *patch, const hd_partials *sums);
    void (*columns)(const hd_sweep *sweep, const hd_patch *patch, const hd_partials *sums);
} hd_summing_kernels;

typedef struct {
    /* Gives channel.h's totals, in arrays of whole cache lines. `sums` are the first slab's; its
     * three arrays follow each other, and then those of the next slab. */
    void (*merge)(const hd_slabs *slabs, bool backward, hd_partials sums, int64_t channels,
                  double *first, double *second);
} hd_merging_kernels;

typedef struct {
    void (*planes)(const hd_sweep *sweep, const hd_patch *patch, const hd_coefficient_arrays *k);
    void (*columns)(const hd_sweep *sweep, const hd_patch *patch, const hd_coefficient_arrays *k);
} hd_writing_kernels;

HD_DECLARE_KERNELS(hd_summing_kernels, hd_batch_norm_sum);
HD_DECLARE_KERNELS(hd_merging_kernels, hd_batch_norm_merge);
HD_DECLARE_KERNELS(hd_writing_kernels, hd_batch_norm_write);

#endif
