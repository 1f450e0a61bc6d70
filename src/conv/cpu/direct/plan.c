/* Planning direct convolution: which form applies, and what each way to block it costs. */
#include "conv/cpu/direct/direct.h"

#include "base/memory.h"
#include "conv/cost.h"
#include "conv/cpu/band.h"
#include "conv/cpu/direct/sparse.h"
#include "conv/cpu/lanewise/lanewise.h"

#include <math.h>

enum {
    FEW_INPUTS = 2 * HD_LINE_FLOATS - 1,
    FEW_OUTPUTS = 8,
    WEIGHT_BYTES_PER_CYCLE = 16, /* that a core reads from beyond L2, at best */
    MAX_TABLE = 1 << 16,         /* pointers: a huge kernel gets short blocks */
};

/* Channels-first pixels pass through scratch, where they are. */
static bool pixels_are_evenly_spaced(const hd_conv *conv) {
    return !conv->channels_last ||
           (hd_is_evenly_spaced(&conv->source, conv->rows.source, conv->columns.source) &&
            hd_is_evenly_spaced(&conv->destination, conv->rows.destination,
                                conv->columns.destination));
}

static const char *form_declines(const hd_conv *conv, int form) {
    const char *declined = hd_cpu_declines(conv);
    if (declined)
        return declined;
    if (form == HD_DIRECT_1X1) {
        if (!hd_is_pointwise(&conv->rows) || !hd_is_pointwise(&conv->columns))
            return "needs a 1x1 kernel with no stride or padding";
        return pixels_are_evenly_spaced(conv) ? NULL : "needs no gaps between rows or images";
    }
    if (form == HD_DIRECT_FEW_OUTPUTS)
        return conv->destination_channels <= FEW_OUTPUTS
                   ? NULL
                   : "needs at most 8 results per pixel and group";
    if (form != HD_DIRECT_FEW_INPUTS)
        return NULL;
    if (conv->groups > 1 || conv->source_channels > FEW_INPUTS)
        return "needs one group that sums over fewer than 32 channels";
    if (conv->columns.kernel == 1 || conv->columns.spacing > 1)
        return "needs several adjacent taps in a row";
    if (conv->channels_last && conv->source.column != conv->source_channels)
        return "needs no gaps between the pixels of a source row";
    return NULL;
}

/* Of the largest phase. */
static int64_t segments_of(const hd_conv *conv, int form) {
    const int64_t rows = hd_divide_up(conv->rows.kernel, conv->rows.tap_classes);
    const int64_t columns = hd_divide_up(conv->columns.kernel, conv->columns.tap_classes);
    return form == HD_DIRECT_FEW_INPUTS ? rows : rows * columns;
}

/* A short block shares few of its source pixels among its taps, a long one most. */
static int64_t block_source_bytes(const hd_conv *conv, const hd_direct_blocking *blocking) {
    const int64_t cells = blocking->cells_per_block;
    const int64_t per_row = hd_min(conv->columns.step, conv->columns.kernel);
    const int64_t pixels = hd_min(hd_band_source_pixels(conv, cells),
                                  (cells * per_row + conv->columns.kernel) * conv->rows.kernel);
    return hd_times(pixels, conv->source_channels * hd_element_bytes(&conv->source));
}

/* The multiplications of one cell for one group, in a block of so many cells. */
static double cell_cycles(const hd_conv_search *search, double cells, int64_t depth) {
    const hd_conv *conv = search->conv;
    const int64_t lanes = search->target->simd.lanes, outputs = conv->destination_channels;
    if (search->solver->variant != HD_DIRECT_FEW_OUTPUTS)
        return hd_product_cycles(conv->matmul, cells, outputs, conv->taps * conv->source_channels,
                                 depth) /
               cells;
    const int64_t steps = conv->taps * hd_divide_up(conv->source_channels, lanes);
    const double results = (double)outputs * (double)hd_phases_present(&conv->rows) *
                           (double)hd_phases_present(&conv->columns);
    return hd_product_cycles(conv->matmul, cells, outputs * lanes, steps, steps) / cells +
           hd_factors.direct_lane_sum * results;
}

