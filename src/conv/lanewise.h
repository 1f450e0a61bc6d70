/* Direct convolution for groups that are narrower than a vector, with as many outputs as inputs.
 * Several groups share a vector, and no lane idles.
 *
 * A source vector is multiplied as it stands. Lane l of accumulator j collects what source channel
 * l gives to destination channel l ^ j, and a few shuffles at the end bring those sums home. For a
 * depthwise layer there is one accumulator and nothing to shuffle. */
#ifndef HD_CONV_LANEWISE_H
#define HD_CONV_LANEWISE_H

#include "conv/band.h"

enum {
    HD_LANEWISE_GROUPED,
    HD_LANEWISE_DEPTHWISE,
};

extern const hd_conv_method hd_lanewise_method;

enum {
    HD_LANEWISE_MAX_TILE = 8, /* pixels in registers */
    HD_LANEWISE_RUN = 120,    /* pixels of one row that share a table: whole tiles of any size */
};

/* Pixels in a tile: each takes an accumulator per channel of a group. */
#define HD_LANEWISE_TILE(registers, group_size)                                                    \
    ((group_size) == 1                      ? HD_LANEWISE_MAX_TILE                                 \
     : (registers)*3 / 4 / (group_size) > 6 ? 6                                                    \
                                            : (registers)*3 / 4 / (group_size))

/* The source pixels under a run of cells: tap (p, q) of cell i reads from
 * entries[p * row_stride + q * tap_stride + i * cell_stride]. Entries go on to a whole tile. */
typedef struct {
    const float **entries;
    int64_t cells, row_taps, column_taps;
    int64_t row_stride, tap_stride, cell_stride;
} hd_tap_table;

/* Why a problem has no such groups; NULL if it does. */
const char *hd_lanewise_declines(const hd_conv *conv, const hd_target *target, int form);

int64_t hd_tap_table_entries(const hd_conv *conv);

/* For the cells from column `j` in row `i` of an image. `entries` and `cells` must be set. */
void hd_fill_tap_table(const hd_conv *conv, const hd_pixels *source, const hd_phase *row,
                       const hd_phase *column, int64_t image, int64_t i, int64_t j,
                       hd_tap_table *table);

/* ---- Kernels ---- */

typedef struct {
    hd_tap_table table;
    int64_t group_size;
    heddle_range channels;
    const float *weights;  /* of channel 0, at the phase's first slot */
    int64_t weight_stride; /* floats per channel */
    const hd_sink *sink;
    int64_t place, place_step; /* of the first cell in the sink, and to the next */

    /* Where the next row's new data begins. It is fetched in order, as the kernel jumps about;
     * or not at all, if the first is NULL. */
    const float *next_source, *next_destination;
    int64_t source_per_cell; /* pixels to fetch */
} hd_lanewise_run;

typedef struct {
    void (*convolve)(const hd_lanewise_run *run);
} hd_lanewise_kernels;

HD_DECLARE_KERNELS(hd_lanewise_kernels, hd_lanewise);

#endif
