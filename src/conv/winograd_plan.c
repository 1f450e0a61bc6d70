/* What the planners of both Winograd schedules share. */
#include "conv/winograd.h"

#include "base/memory.h"
#include "conv/cost.h"

#include <math.h>

/* The relative L2 error on random data is about this, by tile size, times the root of the length of
 * the two sums that a value goes through: over a block of channels, and over the blocks. */
static const double error_per_root_step[] = {[2] = 0.3e-7, [4] = 1.1e-7, [6] = 4e-7};
static const double automatic_error_limit = 7.5e-6; /* leaves a margin to the promised 1e-5 */

static int64_t block_depth(const hd_conv_search *search) {
    const hd_conv *conv = search->conv;
    const int64_t most = hd_block_depth(search->target, conv->destination_channels);
    return hd_even_block(conv->source_channels, hd_min(most, 128));
}

const char *hd_winograd_shape_declines(const hd_conv *conv) {
    if (conv->rows.kernel != 3 || conv->columns.kernel != 3)
        return "needs a 3x3 kernel";
    const bool dense = hd_is_dense_3(&conv->rows) && hd_is_dense_3(&conv->columns);
    return dense ? NULL : "needs stride 1 and dilation 1";
}

const char *hd_winograd_declines(const hd_conv_search *search) {
    const char *declined = hd_winograd_shape_declines(search->conv);
    if (declined)
        return declined;
    const int64_t depth = block_depth(search);
    const double steps = (double)(depth + hd_divide_up(search->conv->source_channels, depth));
    if (!*search->target->algorithm &&
        error_per_root_step[search->solver->variant] * sqrt(steps) > automatic_error_limit)
        return "not accurate enough for so many channels";
    return NULL;
}

void hd_winograd_lay_out(const hd_conv_search *search, int64_t product_channels,
                         int64_t *block_bytes, hd_conv_candidate *candidate) {
    const hd_conv *conv = search->conv;
    const int size = search->solver->variant;
    const int64_t positions = hd_winograd_positions(size);
    hd_winograd_blocking *blocking = &candidate->winograd;
    blocking->depth = block_depth(search);
    if (blocking->late_weights && !search->target->reproducible)
        blocking->depth = hd_even_block(conv->source_channels, hd_min(blocking->depth, 64));

    blocking->zeros_at = hd_reserve(&candidate->shared_bytes, conv->source_channels, sizeof(float));
    blocking->tiles_at = hd_reserve(block_bytes, blocking->tiles, sizeof(hd_tile));
    blocking->inputs_at = hd_reserve(
        block_bytes, positions * hd_matrices_for(blocking->tiles, conv->source_channels).plane,
        sizeof(float));
    blocking->products_at = hd_reserve(
        block_bytes, positions * hd_matrices_for(blocking->tiles, product_channels).plane,
        sizeof(float));
    const int64_t late_floats =
        (size + 2) * (blocking->depth | 1) * hd_panel_width(search->target->simd);
    blocking->scratch_at = hd_reserve(
        &candidate->worker_bytes,
        hd_max(hd_strip_floats(conv), blocking->late_weights ? late_floats : 0), sizeof(float));

    candidate->packing = (hd_packing){HD_PACK_BY_CHANNEL, blocking->late_weights ? 0 : size};
    candidate->stream = conv->channels_last && conv->destination_channels % HD_LINE_FLOATS == 0 &&
                        hd_outgrows_caches(search->target, (double)hd_destination_bytes(conv));
}

/* Each vector of each position takes a few cycles, and channels first a transposition too. */
static double transform_cycles(const hd_conv_search *search, double per_position,
                               int64_t channels) {
    const int64_t lanes = search->target->simd.lanes;
    const double positions = (double)hd_winograd_positions(search->solver->variant);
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

double hd_block_product_cycles(const hd_conv_search *search, const hd_winograd_blocking *blocking,
                               double tiles) {
    const hd_conv *conv = search->conv;
    const hd_target *target = search->target;
    const int size = search->solver->variant;
    const double needed = hd_positions_needed(conv, size);
    const double rows = tiles * hd_positions_multiplied(conv, size) / needed;
    const double vectors = (double)conv->source_channels *
                           (double)hd_divide_up(conv->destination_channels, target->simd.lanes);
    return needed * (double)hd_winograd_positions(size) *
           (hd_product_cycles(target, rows, conv->destination_channels, conv->source_channels,
                              blocking->depth) +
            (blocking->late_weights ? vectors * target->simd.lanes * hd_factors.late_transform
                                    : 0));
}

double hd_block_weight_bytes(const hd_conv *conv, hd_simd_shape simd, int size, bool late) {
    const double positions =
        late ? 9 : hd_positions_needed(conv, size) * (double)hd_winograd_positions(size);
    return positions * (double)conv->source_channels *
           (double)hd_round_up(conv->destination_channels, simd.lanes) * sizeof(float);
}

void hd_winograd_explain(const hd_conv *conv, const hd_target *target,
                         const hd_conv_candidate *plan, bool shared,
                         heddle_explanation *explanation) {
    const hd_winograd_blocking *blocking = &plan->winograd;
    const int size = plan->solver->variant;
    const int64_t held = shared ? conv->destination_channels : blocking->width;
    const int64_t column_bytes =
        hd_winograd_positions(size) * blocking->tiles * (int64_t)sizeof(float);
    hd_explain_section(explanation, "blocking");
    hd_explain_tiles(conv, size, explanation);
    hd_explain_tile(explanation, target, conv->destination_channels);
    hd_explain_value(explanation, "tiles_per_block", blocking->tiles);
    hd_explain_noted(explanation, "depth_per_block", blocking->depth, "of %" PRId64 " channels",
                     conv->source_channels);
    hd_explain_noted(explanation, "width_per_block", blocking->width, "of %" PRId64 " channels",
                     conv->destination_channels);
    hd_explain_noted(explanation, "late_weight_transform", blocking->late_weights,
                     blocking->late_weights ? "in cache, for each block of tiles"
                                            : "once, when they are packed");

    hd_explain_section(explanation, "working_sets");
    hd_explain_working_set(explanation, "weight_block_bytes",
                           blocking->depth * hd_panel_at(conv, target->simd, 0, 0).width *
                               (int64_t)sizeof(float),
                           false);
    hd_explain_working_set(explanation, "inputs_bytes", column_bytes * conv->source_channels,
                           shared);
    hd_explain_working_set(explanation, "products_bytes", column_bytes * held, shared);
    hd_explain_working_set(
        explanation, "weights_read_bytes",
        (int64_t)hd_block_weight_bytes(conv, target->simd, size, blocking->late_weights), true);
}

void hd_winograd_list_settings(const hd_conv_candidate *plan, hd_words *settings) {
    const hd_winograd_blocking *blocking = &plan->winograd;
    hd_add_number(settings, "blocks", blocking->blocks);
    hd_add_number(settings, "slices", blocking->slices);
    hd_add_number(settings, "width", blocking->width);
    hd_add_number(settings, "depth", blocking->depth);
    hd_add_number(settings, "late", blocking->late_weights);
}