static double arithmetic_cycles(const hd_conv_search *search, const hd_direct_blocking *blocking,
                                double blocks) {
    const hd_conv *conv = search->conv;
    const hd_factor_table *f = &hd_factors;
    const int form = search->solver->variant;
    const double cells = (double)hd_cells(conv);
    const double panels = (double)(conv->groups * hd_panels_per_group(conv));
    const double phases =
        (double)hd_phases_present(&conv->rows) * (double)hd_phases_present(&conv->columns);
    const double segments = (double)segments_of(conv, form) * (conv->rows.tap_classes > 1 ? 2 : 1);
    const double products =
        cells * (double)conv->groups * cell_cycles(search, cells / blocks, blocking->depth);
    const double entries = cells * (form == HD_DIRECT_1X1 ? 0.5 : segments + phases);
    const double tables = entries * f->direct_entry + blocks * phases * f->direct_block;
    return products + (double)blocking->bands.slices * tables +
           panels * (cells * segments *
                         (conv->groups > 1 ? f->direct_group_segment : f->direct_segment) +
                     blocks * (phases - 1) * f->product_call);
}

/* A worker's tasks are adjacent bands of one slice, as far as there are any. */
static double estimate(const hd_conv_search *search, const hd_direct_blocking *blocking,
                       int workers) {
    const hd_conv *conv = search->conv;
    const hd_target *target = search->target;
    const hd_factor_table *f = &hd_factors;
    const hd_bands *bands = &blocking->bands;
    const double slices = (double)bands->slices;
    const double blocks =
        (double)bands->count * (double)hd_divide_up(bands->cells, blocking->cells_per_block);
    const int64_t panels = conv->groups * hd_panels_per_group(conv);
    const int64_t channels =
        conv->groups * hd_round_up(conv->destination_channels, target->simd.lanes);
    const int64_t slice_channels = blocking->panels_per_slice * hd_panel_at(conv, 0, 0).width;

    const double source = (double)hd_source_bytes(conv),
                 destination = (double)hd_destination_bytes(conv);
    const double weights =
        (double)hd_operand_bytes(conv, channels * conv->taps * conv->source_channels);
    const double weight_readers = fmax(1, workers / slices);
    const double source_reads = conv->groups == 1 ? slices : 1,
                 source_readers = fmin(source_reads, workers);
    const hd_byte_costs byte = hd_byte_costs_of(target, workers, source + destination + weights);
    const double missing = hd_l2_misses(
        target, (source * source_readers + destination + weights * weight_readers) / workers);

    /* From beyond L2: the tensors, and the source again per slice; the weights, and again per block
     * if they leave it; and a block's source again per panel if that does. */
    const double block_source = (double)block_source_bytes(conv, blocking);
    const double block_set = weights / slices + block_source + destination / slices / blocks;
    const double scattering =
        conv->channels_last ? hd_scattering(f->edge_sharing, slice_channels, channels) : 0;
    const double first_weights =
        hd_weight_cycles(conv, target, byte, weights, weight_readers, missing);
    const double later_blocks = fmax(0, blocks - weight_readers);
    const double tensors = (source + destination) * f->direct_tensors +
                           source * (source_reads - 1) * f->direct_source_again;
    const double again =
        later_blocks * weights * hd_l2_misses(target, block_set) +
        blocks * (double)panels * block_source * hd_l2_misses(target, 2 * block_source);
    const double transfers =
        first_weights + (missing * tensors + again * f->direct_again) * byte.far;
    /* Only a worker's first block is there to hide its first reading of the weights. */
    const double waiting = first_weights * f->direct_first_block * later_blocks / blocks +
                           destination * scattering * byte.hand_over;

    const double cycles =
        hd_prefetched_cycles(arithmetic_cycles(search, blocking, blocks), transfers) + waiting +
        hd_staging_cycles(conv, target, bands, byte);
    return hd_loop_cycles(target, cycles, bands->count * bands->slices,
                          hd_unevenness(bands->cells, bands->count, hd_cells(conv)) *
                              hd_unevenness(slice_channels, bands->slices, channels),
                          workers);
}

