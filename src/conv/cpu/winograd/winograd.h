/* Winograd convolution. A tile of outputs comes from its *positions* (tiles.h), each of which is
 * one matrix product over the channels:
 *
 *   inputs[position][tile][source channel]        the input transform of the tile's source pixels
 *   products[position][tile][destination channel] = inputs[position] x weights[position]
 *   the tile's pixels                             the output transform of its products
 *
 * With a depth, each plane of the source has its inputs, and the products also sum over the
 * kernel's planes. So a plane of either tensor is transformed once, not once for each tap.
 *
 * kernels/transforms.h derives the transforms. A tile whose outputs would come out too inexact is
 * set aside first (guard.h), and goes to direct convolution (set_aside.h). */
#ifndef HD_CONV_CPU_WINOGRAD_WINOGRAD_H
#define HD_CONV_CPU_WINOGRAD_WINOGRAD_H

#include "conv/cpu/winograd/ahead.h"
#include "conv/solver.h"

enum {
    HD_MAX_WINOGRAD_DEPTH = 128 /* channels that are summed from zero */
};

extern const hd_conv_method hd_winograd_fused_method, hd_winograd_staged_method;

static inline hd_tiling hd_tiling_of_search(const hd_conv_search *search) {
    return hd_tiling_for(search->conv, search->solver->variant);
}

static inline hd_tiling hd_tiling_of_plan(const hd_conv *conv, const hd_conv_candidate *plan) {
    return hd_tiling_for(conv, plan->solver->variant);
}

/* Where the transformed weights begin in packed ones. */
static inline int64_t hd_winograd_weights_at(const hd_conv *conv, hd_simd_shape simd) {
    return hd_packed_floats(conv, simd, (hd_packing){.order = HD_PACK_BY_CHANNEL});
}

/* The plain weights of a panel from source channel `source` on. */
static inline const float *hd_plain_weights(const hd_conv_job *job, const hd_panel *panel,
                                            int64_t source) {
    return job->weights +
           (panel->start * job->conv->source_channels + source * panel->width) * job->conv->taps;
}

/* ---- Stages (pixels.c, products.c) ---- */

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
    hd_tiling tiling;
    int64_t group;
    hd_tile_list list;
    const struct hd_gains *gains;
    hd_matrices inputs, products;
    int64_t first_source;  /* the source channel, within the group, of the inputs' column 0 */
    int64_t first_channel; /* likewise the destination channel of the products' */
    hd_ahead *ahead;       /* to fetch during the products, or NULL */
    int64_t later_passes;  /* over other channels, that will fetch their shares of it */
} hd_tile_block;

/* What a strip of tiles reads of the source or of dy, but for padding. Rows and columns count from
 * those of the first tile's transform. `data` is the first of them, at the group's channel 0. */
typedef struct {
    heddle_range rows, columns; /* both are empty, or neither */
    const float *data;
    int64_t row, pixel, channel; /* strides */
} hd_patch;

hd_patch hd_source_patch(const hd_tile_block *block, hd_strip strip);
hd_patch hd_dy_patch(const hd_tile_block *block, hd_strip strip);

/* What a worker needs to transform channels-first tensors. */
int64_t hd_strip_floats(const hd_conv *conv);

/* `tiles` are indices into the block's list, and `channels` count within its group. `scratch` is a
 * worker's own: for a strip, late weights, or tiles that go direct. */
typedef void hd_stage(const hd_tile_block *block, heddle_range tiles, heddle_range channels,
                      float *scratch);

hd_stage hd_transform_inputs, hd_transform_products;
hd_stage hd_multiply_positions; /* takes parts of the positions instead of tiles */

/* For backward weights: the transposed output transform of dy, into the block's products. They are
 * then panels, [panel][position][tile][panel's width], with one more position for each tile's sum;
 * products.plane counts the rows of a position. */
hd_stage hd_transform_dy;

