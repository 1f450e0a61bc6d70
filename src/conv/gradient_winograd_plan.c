/* Planning the four schedules of the Winograd weight gradient. */
#include "conv/gradient_winograd.h"

#include "base/memory.h"
#include "plan/cost.h"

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
    const int64_t points = search->solver->variant + 2, positions = points * points;
    const int64_t source_slices =
        staged ? hd_divide_up(conv->source_channels, blocking->sources) : 1;
    const int64_t destinations =
        staged ? hd_round_up(conv->destination_channels, simd.lanes) : blocking->destinations;

    hd_plan_slices(conv, search->target, candidate);
    int64_t *shared = &candidate->shared_bytes, *own = &candidate->worker_bytes;
    int64_t *block = staged ? shared : own;
    blocking->flag_at = hd_reserve(shared, 1, HD_LINE_BYTES);
    blocking->zeros_at = hd_reserve(
        shared, hd_max(conv->source_channels, conv->destination_channels), sizeof(float));
    blocking->table_at = hd_reserve(block, blocking->tiles, sizeof(hd_tile));
    blocking->matrix_at = hd_reserve(
        block, source_slices * positions * hd_gradient_inputs(blocking).plane, sizeof(float));
    blocking->panels_at =
        hd_reserve(block, destinations * (positions + 1) * (blocking->tiles | 1), sizeof(float));
    blocking->products_at =
        hd_reserve(own,
                   blocking->destinations / hd_panel_width(simd) * (staged ? points : positions) *
                       hd_position_floats(blocking, simd),
                   sizeof(float));
    blocking->strip_at = hd_reserve(own, hd_strip_floats(conv), sizeof(float));
}

/* The redo by direct convolution runs in the same workspace, on any number of workers. */
static void make_room(const hd_conv_candidate *fallback, hd_conv_candidate *candidate) {
    candidate->shared_bytes = hd_max(candidate->shared_bytes, fallback->shared_bytes);
    candidate->worker_bytes = hd_max(candidate->worker_bytes, fallback->worker_bytes);
}

static double estimate(const hd_conv_search *search, bool staged,
                       const hd_conv_candidate *candidate) {
    const hd_conv *conv = search->conv;
    const hd_target *target = search->target;
    const hd_gradient_blocking *blocking = &candidate->gradient;
    const int size = search->solver->variant, workers = candidate->workers;
    const int64_t across = hd_divide_up(conv->source_channels, blocking->sources);
    const int64_t down = hd_divide_up(conv->destination_channels, blocking->destinations);
    const int64_t destinations = hd_divide_up(conv->destination_channels, down);
    const double sources = (double)conv->source_channels / (double)across;
    const double positions = (double)hd_winograd_positions(size);
    const double blocks = (double)(blocking->blocks * conv->groups);
    const double tiles = (double)hd_tile_count(conv, size) / (double)blocking->blocks;
    const double parts = staged ? (double)blocking->parts : 1;
    const double used = tiles * hd_positions_multiplied(conv, size);

    /* One slice of one block. */
    const double vectors = sources * (double)hd_divide_up(destinations, target->simd.lanes);
    const double panels = (double)hd_divide_up(destinations, hd_panel_width(target->simd));
    const double products = positions * parts *
                            (hd_product_cycles(target, sources, destinations,
                                               (int64_t)(used / parts) + 1, blocking->block) +
                             panels * HD_CALL_CYCLES);
    const double fold = positions * parts * vectors * 1.7;
    const double operands = positions * used * (sources + (double)destinations) * sizeof(float);
    const double sums = sources * (double)destinations * sizeof(float); /* of a position */
    const double transforms = tiles * (sources * hd_input_transform_cycles(search) +
                                       (double)destinations * hd_output_transform_cycles(search));
    const double all = (double)(hd_source_bytes(conv) + hd_destination_bytes(conv));
    const double read = tiles * size * size * (sources + (double)destinations) * sizeof(float) * 2 *
                        hd_shared_byte_cycles(target, all);
    const double slices = (double)(across * down);

    if (!staged) {
        const double byte = hd_private_byte_cycles(target, operands + positions * sums);
        const double slice =
            transforms + read + HD_WRITE * operands * byte + fold / HD_BLOCKS_PER_FOLD +
            hd_overlapped_cycles(products, (operands + (1 + HD_WRITE) * positions * sums) * byte);
        const int64_t tasks = blocking->parts * hd_slice_count(conv, blocking);
        return hd_parallel_cycles(blocks * slices * slice + (double)tasks * fold, tasks, workers);
    }
    /* Each channel is transformed once, so a slice's share of that is less than its own channels.
     */
    const double share = (double)(conv->source_channels + conv->destination_channels) /
                         (sources + (double)destinations);
    const double gradient = 9 * sums * slices * parts;
    const double byte = hd_shared_byte_cycles(target, share * operands + gradient);
    const double own =
        HD_WRITE * positions * parts * sums *
        hd_private_byte_cycles(target, (size + 11) * sums + operands / (size + 2) / parts);
    const double slice = hd_overlapped_cycles(products, operands * byte) + fold + own;
    return blocks *
           (tiles * 40 +
            hd_parallel_cycles(share * (transforms + read + HD_HAND_OVER * operands * byte),
                               workers, workers) +
            hd_parallel_cycles(slices * slice + 2 * gradient * byte,
                               blocking->parts * across * down, workers));
}

