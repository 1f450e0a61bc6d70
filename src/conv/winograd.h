/* Winograd convolution F(m x m, 3 x 3). A tile of m x m outputs comes from (m + 2)^2 *positions*,
 * each of which is one matrix product over the channels:
 *
 *   inputs[position][tile][source channel]        the input transform of the tile's source pixels
 *   products[position][tile][destination channel] = inputs[position] x weights[position]
 *   the tile's pixels                             the output transform of its products
 *
 * kernels/transforms.h derives the transforms. The first position along an axis serves only the
 * first output and the last only the last, so a tile of m - 1 or m - 2 outputs does without them.
 * That gives F(m - 1, 3) and F(m - 2, 3) on the same weights, and an axis is cut into such mixed
 * tiles as evenly as it can be: 28 = 6 + 6 + 6 + 5 + 5, 14 = 5 + 5 + 4, 7 = 4 + 3. */
#ifndef HD_CONV_WINOGRAD_H
#define HD_CONV_WINOGRAD_H

#include "conv/solver.h"

enum {
    HD_MAX_TILE = 6,
    HD_MAX_POINTS = HD_MAX_TILE + 2,
};

extern const hd_conv_method hd_winograd_fused_method, hd_winograd_staged_method;

static inline int64_t hd_winograd_positions(int size) {
    return (int64_t)(size + 2) * (size + 2);
}

/* Where the transformed weights begin in packed ones. */
static inline int64_t hd_winograd_weights_at(const hd_conv *conv, hd_simd_shape simd) {
    return hd_packed_floats(conv, simd, (hd_packing){HD_PACK_BY_CHANNEL, 0});
}

/* ---- Tiles (winograd_tiles.c) ---- */

/* A tile along one axis. Outputs `first` to before `end` of the transform are wanted, and output 0
 * would be destination position `origin`. */
typedef struct {
    int64_t origin;
    int first, end;
} hd_span;

/* A position is the first along its axis, the last, or one between. Each pair of these *kinds* has
 * its own list of the tiles that use it, so that its matrices have no idle rows. */
enum {
    HD_KINDS = 3
};

static inline int hd_kind_of(int point, int size) {
    return (point > 0) + (point > size);
}

static inline int hd_end_point(hd_span span, int size) {
    return size + 1 + (span.end == size);
}

typedef struct {
    int64_t image;
    hd_span row, column;
    int32_t slots[HD_KINDS][HD_KINDS]; /* its row in the matrices of each kind that it uses */
} hd_tile;

/* Tiles that are multiplied together. */
typedef struct {
    hd_tile *tiles;
    int64_t count;
    int32_t rows[HD_KINDS][HD_KINDS];
} hd_tile_list;

/* Tiles are numbered through rows and images. */
int64_t hd_tile_count(const hd_conv *conv, int size);
void hd_list_tiles(const hd_conv *conv, int size, heddle_range numbers, hd_tile_list *list);

/* The share of all tiles' positions that they use, and of all positions that any tile uses. */
double hd_positions_multiplied(const hd_conv *conv, int size);
double hd_positions_needed(const hd_conv *conv, int size);

/* How many rows of positions any tile uses. */
int hd_rows_needed(const hd_conv *conv, int size);

void hd_explain_tiles(const hd_conv *conv, int size, heddle_explanation *explanation);

/* ---- Stages (winograd_pixels.c, winograd_products.c) ---- */

/* One matrix per position. */
typedef struct {
    float *data;
    int64_t plane, row; /* floats from one matrix to the next, and from one row to the next */
} hd_matrices;

/* The matrices for so many tiles and channels, at no address yet. */
hd_matrices hd_matrices_for(int64_t tiles, int64_t channels);

/* A list of tiles on its way through the stages, for one group. */
typedef struct {
    const hd_conv_job *job;
    int size;
    int64_t group;
    hd_tile_list list;
    const float *zeros; /* a pixel of them */
    hd_matrices inputs, products;
    int64_t first_source;  /* the source channel, within the group, of the inputs' column 0 */
    int64_t first_channel; /* likewise the destination channel of the products' */
    hd_prefetch ahead;     /* of a tensor, to fetch during the products */
} hd_tile_block;

/* What a worker needs to transform channels-first tensors. */
int64_t hd_strip_floats(const hd_conv *conv);

/* `tiles` are indices into the block's list, and `channels` count within its group. `scratch` is a
 * worker's strip, or for the products its room for late weights. */
