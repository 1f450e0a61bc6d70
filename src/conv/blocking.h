/* What each solver decides at planning time. Members named ..._at are offsets into its scratch. */
#ifndef HD_CONV_BLOCKING_H
#define HD_CONV_BLOCKING_H

#include <stdbool.h>
#include <stdint.h>

/* The tasks of the direct solvers: a band of cells by a slice of the channels. See band.h. */
typedef struct {
    int64_t cells, count; /* per band, and how many bands */
    int64_t slices;
    int64_t source_channels, destination_channels; /* the most in a slice */
    int64_t zeros_at, source_at, destination_at;
} hd_bands;

typedef struct {
    hd_bands bands;
    int64_t panels_per_slice;
    int64_t cells_per_block; /* these meet all panels of the slice before the next ones do */
    int64_t depth;           /* the most steps that are summed in registers */
    bool far_source, far_destination; /* worth prefetching */
    int64_t table_at, places_at, partial_at, edges_at;
} hd_direct_blocking;

typedef struct {
    hd_bands bands;
    int64_t channels_per_block;
    int64_t rows;    /* of cells, that a tile covers: 1 or 2 */
    bool all_phases; /* of a cell are computed together */
    bool prefetch;
    int64_t table_at;
} hd_lanewise_blocking;

typedef struct {
    int64_t blocks, tiles; /* how many blocks of tiles, and the most in one */
    int64_t slices; /* of a block: of its destination channels (fused), or its positions (staged) */
    int64_t width;  /* destination channels that are multiplied in one go */
    int64_t depth;  /* source channels that are summed in registers */
    bool late_weights; /* transformed piece by piece as they are needed, not when packed */
    int64_t zeros_at, tiles_at, inputs_at, products_at, scratch_at;
} hd_winograd_blocking;

/* Backward weights. See gradient.h. */
typedef struct {
    int64_t parts;                 /* of the pixels or tiles */
    int64_t sources, destinations; /* the channels of a slice */
    int64_t slice_floats;
    bool private_sums; /* a task has the whole of its slice, in its worker's scratch */
    int64_t sums_at, bias_at;

    int64_t block; /* pixels or tiles that are summed in registers */
    hd_bands bands;
    int64_t blocks, tiles; /* Winograd: how many blocks of tiles are transformed, and their size */
    int64_t matrix_at, panels_at, products_at, table_at, zeros_at, strip_at, flag_at;
} hd_gradient_blocking;

#endif
