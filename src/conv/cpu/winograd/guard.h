/* The guard: which tiles Winograd's algorithm may have, and which go to direct convolution.
 *
 * The transforms mix all pixels of a tile, so the rounding of a large value falls on outputs that
 * do not see it. Heddle promises that an error is at most 1e-4 of the sum of |w||x| in the output's
 * own window (docs/accuracy.md). Before a tile is transformed, the guard bounds its errors from
 * above and those sums from below, from the inputs alone. So nothing that cancels or is added later
 * can mislead it, and a tile's verdict depends on no other tile.
 *
 * Pixels. Let high[c] be at least the root mean square of source channel c's weights, and let
 * low[c] * taps[t] be at most the mean over the filters of |w| at channel c and tap t. A pixel q of
 * the source has the two *sizes*
 *
 *   upper(q) = the sum over c of high[c] |x(c, q)|      lower(q) = likewise with low[c]
 *
 * Then the sum over t of taps[t] lower(p + t) is at most the mean over the filters of the sum of
 * |w||x| at output p.
 *
 * Errors. Along one axis y = A ((G w) (B x)), and each rounding changes a term by some u = 2^-24 of
 * itself. Roundings at different positions a are independent, so their squares add up. Pixel q
 * therefore brings output p an error of about u |w||x(q)| times the root of
 *
 *   gain(p, q) = the sum over a of A(p, a)^2 |G(a)|^2 B(a, q)^2
 *
 * and the gains of two axes multiply. For F(6,3) they add up to 139 at either end of a tile and to
 * 17 in its middle. The errors of different channels may all have one sign, and are added as they
 * are. So the root mean square of the filters' errors at p is at most
 *
 *   roundings * u * the root of the sum over q of gain(p, q) upper(q)^2
 *
 * A tile passes if that is within 1e-4 of the lower bound at all its outputs. As a root mean square
 * is at least a mean, the promise then holds for the sum over the filters and for their L2 norm.
 * `roundings` stands for how many there are, and for chance; guard.c gives its value. (A
 * bound on the worst case of every rounding would refuse F(6,3) on plain noise.)
 *
 * Depth. The planes of the kernel count as more channels: their upper sizes are added, and so are
 * their windows. high[c] is that of the plane with the largest weights. A cube has a third axis
 * with gains of its own.
 *
 * Backward weights is the same with dy in the place of the weights. A pixel's size is the plain sum
 * of its channels' magnitudes, and a tile gives tap t the sum over p of size(dy, p) size(x, p + t).
 *
 * Ranges. A tile also goes direct if a transform could overflow, which includes any NaN or infinity
 * in it or in the weights. Underflow errs by as much as rounding would on a small `floor`, which is
 * added to each upper size. A tile of zeros gives exact zeros, and passes. */
#ifndef HD_CONV_CPU_WINOGRAD_GUARD_H
#define HD_CONV_CPU_WINOGRAD_GUARD_H

#include "conv/cpu/winograd/winograd.h"

/* ---- The sizes of the weights (weight_sizes.c) ---- */

/* One group's. `high` and `low` are scaled by HD_SIZE_SCALE, which makes every `high` at least 1:
 * so no upper size underflows, and only a pixel of zeros has the size 0. */
typedef struct {
    float floor;
    bool alike;  /* the filters have much the same magnitudes, and so may round alike */
    bool repeat; /* most source channels have the weights of the one before */
    _Alignas(HD_LINE_BYTES) float values[]; /* high, low and taps, each padded to whole lines */
} hd_weight_sizes;

/* Where `low` and `taps` begin among the values. */
static inline int64_t hd_low_at(const hd_conv *conv) {
    return hd_round_up(conv->source_channels, HD_LINE_FLOATS);
}

static inline int64_t hd_taps_at(const hd_conv *conv) {
    return 2 * hd_low_at(conv);
}

#define HD_SIZE_SCALE 0x1p60F

/* Where denormals are flushed, an underflow errs by 2^-126: less than the rounding of this. */
#define HD_UNDERFLOW 0x1p-100

/* What is summed over a panel's filters for one source channel and plane of the kernel. */
enum {
    HD_SQUARES,
    HD_REPEATED, /* the middle tap's |w|, where it equals that of the channel before */
    HD_TAP_SUMS, /* from here on, |w| for each tap */
};