static double least_cycles(const hd_conv *conv, const hd_target *target) {
    const int64_t weights = hd_packed_floats(conv, target->simd, (hd_packing){0});
    return (double)hd_cells(conv) * (double)weights / conv->matmul->tile.lanes /
           conv->matmul->cost.multiply_adds;
}

/* A slice that does not begin with a group may reach into one more. */
static void cut_into_slices(const hd_conv *conv, int64_t slices, hd_direct_blocking *blocking) {
    const int64_t per_group = hd_panels_per_group(conv);
    blocking->panels_per_slice = hd_divide_up(conv->groups * per_group, slices);
    const int64_t groups = hd_divide_up(blocking->panels_per_slice - 1, per_group) + 1;
    blocking->bands.slices = slices;
    blocking->bands.source_channels = hd_min(groups, conv->groups) * conv->source_channels;
    blocking->bands.destination_channels = hd_min(blocking->panels_per_slice * hd_panel_width(conv),
                                                  conv->groups * conv->destination_channels);
}

/* Each band has a block at least, and all workers get as many tasks. Channels-first bands pass
 * through scratch, so they stay at a few rows. */
static int64_t band_count(const hd_conv_search *search, int workers, int64_t slices,
                          int64_t block) {
    const hd_conv *conv = search->conv;
    const int64_t tasks = hd_useful_tasks(least_cycles(conv, search->target), workers);
    const int64_t rows = hd_divide_up(conv->batch * conv->rows.cells, conv->rows.kernel);
    const int64_t most = conv->channels_last ? hd_divide_up(tasks, slices) : hd_max(rows, workers);
    return hd_round_up(hd_min(hd_divide_up(hd_cells(conv), block), most) * slices, workers) /
           slices;
}

static void offer(const hd_conv_search *search, int workers, int64_t slices, int64_t block) {
    const hd_conv *conv = search->conv;
    const hd_target *target = search->target;
    const int64_t width = hd_panel_width(conv);
    const bool few_outputs = search->solver->variant == HD_DIRECT_FEW_OUTPUTS;
    hd_conv_candidate candidate = {.packing.order =
                                       few_outputs ? HD_PACK_BY_OUTPUT : HD_PACK_BY_TAP};
    hd_direct_blocking *blocking = &candidate.direct;
    hd_bands *bands = &blocking->bands;

    cut_into_slices(conv, slices, blocking);
    hd_plan_bands(conv, target, band_count(search, workers, slices, block), 1, bands, &candidate);
    blocking->cells_per_block = hd_min(
        bands->cells, hd_round_up(hd_even_block(bands->cells, block), conv->matmul->tile.rows));
    blocking->depth = few_outputs
                          ? conv->taps * conv->source_channels
                          : hd_block_depth(conv->matmul, target, conv->destination_channels);

    const int64_t cells = blocking->cells_per_block;
    int64_t *bytes = &candidate.worker_bytes;
    blocking->table_at =
        hd_reserve(bytes, cells * segments_of(conv, search->solver->variant), sizeof(float *));
    blocking->places_at = hd_reserve(bytes, cells, sizeof(int64_t));
    blocking->partial_at = hd_reserve(bytes, cells * width, sizeof(float));
    if (search->solver->variant == HD_DIRECT_FEW_INPUTS)
        blocking->edges_at = hd_reserve(bytes, cells * conv->taps * conv->source_channels,
                                        hd_element_bytes(&conv->source));
    const double handicap =
        hd_plan_for_zeros(search, segments_of(conv, search->solver->variant), &candidate);

    blocking->far_source = conv->stack.rows || hd_source_bytes(conv) > target->l2 / 2;
    const double destination = (double)hd_destination_bytes(conv);
    blocking->far_destination = conv->channels_last && destination > (double)target->l2 * workers;
    candidate.stream = hd_outgrows_caches(target, destination) && hd_has_whole_lines(conv) &&
                       conv->destination_channels % HD_LINE_FLOATS == 0 &&
                       width % HD_LINE_FLOATS == 0;
    candidate.workers = (int)hd_min(workers, bands->count * slices);
    candidate.cycles = estimate(search, blocking, candidate.workers) * handicap;
    hd_conv_offer(search, &candidate);
}

