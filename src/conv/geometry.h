/* A checked problem, in the form that solvers work with: a kernel slides over a *source* and gives
 * a *destination*. For backward data these are dy and dx; for the other passes, x and y (or dy).
 *
 * Backward data with a stride s is s smaller convolutions per axis, its *phases*: destination
 * positions p, p + s, p + 2s, ... all use the same subset of the taps. A *cell* is one position of
 * each phase. The other passes have one phase, and there a cell is just a position. */
#ifndef HD_CONV_GEOMETRY_H
#define HD_CONV_GEOMETRY_H

#include "base/arithmetic.h"
#include "conv/problem.h"
#include "matmul/matmul.h"

typedef struct {
    int64_t source, destination; /* sizes */
    int64_t kernel, dilation, pad;
    bool transposed;
    int64_t phases, cells;
    int64_t step;                    /* source positions from one cell to the next */
    int64_t spacing;                 /* ... and from one tap of a phase to the next */
    int64_t tap_classes;             /* taps that differ by a multiple of this share a phase */
    int64_t reach_first, reach_last; /* a cell reads from cell * step plus these, at most */
} hd_axis;

/* What an axis follows from. `pad` is the padding before x. */
typedef struct {
    int64_t source, destination, kernel, stride, dilation, pad;
    bool transposed;
} hd_slide;

hd_axis hd_axis_of(hd_slide slide);

/* Destination cell * phases + phase is the sum, over t < taps, of the source at
 * cell * step + origin + t * spacing times the weight in slot first_slot + t. */
typedef struct {
    int64_t cells; /* the last cell may lack this phase */
    int64_t taps, origin, first_slot;
} hd_phase;

/* The caller's plain weights, or their gradient, by the parts that their channels play. */
typedef struct {
    heddle_dtype dtype;
    int64_t group, destination, source, axes[HD_MAX_RANK]; /* strides */
    bool dense;                                            /* in either layout */
} hd_weight_view;

/* For direct solvers only: a 3-D kernel as a 2-D one, whose rows are those of all its planes. The
 * images are the destination's planes. */
typedef struct {
    int64_t rows; /* of taps in a plane; 0 if the kernel is not stacked */
    hd_axis planes;
    int64_t stride; /* between the source's planes */
} hd_stack;

typedef struct {
    heddle_conv_pass pass;
    bool on_gpu;
    bool packed_weights;
    int64_t batch, groups;
    int64_t source_channels, destination_channels; /* per group */
    union { /* an axis that the problem lacks has one position and one tap */
        hd_axis axes[HD_MAX_RANK];
        struct {
            hd_axis planes, rows, columns;
        };
    };
    hd_stack stack;
    int64_t taps;
    hd_view source, destination;
    hd_weight_view weights;
    bool channels_last;       /* a pixel's channels are adjacent, in both tensors */
    bool dense_channels_last; /* ... and neither has gaps, so ranges can be prefetched */
    const hd_matmul *matmul; /* the register kernel: of float32, to which other types are widened */
} hd_conv;

/* A 3-D problem that is a 2-D one on the same memory becomes that, with another batch or size. */
hd_conv hd_conv_geometry(const hd_conv_problem *problem, const heddle_cpu *cpu);

/* After a change of sizes or channels-last views: sets what follows from them, and makes the planes
 * images where it can. */
void hd_simplify_views(hd_conv *conv);

/* For one channels-last image with one phase. */
void hd_stack_planes(hd_conv *conv);

/* Gives both tensors the views of dense channels-last ones. */
void hd_assume_channels_last(hd_conv *conv);

hd_phase hd_axis_phase(const hd_axis *axis, int64_t phase);

/* Packed weights keep each two-dimensional phase's taps together, row by row, in the order in which
 * they meet the source. These give where a phase's taps begin, and where one tap of the caller's
 * kernel goes. */
int64_t hd_phase_slot(const hd_conv *conv, const hd_phase *row, const hd_phase *column);
int64_t hd_tap_slot(const hd_conv *conv, int64_t tap);

/* Where a tap is among a filter's plain weights. Taps are numbered through the axes. */
int64_t hd_strided_tap_offset(const hd_conv *conv, int64_t tap);

static inline int64_t hd_tap_offset(const hd_conv *conv, int64_t tap) {
    return conv->weights.dense ? tap * conv->weights.axes[HD_WIDTH]
                               : hd_strided_tap_offset(conv, tap);
}

/* Where the filter of a destination channel is. Channels count through all groups. */
static inline int64_t hd_filter_offset(const hd_conv *conv, int64_t channel) {
    return channel / conv->destination_channels * conv->weights.group +
           channel % conv->destination_channels * conv->weights.destination;
}

static inline int64_t hd_axis_stride(const hd_axis *axis) {
    return axis->step * axis->phases;
}

/* A stride may be longer than the destination. */
static inline int64_t hd_phases_present(const hd_axis *axis) {
    return hd_min(axis->phases, axis->destination);
}

/* So many taps, with no stride or dilation. */
static inline bool hd_has_dense_taps(const hd_axis *axis, int64_t taps) {
    return axis->kernel == taps && axis->step == 1 && axis->phases == 1 && axis->dilation == 1;
}

/* Each position of the destination reads the same one of the source, and no other. */
static inline bool hd_is_pointwise(const hd_axis *axis) {
    return axis->kernel == 1 && axis->step == 1 && axis->phases == 1 && axis->pad == 0 &&
           axis->source == axis->destination;
}

static inline bool hd_is_narrow(const hd_conv *conv) {
    return conv->source.dtype == HEDDLE_FLOAT16 || conv->source.dtype == HEDDLE_BFLOAT16;
}

static inline bool hd_has_planes(const hd_conv *conv) {
    return !hd_is_pointwise(&conv->planes) || conv->planes.source > 1;
}

static inline int64_t hd_floor_divide(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

static inline bool hd_inside(int64_t position, int64_t size) {
    return (uint64_t)position < (uint64_t)size;
}

static inline int64_t hd_cells(const hd_conv *conv) {
    return conv->batch * conv->planes.cells * conv->rows.cells * conv->columns.cells;
}

static inline int64_t hd_source_pixels(const hd_conv *conv) {
    return conv->batch * conv->planes.source * conv->rows.source * conv->columns.source;
}

static inline int64_t hd_destination_pixels(const hd_conv *conv) {
    return conv->batch * conv->planes.destination * conv->rows.destination *
           conv->columns.destination;
}

static inline int64_t hd_source_elements(const hd_conv *conv) {
    return hd_source_pixels(conv) * conv->groups * conv->source_channels;
}

static inline int64_t hd_destination_elements(const hd_conv *conv) {
    return hd_destination_pixels(conv) * conv->groups * conv->destination_channels;
}

static inline int64_t hd_weight_elements(const hd_conv *conv) {
    return conv->groups * conv->destination_channels * conv->source_channels * conv->taps;
}

/* These leave out a view's gaps. The bias has the weights' type. */
static inline int64_t hd_source_bytes(const hd_conv *conv) {
    return hd_source_elements(conv) * hd_element_bytes(&conv->source);
}

static inline int64_t hd_destination_bytes(const hd_conv *conv) {
    return hd_destination_elements(conv) * hd_element_bytes(&conv->destination);
}

static inline int64_t hd_plain_weight_bytes(const hd_conv *conv) {
    return hd_weight_elements(conv) * hd_dtype_bytes(conv->weights.dtype);
}

static inline int64_t hd_bias_bytes(const hd_conv *conv) {
    return conv->groups * conv->destination_channels * hd_dtype_bytes(conv->weights.dtype);
}

#endif
