/* Planning direct convolution by split products. */
#include "conv/cost.h"
#include "conv/cpu/split/grid.h"
#include "conv/cpu/split/split.h"

#include <math.h>

enum {
    LEAST_FILLED = 64, /* of a step's 1024 products */
    MOST_BAND = 4096,
    TASKS_PER_WORKER = 8,
    LEAST_PART_CYCLES = 20000,
    MOST_SHEET_BYTES = 1 << 28,
};

const char hd_needs_amx[] = "needs AMX";

bool hd_suits_tiles(const hd_conv *conv) {
    const hd_split_layer layer = hd_split_layer_of(conv);
    return hd_min(layer.depth, HD_CHUNK) * hd_min(layer.destinations, HD_SPLIT_WIDTH) >=
           LEAST_FILLED;
}

const char *hd_pieces_decline(const hd_conv_search *search) {
    const hd_conv *conv = search->conv;
    const heddle_dtype dtype = conv->source.dtype;
    const int pieces = search->solver->variant;
    if (dtype != conv->destination.dtype || dtype != conv->weights.dtype)
        return "needs float32 in all tensors or in none";
    if (!hd_split_kernel_for(&search->target->cpu, pieces))
        return pieces > 1 ? hd_needs_amx : "needs AMX or AVX512-BF16";
    if (pieces > 1 && dtype != HEDDLE_FLOAT32)
        return "needs float32";
    if (pieces == 1 && dtype != HEDDLE_BFLOAT16 &&
        (dtype != HEDDLE_FLOAT32 || search->target->arithmetic != HEDDLE_ARITHMETIC_BFLOAT16))
        return "needs bfloat16, or float32 and the arithmetic \"bfloat16\"";
    if (!conv->channels_last)
        return "needs channels last";
    if (conv->stack.rows)
        return "takes a depth as it is, not stacked";
    if (hd_split_layer_of(conv).slots > HD_MOST_SLOTS)
        return "needs at most 128 taps";
    return hd_suits_tiles(conv) || *search->target->algorithm
               ? NULL
               : "needs more channels per group to fill a tile";
}

static const char *shape_declines(const hd_conv *conv) {
    if (hd_has_planes(conv) && conv->planes.phases * conv->rows.phases * conv->columns.phases > 1)
        return "needs stride 1 for backward data with a depth";
    return NULL;
}

/* ---- Estimates ---- */

typedef struct {
    const hd_conv_search *search;
    const hd_split_kernel *kernel;
    hd_grid grid;
    int workers;
} planner;

/* Those of the source that a task splits at a time. */
static int64_t chunks_of(const planner *p, const hd_split_blocking *blocking) {
    const hd_split_layer *layer = &p->grid.layer;
    return layer->diagonal ? hd_divide_up(layer->panels, blocking->slices) : layer->chunks;
}

static int64_t sheet_bytes(const planner *p, const hd_split_blocking *blocking) {
    return hd_split_matrix_bytes(p->kernel->pieces, hd_sheet_rows(&p->grid, blocking->band),
                                 chunks_of(p, blocking) * HD_CHUNK);
}

static double splitting_cycles(const planner *p, const hd_split_blocking *blocking, double band) {
    const hd_grid *grid = &p->grid;
    const double pixels = (double)grid->sheets * (band + (double)grid->halo);
    const double runs = (double)grid->sheets + pixels / (double)grid->columns.length;
    const double lines = (double)(chunks_of(p, blocking) * p->kernel->pieces);
    return pixels * (lines * hd_factors.split_line + hd_factors.split_pixel) +
           runs * hd_factors.split_run * (double)(1 + 2 * (grid->conv.columns.kernel > 1));
}