typedef void hd_stage(const hd_tile_block *block, heddle_range tiles, heddle_range channels,
                      float *scratch);

hd_stage hd_transform_inputs, hd_transform_products;
hd_stage hd_multiply_positions; /* takes rows of positions instead of tiles */

/* For backward weights: the transposed output transform of dy, into the block's products. They are
 * then panels, [panel][position][tile][panel's width], with one more position for each tile's sum;
 * products.plane counts the rows of a position. */
hd_stage hd_transform_dy;

static inline hd_matrices hd_dy_panel(const hd_tile_block *block, const hd_panel *panel) {
    const int64_t rows = block->products.plane, positions = hd_winograd_positions(block->size) + 1;
    return (hd_matrices){block->products.data +
                             (panel->channel - block->first_channel) * positions * rows,
                         rows * panel->width, panel->width};
}

/* Roughly the part of the source, or of dy, that the block after block `number` will
 * be the first to read. Nothing for channels first. */
hd_prefetch hd_tiles_after(const hd_tile_block *block, bool dy, heddle_range channels,
                           int64_t number, int64_t blocks);

/* How many tiles of a list use a position. */
static inline int64_t hd_rows_at(const hd_tile_block *block, int64_t position) {
    const int points = block->size + 2;
    return block->list.rows[hd_kind_of((int)position / points, block->size)]
                           [hd_kind_of((int)position % points, block->size)];
}

/* ---- What the schedules' planners share (winograd_plan.c) ---- */

const char *hd_winograd_shape_declines(const hd_conv *conv);
const char *hd_winograd_declines(const hd_conv_search *search);

/* Sets what follows from the blocking's tiles, width and late_weights, and reserves scratch: the
 * block's in `*block_bytes`, for products of so many channels. */
void hd_winograd_lay_out(const hd_conv_search *search, int64_t product_channels,
                         int64_t *block_bytes, hd_conv_candidate *candidate);

/* Arithmetic alone, per tile and channel. */
double hd_input_transform_cycles(const hd_conv_search *search);
double hd_output_transform_cycles(const hd_conv_search *search);

/* Arithmetic alone, for all positions of one block of tiles and one group. */
double hd_block_product_cycles(const hd_conv_search *search, const hd_winograd_blocking *blocking,
                               double tiles);

/* The weights that one block of tiles reads for one group. */
double hd_block_weight_bytes(const hd_conv *conv, hd_simd_shape simd, int size, bool late);

void hd_winograd_explain(const hd_conv *conv, const hd_target *target,
                         const hd_conv_candidate *plan, bool shared,
                         heddle_explanation *explanation);
void hd_winograd_list_settings(const hd_conv_candidate *plan, hd_words *settings);

/* ---- Kernels ---- */

/* Where one tile's pixels go: output (i, j) of the transform to place + i * row + j * column. */
typedef struct {
    const hd_sink *sink;
    int64_t place, row, column;
} hd_tile_sink;

typedef struct {
    /* One row of positions from [channel][tap][width] into [position in the row][channel][width],
     * with `plane` floats from one position to the next. */
    void (*transform_weights)(int row, const float *from, int64_t channels, int64_t width,
                              float *to, int64_t plane);
    /* `pixels` points to each of the tile's source pixels, row by row. Whole vectors are written.
     */
    void (*transform_input)(const hd_tile *tile, const float *const *pixels, int64_t channels,
                            hd_matrices inputs);
    /* The sink's channel 0 is the first of `channels`. */
    void (*transform_output)(const hd_tile_block *block, const hd_tile *tile, heddle_range channels,
                             const hd_tile_sink *to);

    /* The transposes of the output and the weight transform, for backward weights. `pixels` is as
     * above, with rows of the same length. The second adds to `to`, and tells if all was finite. */
    void (*transform_dy)(const hd_tile_block *block, const hd_tile *tile,
                         const float *const *pixels, heddle_range channels);
    bool (*fold_weights)(int row, const float *from, int64_t plane, int64_t channels, int64_t width,
                         float *to);
} hd_winograd_kernels;

typedef struct {
    hd_winograd_kernels sizes[HD_MAX_TILE / 2];
} hd_winograd_kernel_table;

HD_DECLARE_KERNELS(hd_winograd_kernel_table, hd_winograd);

static inline const hd_winograd_kernels *hd_winograd_kernels_for(heddle_isa isa, int size) {
    return &HD_KERNELS_FOR(hd_winograd, isa)->sizes[size / 2 - 1];
}

#endif
