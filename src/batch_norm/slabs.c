#include "batch_norm/slabs.h"

#include "batch_norm/problem.h"

enum {
    PLANAR_SLAB_ROWS = 128,

    /* Of columns. Short slabs make the merge a cost, and few do not go round the threads. */
    LEAST_SLAB_ROWS = 48,
    MOST_SLAB_ROWS = 1024,
    FEW_SLABS = 16,
    WANTED_SLABS = 128,
    STREAMING_VALUES = 1 << 16, /* in a slab's rows, which prefetchers need to get going */
    FOLDED_COLUMNS = 64, /* pixels are folded until a row has so many, or whole cache lines */
};

static hd_slabs cut_planes(const heddle_batch_norm_problem *p) {
    const int64_t plane = hd_max(p->space, 1), pieces = hd_divide_up(plane, HD_SLAB_VALUES);
    const int64_t rows = hd_clamp(HD_SLAB_VALUES / plane, 1, PLANAR_SLAB_ROWS);
    return (hd_slabs){.planar = true,
                      .rows = p->space ? p->batch : 0,
                      .row_length = p->channels * plane,
                      .fold = 1,
                      .plane = plane,
                      .slab_rows = hd_round_up(rows, HD_PLANE_STREAMS),
                      .slab_length = hd_round_up(hd_divide_up(plane, pieces), HD_LINE_FLOATS)};
}

/* The more slabs there are, the longer each must be. */
static int64_t least_rows(int64_t slabs, int64_t row_length) {
    if (slabs <= FEW_SLABS)
        return LEAST_SLAB_ROWS;
    const int64_t rows = 2 * (int64_t)LEAST_SLAB_ROWS;
    return slabs / 2 <= FEW_SLABS ? rows : hd_max(rows, STREAMING_VALUES / row_length);
}

static hd_slabs cut_columns(const heddle_batch_norm_problem *p) {
    hd_slabs s = {.rows = hd_channel_values(p),
                  .row_length = p->channels,
                  .fold = 1,
                  .plane = 1,
                  .slab_length = 1};
    while (p->channels < FOLDED_COLUMNS && s.rows && s.rows % 2 == 0 &&
           (s.row_length < FOLDED_COLUMNS || s.row_length % HD_LINE_FLOATS)) {
        s.rows /= 2;
        s.row_length *= 2;
        s.fold *= 2;
    }
    int64_t slabs = 1;
    while (slabs < WANTED_SLABS && s.rows / (2 * slabs) >= least_rows(2 * slabs, s.row_length))
        slabs *= 2;
    s.slab_rows = hd_clamp(hd_divide_up(s.rows, slabs), 1, MOST_SLAB_ROWS);
    return s;
}

hd_slabs hd_cut_slabs(const heddle_batch_norm_problem *p) {
    hd_slabs s = p->layout == HEDDLE_NCHW ? cut_planes(p) : cut_columns(p);
    s.row_slabs = hd_divide_up(s.rows, s.slab_rows);
    s.plane_slabs = hd_divide_up(s.plane, s.slab_length);
    return s;
}