static void offer(const hd_conv_search *search, schedule kind, const hd_conv_candidate *fallback,
                  hd_conv_candidate candidate, int64_t most_tiles) {
    const hd_conv *conv = search->conv;
    hd_gradient_blocking *blocking = &candidate.gradient;
    const int64_t tiles = hd_tile_count(conv, search->solver->variant);
    const int64_t slices = hd_slice_count(conv, blocking) / (kind.staged ? conv->groups : 1);
    blocking->blocks = hd_divide_up(tiles, most_tiles);
    blocking->parts = 1;
    if (kind.in_parts && kind.staged)
        blocking->parts = hd_max(2, hd_balancing_parts(slices, candidate.workers, most_tiles / 16));
    if (kind.in_parts && !kind.staged) {
        blocking->parts = hd_balancing_parts(slices, candidate.workers, blocking->blocks);
        blocking->blocks = hd_min(tiles, hd_round_up(blocking->blocks, blocking->parts));
    }
    blocking->tiles = hd_divide_up(tiles, blocking->blocks);
    blocking->block =
        hd_min(hd_block_depth(search->target, conv->destination_channels), HD_MAX_GRADIENT_DEPTH);
    if (!kind.staged)
        candidate.workers = (int)hd_min(candidate.workers, blocking->parts * slices);
    lay_out(search, kind.staged, &candidate);
    make_room(fallback, &candidate);
    candidate.cycles = estimate(search, kind.staged, &candidate) +
                       hd_finishing_cycles(conv, search->target, &candidate);
    hd_conv_offer(search, &candidate);
}

static void offer_blocks(const hd_conv_search *search, schedule kind,
                         const hd_conv_candidate *fallback, int workers, int64_t sources,
                         int64_t destinations) {
    const hd_conv *conv = search->conv;
    const int64_t unit = hd_max(hd_panel_width(search->target->simd), HD_LINE_FLOATS);
    hd_conv_candidate candidate = {.workers = workers, .packing.order = HD_PACK_BY_CHANNEL};
    candidate.gradient.sources =
        hd_min(conv->source_channels,
               hd_round_up(hd_even_block(conv->source_channels, sources), HD_LINE_FLOATS));
    candidate.gradient.destinations =
        hd_round_up(hd_even_block(conv->destination_channels, destinations), unit);
    const int64_t largest = kind.staged ? MAX_STAGED_TILES : MAX_FUSED_TILES;
    for (int64_t tiles = largest / 4; tiles <= largest; tiles *= 2) {
        offer(search, kind, fallback, candidate, tiles);
        if (tiles >= hd_tile_count(conv, search->solver->variant))
            break;
    }
}

static const char *propose(const hd_conv_search *search, schedule kind) {
    const hd_conv *conv = search->conv;
    const int64_t inputs = conv->source_channels, outputs = conv->destination_channels;
    const char *declined = hd_winograd_shape_declines(conv);
    if (declined)
        return declined;
    if (!kind.in_slices && hd_max(inputs, outputs) > MAX_FUSED_SLICE &&
        strstr(search->target->algorithm, "fused") == NULL)
        return "keeps all channels' sums in each thread, so takes over 128 only if named";
    const int workers =
        hd_most_workers(search->target, (double)hd_destination_bytes(conv) * (double)inputs / 128);
    const hd_conv_candidate fallback = hd_direct_gradient_fallback(conv, search->target, workers);
    if (!kind.in_slices) {
        offer_blocks(search, kind, &fallback, workers, inputs, outputs);
        return NULL;
    }
    /* A sliced schedule has at least two slices wherever the channels allow it. */
    const int64_t largest = kind.staged ? MAX_STAGED_SLICE : MAX_FUSED_SLICE;
    const int64_t most_outputs = kind.staged ? outputs : hd_divide_up(outputs, 2);
    for (int64_t sources = 64; sources <= largest && sources < hd_max(2 * inputs, 65); sources *= 2)
        for (int64_t size = hd_max(sources / 2, 64); size <= hd_min(2 * sources, largest);
             size *= 2) {
            offer_blocks(search, kind, &fallback, workers, sources, hd_min(size, most_outputs));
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
    const int size = plan->solver->variant;
    const bool staged = plan->solver->method->run == hd_run_staged_gradient;
    const int64_t positions = hd_winograd_positions(size), bytes = sizeof(float);
    const int64_t depth = hd_min(blocking->block, blocking->tiles);
    const int64_t channels = staged ? conv->source_channels + conv->destination_channels
                                    : blocking->sources + blocking->destinations;
    hd_explain_section(explanation, "blocking");
    hd_explain_tiles(conv, size, explanation);
    hd_explain_tile(explanation, target, conv->destination_channels);
    hd_explain_value(explanation, "tiles_per_block", blocking->tiles);
    hd_explain_noted(explanation, "depth_per_block", depth, "tiles that are summed in registers");
    hd_explain_section(explanation, "working_sets");
    hd_explain_working_set(explanation, "dy_block_bytes",
                           depth * hd_panel_at(conv, target->simd, 0, 0).width * bytes, false);
    hd_explain_working_set(explanation, "transformed_bytes",
                           positions * blocking->tiles * channels * bytes, staged);
    hd_explain_working_set(explanation, "position_sums_bytes",
                           (staged ? size + 2 : positions) * blocking->sources *
                               blocking->destinations * bytes,
                           false);
    hd_explain_slices(conv, plan, explanation);
}

const hd_conv_method hd_fused_gradient_method = {propose_fused, hd_run_fused_gradient, explain};
const hd_conv_method hd_sliced_gradient_method = {propose_sliced, hd_run_fused_gradient, explain};
const hd_conv_method hd_staged_gradient_method = {propose_staged, hd_run_staged_gradient, explain};
const hd_conv_method hd_split_gradient_method = {propose_split, hd_run_staged_gradient, explain};
