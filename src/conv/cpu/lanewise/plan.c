/* Planning depthwise layers and narrow groups. */
#include "conv/cpu/lanewise/lanewise.h"

#include "base/memory.h"
#include "conv/cost.h"
#include "matmul/blocking.h"

static const char one_to_one[] = "needs one input and one output channel per group";

static const char *multiplier_declines(const hd_conv *conv) {
    if (conv->pass == HEDDLE_CONV_BACKWARD_WEIGHTS || conv->groups == 1)
        return one_to_one;
    if (conv->destination_channels >= HD_LINE_FLOATS)
        return "needs fewer than 16 results per pixel and group";
    return conv->taps <= HD_MOST_STEPS ? NULL : "needs a smaller kernel for a channel multiplier";
}

static const char *declines(const hd_conv *conv, hd_simd_shape simd, int form) {
    const int64_t size = conv->source_channels;
    if (form == HD_LANEWISE_DEPTHWISE && size == 1 && conv->destination_channels > 1)
        return multiplier_declines(conv);
    if (form == HD_LANEWISE_DEPTHWISE)
        return size == 1 ? NULL : one_to_one;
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
    const int64_t bytes = hd_operand_bytes(conv, conv->taps * conv->source_channels);
    return hd_max(HD_LINE_FLOATS, hd_round_down(target->l1 / 2 / bytes, HD_LINE_FLOATS));
}

/* Roughly, to size the tasks by. */
static double arithmetic_cycles(const hd_conv *conv, const hd_target *target) {
    const int64_t size = conv->source_channels;
    const int64_t tile = HD_LANEWISE_TILE(target->simd.registers, (int)size);
    const double vectors =
        (double)hd_divide_up(conv->groups * conv->destination_channels, target->simd.lanes);
    const double cells =
        (double)(conv->batch * conv->rows.cells) * (double)hd_round_up(conv->columns.cells, tile);
    return cells * vectors * ((double)(conv->taps * size) * 0.56 + (double)size * 1.5 + 2);
}

/* A depthwise kernel that is one long column shares its pixels only between rows of cells. */
static bool goes_downward(const hd_conv *conv) {
    const hd_axis *rows = &conv->rows;
    return conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS && conv->destination_channels == 1 &&
           conv->columns.kernel == 1 && conv->columns.phases == 1 && !conv->stack.rows &&
           rows->kernel >= 5 && hd_has_dense_taps(rows, rows->kernel) && rows->cells >= 5;
}

void hd_plan_lanewise_bands(const hd_conv_search *search, int workers, int64_t slices,
                            hd_bands *bands, hd_conv_candidate *candidate) {
    const hd_conv *conv = search->conv;
    const hd_target *target = search->target;
    const int64_t channels = conv->groups * conv->source_channels;
    const int64_t tensors = hd_source_bytes(conv) + hd_destination_bytes(conv);
    bands->source_channels =
        hd_min(channels, hd_round_up(hd_divide_up(channels, slices), HD_LINE_FLOATS));
    bands->destination_channels = bands->source_channels * hd_multiplier_of(conv);
    bands->slices = hd_divide_up(channels, bands->source_channels);
    int64_t wanted =
        hd_divide_up(hd_useful_tasks(arithmetic_cycles(conv, target), workers), bands->slices);
    if (!conv->channels_last) { /* a band's scratch should stay in L2, but be some rows high */
        const int64_t rows = conv->batch * conv->rows.cells / (2 * conv->rows.kernel);
        wanted =
            hd_max(wanted, hd_min(rows, hd_divide_up(2 * tensors / bands->slices, target->l2)));
    }
    const int64_t rows = goes_downward(conv) ? hd_sliding_tile(conv->rows.cells, 1) : 1;
    hd_plan_bands(conv, target, wanted, rows * conv->columns.cells, bands, candidate);
}

