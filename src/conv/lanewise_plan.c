/* Planning depthwise layers and narrow groups. */
#include "conv/lanewise.h"

#include "base/memory.h"
#include "conv/cost.h"

static const char *declines(const hd_conv *conv, hd_simd_shape simd, int form) {
    const int64_t size = conv->source_channels;
    if (form == HD_LANEWISE_DEPTHWISE)
        return size == 1 && conv->destination_channels == 1
                   ? NULL
                   : "needs one input and one output channel per group";
    if (size != conv->destination_channels || (size != 2 && size != 4 && size != 8))
        return "needs 2, 4 or 8 channels per group, in and out alike";
    return size <= simd.lanes ? NULL : "a group is wider than a vector";
}

bool hd_is_lanewise(const hd_conv *conv, hd_simd_shape simd) {
    return !declines(conv, simd, HD_LANEWISE_DEPTHWISE) ||
           !declines(conv, simd, HD_LANEWISE_GROUPED);
}

/* So many channels' weights stay in L1 while a run of pixels passes. */
static int64_t channels_in_l1(const hd_conv *conv, const hd_target *target) {
    const int64_t bytes = conv->taps * conv->source_channels * (int64_t)sizeof(float);
    return hd_max(HD_LINE_FLOATS, hd_round_down(target->l1 / 2 / bytes, HD_LINE_FLOATS));
}

/* Roughly, to size the tasks by. */
static double arithmetic_cycles(const hd_conv *conv, const hd_target *target) {
    const int64_t size = conv->source_channels;
    const int64_t tile = HD_LANEWISE_TILE(target->simd.registers, (int)size);
    const double vectors = (double)hd_divide_up(conv->groups * size, target->simd.lanes);
    const double cells =
        (double)(conv->batch * conv->rows.cells) * (double)hd_round_up(conv->columns.cells, tile);
    return cells * vectors * ((double)(conv->taps * size) * 0.56 + (double)size * 1.5 + 2);
}

void hd_plan_lanewise_bands(const hd_conv_search *search, int workers, int64_t slices,
                            hd_bands *bands, hd_conv_candidate *candidate) {
    const hd_conv *conv = search->conv;
    const hd_target *target = search->target;
    const int64_t channels = conv->groups * conv->source_channels;
    const int64_t tensors = hd_source_bytes(conv) + hd_destination_bytes(conv);
    bands->source_channels =
        hd_min(channels, hd_round_up(hd_divide_up(channels, slices), HD_LINE_FLOATS));
    bands->destination_channels = bands->source_channels;
    bands->slices = hd_divide_up(channels, bands->source_channels);
    int64_t wanted =
        hd_divide_up(hd_useful_tasks(arithmetic_cycles(conv, target), workers), bands->slices);
    if (!conv->channels_last) { /* a band's scratch should stay in L2, but be some rows high */
        const int64_t rows = conv->batch * conv->rows.cells / (2 * conv->rows.kernel);
        wanted =
            hd_max(wanted, hd_min(rows, hd_divide_up(2 * tensors / bands->slices, target->l2)));
    }
    hd_plan_bands(conv, target, wanted, conv->columns.cells, bands, candidate);
}

double hd_lanewise_cycles(const hd_conv_search *search, const hd_bands *bands, int64_t parts,
                          int workers) {
    const hd_conv *conv = search->conv;
    const hd_target *target = search->target;
    const hd_factor_table *f = &hd_factors;
    const int64_t size = conv->source_channels, channels = conv->groups * size;
    const double slices = (double)bands->slices, cells = (double)hd_cells(conv);
    const double phases =
        (double)hd_phases_present(&conv->rows) * (double)hd_phases_present(&conv->columns);
    const double vector = (double)(conv->taps * size) * f->lanewise_product +
                          (double)size * phases * f->lanewise_result;
    const double tables = slices * cells * phases *
                          ((double)conv->rows.kernel * f->lanewise_entry +
                           f->lanewise_row / (double)conv->columns.cells);
    const double window =
        (double)(hd_band_source_pixels(conv, 1) * bands->source_channels) * sizeof(float);
    const double near = window * slices * cells / (double)conv->columns.cells *
                        f->lanewise_rows_l1 * hd_misses(window, target->l1);
    const double arithmetic =
        cells * (double)hd_divide_up(channels, target->simd.lanes) * vector + tables + near;

    /* Neighbouring bands both read the rows between them. */
    const double destination = (double)hd_destination_bytes(conv);
    const double tensors = destination + (double)hd_band_source_pixels(conv, bands->cells) *
                                             (double)(bands->count * channels) * sizeof(float);
    const hd_byte_costs byte = hd_byte_costs_of(target, workers, tensors);
    const double scattering =
        conv->channels_last ? hd_scattering(1, bands->source_channels, channels) : 0;
    const double transfers = tensors * hd_l2_misses(target, tensors / workers) * byte.far *
                             (f->lanewise_transfer + f->lanewise_scatter * scattering);
    const double sharing = conv->pass == HEDDLE_CONV_BACKWARD_WEIGHTS
                               ? 0
                               : destination * scattering * f->edge_sharing * byte.hand_over;

    const int64_t part_cells = hd_divide_up(bands->count, parts) * bands->cells;
    return hd_loop_cycles(target,
                          hd_prefetched_cycles(arithmetic, transfers) + sharing +
                              hd_staging_cycles(conv, target, bands, byte),
                          parts * bands->slices,
                          hd_unevenness(part_cells, parts, hd_cells(conv)) *
                              hd_unevenness(bands->source_channels, bands->slices, channels),
                          workers);
}

