/* A matrix unit reads 16 rows that are evenly spaced, so the pixels under a tap must be. The cells
 * are therefore numbered as *positions* of a grid, through rows and images, and the source is split
 * into *sheets* that have a pixel at each position, and zeros for padding. Each tap then reads one
 * sheet, a fixed number of positions further on.
 *
 * With a stride s along an axis, every s-th tap shares a sheet. The taps reach past the last cell
 * of a row by a *halo*, so the grid has that many more positions, whose results are left out. The
 * padding at the end of one row also serves the start of the next. If each tap has a sheet of its
 * own, the taps are *apart*, and there is no halo. Those of the depth always are. */
#ifndef HD_CONV_CPU_SPLIT_GRID_H
#define HD_CONV_CPU_SPLIT_GRID_H

#include "conv/cpu/blocking.h"
#include "conv/cpu/split/weights.h"

enum {
    HD_MOST_SLOTS = 128
};

typedef struct {
    int64_t sheets, halo;
    int64_t length; /* in positions */
} hd_grid_axis;

typedef struct {
    hd_conv conv; /* in which evenly spaced pixels of a 1x1 layer are one row */
    hd_split_layer layer;
    union {
        hd_grid_axis axes[HD_MAX_RANK];
        struct {
            hd_grid_axis planes, rows, columns;
        };
    };
    int64_t sheets, positions; /* the latter up to the last cell */
    int64_t halo;              /* in a sheet after a band; enough for any size of source too */
} hd_grid;

hd_grid hd_grid_of(const hd_conv *conv, const hd_split_blocking *blocking);

/* The rows of the matrix that holds all sheets of a band. */
static inline int64_t hd_sheet_rows(const hd_grid *grid, int64_t band) {
    return hd_times(grid->sheets, hd_plus(band, grid->halo));
}

/* Some positions within one row of the grid. */
typedef struct {
    int64_t image, cells[HD_MAX_RANK]; /* of the first */
    int64_t count, left; /* here, and from the first to the end of all that are wanted */
} hd_grid_run;

hd_grid_run hd_first_run(const hd_grid *grid, heddle_range positions);
void hd_next_run(const hd_grid *grid, hd_grid_run *run);

/* For each tap of a phase, the bytes from a position in the first sheet to what the tap reads for
 * it. Returns how many taps there are. */
int64_t hd_list_taps(const hd_grid *grid, int64_t band, const hd_phase *row, const hd_phase *column,
                     int64_t taps[HD_MOST_SLOTS]);

/* Where each position goes in the destination for a phase, or -1. */
void hd_list_places(const hd_grid *grid, heddle_range positions, int64_t row_phase,
                    int64_t column_phase, int64_t *places);

/* Splits what some positions read of some channels of the source. (sheets.c) */
void hd_split_sheets(const hd_grid *grid, const hd_split_kernel *kernel, const void *source,
                     heddle_range channels, heddle_range positions, int64_t band,
                     hd_split_matrix sheets);

#endif