int64_t hd_source_rows_bytes(const hd_conv *conv, const hd_bands *bands) {
    return hd_band_source_pixels(conv, 1) * bands->source_channels *
           hd_element_bytes(&conv->source);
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
    const int64_t vectors = hd_divide_up(channels * hd_multiplier_of(conv), target->simd.lanes);
    const double tables = slices * cells * phases *
                          ((double)conv->rows.kernel * f->lanewise_entry +
                           f->lanewise_row / (double)conv->columns.cells);
    const double window = (double)hd_source_rows_bytes(conv, bands);
    const double near = window * slices * cells / (double)conv->columns.cells *
                        f->lanewise_rows_l1 * hd_misses(window, target->l1);
    const double arithmetic = cells * (double)vectors * vector + tables + near;

    /* Neighbouring bands both read the rows between them. */
    const double destination = (double)hd_destination_bytes(conv);
    const double tensors =
        destination + (double)hd_band_source_pixels(conv, bands->cells) *
                          (double)(bands->count * channels * hd_element_bytes(&conv->source));
    const hd_byte_costs byte = hd_byte_costs_of(target, workers, tensors);
    const double scattering =
        conv->channels_last ? hd_scattering(1, bands->source_channels, channels) : 0;
    const double transfers = tensors * hd_l2_misses(target, tensors / workers) * byte.far *
                             (f->lanewise_transfer + f->lanewise_scatter * scattering);
    const double sharing = conv->pass == HEDDLE_CONV_BACKWARD_WEIGHTS
                               ? 0
                               : destination * scattering * f->lanewise_sharing * byte.hand_over;

    /* In a network, the layers before and after have spread the tensors over all threads' caches.
     * Few programs run one layer alone, so elsewhere half of that counts. */
    const double moving = (target->cold_weights ? 1 : 0.5) * tensors * byte.far *
                          (1 - (double)workers / target->threads);

    const int64_t part_cells = hd_divide_up(bands->count, parts) * bands->cells;
    return hd_loop_cycles(target,
                          hd_prefetched_cycles(arithmetic, transfers) + sharing + moving +
                              hd_staging_cycles(conv, target, bands, byte),
                          parts * bands->slices,
                          hd_unevenness(part_cells, parts, hd_cells(conv)) *
                              hd_unevenness(bands->source_channels, bands->slices, channels),
                          workers);
}