/* How many floats those take: whole vectors of four. */
static inline int64_t hd_weight_sums(int64_t taps) {
    return (HD_TAP_SUMS + taps + 3) & -4;
}

/* They lie between the plain and the transformed weights, and take so many floats. */
int64_t hd_weight_size_floats(const hd_conv *conv);

/* For packing: first each piece, whose rows begin at `rows`, and then once for all. */
void hd_measure_piece(const hd_panel_piece *piece, const hd_target *target, const float *rows,
                      float *packed);
void hd_finish_weight_sizes(const hd_conv *conv, const hd_target *target, float *packed);

const hd_weight_sizes *hd_weight_sizes_of(const hd_conv_job *job, int64_t group);

/* ---- Verdicts (gains.c, guard.c, gradient_guard.c) ---- */

/* What split products leave out, in roundings: a little over the root of its mean square. */
#define HD_SPLIT_ROUNDINGS 2.0

/* Squared gains along one axis. */
typedef struct {
    float from_pixel[HD_MAX_OUTPUTS][HD_MAX_POINTS]; /* to an output */
    float to_tap[HD_MAX_OUTPUTS][HD_MAX_TAPS];       /* from a pixel of dy and all of the source */
    float root[HD_MAX_OUTPUTS], inverse_root[HD_MAX_OUTPUTS]; /* of an output's sum over pixels */
} hd_axis_gains;

typedef struct hd_gains {
    hd_axis_gains rows, columns;
    /* What a plane of the source counts for in the upper size of a cube's plane; else all are 1. */
    float planes[HD_CUBE_PLANES][HD_CUBE_POINTS];
} hd_gains;

void hd_find_gains(const hd_conv_job *job, hd_gains *gains);

/* Forward and backward data: says of some of a block's tiles whether they go direct. */
void hd_judge_tiles(const hd_tile_block *block, heddle_range tiles);

/* Backward weights: first weighs tiles on some channels, and then judges a whole list. */
void hd_weigh_gradient_tiles(const hd_tile_block *block, heddle_range tiles, heddle_range sources,
                             heddle_range destinations);
void hd_judge_gradient_tiles(hd_tile_list *list);

/* ---- Kernels ---- */

/* A value for each pixel of a strip, and room for the last vector of a row. */
enum {
    HD_MAP_COLUMNS = HD_STRIP_COLUMNS + HD_LINE_FLOATS
};
typedef float hd_map_row[HD_MAP_COLUMNS];

/* Pixels that lie side by side. One of the strides is 1. */
typedef struct {
    const float *data;
    int64_t pixels, channels;
    int64_t pixel_stride, channel_stride;
    int64_t row_stride; /* to the run that comes next, which is fetched meanwhile */
} hd_pixel_run;

typedef struct {
    /* From [source][plane][tap][width] to [source][plane][hd_weight_sums()]. */
    void (*sum_weights)(const float *rows, int64_t sources, int64_t planes, int64_t taps,
                        int64_t width, float *sums);

    /* The pixels' sizes. Their bits do not depend on the layout, nor on a
     * pixel's place in the run. A vector of zeros follows them. */
    void (*size_weighted)(const hd_pixel_run *run, const float *high, const float *low,
                          float *upper, float *lower);
    void (*size_plain)(const hd_pixel_run *run, float *sizes);

    /* The others work on whole vectors of columns. A top is the largest, and infinite for NaN.
     * This returns the top of all. */
    float (*find_tops)(hd_map_row *map, int rows, int64_t columns, float *tops);
    void (*add_maps)(hd_map_row *const *maps, const float *factors, int64_t count, int rows,
                     int64_t columns, hd_map_row *sums);
    /* The weighted sum of each window, which has a map for each of its planes; and for each column
     * the least of sum * scales[row]. Returns the least of those. */
    float (*sum_windows)(const hd_conv *conv, hd_map_row *const *maps, heddle_range rows,
                         int64_t columns, const float *taps, const float *scales, hd_map_row *sums,
                         float *least);
    /* For each tap and column, the sum over the rows of dy times the source under that tap. */
    void (*sum_taps)(const hd_tiling *tiling, hd_map_row *source, hd_map_row *dy, int64_t columns,
                     bool accumulate, hd_map_row *sums);
} hd_guard_kernels;

HD_DECLARE_KERNELS(hd_guard_kernels, hd_guard);

#endif
