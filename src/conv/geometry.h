/* A checked problem, in the form that solvers work with: a kernel slides over a *source* and gives
 * a *destination*. For backward data these are dy and dx; for the other passes, x and y (or dy).
 *
 * Backward data with a stride s is s smaller convolutions per axis, its *phases*: destination
 * positions p, p + s, p + 2s, ... all use the same subset of the taps. A *cell* is one position of
 * each phase. The other passes have one phase, and there a cell is just a position. */
#ifndef HD_CONV_GEOMETRY_H
#define HD_CONV_GEOMETRY_H

#include "base/arithmetic.h"
#include "heddle/conv.h"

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

/* Destination cell * phases + phase is the sum, over t < taps, of the source at
 * cell * step + origin + t * spacing times the weight in slot first_slot + t. */
typedef struct {
    int64_t cells; /* the last cell may lack this phase */
    int64_t taps, origin, first_slot;
} hd_phase;

typedef struct {
    int64_t group, destination, source, tap;
} hd_weight_strides;

typedef struct {
    heddle_conv_pass pass;
    bool channels_last;
    bool packed_weights;
    int64_t batch, groups;
    int64_t source_channels, destination_channels; /* per group */
    hd_axis rows, columns;
    int64_t taps;
    hd_weight_strides weights; /* of the caller's plain weights, or their gradient */
} hd_conv;

/* The problem must have passed hd_conv_import_problem(). */
hd_conv hd_conv_geometry(const heddle_conv_problem *problem);

hd_phase hd_axis_phase(const hd_axis *axis, int64_t phase);

/* Packed weights keep each two-dimensional phase's taps together, row by row, in the order in which
 * they meet the source. These give where a phase's taps begin, and where one tap of the caller's
 * kernel goes. */
int64_t hd_phase_slot(const hd_conv *conv, const hd_phase *row, const hd_phase *column);
int64_t hd_tap_slot(const hd_conv *conv, int64_t tap);

/* A stride may be longer than the destination. */
static inline int64_t hd_phases_present(const hd_axis *axis) {
    return hd_min(axis->phases, axis->destination);
}

/* Three taps, with no stride or dilation. */
static inline bool hd_is_dense_3(const hd_axis *axis) {
    return axis->kernel == 3 && axis->step == 1 && axis->phases == 1 && axis->dilation == 1;
}

static inline bool hd_inside(int64_t position, int64_t size) {
    return (uint64_t)position < (uint64_t)size;
}

/* Pixels are numbered through rows and images. This is the first source pixel of the row that tap
 * `p` reads for row `i` of the cells, or -1 in the padding. */
static inline int64_t hd_row_start(const hd_conv *conv, const hd_phase *row, int64_t image,
                                   int64_t i, int64_t p) {
    const int64_t y = i * conv->rows.step + row->origin + p * conv->rows.spacing;
    return hd_inside(y, conv->rows.source) ? (image * conv->rows.source + y) * conv->columns.source
                                           : -1;
}

/* The destination pixel of one phase of the first cell in row `i`. */
static inline int64_t hd_cell_pixel(const hd_conv *conv, int64_t image, int64_t i,
                                    int64_t row_phase, int64_t column_phase) {
    const int64_t y = image * conv->rows.destination + i * conv->rows.phases + row_phase;
    return y * conv->columns.destination + column_phase;
}

static inline int64_t hd_source_pixels(const hd_conv *conv) {
    return conv->batch * conv->rows.source * conv->columns.source;
}

static inline int64_t hd_destination_pixels(const hd_conv *conv) {
    return conv->batch * conv->rows.destination * conv->columns.destination;
}

static inline int64_t hd_source_bytes(const hd_conv *conv) {
    return hd_source_pixels(conv) * conv->groups * conv->source_channels * (int64_t)sizeof(float);
}

static inline int64_t hd_destination_bytes(const hd_conv *conv) {
    return hd_destination_pixels(conv) * conv->groups * conv->destination_channels *
           (int64_t)sizeof(float);
}

static inline int64_t hd_plain_weight_bytes(const hd_conv *conv) {
    return conv->groups * conv->weights.group * (int64_t)sizeof(float);
}

static inline int64_t hd_bias_bytes(const hd_conv *conv) {
    return conv->groups * conv->destination_channels * (int64_t)sizeof(float);
}

static inline int64_t hd_cells(const hd_conv *conv) {
    return conv->batch * conv->rows.cells * conv->columns.cells;
}

#endif
