/* Planning the four schedules of the Winograd weight gradient. */
#include "conv/cpu/gradient/winograd.h"

#include "base/memory.h"
#include "conv/cost.h"
#include "conv/cpu/split/split.h"
#include "conv/cpu/winograd/guard.h"
#include "conv/cpu/winograd/set_aside.h"
#include "conv/cpu/winograd/split.h"

#include <math.h>
#include <string.h>

enum {
    MAX_FUSED_TILES = 96,
    MAX_STAGED_TILES = 512, /* with the slices' sizes, these bound the workspace */
    MAX_FUSED_SLICE = 128,
    MAX_STAGED_SLICE = 256,
};

typedef struct {
    bool staged;
    bool in_slices, in_parts;
} schedule;

static void lay_out(const hd_conv_search *search, bool staged, hd_conv_candidate *candidate) {
    const hd_conv *conv = search->conv;
    const hd_simd_shape simd = search->target->simd;
    hd_gradient_blocking *blocking = &candidate->gradient;
    const hd_tiling tiling = hd_tiling_of_search(search);
    const int64_t points = tiling.columns.points, positions = hd_positions(tiling);
    const int64_t source_slices =
        staged ? hd_divide_up(conv->source_channels, blocking->sources) : 1;
    const int64_t destinations =
        staged ? hd_round_up(conv->destination_channels, simd.lanes) : blocking->destinations;

    blocking->shared_totals = staged;
    hd_plan_slices(conv, search->target,
                   blocking->blocks.count *
                       (HD_FOLD_ADDITIONS + hd_product_rows(&blocking->blocks)),
                   candidate);
    int64_t *shared = &candidate->shared_bytes, *own = &candidate->worker_bytes;
    int64_t *block = staged ? shared : own;
    blocking->gains_at = hd_reserve(shared, 1, sizeof(hd_gains));
    blocking->table_at = hd_reserve(block, hd_product_rows(&blocking->blocks), sizeof(hd_tile));
    blocking->matrix_at =
        hd_reserve(block, source_slices * positions * hd_gradient_inputs(conv, blocking).plane,
                   hd_operand_bytes(conv, 1));
    blocking->panels_at =
        hd_reserve(block, destinations * (positions + 1) * (hd_product_rows(&blocking->blocks) | 1),
                   hd_operand_bytes(conv, 1));
    blocking->products_at =
        hd_reserve(own,
                   blocking->destinations / hd_panel_width(conv) * (staged ? points : positions) *
                       hd_position_floats(conv, blocking),
                   sizeof(float));
    const int64_t floats =
        hd_max(hd_strip_floats(conv), hd_batch_floats(tiling, hd_product_rows(&blocking->blocks)));
    const int64_t split_bytes =
        hd_split_matrix_bytes(HD_MOST_PIECES, blocking->sources, blocking->block) +
        hd_split_panels_bytes(HD_MOST_PIECES, blocking->block, hd_panel_width(conv));
    blocking->scratch_at = hd_reserve(
        own, hd_max(floats * (int64_t)sizeof(float), blocking->on_tiles ? split_bytes : 0), 1);
}

/* Of one position and plane of the kernel, for so many tiles. */
static double split_cycles(const hd_conv_search *search, const hd_gradient_blocking *blocking,
                           int64_t tiles) {
    const int64_t destinations = hd_min(blocking->destinations, search->conv->destination_channels);
    const int64_t blocks = hd_divide_up(tiles, blocking->block);
    const int64_t chunks = blocks * hd_chunks(hd_divide_up(tiles, blocks));
    const int64_t bytes = hd_split_panels_bytes(HD_MOST_PIECES, chunks * HD_CHUNK,
                                                2 * blocking->sources + destinations);
    return hd_split_cycles(hd_winograd_split_kernel(search), blocking->sources, destinations,
                           chunks, (double)blocks) +
           (double)bytes / HD_LINE_BYTES * hd_factors.split_line +
           (double)(blocks * hd_divide_up(destinations, hd_panel_width(search->conv))) *
               hd_factors.split_call;
}

/* The work of one slice on one block of tiles, on average. */
typedef struct {
    double products, fold, transforms; /* cycles */
    double operands, sums, x, dy;      /* bytes; the sums are those of one position */
    double across, down, blocks;       /* slices of each kind, and blocks of all groups */
} slice_work;