static inline hd_matrices hd_dy_panel(const hd_tile_block *block, const hd_panel *panel) {
    const int64_t rows = block->products.plane, positions = hd_positions(block->tiling) + 1;
    return (hd_matrices){block->products.data +
                             (panel->channel - block->first_channel) * positions * rows,
                         rows * panel->width, panel->width};
}

/* How many tiles of a list use a position, in each plane. */
static inline int64_t hd_rows_at(const hd_tile_block *block, int64_t position) {
    return block->list.rows_at[position];
}

/* The next position that any tile uses, or `end`. */
static inline int64_t hd_next_position(const hd_tile_block *block, int64_t position, int64_t end) {
    do
        position++;
    while (position < end && !hd_rows_at(block, position));
    return position;
}

static inline int64_t hd_positions_in_use(const hd_tile_block *block, heddle_range positions) {
    int64_t count = 0;
    for (int64_t i = 0; i < positions.count; i++)
        count += hd_rows_at(block, positions.first + i) > 0;
    return count;
}

static inline hd_prefetch hd_inputs_at(const hd_tile_block *block, int64_t position) {
    const hd_conv *conv = block->job->conv;
    const int64_t planes = block->list.planes.count + conv->planes.kernel - 1;
    return hd_whole_range(
        block->inputs.data + position * block->inputs.plane,
        hd_operand_bytes(conv, planes * hd_rows_at(block, position) * block->inputs.row));
}

/* The block's planes, from its first on, at which a plane of the kernel meets no padding. */
static inline heddle_range hd_planes_for_tap(const hd_tile_block *block, int64_t tap) {
    const hd_axis *axis = &block->job->conv->planes;
    const int64_t source = block->list.planes.first + axis->reach_first + tap;
    return hd_clipped(-source, axis->source - source, block->list.planes.count);
}

/* Threads can share the positions in parts: by rows, or one by one if there is only one row. */
static inline int hd_position_parts(hd_tiling tiling) {
    return tiling.rows.points > 1 ? tiling.rows.points : tiling.columns.points;
}

/* ---- What the schedules' planners share (plan.c) ---- */

const char *hd_winograd_shape_declines(const hd_conv_search *search);
const char *hd_winograd_declines(const hd_conv_search *search);

/* Over all planes. */
static inline int64_t hd_all_tiles(const hd_conv_search *search) {
    return hd_tile_count(search->conv, hd_tiling_of_search(search)) *
           search->conv->planes.destination;
}

/* The fewest blocks of at most so many tiles, counted over all their planes. Their number is a
 * multiple of `sharing` where it can be. */
hd_tile_blocks hd_cut_blocks(const hd_conv_search *search, int64_t tiles, int64_t sharing);

/* The rows of a position's matrices. */
static inline int64_t hd_product_rows(const hd_tile_blocks *blocks) {
    return blocks->tiles * blocks->planes;
}

static inline int64_t hd_input_rows(const hd_conv *conv, const hd_tile_blocks *blocks) {
    return blocks->tiles * (blocks->planes + conv->planes.kernel - 1);
}

/* The same on average, for an estimate. */
double hd_mean_product_rows(const hd_conv_search *search, const hd_tile_blocks *blocks);
double hd_mean_input_rows(const hd_conv_search *search, const hd_tile_blocks *blocks);

enum {
    HD_MOST_DEPTHS = 2
};

/* The depths to offer for a blocking's blocks and late_weights. Returns how many there are. */
int hd_list_depths(const hd_conv_search *search, const hd_winograd_blocking *blocking,
                   int64_t depths[HD_MOST_DEPTHS]);

/* Sets what follows from the blocking's blocks, width, depth, late_weights and in_place, and
 * reserves scratch: the block's in `*block_bytes`, for products of so many channels. */
void hd_winograd_lay_out(const hd_conv_search *search, int64_t product_channels,
                         int64_t *block_bytes, hd_conv_candidate *candidate);

/* A block with no tiles yet, in the memory that was reserved for it. */
hd_tile_block hd_empty_block(const hd_conv_job *job, int64_t product_channels, char *memory);

