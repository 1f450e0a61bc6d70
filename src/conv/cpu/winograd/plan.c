/* What the planners of both Winograd schedules share. */
#include "conv/cpu/winograd/winograd.h"

#include "base/memory.h"
#include "conv/cost.h"
#include "conv/cpu/limits.h"
#include "conv/cpu/split/split.h"
#include "conv/cpu/winograd/cubes.h"
#include "conv/cpu/winograd/guard.h"
#include "conv/cpu/winograd/set_aside.h"
#include "conv/cpu/winograd/split.h"

#include <math.h>

enum {
    MAX_LATE_DEPTH = 64, /* late weights go through scratch memory, which must stay small */
    FEW_ROWS = 64,
    LEAST_DEEP_FILTERS = 8,
    MAX_REGISTER_GROUPS = 2, /* of tiles, each of which transforms the weights again */
};

static int64_t block_depth(const hd_conv_search *search, int64_t most) {
    const hd_conv *conv = search->conv;
    const int64_t all = conv->source_channels * conv->planes.kernel;
    return all <= HD_MAX_WINOGRAD_DEPTH && conv->planes.kernel > 1 &&
                   !hd_tiling_of_search(search).cubic
               ? all
               : hd_even_block(conv->source_channels, hd_min(most, HD_MAX_WINOGRAD_DEPTH));
}

static int64_t cached_depth(const hd_conv_search *search) {
    const hd_conv *conv = search->conv;
    return block_depth(search,
                       hd_block_depth(conv->matmul, search->target, conv->destination_channels));
}

/* Few rows gain little from weights that stay in L1, and much from fetching them far ahead: on Zen
 * 4, 512 channels at 14x14 take a third less time with a depth of 128 than with 74. */
int hd_list_depths(const hd_conv_search *search, const hd_winograd_blocking *blocking,
                   int64_t depths[HD_MOST_DEPTHS]) {
    const int64_t cached = cached_depth(search);
    depths[0] = depths[1] = cached;
    if (search->target->reproducible || blocking->on_tiles)
        return 1;
    if (blocking->late_weights) {
        depths[0] = block_depth(search, hd_min(cached, MAX_LATE_DEPTH));
        return 1;
    }
    if (hd_product_rows(&blocking->blocks) <= FEW_ROWS * hd_plane_unit(hd_tiling_of_search(search)))
        depths[0] = block_depth(search, HD_MAX_WINOGRAD_DEPTH);
    return depths[0] != cached && search->base->thorough ? 2 : 1;
}

/* With a depth, the rows of all matrices must lie alike: so a block has a single tile. */
static bool fits_registers(const hd_conv_search *search, const hd_winograd_blocking *blocking) {
    const hd_conv *conv = search->conv;
    const int64_t tiles = HD_REGISTER_TILES(search->target->simd.registers);
    return search->solver->variant + 2 == HD_REGISTER_POINTS && conv->rows.kernel == 3 &&
           conv->columns.kernel == 3 && blocking->depth <= conv->source_channels &&
           (conv->planes.kernel == 1 || blocking->blocks.tiles == 1) &&
           hd_product_rows(&blocking->blocks) <= MAX_REGISTER_GROUPS * tiles;
}

static bool slides_densely(const hd_axis *axis) {
    return axis->step == 1 && axis->phases == 1 && (axis->dilation == 1 || axis->kernel == 1);
}

const char *hd_winograd_shape_declines(const hd_conv_search *search) {
    const hd_conv *conv = search->conv;
    const char *declined = hd_cpu_declines_tensors(conv);
    if (declined)
        return declined;
    const int64_t taps = hd_max(conv->rows.kernel, conv->columns.kernel);
    if (taps == 1 || taps > HD_MAX_TAPS)
        return "needs a kernel whose longest side in a plane has 2 to 5 taps";
    if (search->solver->variant == HD_CUBES && conv->planes.kernel != 3)
        return "needs a kernel that is 3 taps deep";
    if (conv->planes.kernel > HD_MAX_TAPS)
        return "needs a kernel that is at most 5 taps deep";
    if (hd_has_planes(conv) && !conv->channels_last)
        return "needs channels last for a depth";
    if (!slides_densely(&conv->planes) || !slides_densely(&conv->rows) ||
        !slides_densely(&conv->columns))
        return "needs stride 1 and dilation 1";
    return taps > search->solver->variant + 1 ? "has too few points for more than 3 taps" : NULL;
}