const char *hd_propose_lanewise(const hd_conv_search *search, hd_lanewise_offer *offer) {
    const hd_conv *conv = search->conv;
    const char *declined = declines(conv, search->target->simd, search->solver->variant);
    if (declined)
        return declined;
    const double work = arithmetic_cycles(conv, search->target);
    const int64_t lines = hd_divide_up(conv->groups * conv->source_channels, HD_LINE_FLOATS);
    for (int workers = hd_most_workers(search->target, work); workers;
         workers = hd_fewer_workers(workers, work))
        for (int64_t slices = 1; slices < 2 * lines; slices *= 2)
            offer(search, workers, slices);
    return NULL;
}

/* Backward data of three taps at stride 2, where phase 0 takes the middle one. */
static bool doubles(const hd_axis *axis) {
    return axis->phases == 2 && axis->kernel == 3 && axis->dilation == 1 && axis->pad % 2;
}

static void offer(const hd_conv_search *search, int workers, int64_t slices) {
    const hd_conv *conv = search->conv;
    const hd_target *target = search->target;
    hd_conv_candidate candidate = {.packing.order = HD_PACK_BY_LANE};
    hd_lanewise_blocking *blocking = &candidate.lanewise;
    hd_plan_lanewise_bands(search, workers, slices, &blocking->bands, &candidate);
    const double destination = (double)hd_destination_bytes(conv);
    blocking->rows =
        conv->source_channels == 1 && hd_is_dense_3(&conv->rows) && hd_is_dense_3(&conv->columns)
            ? 2
            : 1;
    blocking->all_phases =
        conv->source_channels == 1 && doubles(&conv->rows) && doubles(&conv->columns);
    blocking->channels_per_block = channels_in_l1(conv, target);
    blocking->table_at =
        hd_reserve(&candidate.worker_bytes, hd_tap_table_entries(conv), sizeof(float *));
    blocking->prefetch =
        conv->channels_last && blocking->bands.slices == 1 &&
        (double)hd_source_bytes(conv) + destination > 3.0 * (double)target->l2 * workers;
    /* A tile or a walk stores one vector per pixel, and streaming less than a line at a time is
     * slow. */
    candidate.stream = conv->channels_last &&
                       (target->simd.lanes == HD_LINE_FLOATS || blocking->all_phases) &&
                       conv->groups * conv->source_channels % HD_LINE_FLOATS == 0 &&
                       hd_outgrows_caches(target, destination);
    const int64_t tasks = blocking->bands.count * blocking->bands.slices;
    candidate.workers = (int)hd_min(workers, tasks);
    candidate.cycles =
        hd_lanewise_cycles(search, &blocking->bands, blocking->bands.count, candidate.workers);
    hd_conv_offer(search, &candidate);
}

static const char *propose(const hd_conv_search *search) {
    return hd_propose_lanewise(search, offer);
}

static bool has_three_taps(const hd_axis *axis) {
    return axis->kernel == 3 && axis->dilation == 1 && axis->phases == 1 && axis->step <= 2;
}

static void explain_tile(const hd_conv *conv, const hd_target *target,
                         const hd_lanewise_blocking *blocking, heddle_explanation *explanation) {
    const hd_simd_shape simd = target->simd;
    const int64_t size = conv->source_channels;
    int64_t pixels = HD_LANEWISE_TILE(simd.registers, size);
    if (blocking->all_phases)
        pixels = 4;
    else if (size == 1 && has_three_taps(&conv->rows) && has_three_taps(&conv->columns))
        pixels = blocking->rows * (2 / conv->columns.step + 1); /* the open cells of a walk */
    const int64_t held = HD_LANEWISE_HELD(simd.registers, size);
    hd_explain_noted(explanation, "register_tile", pixels * held,
                     "%" PRId64 " pixels x %" PRId64 " vectors of %d floats, in %d registers",
                     pixels, held, simd.lanes, simd.registers);
}

static void explain(const hd_conv *conv, const hd_target *target, const hd_conv_candidate *plan,
                    heddle_explanation *explanation) {
    const hd_lanewise_blocking *blocking = &plan->lanewise;
    const int64_t size = conv->source_channels, bytes = sizeof(float);
    const int64_t block = hd_min(blocking->channels_per_block, blocking->bands.source_channels);
    hd_explain_section(explanation, "blocking");
    explain_tile(conv, target, blocking, explanation);
    hd_explain_value(explanation, "channels_per_block", block);
    hd_explain_section(explanation, "working_sets");
    hd_explain_working_set(explanation, "weight_block_bytes", block * conv->taps * size * bytes,
                           false);
    hd_explain_working_set(explanation, "source_rows_bytes",
                           hd_band_source_pixels(conv, 1) * blocking->bands.source_channels * bytes,
                           false);
    hd_explain_bands(&blocking->bands, plan->workers, explanation);
}

static void list_settings(const hd_conv_candidate *plan, hd_words *settings) {
    hd_list_bands(&plan->lanewise.bands, settings);
    hd_add_number(settings, "channels", plan->lanewise.channels_per_block);
    hd_add_number(settings, "rows", plan->lanewise.rows);
}

const hd_conv_method hd_lanewise_method = {propose, hd_lanewise_convolve, explain, list_settings};
