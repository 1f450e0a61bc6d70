/* Direct convolution for groups that are narrower than a vector, with as many outputs as inputs.
 * Several groups share a vector, and no lane idles.
 *
 * A source vector is multiplied as it stands. Lane l of accumulator j collects what source channel
 * l gives to destination channel l ^ j, and a few shuffles at the end bring those sums home. For a
 * depthwise layer there is one accumulator and nothing to shuffle. It may also have a *multiplier*:
 * several destination channels to each source channel. */
#ifndef HD_CONV_CPU_LANEWISE_LANEWISE_H
#define HD_CONV_CPU_LANEWISE_LANEWISE_H

#include "conv/cpu/band.h"

enum {
    HD_LANEWISE_GROUPED,
    HD_LANEWISE_DEPTHWISE,
};

extern const hd_conv_method hd_lanewise_method;

void hd_lanewise_convolve(const hd_conv_job *job);

/* Whether one of the two forms applies. */
bool hd_is_lanewise(const hd_conv *conv, hd_simd_shape simd);

enum {
    HD_LANEWISE_MAX_TILE = 8, /* pixels in registers */
    HD_LINE_CELLS = 2,
    HD_LANEWISE_RUN = 120, /* pixels of one row that share a table: whole tiles of any size */
};

/* A tile holds three pixels or more. So of a group's accumulators it may hold only half at a time.
 */
#define HD_LANEWISE_HELD(registers, group_size)                                                    \
    ((group_size) < (registers) / 4 ? (group_size) : (registers) / 4)
#define HD_LANEWISE_TILE(registers, group_size)                                                    \
    ((group_size) == 1 ? HD_LANEWISE_MAX_TILE : (group_size)*8 <= (registers) ? 6 : 3)

/* The tile of a depthwise kernel with five adjacent taps or more at a step of 1, or four at 2. The
 * rows of most networks are multiples of 7 or of 8. */
static inline int hd_sliding_tile(int64_t cells, int64_t step) {
    return step == 2 || hd_round_up(cells, 7) < hd_round_up(cells, 8) ? 7 : 8;
}

/* The most rows of cells that a 3x3 depthwise kernel takes together, at a step of 1 or 2. */
#define HD_WALK_ROWS(registers, step) ((registers) / 8 / (step))

/* Where a vector is half a cache line, a walk needs each line again for its next vector. Wide
 * pixels push each other out of L1 before that, so a tile of HD_LINE_CELLS in each row takes whole
 * lines instead. On Zen 3 that saves a sixth of such layers' time in MobileNetV2 and Xception. */
static inline bool hd_goes_by_lines(int lanes, int64_t step, int64_t pixel_floats) {
    return 2 * lanes == HD_LINE_FLOATS && step == 1 && pixel_floats >= 6 * (int64_t)HD_LINE_FLOATS;
}

static inline int64_t hd_multiplier_of(const hd_conv *conv) {
    return conv->destination_channels / conv->source_channels;
}

/* The source pixels under a run of cells: tap (p, q) of cell i reads from
 * entries[p * row_stride + q * tap_stride + i * cell_stride]. Entries go on to a whole tile. */
typedef struct {
    const float **entries;
    int64_t cells, row_taps, column_taps;
    int64_t row_stride, tap_stride, cell_stride;
    bool dilated; /* its cells are as far apart as the taps, so that they share their pixels */
} hd_tap_table;

/* Declines, or calls `offer` for each number of slices that is worth trying. */
typedef void hd_lanewise_offer(const hd_conv_search *search, int workers, int64_t slices);
const char *hd_propose_lanewise(const hd_conv_search *search, hd_lanewise_offer *offer);

/* Cuts a pass into bands and about so many slices. */
void hd_plan_lanewise_bands(const hd_conv_search *search, int workers, int64_t slices,
                            hd_bands *bands, hd_conv_candidate *candidate);

/* What a row of cells reads of the source, in one slice. */
int64_t hd_source_rows_bytes(const hd_conv *conv, const hd_bands *bands);

/* What they cost, if each slice's bands make so many tasks. */
double hd_lanewise_cycles(const hd_conv_search *search, const hd_bands *bands, int64_t parts,
                          int workers);

