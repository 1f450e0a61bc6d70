/* How the CPU cuts a channel's values into *slabs*, and its kernels.
 *
 * A slab is summed up in float32, and a channel's slabs are merged in order, in float64. The cut
 * follows from the shape alone and tasks take whole slabs, so no result depends on the threads. */
#ifndef HD_BATCH_NORM_SLABS_H
#define HD_BATCH_NORM_SLABS_H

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

/* `rows` runs of `length` elements. */
typedef struct {
    int64_t start, rows, length, stride;
} hd_patch;

/* The tensors of a sweep. It is backward if it has a dy. */
typedef struct {
    heddle_dtype dtype;
    const void *x; /* NULL if dx does not depend on it */
    const void *addend, *dy;
    void *result, *daddend;
    uint32_t *mask;
    bool relu, stream;
    bool repeatable; /* writing an element twice does no harm */
    int64_t ahead;   /* unless 0, the inputs are prefetched so many elements further on */
} hd_sweep;

/* Arrays of the sums of slabs, with d = x - anchor. Forward: of d and of d * d, about an anchor
 * that the kernel sets near the mean. Backward: of g and of g * d, about the one that it is given.
 */
typedef struct {
    float *anchor, *first, *second;
} hd_partials;

/* Arrays of channel.h's coefficients. */
typedef struct {
    float *center, *scale, *shift, *slope;
} hd_coefficient_arrays;

typedef struct {
    /* One sum for each of so many patches that lie `plane` elements apart. */
    void (*planes)(const hd_sweep *sweep, hd_patch patch, int64_t planes, int64_t plane,
                   hd_partials sums);
    /* One sum for each column of the patch. */
    void (*columns)(const hd_sweep *sweep, hd_patch patch, hd_partials sums);
} hd_summing_kernels;

typedef struct {
    void (*planes)(const hd_sweep *sweep, hd_patch patch, int64_t planes, int64_t plane,
                   hd_coefficient_arrays k);
    /* Along a run the coefficients repeat with `period`, which is a cache line's floats or more.
     * Where they do repeat, their arrays go on for a line past it. */
    void (*columns)(const hd_sweep *sweep, hd_patch patch, int64_t period, hd_coefficient_arrays k);
} hd_writing_kernels;

HD_DECLARE_KERNELS(hd_summing_kernels, hd_batch_norm_sum);
HD_DECLARE_KERNELS(hd_writing_kernels, hd_batch_norm_write);

#endif