static slice_work work_of(const hd_conv_search *search, const hd_gradient_blocking *blocking,
                          int64_t parts) {
    const hd_conv *conv = search->conv;
    const hd_tiling tiling = hd_tiling_of_search(search);
    const double across = (double)hd_divide_up(conv->source_channels, blocking->sources);
    const double down = (double)hd_divide_up(conv->destination_channels, blocking->destinations);
    const double sources = (double)conv->source_channels / across;
    const double destinations = (double)conv->destination_channels / down;
    const double positions = (double)hd_positions(tiling);
    const double tiles = hd_mean_product_rows(search, &blocking->blocks);
    const double taps = (double)conv->planes.kernel;
    const double inputs = sources * hd_mean_input_rows(search, &blocking->blocks) / tiles;
    const double used = tiles * hd_positions_multiplied(conv, tiling) / positions;
    const double pixels = (double)hd_destination_pixels(conv) / (double)blocking->blocks.count;
    const double vectors =
        (double)hd_divide_up(conv->destination_channels, search->target->simd.lanes) / down;
    return (slice_work){
        .products = positions * taps * (double)parts *
                    (blocking->on_tiles
                         ? hd_factors.split_winograd *
                               split_cycles(search, blocking, (int64_t)used / parts + 1)
                         : hd_product_cycles(conv->matmul, sources, conv->destination_channels,
                                             (int64_t)used / parts + 1, blocking->block) /
                               down),
        .fold = positions * taps * (double)parts * sources * vectors * hd_factors.fold,
        .transforms = tiles * (inputs * hd_input_transform_cycles(search) +
                               destinations * hd_output_transform_cycles(search)),
        .operands = positions * used * (inputs + destinations) * (double)hd_operand_bytes(conv, 1),
        .sums = taps * sources * destinations * sizeof(float),
        .x = pixels * sources * (double)hd_element_bytes(&conv->source),
        .dy = pixels * destinations * (double)hd_element_bytes(&conv->destination),
        .across = across,
        .down = down,
        .blocks = (double)(blocking->blocks.count * conv->groups),
    };
}

static double fused_cycles(const hd_conv_search *search, const hd_gradient_blocking *blocking,
                           int workers) {
    const hd_conv *conv = search->conv;
    const hd_target *target = search->target;
    const hd_factor_table *f = &hd_factors;
    const slice_work w = work_of(search, blocking, 1);
    const double sums = (double)hd_positions(hd_tiling_of_search(search)) * w.sums;
    const double all = (double)(hd_source_bytes(conv) + hd_destination_bytes(conv));
    const hd_byte_costs byte =
        hd_byte_costs_of(target, workers, all + workers * (w.operands + sums));
    const double spilled = hd_l2_misses(target, w.operands + sums) * byte.far;
    const double read =
        hd_slice_bytes_read(conv, blocking, w.x, w.dy) * f->tiles_read * byte.far *
        hd_l2_misses(target,
                     w.operands + sums + (w.x + w.dy) * w.blocks * w.across * w.down / workers);
    const double slice =
        w.transforms + read + f->tiles_write * w.operands * spilled + w.fold / HD_BLOCKS_PER_FOLD +
        hd_prefetched_cycles(w.products,
                             (f->tiles_operands * w.operands + f->tiles_sums * sums) * spilled);
    const int64_t tasks = blocking->parts * hd_slice_count(conv, blocking);
    return hd_loop_cycles(target, w.blocks * w.across * w.down * slice + (double)tasks * w.fold,
                          tasks, hd_slice_unevenness(conv, target, blocking), workers);
}