static void offer_blocks(const hd_conv_search *search, int workers) {
    const hd_conv *conv = search->conv;
    const int64_t panels = conv->groups * hd_panels_per_group(conv);
    const int64_t most_slices = hd_min(panels, 4 * (int64_t)hd_max(workers, 4));
    /* Short blocks are only for few pixels, or for a huge kernel. */
    const int64_t tile = conv->matmul->tile.rows, usual = 4 * tile;
    const bool short_too = hd_cells(conv) < 2 * usual * workers || usual * conv->taps > MAX_TABLE;
    const int64_t shortest = short_too ? tile : usual;
    /* Here the lanewise solvers are many times quicker, so one blocking will do. */
    if (conv->groups >= search->target->simd.lanes && hd_is_lanewise(conv, search->target->simd)) {
        offer(search, workers, 1, shortest);
        return;
    }
    for (int64_t block = shortest; block <= 64 * tile; block *= 2) {
        for (int64_t slices = 1; slices < 2 * most_slices; slices *= 2)
            offer(search, workers, hd_min(slices, most_slices), block);
        if (block >= hd_cells(conv) || block * conv->taps > MAX_TABLE)
            break;
    }
}

static const char *propose(const hd_conv_search *search) {
    const char *declined = form_declines(search->conv, search->solver->variant);
    if (declined)
        return declined;
    /* With few pixels, reading the weights takes longer than multiplying by them. */
    const double reading = (double)hd_plain_weight_bytes(search->conv) / WEIGHT_BYTES_PER_CYCLE;
    const double work = fmax(least_cycles(search->conv, search->target), reading);
    for (int workers = hd_most_workers(search->target, work); workers;
         workers = hd_fewer_workers(workers, work))
        offer_blocks(search, workers);
    return NULL;
}

static void explain(const hd_conv *conv, const hd_target *target, const hd_conv_candidate *plan,
                    heddle_explanation *explanation) {
    const hd_direct_blocking *blocking = &plan->direct;
    const int64_t depth = hd_min(blocking->depth, conv->taps * conv->source_channels);
    hd_explain_section(explanation, "blocking");
    hd_explain_tile(conv->matmul, target,
                    conv->destination_channels *
                        (plan->solver->variant == HD_DIRECT_FEW_OUTPUTS ? target->simd.lanes : 1),
                    explanation);
    hd_explain_noted(explanation, "depth_per_block", depth, "of %" PRId64 " taps x channels",
                     conv->taps * conv->source_channels);
    hd_explain_value(explanation, "pixels_per_block", blocking->cells_per_block);
    if (blocking->skips_zeros)
        hd_explain_noted(explanation, "skips_zeros", 1, "in the blocks that have enough of them");
    if (conv->rows.phases * conv->columns.phases > 1)
        hd_explain_noted(explanation, "phases", conv->rows.phases * conv->columns.phases,
                         "each with its own taps and pixels");

    hd_explain_section(explanation, "working_sets");
    hd_explain_working_set(explanation, "weight_block_bytes", hd_panel_bytes(conv, depth), false);
    hd_explain_working_set(explanation, "source_block_bytes", block_source_bytes(conv, blocking),
                           false);
    hd_explain_working_set(explanation, "task_weights_bytes",
                           blocking->panels_per_slice *
                               hd_panel_bytes(conv, conv->taps * conv->source_channels),
                           false);
    hd_explain_bands(&blocking->bands, plan->workers, explanation);
}

static void list_settings(const hd_conv_candidate *plan, hd_words *settings) {
    hd_list_bands(&plan->direct.bands, settings);
    hd_add_number(settings, "pixels", plan->direct.cells_per_block);
}

const hd_conv_method hd_direct_method = {propose, hd_direct_run, explain,
                                         .list_settings = list_settings};