/* Arithmetic alone, per tile and channel. */
double hd_input_transform_cycles(const hd_conv_search *search);
double hd_output_transform_cycles(const hd_conv_search *search);

/* Arithmetic alone, for all positions of one block of tiles and one group. */
double hd_block_product_cycles(const hd_conv_search *search, const hd_winograd_blocking *blocking);

/* The weights that one block of tiles reads for one group. */
double hd_block_weight_bytes(const hd_conv *conv, hd_tiling tiling,
                             const hd_winograd_blocking *blocking);

void hd_winograd_explain(const hd_conv *conv, const hd_target *target,
                         const hd_conv_candidate *plan, bool shared,
                         heddle_explanation *explanation);
void hd_explain_blocks(const hd_conv *conv, const hd_tile_blocks *blocks,
                       heddle_explanation *explanation);
void hd_list_blocks(const hd_tile_blocks *blocks, hd_words *settings);
void hd_winograd_list_settings(const hd_conv_candidate *plan, hd_words *settings);

/* ---- Kernels ---- */

/* The patch is the strip's, from the first of `channels` on, with adjacent channels. */
typedef void hd_strip_transform(const hd_tile_block *block, const hd_strip *strip,
                                const hd_patch *patch, heddle_range channels);

/* Both write whole vectors. The second is the transpose of the output transform. */
typedef struct {
    hd_strip_transform *transform_inputs, *transform_dy;
} hd_input_kernels;

HD_DECLARE_KERNELS(hd_input_kernels, hd_winograd_inputs);

/* Output (i, j) of the first tile's transform goes to place + i * row + j * column. */
typedef struct {
    const hd_sink *sink;
    int64_t place, row, column;
} hd_strip_sink;

typedef struct {
    /* The sink's channel 0 is the first of `channels`. */
    void (*transform_outputs)(const hd_tile_block *block, const hd_strip *strip,
                              heddle_range channels, const hd_strip_sink *to);
} hd_output_kernels;

HD_DECLARE_KERNELS(hd_output_kernels, hd_winograd_outputs);

/* What the transforms along one axis make of a single 1: [from][to]. */
typedef struct {
    float input[HD_MAX_POINTS][HD_MAX_POINTS], weight[HD_MAX_TAPS][HD_MAX_POINTS];
    float output[HD_MAX_POINTS][HD_MAX_OUTPUTS];
} hd_transform_matrices;

/* One row of positions of some source channels of a panel. Plain weights are [channel][tap][width],
 * of which one plane of taps is taken. Transformed ones are [position in the row][channel][width].
 */
typedef struct {
    hd_tiling tiling;
    int row;
    int64_t channels, width;
    int64_t channel, plane; /* floats from one plain channel to the next, and from one position */
} hd_weight_row;

/* With very few tiles, storing late weights would take longer than multiplying by them. So those of
 * F(4 x 4, 3 x 3) can be made and used in registers, which then hold the sums of a whole row of
 * positions. The bits are those of the usual product. */
enum {
    HD_REGISTER_POINTS = 6
};

#define HD_REGISTER_TILES(registers) (((registers)-8) / HD_REGISTER_POINTS)

typedef struct {
    hd_weight_row row;
    const float *plain;
    hd_matrices inputs, products; /* from the row's first position, source and destination on */
    int64_t tiles[HD_KINDS];      /* that use its first position, those between, and its last */
    bool accumulate;
    hd_prefetch later; /* a whole range */
} hd_register_product;

typedef struct {
    void (*list_matrices)(hd_transform transform, hd_transform_matrices *matrices);
    void (*transform_weights)(const hd_weight_row *row, const float *plain, float *transformed);
    /* Its transpose, for backward weights. It adds to `plain`. */
    void (*fold_weights)(const hd_weight_row *row, const float *transformed, float *plain);
    void (*multiply_in_registers)(const hd_register_product *product);
} hd_weight_kernels;

HD_DECLARE_KERNELS(hd_weight_kernels, hd_winograd_weights);

#endif