const char *hd_winograd_declines(const hd_conv_search *search) {
    const char *declined = hd_winograd_shape_declines(search);
    if (declined)
        return declined;
    /* With so few filters, the guard sets tiles aside even on plain noise. */
    if (search->conv->planes.kernel > 1 && search->conv->destination_channels <= 4 &&
        !*search->target->algorithm)
        return "needs more than 4 results per pixel and group to save time on a 3-D kernel";
    const int64_t depth = cached_depth(search);
    /* A value goes through two sums: over a block of channels, and over the blocks. */
    return hd_accuracy_declines(
        search->solver, search->target,
        depth + hd_divide_up(search->conv->source_channels * search->conv->planes.kernel, depth));
}

/* A block transforms the planes at its ends again, so it should have many. But planes tend to be a
 * power of two apart, and with 16 they push each other out of the caches. */
hd_tile_blocks hd_cut_blocks(const hd_conv_search *search, int64_t tiles, int64_t sharing) {
    const int64_t planes = tiles >= 24 ? 8 : 4;
    const hd_conv *conv = search->conv;
    const int64_t all = hd_tile_count(conv, hd_tiling_of_search(search));
    hd_tile_blocks blocks = {.layers = hd_divide_up(conv->planes.destination, planes)};
    blocks.planes = hd_round_up(hd_divide_up(conv->planes.destination, blocks.layers),
                                hd_plane_unit(hd_tiling_of_search(search)));
    const int64_t fewest = hd_divide_up(all, hd_max(tiles / blocks.planes, 1));
    const int64_t in_layer =
        hd_min(all, blocks.layers % sharing ? hd_round_up(fewest, sharing) : fewest);
    blocks.count = blocks.layers * in_layer;
    blocks.tiles = hd_divide_up(all, in_layer);
    return blocks;
}

double hd_mean_product_rows(const hd_conv_search *search, const hd_tile_blocks *blocks) {
    return (double)hd_all_tiles(search) / (double)blocks->count;
}

double hd_mean_input_rows(const hd_conv_search *search, const hd_tile_blocks *blocks) {
    const hd_axis *planes = &search->conv->planes;
    return hd_mean_product_rows(search, blocks) *
           (1 + (double)((planes->kernel - 1) * blocks->layers) / (double)planes->destination);
}

/* Each group's part of each pixel of the destination. */
static bool has_whole_lines(const hd_conv *conv) {
    const hd_view *view = &conv->destination;
    const int64_t all_bits =
        conv->destination_channels | view->column | view->row | view->plane | view->image;
    return conv->channels_last && all_bits % HD_LINE_FLOATS == 0;
}

/* The matrices of a block, at no address yet. In place, each has room for either. */
static void shape_matrices(const hd_conv *conv, const hd_winograd_blocking *blocking,
                           int64_t product_channels, hd_matrices *inputs, hd_matrices *products) {
    *inputs = hd_matrices_for(hd_input_rows(conv, &blocking->blocks), conv->source_channels);
    *products = hd_matrices_for(hd_product_rows(&blocking->blocks), product_channels);
    if (blocking->in_place)
        inputs->plane = products->plane = hd_max(inputs->plane, products->plane);
}

hd_tile_block hd_empty_block(const hd_conv_job *job, int64_t product_channels, char *memory) {
    const hd_winograd_blocking *blocking = &job->plan->winograd;
    hd_tile_block block = {
        .job = job,
        .tiling = hd_tiling_of_plan(job->conv, job->plan),
        .list = {.tiles = (void *)(memory + blocking->tiles_at)},
        .gains = hd_shared_scratch(job, blocking->gains_at),
    };
    shape_matrices(job->conv, blocking, product_channels, &block.inputs, &block.products);
    block.inputs.data = (void *)(memory + blocking->inputs_at);
    block.products.data = (void *)(memory + blocking->products_at);
    return block;
}