const char *hd_propose_lanewise(const hd_conv_search *search, hd_lanewise_offer *offer) {
    const hd_conv *conv = search->conv;
    const char *declined = hd_cpu_declines(conv);
    if (!declined)
        declined = declines(conv, search->target->simd, search->solver->variant);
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

static bool has_three_taps(const hd_axis *axis) {
    return axis->kernel == 3 && axis->dilation == 1 && axis->phases == 1 && axis->step <= 2;
}

static bool walks(const hd_conv *conv) {
    return conv->destination_channels == 1 && has_three_taps(&conv->rows) &&
           has_three_taps(&conv->columns);
}

static bool goes_by_lines(const hd_conv *conv, const hd_target *target) {
    return walks(conv) && hd_goes_by_lines(target->simd.lanes, conv->columns.step, conv->groups);
}

/* On a range of a wider tensor's channels, prefetching took 5 to 20% longer than none. Whole lines
 * are read in order, so from L3 the CPU fetches them better by itself. */
static bool should_prefetch(const hd_conv *conv, const hd_target *target, const hd_bands *bands,
                            int workers) {
    const double tensors = (double)hd_source_bytes(conv) + (double)hd_destination_bytes(conv);
    const bool far = goes_by_lines(conv, target) ? hd_outgrows_caches(target, tensors)
                                                 : tensors > (double)target->l2 * workers;
    return conv->dense_channels_last && bands->slices == 1 && (conv->stack.rows || far);
}

static int64_t rows_together(const hd_conv *conv, const hd_target *target) {
    if (goes_downward(conv))
        return 2 * (int64_t)hd_sliding_tile(conv->rows.cells, 1);
    if (!walks(conv) || conv->rows.step != conv->columns.step)
        return 1;
    return HD_WALK_ROWS(target->simd.registers, conv->rows.step);
}

static void offer(const hd_conv_search *search, int workers, int64_t slices) {
    const hd_conv *conv = search->conv;
    const hd_target *target = search->target;
    hd_conv_candidate candidate = {.packing.order = HD_PACK_BY_LANE};
    hd_lanewise_blocking *blocking = &candidate.lanewise;
    hd_plan_lanewise_bands(search, workers, slices, &blocking->bands, &candidate);
    const double destination = (double)hd_destination_bytes(conv);
    blocking->rows = rows_together(conv, target);
    blocking->downward = goes_downward(conv);
    blocking->all_phases =
        conv->destination_channels == 1 && doubles(&conv->rows) && doubles(&conv->columns);
    blocking->channels_per_block = channels_in_l1(conv, target);
    blocking->table_at =
        hd_reserve(&candidate.worker_bytes, hd_tap_table_entries(conv), sizeof(float *));
    blocking->prefetch = should_prefetch(conv, target, &blocking->bands, workers);
    /* A tile or a walk stores one vector per pixel, and streaming less than a line at a time is
     * slow. */
    candidate.stream = hd_has_whole_lines(conv) &&
                       (target->simd.lanes == HD_LINE_FLOATS || blocking->all_phases) &&
                       conv->groups * conv->destination_channels % HD_LINE_FLOATS == 0 &&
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

static void explain_tile(const hd_conv *conv, const hd_target *target,
                         const hd_lanewise_blocking *blocking, heddle_explanation *explanation) {
    const hd_simd_shape simd = target->simd;
    const int64_t size = conv->source_channels;
    const bool by_lines = goes_by_lines(conv, target);
    int64_t pixels = HD_LANEWISE_TILE(simd.registers, size);
    if (blocking->all_phases)
        pixels = 4;
    else if (by_lines)
        pixels = blocking->rows * HD_LINE_CELLS;
    else if (walks(conv))
        pixels = blocking->rows * (2 / conv->columns.step + 1); /* the open cells of a walk */
    else if (blocking->downward)
        pixels = hd_sliding_tile(conv->rows.cells, 1);
    else if (conv->destination_channels == 1 && conv->columns.kernel + conv->columns.step >= 6 &&
             conv->columns.dilation == 1 && conv->columns.phases == 1 && conv->columns.step <= 2)
        pixels = hd_sliding_tile(hd_min(conv->columns.cells, HD_LANEWISE_RUN), conv->columns.step);
    const int64_t held =
        by_lines ? HD_LINE_FLOATS / simd.lanes : HD_LANEWISE_HELD(simd.registers, size);
    hd_explain_noted(explanation, "register_tile", pixels * held,
                     "%" PRId64 " pixels x %" PRId64 " vectors of %d floats, in %d registers",
                     pixels, held, simd.lanes, simd.registers);
}

static void explain(const hd_conv *conv, const hd_target *target, const hd_conv_candidate *plan,
                    heddle_explanation *explanation) {
    const hd_lanewise_blocking *blocking = &plan->lanewise;
    const int64_t size = conv->source_channels;
    const int64_t block =
        hd_min(blocking->channels_per_block, blocking->bands.destination_channels);
    hd_explain_section(explanation, "blocking");
    explain_tile(conv, target, blocking, explanation);
    hd_explain_value(explanation, "channels_per_block", block);
    hd_explain_section(explanation, "working_sets");
    hd_explain_working_set(explanation, "weight_block_bytes",
                           hd_operand_bytes(conv, block * conv->taps * size), false);
    hd_explain_working_set(explanation, "source_rows_bytes",
                           hd_source_rows_bytes(conv, &blocking->bands), false);
    hd_explain_bands(&blocking->bands, plan->workers, explanation);
}

static void list_settings(const hd_conv_candidate *plan, hd_words *settings) {
    hd_list_bands(&plan->lanewise.bands, settings);
    hd_add_number(settings, "channels", plan->lanewise.channels_per_block);
    hd_add_number(settings, "rows", plan->lanewise.rows);
}

const hd_conv_method hd_lanewise_method = {propose, hd_lanewise_convolve, explain,
                                           .list_settings = list_settings};