/* Each channel is transformed once, and then read by every slice that has it. */
static double staged_cycles(const hd_conv_search *search, const hd_gradient_blocking *blocking,
                            int workers) {
    const hd_conv *conv = search->conv;
    const hd_target *target = search->target;
    const hd_factor_table *f = &hd_factors;
    const hd_tiling tiling = hd_tiling_of_search(search);
    const slice_work w = work_of(search, blocking, blocking->parts);
    const double slices = w.across * w.down, parts = (double)blocking->parts;
    const double shares = (w.x * w.across + w.dy * w.down) / (w.x + w.dy),
                 readers = fmin(slices / shares, workers);
    const double gradient = (double)hd_plane_taps(conv) * w.sums * slices * parts,
                 operands = shares * w.operands;
    const double all = (double)(hd_source_bytes(conv) + hd_destination_bytes(conv));
    const hd_byte_costs byte = hd_byte_costs_of(target, workers, all + operands + gradient);
    const double spilled =
        hd_l2_misses(target, (operands * readers + gradient) / workers) * byte.far;

    const double read = hd_slice_bytes_read(conv, blocking, w.x, w.dy) * f->tiles_read * byte.far *
                        hd_l2_misses(target, (all + operands * readers + gradient) / workers);
    const double transforms =
        shares * (w.transforms + read) +
        operands * (f->shared_tiles_write * byte.hand_over + f->shared_tiles_spill * spilled);
    const double own =
        f->shared_tiles_sums * (double)hd_positions(tiling) * parts * w.sums * byte.far *
        hd_l2_misses(target, (double)(tiling.columns.points + hd_plane_taps(conv)) * w.sums +
                                 w.operands / tiling.rows.points / parts);
    const double products =
        hd_prefetched_cycles(slices * w.products,
                             f->shared_tiles_read * operands * readers * byte.hand_over +
                                 slices * w.operands * spilled) +
        slices * (w.fold + own) + f->shared_tiles_spill * gradient * spilled;
    return w.blocks * ((double)hd_product_rows(&blocking->blocks) * f->staged_tile +
                       hd_loop_cycles(target, transforms, 4 * (int64_t)workers, 1, workers) +
                       hd_loop_cycles(target, products, blocking->parts * (int64_t)slices,
                                      hd_slice_unevenness(conv, target, blocking), workers));
}

static void offer(const hd_conv_search *search, schedule kind, hd_conv_candidate candidate,
                  int64_t most_tiles) {
    const hd_conv *conv = search->conv;
    hd_gradient_blocking *blocking = &candidate.gradient;
    blocking->blocks = hd_cut_blocks(search, most_tiles, kind.staged ? 1 : blocking->parts);
    if (!kind.staged)
        candidate.workers =
            (int)hd_min(candidate.workers, blocking->parts * hd_slice_count(conv, blocking));
    blocking->block =
        hd_min(hd_block_depth(conv->matmul, search->target, conv->destination_channels),
               HD_MAX_GRADIENT_DEPTH);
    lay_out(search, kind.staged, &candidate);
    candidate.cycles =
        (kind.staged ? staged_cycles : fused_cycles)(search, blocking, candidate.workers) +
        hd_finishing_cycles(conv, search->target, &candidate,
                            hd_finishing_tasks(conv, candidate.workers));
    hd_conv_offer(search, &candidate);
}

/* A fused part has a block at least; a split one has a share of each block. */
static void offer_parts(const hd_conv_search *search, schedule kind, hd_conv_candidate candidate,
                        int64_t most_tiles) {
    const hd_conv *conv = search->conv;
    hd_gradient_blocking *blocking = &candidate.gradient;
    const int64_t slices = hd_slice_count(conv, blocking) / (kind.staged ? conv->groups : 1);
    const int64_t most =
        kind.staged ? most_tiles / 16 : hd_divide_up(hd_all_tiles(search), most_tiles);
    const int64_t least = kind.staged && kind.in_parts ? 2 : 1;
    for (int sharing = HD_TASK_EACH; sharing < HD_SHARINGS; sharing++) {
        const int64_t parts = hd_max(least, hd_part_count(slices, candidate.workers, most,
                                                          kind.in_parts ? sharing : HD_UNSHARED));
        if (parts <= blocking->parts)
            continue;
        blocking->parts = parts;
        offer(search, kind, candidate, most_tiles);
        blocking->on_tiles = hd_winograd_split_kernel(search);
        if (blocking->on_tiles)
            offer(search, kind, candidate, most_tiles);
        blocking->on_tiles = false;
    }
}

static void offer_blocks(const hd_conv_search *search, schedule kind, int workers, int64_t sources,
                         int64_t destinations) {
    const hd_conv *conv = search->conv;
    const int64_t unit = hd_max(hd_panel_width(conv), HD_LINE_FLOATS);
    hd_conv_candidate candidate = {.workers = workers, .packing.order = HD_PACK_BY_CHANNEL};
    candidate.gradient.sources =
        hd_min(conv->source_channels,
               hd_round_up(hd_even_block(conv->source_channels, sources), HD_LINE_FLOATS));
    candidate.gradient.destinations =
        hd_round_up(hd_even_block(conv->destination_channels, destinations), unit);
    const int64_t largest = kind.staged ? MAX_STAGED_TILES : MAX_FUSED_TILES;
    for (int64_t tiles = largest / 4; tiles <= largest; tiles *= 2) {
        offer_parts(search, kind, candidate, tiles);
        if (tiles >= hd_all_tiles(search))
            break;
    }
}