void hd_winograd_lay_out(const hd_conv_search *search, int64_t product_channels,
                         int64_t *block_bytes, hd_conv_candidate *candidate) {
    const hd_conv *conv = search->conv;
    const hd_tiling tiling = hd_tiling_of_search(search);
    const int64_t positions = hd_positions(tiling);
    hd_winograd_blocking *blocking = &candidate->winograd;
    blocking->in_registers = blocking->late_weights && fits_registers(search, blocking);

    blocking->gains_at = hd_reserve(&candidate->shared_bytes, 1, sizeof(hd_gains));
    blocking->tiles_at = hd_reserve(block_bytes, blocking->blocks.tiles, sizeof(hd_tile));
    hd_matrices inputs, products;
    shape_matrices(conv, blocking, product_channels, &inputs, &products);
    blocking->products_at = hd_reserve(
        block_bytes, (blocking->in_place ? 1 : positions) * products.plane, sizeof(float));
    blocking->inputs_at =
        hd_reserve(block_bytes, positions * inputs.plane, hd_operand_bytes(conv, 1));
    const int64_t late_floats =
        tiling.columns.points * (blocking->depth | 1) * hd_panel_width(conv);
    const int64_t floats =
        hd_max(hd_strip_floats(conv), hd_batch_floats(tiling, hd_product_rows(&blocking->blocks)));
    const int64_t split_bytes = hd_split_matrix_bytes(
        HD_MOST_PIECES, hd_input_rows(conv, &blocking->blocks), conv->source_channels);
    const int64_t product_floats = blocking->on_tiles       ? split_bytes / (int64_t)sizeof(float)
                                   : blocking->late_weights ? late_floats
                                   : tiling.cubic           ? hd_cube_floats(conv, blocking)
                                                            : 0;
    blocking->scratch_at =
        hd_reserve(&candidate->worker_bytes, hd_max(floats, product_floats), sizeof(float));

    candidate->packing = (hd_packing){HD_PACK_BY_CHANNEL,
                                      .tile = blocking->late_weights ? 0 : search->solver->variant,
                                      .split = blocking->on_tiles ? HD_MOST_PIECES : 0};
    candidate->stream = has_whole_lines(conv) &&
                        hd_outgrows_caches(search->target, (double)hd_destination_bytes(conv));
}

/* Each vector of each position takes a few cycles, and channels first a transposition too. */
static double transform_cycles(const hd_conv_search *search, double per_position,
                               int64_t channels) {
    const int64_t lanes = search->target->simd.lanes;
    const hd_tiling tiling = hd_tiling_of_search(search);
    const double positions = (double)hd_positions(tiling);
    per_position *= hd_has_single_axis(tiling) ? hd_factors.single_axis : 1;
    const double transposing = search->conv->channels_last ? 0 : hd_factors.transposing;
    const double vectors = (double)hd_divide_up(channels, lanes);
    return positions * (vectors * (per_position + transposing) + hd_factors.transform_position) /
           (double)channels;
}

double hd_input_transform_cycles(const hd_conv_search *search) {
    return transform_cycles(search, hd_factors.input_transform, search->conv->source_channels);
}

double hd_output_transform_cycles(const hd_conv_search *search) {
    return transform_cycles(search, hd_factors.output_transform,
                            search->conv->destination_channels);
}

static double product_cycles(const hd_conv_search *search, const hd_winograd_blocking *blocking) {
    const hd_conv *conv = search->conv;
    const hd_target *target = search->target;
    const hd_tiling tiling = hd_tiling_of_search(search);
    const int64_t sums = conv->source_channels * conv->planes.kernel;
    const double needed = (double)hd_positions_needed(conv, tiling);
    const double rows = hd_mean_product_rows(search, &blocking->blocks) *
                        hd_positions_multiplied(conv, tiling) / needed;
    const double vectors =
        (double)sums * (double)hd_divide_up(conv->destination_channels, target->simd.lanes);
    if (tiling.cubic) {
        const double cubes = rows / (double)conv->planes.destination *
                             (double)hd_divide_up(conv->planes.destination, HD_CUBE_PLANES);
        const double transformed =
            (double)(conv->source_channels * blocking->slices + conv->destination_channels) /
            target->simd.lanes;
        return needed * HD_CUBE_POINTS *
               (hd_product_cycles(conv->matmul, cubes, conv->destination_channels,
                                  conv->source_channels, blocking->depth) +
                cubes * transformed * hd_factors.depth_transform);
    }
    if (blocking->on_tiles) {
        const double passes = (double)hd_divide_up(conv->destination_channels, blocking->width);
        const double lines = rows * (double)(hd_chunks(conv->source_channels) * HD_MOST_PIECES) *
                             (double)hd_input_rows(conv, &blocking->blocks) /
                             (double)hd_product_rows(&blocking->blocks);
        return needed * hd_factors.split_winograd *
               (hd_split_cycles(hd_winograd_split_kernel(search), (int64_t)ceil(rows),
                                conv->destination_channels,
                                hd_chunks(conv->source_channels) * conv->planes.kernel, 1) +
                passes * (lines * hd_factors.split_line + hd_factors.split_call));
    }
    if (blocking->in_registers) {
        const int tiles = HD_REGISTER_TILES(target->simd.registers);
        const double groups = ceil(rows / tiles);
        return needed * vectors * (rows + groups * 3) * hd_factors.register_step /
               conv->matmul->cost.multiply_adds;
    }
    return needed * (hd_product_cycles(conv->matmul, rows, conv->destination_channels, sums,
                                       blocking->depth) +
                     (blocking->late_weights ? vectors * hd_factors.late_transform : 0));
}

/* The guard bounds a window from below by each channel's weakest tap. Among the many taps of a
 * depth, only several filters keep that from being near zero, so with few it sets aside even tiles
 * of noise. Those are then convolved directly as well. */