static double estimate(const planner *p, const hd_split_blocking *blocking, int workers) {
    const hd_conv *conv = &p->grid.conv;
    const hd_target *target = p->search->target;
    const hd_factor_table *f = &hd_factors;
    const hd_split_layer *layer = &p->grid.layer;
    const int64_t bands = hd_divide_up(p->grid.positions, blocking->band);
    const int64_t panels = layer->groups * layer->panels;
    const double positions = (double)p->grid.positions, slices = (double)blocking->slices;
    const double phases =
        (double)hd_phases_present(&conv->rows) * (double)hd_phases_present(&conv->columns);
    const double splits = fmax(slices, (double)layer->groups);

    const double products =
        (double)layer->groups *
        hd_split_cycles(p->kernel, p->grid.positions, layer->destinations,
                        layer->chunks * layer->slots,
                        phases * (double)hd_divide_up(layer->chunks, blocking->block_chunks));
    const double splitting =
        splits * (double)bands *
        (splitting_cycles(p, blocking, positions / (double)bands) + phases * f->split_call);

    const double source = (double)hd_source_bytes(conv),
                 destination = (double)hd_destination_bytes(conv);
    const double weights = (double)hd_split_weight_bytes(conv, p->kernel->pieces);
    const double sheets = (double)sheet_bytes(p, blocking);
    const double readers = fmax(1, workers / slices),
                 reads = layer->diagonal ? 1 : splits / (double)layer->groups;
    const hd_byte_costs byte = hd_byte_costs_of(target, workers, source + destination + weights);
    const double missing = hd_l2_misses(
        target, (source * fmin(reads, workers) + destination + weights * readers) / workers);
    const double blocks =
        (double)bands * (double)hd_divide_up(blocking->band, blocking->block_rows);
    const double band_set = sheets + (source + destination / slices) / (double)bands;
    const double again =
        fmax(0, blocks - readers) * weights *
            hd_l2_misses(target, weights / slices + band_set * (double)bands / blocks) +
        2 * splits * (double)bands * sheets * hd_l2_misses(target, band_set);
    const double scattering = hd_scattering(
        f->edge_sharing, panels / blocking->slices * HD_SPLIT_WIDTH, panels * HD_SPLIT_WIDTH);
    const double transfers =
        hd_weight_cycles(conv, target, byte, weights, readers, missing) +
        (missing * (source * reads + destination) * f->split_tensors + again * f->split_again) *
            byte.far;
    return hd_loop_cycles(
        target,
        splitting + destination * scattering * byte.hand_over +
            hd_prefetched_cycles(products, transfers),
        bands * blocking->slices * blocking->parts,
        hd_unevenness(blocking->band, bands, p->grid.positions) *
            hd_unevenness(hd_divide_up(panels, blocking->slices), blocking->slices, panels),
        workers);
}

/* ---- Candidates ---- */

static bool has_whole_lines(const hd_conv *conv) {
    const hd_view *view = &conv->destination;
    const int64_t all_bits =
        hd_split_layer_of(conv).destinations | view->column | view->row | view->plane | view->image;
    return all_bits % HD_SPLIT_WIDTH == 0;
}

static int64_t part_count(const planner *p, const hd_split_blocking *blocking, int workers) {
    const hd_split_layer *layer = &p->grid.layer;
    const int64_t panels = p->grid.layer.groups * layer->panels / blocking->slices;
    const int64_t tasks =
        hd_times(hd_divide_up(p->grid.positions, blocking->band), blocking->slices);
    const double cycles = hd_split_cycles(p->kernel, blocking->band, panels * HD_SPLIT_WIDTH,
                                          layer->chunks * layer->slots, 1);
    const int64_t wanted =
        workers > 1 ? hd_divide_up(TASKS_PER_WORKER * (int64_t)workers, tasks) : 1;
    return hd_clamp((int64_t)(cycles / LEAST_PART_CYCLES), 1, hd_min(wanted, panels));
}

static void offer(const planner *p, hd_split_blocking blocking) {
    const hd_conv *conv = &p->grid.conv;
    const hd_target *target = p->search->target;
    const hd_split_layer *layer = &p->grid.layer;
    const int pieces = p->kernel->pieces;
    const int64_t tasks = hd_times(hd_divide_up(p->grid.positions, blocking.band), blocking.slices);
    hd_conv_candidate candidate = {.workers = (int)hd_min(p->workers, tasks),
                                   .packing = {HD_PACK_SPLIT, .split = pieces}};
    blocking.block_chunks =
        hd_even_block(layer->chunks, hd_max(p->kernel->most_steps / layer->slots, 1));
    blocking.far_source =
        hd_source_bytes(conv) > target->l2 / 2 && conv->rows.kernel >= conv->rows.step &&
        hd_is_evenly_spaced(&conv->source, conv->rows.source, conv->columns.source) &&
        conv->source.column == conv->groups * conv->source_channels;
    blocking.far_weights = target->cold_weights ||
                           hd_split_weight_bytes(conv, pieces) / blocking.slices > target->l2 / 2;
    blocking.parts = part_count(p, &blocking, candidate.workers);
    blocking.held_at = hd_reserve(&candidate.worker_bytes, 2, sizeof(int64_t));
    blocking.sheets_at = hd_reserve(&candidate.worker_bytes, sheet_bytes(p, &blocking), 1);
    blocking.places_at = hd_reserve(&candidate.worker_bytes, blocking.band, sizeof(int64_t));
    candidate.split = blocking;
    candidate.stream =
        has_whole_lines(conv) && hd_outgrows_caches(target, (double)hd_destination_bytes(conv));
    candidate.cycles = estimate(p, &blocking, candidate.workers);
    hd_conv_offer(p->search, &candidate);
}

/* Bands of about so many positions, of which all workers get as many. */
static int64_t even_band(const planner *p, int64_t slices, int64_t wanted) {
    const int64_t bands =
        hd_round_up(hd_divide_up(p->grid.positions, wanted), hd_divide_up(p->workers, slices));
    return hd_round_up(hd_divide_up(p->grid.positions, bands), HD_SPLIT_WIDTH);
}