static const char *propose(const hd_conv_search *search, schedule kind) {
    const hd_conv *conv = search->conv;
    const int64_t inputs = conv->source_channels, outputs = conv->destination_channels;
    const char *declined = hd_winograd_shape_declines(search);
    if (declined)
        return declined;
    if (!kind.in_slices && hd_max(inputs, outputs) > MAX_FUSED_SLICE &&
        strstr(search->target->algorithm, "fused") == NULL)
        return "keeps all channels' sums in each thread, so takes over 128 only if named";
    const int workers =
        hd_most_workers(search->target, (double)hd_destination_bytes(conv) * (double)inputs / 128);
    if (!kind.in_slices) {
        offer_blocks(search, kind, workers, inputs, outputs);
        return NULL;
    }
    /* A sliced schedule has at least two slices wherever the channels allow it. */
    const int64_t largest = kind.staged ? MAX_STAGED_SLICE : MAX_FUSED_SLICE;
    const int64_t most_outputs = kind.staged ? outputs : hd_divide_up(outputs, 2);
    for (int64_t sources = 64; sources <= largest && sources < hd_max(2 * inputs, 65); sources *= 2)
        for (int64_t size = hd_max(sources / 2, 64); size <= hd_min(2 * sources, largest);
             size *= 2) {
            offer_blocks(search, kind, workers, sources, hd_min(size, most_outputs));
            if (size >= most_outputs)
                break;
        }
    return NULL;
}

static const char *propose_fused(const hd_conv_search *search) {
    return propose(search, (schedule){.in_parts = true});
}

static const char *propose_sliced(const hd_conv_search *search) {
    return propose(search, (schedule){.in_slices = true, .in_parts = true});
}

static const char *propose_staged(const hd_conv_search *search) {
    return propose(search, (schedule){.staged = true, .in_slices = true});
}

static const char *propose_split(const hd_conv_search *search) {
    return propose(search, (schedule){.staged = true, .in_slices = true, .in_parts = true});
}

static void explain(const hd_conv *conv, const hd_target *target, const hd_conv_candidate *plan,
                    heddle_explanation *explanation) {
    const hd_gradient_blocking *blocking = &plan->gradient;
    const hd_tiling tiling = hd_tiling_of_plan(conv, plan);
    const bool staged = hd_conv_method_of(plan->solver)->run == hd_run_staged_gradient;
    const int64_t positions = hd_positions(tiling);
    const int64_t depth = hd_min(blocking->block, hd_product_rows(&blocking->blocks));
    const int64_t channels = staged ? conv->source_channels + conv->destination_channels
                                    : blocking->sources + blocking->destinations;
    hd_explain_section(explanation, "blocking");
    hd_explain_tiles(conv, tiling, explanation);
    if (blocking->on_tiles)
        hd_explain_pieces(hd_split_kernel_for(&target->cpu, HD_MOST_PIECES), explanation);
    else
        hd_explain_tile(conv->matmul, target, conv->destination_channels, explanation);
    hd_explain_blocks(conv, &blocking->blocks, explanation);
    hd_explain_noted(explanation, "depth_per_block", depth, "tiles that are summed in registers");
    hd_explain_section(explanation, "working_sets");
    hd_explain_working_set(explanation, "dy_block_bytes", hd_panel_bytes(conv, depth), false);
    hd_explain_working_set(
        explanation, "transformed_bytes",
        hd_operand_bytes(conv, positions * hd_product_rows(&blocking->blocks) * channels), staged);
    hd_explain_working_set(explanation, "position_sums_bytes",
                           (staged ? tiling.columns.points : positions) * conv->planes.kernel *
                               blocking->sources * blocking->destinations * (int64_t)sizeof(float),
                           false);
    hd_explain_slices(conv, plan, explanation);
}

const hd_conv_method hd_fused_gradient_method = {propose_fused, hd_run_fused_gradient, explain,
                                                 .list_settings = hd_list_slices};
const hd_conv_method hd_sliced_gradient_method = {propose_sliced, hd_run_fused_gradient, explain,
                                                  .list_settings = hd_list_slices};
const hd_conv_method hd_staged_gradient_method = {propose_staged, hd_run_staged_gradient, explain,
                                                  .list_settings = hd_list_slices};
const hd_conv_method hd_split_gradient_method = {propose_split, hd_run_staged_gradient, explain,
                                                 .list_settings = hd_list_slices};
