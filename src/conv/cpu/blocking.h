/* What each solver decides at planning time. Members named ..._at are offsets into its scratch. */
#ifndef HD_CONV_CPU_BLOCKING_H
#define HD_CONV_CPU_BLOCKING_H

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
    bool skips_zeros;                 /* where a block has enough of them; see direct/sparse.h */
    int64_t table_at, places_at, partial_at, edges_at, sums_at;
} hd_direct_blocking;

typedef struct {
    hd_bands bands;
    int64_t channels_per_block;
    int64_t rows;    /* of cells, that go together */
    bool downward;   /* the kernel is one column of taps, and runs of cells go down the image */
    bool all_phases; /* of a cell are computed together */
    bool prefetch;
    int64_t table_at;
} hd_lanewise_blocking;

/* Direct convolution by split products. See split/grid.h. */
typedef struct {
    bool rows_apart, columns_apart; /* each tap along that axis has a sheet of its own */
    int64_t band;                   /* positions of the grid that are split at once */
    int64_t slices, parts;          /* of the panels; and of a slice, whose tasks share sheets */
    int64_t block_rows, block_chunks;
    bool far_source, far_weights; /* worth prefetching */
    int64_t held_at, sheets_at, places_at;
} hd_split_blocking;

/* Winograd's blocks of tiles. The depth is cut into layers, and each layer into as many blocks. */
typedef struct {
    int64_t count, layers;
    int64_t tiles, planes; /* the most in a block: of one plane, and of the destination */
} hd_tile_blocks;

typedef struct {
    hd_tile_blocks blocks;
    int64_t slices; /* of a block: of its destination channels (fused), or its positions (staged) */
    int64_t width;  /* destination channels that are multiplied in one go */
    int64_t depth;  /* source channels that are summed in registers; if more than all, times taps */
    bool in_place;  /* a position's products take the place of the inputs before it */
    bool late_weights; /* transformed piece by piece as they are needed, not when packed */
    bool in_registers; /* ... and not even stored */
    bool on_tiles;     /* the products are split: see winograd/split.h */
    int64_t gains_at, tiles_at, inputs_at, products_at, scratch_at;
} hd_winograd_blocking;

/* Backward weights. See gradient/gradient.h. */
typedef struct {
    int64_t parts;                 /* of the pixels or tiles */
    int64_t sources, destinations; /* the channels of a slice */
    int64_t slice_floats;
    bool private_sums; /* a task has the whole of its slice, in its worker's scratch */
    int64_t sums_at, bias_at;

    int64_t block; /* pixels or tiles that are summed in registers */
    hd_bands bands;
    hd_tile_blocks blocks;           /* Winograd */
    bool on_tiles;                   /* ... whose products are split */
    int64_t totals_at, totals_bytes; /* of one task: see gradient/long_sums.h */
    bool shared_totals;              /* each task has its own; otherwise each worker */
    int64_t matrix_at, panels_at, products_at, table_at, zeros_at, gains_at, scratch_at;
} hd_gradient_blocking;

#endif