/* The first source row that the cells below row `i` read and it does not; and how many such new
 * pixels there are to a cell. */
static inline const float *hd_next_source_row(const hd_conv *conv, const hd_pixels *source,
                                              int64_t image, int64_t i) {
    const hd_axis *rows = &conv->rows;
    const int64_t below = hd_clamp(i * rows->step + rows->reach_last + 1, 0, rows->source);
    return hd_pixel_at(source, image, below, 0) + hd_newest_plane(conv, image);
}

static inline int64_t hd_new_pixels_per_cell(const hd_conv *conv) {
    return hd_min(conv->rows.step, 2) * hd_min(conv->columns.step, 2);
}

int64_t hd_tap_table_entries(const hd_conv *conv);

/* For the cells from column `j` in row `i` of an image. `entries`, `cells` and `dilated` must be
 * set. */
void hd_fill_tap_table(const hd_conv *conv, const hd_pixels *source, const hd_phase *row,
                       const hd_phase *column, int64_t image, int64_t i, int64_t j,
                       hd_tap_table *table);

/* ---- Kernels ---- */

/* The new data of the next rows of cells. It is fetched in order, as the kernel jumps about. */
typedef struct {
    const float *source, *destination;
} hd_next_rows;

/* Each source row would come from L2 once per row of taps. So a 3x3 depthwise layer goes several
 * rows at a time, and its table then has all the source rows that they read. */
typedef struct {
    hd_tap_table table;
    int64_t rows, row_place;        /* and from one row to the next in the sink */
    int64_t rows_above, rows_below; /* of taps that meet only padding; 0 unless it is depthwise */
    int64_t group_size, multiplier;
    heddle_range channels; /* of the destination */
    const float *weights;  /* of channel 0, at the phase's first slot */
    int64_t weight_stride; /* floats per channel */
    const hd_sink *sink;
    int64_t place, place_step; /* of the first cell in the sink, and to the next */

    hd_next_rows *next;      /* NULL if nothing is to be fetched */
    int64_t source_per_cell; /* pixels to fetch */
} hd_lanewise_run;

/* Adds a run of cells to the weight gradient, which is in the order of packed weights. */
typedef struct {
    hd_tap_table table;
    int64_t group_size, channels;
    const float *dy; /* of the first cell */
    int64_t dy_stride;
    float *sums;
    const float *next_source, *next_dy; /* to fetch meanwhile; nothing if the first is NULL */
    int64_t source_per_cell;
} hd_lanewise_gradient_run;

typedef struct {
    void (*convolve)(const hd_lanewise_run *run);
} hd_lanewise_kernels;

typedef struct {
    void (*add_gradient)(const hd_lanewise_gradient_run *run);
} hd_lanewise_gradient_kernels;

/* Quicker ones for a table that hd_walks(). The first takes only a sink whose post-ops are a short
 * chain, and the gradient's table must have two cells or more. */
typedef struct {
    void (*convolve)(const hd_lanewise_run *run);
    void (*add_gradient)(const hd_lanewise_gradient_run *run);
    /* Backward data at stride 2, from the 2x2 table of the phase with the most taps. Each cell
     * gives 2x2 pixels, as far as there are `rows` and `columns`; place_step leads from pixel to
     * pixel. */
    void (*convolve_doubling)(const hd_lanewise_run *run, int64_t columns);
} hd_depthwise_kernels;

/* Whether a table for so many rows of cells is that of a 3x3 depthwise kernel, at stride 1 or 2. */
static inline bool hd_walks(const hd_tap_table *table, int64_t group_size, int64_t rows) {
    return group_size == 1 && table->row_taps == (rows - 1) * table->cell_stride + 3 &&
           table->column_taps == 3 && table->tap_stride == 1 && table->cell_stride <= 2;
}

HD_DECLARE_KERNELS(hd_depthwise_kernels, hd_depthwise);
HD_DECLARE_KERNELS(hd_lanewise_kernels, hd_lanewise);
HD_DECLARE_KERNELS(hd_lanewise_kernels, hd_multiplier);
HD_DECLARE_KERNELS(hd_lanewise_gradient_kernels, hd_lanewise_gradient);

#endif