double hd_block_product_cycles(const hd_conv_search *search, const hd_winograd_blocking *blocking) {
    const hd_conv *conv = search->conv;
    const bool fails = conv->planes.kernel > 1 && conv->destination_channels < LEAST_DEEP_FILTERS;
    const int64_t pixels = hd_destination_pixels(conv) / blocking->blocks.count;
    return product_cycles(search, blocking) +
           (fails ? hd_product_cycles(conv->matmul, (double)pixels, conv->destination_channels,
                                      conv->source_channels * conv->taps, blocking->depth)
                  : 0);
}

double hd_block_weight_bytes(const hd_conv *conv, hd_tiling tiling,
                             const hd_winograd_blocking *blocking) {
    if (blocking->on_tiles)
        return (double)hd_positions_needed(conv, tiling) * (double)hd_split_position_bytes(conv);
    const double positions = (double)(blocking->late_weights ? conv->taps
                                                             : hd_positions_needed(conv, tiling) *
                                                                   hd_weight_planes(conv, tiling));
    return positions * (double)conv->source_channels *
           (double)hd_operand_bytes(conv,
                                    hd_padded_channels(conv->matmul, conv->destination_channels));
}

void hd_explain_blocks(const hd_conv *conv, const hd_tile_blocks *blocks,
                       heddle_explanation *explanation) {
    hd_explain_value(explanation, "tiles_per_block", hd_product_rows(blocks));
    if (hd_has_planes(conv))
        hd_explain_noted(explanation, "planes_per_block", blocks->planes,
                         "from %" PRId64 " planes of the source",
                         blocks->planes + conv->planes.kernel - 1);
}

void hd_list_blocks(const hd_tile_blocks *blocks, hd_words *settings) {
    hd_add_number(settings, "blocks", blocks->count);
    if (blocks->layers * blocks->planes > 1)
        hd_add_number(settings, "planes", blocks->planes);
}

void hd_winograd_explain(const hd_conv *conv, const hd_target *target,
                         const hd_conv_candidate *plan, bool shared,
                         heddle_explanation *explanation) {
    const hd_winograd_blocking *blocking = &plan->winograd;
    const hd_tiling tiling = hd_tiling_of_plan(conv, plan);
    const int64_t held = shared ? conv->destination_channels : blocking->width;
    const int64_t positions = hd_positions(tiling);
    hd_explain_section(explanation, "blocking");
    hd_explain_tiles(conv, tiling, explanation);
    if (blocking->on_tiles)
        hd_explain_pieces(hd_split_kernel_for(&target->cpu, HD_MOST_PIECES), explanation);
    else
        hd_explain_tile(conv->matmul, target, conv->destination_channels, explanation);
    hd_explain_blocks(conv, &blocking->blocks, explanation);
    hd_explain_noted(explanation, "depth_per_block", blocking->depth, "of %" PRId64 " channels%s",
                     conv->source_channels,
                     blocking->depth > conv->source_channels ? " in each plane of the kernel" : "");
    hd_explain_noted(explanation, "width_per_block", blocking->width, "of %" PRId64 " channels",
                     conv->destination_channels);
    hd_explain_noted(explanation, "late_weight_transform", blocking->late_weights,
                     blocking->in_registers   ? "in registers"
                     : blocking->late_weights ? "in cache, for each block of tiles"
                                              : "once, when they are packed");

    hd_explain_section(explanation, "working_sets");
    hd_explain_working_set(explanation, "weight_block_bytes", hd_panel_bytes(conv, blocking->depth),
                           false);
    hd_explain_working_set(
        explanation, "inputs_bytes",
        hd_operand_bytes(conv, positions * hd_input_rows(conv, &blocking->blocks) *
                                   conv->source_channels),
        shared);
    hd_explain_working_set(
        explanation, "products_bytes",
        positions * hd_product_rows(&blocking->blocks) * held * (int64_t)sizeof(float), shared);
    hd_explain_working_set(explanation, "weights_read_bytes",
                           (int64_t)hd_block_weight_bytes(conv, tiling, blocking), true);
}

void hd_winograd_list_settings(const hd_conv_candidate *plan, hd_words *settings) {
    const hd_winograd_blocking *blocking = &plan->winograd;
    hd_list_blocks(&blocking->blocks, settings);
    hd_add_number(settings, "slices", blocking->slices);
    hd_add_number(settings, "width", blocking->width);
    hd_add_number(settings, "depth", blocking->depth);
    hd_add_number(settings, "late", blocking->late_weights);
    if (blocking->on_tiles)
        hd_add_number(settings, "amx", true);
}