/* A band that has outgrown L2 gains nothing by growing further. */
static void offer_bands(const planner *p, hd_split_blocking blocking) {
    const int64_t position_bytes =
        p->grid.sheets * chunks_of(p, &blocking) * p->kernel->pieces * HD_LINE_BYTES;
    const int64_t most = hd_clamp(2 * p->search->target->l2 / position_bytes,
                                  2 * (int64_t)HD_SPLIT_WIDTH, MOST_BAND);
    for (int64_t wanted = HD_SPLIT_WIDTH, last = 0; wanted <= most; wanted *= 2) {
        blocking.band = even_band(p, blocking.slices, wanted);
        if (blocking.band == last || sheet_bytes(p, &blocking) > MOST_SHEET_BYTES)
            continue;
        last = blocking.band;
        blocking.block_rows =
            hd_round_up(hd_even_block(blocking.band, HD_MOST_BLOCK_ROWS), HD_SPLIT_WIDTH);
        offer(p, blocking);
    }
}

static void offer_slices(const planner *p, hd_split_blocking blocking) {
    const int64_t panels = p->grid.layer.groups * p->grid.layer.panels;
    const int64_t most = hd_min(panels, 4 * (int64_t)hd_max(p->workers, 4));
    for (int64_t slices = 1; slices < 2 * most; slices *= 2) {
        blocking.slices = hd_min(slices, most);
        offer_bands(p, blocking);
    }
}

static const char *propose(const hd_conv_search *search) {
    const hd_conv *conv = search->conv;
    const char *declined = hd_pieces_decline(search);
    declined = declined ? declined : shape_declines(conv);
    if (declined)
        return declined;
    planner p = {search,
                 .kernel = hd_split_kernel_for(&search->target->cpu, search->solver->variant)};
    const hd_split_layer layer = hd_split_layer_of(conv);
    const double work =
        (double)layer.groups * hd_split_cycles(p.kernel, hd_cells(conv), layer.destinations,
                                               layer.chunks * layer.slots, 1);
    const hd_grid together = hd_grid_of(conv, &(hd_split_blocking){0});
    for (int apart = 0; apart < 4; apart++) {
        const hd_split_blocking blocking = {.rows_apart = apart / 2, .columns_apart = apart % 2};
        if ((blocking.rows_apart && (!together.rows.halo || conv->rows.phases > 1)) ||
            (blocking.columns_apart && (!together.columns.halo || conv->columns.phases > 1)))
            continue;
        p.grid = hd_grid_of(conv, &blocking);
        for (p.workers = hd_most_workers(search->target, work);
             p.workers && p.grid.positions < HD_HUGE; p.workers = hd_fewer_workers(p.workers, work))
            offer_slices(&p, blocking);
    }
    return NULL;
}

/* ---- Explaining ---- */

static void explain(const hd_conv *conv, const hd_target *target, const hd_conv_candidate *plan,
                    heddle_explanation *explanation) {
    const hd_split_blocking *blocking = &plan->split;
    const planner p = {.kernel = hd_split_kernel_for(&target->cpu, plan->solver->variant),
                       .grid = hd_grid_of(conv, blocking)};
    const int64_t bands = hd_divide_up(p.grid.positions, blocking->band);
    hd_explain_section(explanation, "blocking");
    hd_explain_pieces(p.kernel, explanation);
    hd_explain_noted(explanation, "positions", p.grid.positions, "for %" PRId64 " pixels",
                     hd_cells(conv));
    hd_explain_noted(explanation, "sheets", p.grid.sheets, "of split pixels, for %" PRId64 " taps",
                     conv->taps);
    hd_explain_value(explanation, "pixels_per_block", blocking->block_rows);
    hd_explain_section(explanation, "working_sets");
    hd_explain_working_set(explanation, "source_block_bytes", sheet_bytes(&p, blocking), false);
    hd_explain_working_set(explanation, "task_weights_bytes",
                           hd_split_weight_bytes(conv, p.kernel->pieces) / blocking->slices, false);
    hd_explain_section(explanation, "threads");
    hd_explain_value(explanation, "threads", plan->workers);
    hd_explain_noted(explanation, "tasks", bands * blocking->slices,
                     "%" PRId64 " bands of pixels x %" PRId64 " slices of channels", bands,
                     blocking->slices);
    hd_explain_value(explanation, "pixels_per_task", blocking->band);
}

static void list_settings(const hd_conv_candidate *plan, hd_words *settings) {
    const hd_split_blocking *blocking = &plan->split;
    hd_add_number(settings, "band", blocking->band);
    hd_add_number(settings, "slices", blocking->slices);
    hd_add_number(settings, "apart", 2 * blocking->rows_apart + blocking->columns_apart);
}

const hd_conv_method hd_split_method = {propose, hd_split_run, explain, list_settings,
                                        .takes_16_bits = true};
