#include "conv/lanewise.h"

#include "base/memory.h"
#include "base/parallel.h"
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

int64_t hd_tap_table_entries(const hd_conv *conv) {
    return conv->taps * (hd_min(HD_LANEWISE_RUN, conv->columns.cells) + HD_LANEWISE_MAX_TILE);
}

void hd_fill_tap_table(const hd_conv *conv, const hd_pixels *source, const hd_phase *row,
                       const hd_phase *column, int64_t image, int64_t i, int64_t j,
                       hd_tap_table *table) {
    const hd_axis *columns = &conv->columns;
    const int64_t cells = table->cells + HD_LANEWISE_MAX_TILE - 1;
    const int64_t x = j * columns->step + column->origin;
    /* Where the taps of neighbouring cells meet, one entry per source column serves them all. */
    const bool sliding = columns->spacing == 1 && columns->step <= column->taps;
    table->row_taps = row->taps;
    table->column_taps = column->taps;
    table->tap_stride = sliding ? 1 : cells;
    table->cell_stride = sliding ? columns->step : 1;
    table->row_stride = sliding ? (cells - 1) * columns->step + column->taps : cells * column->taps;
    for (int64_t p = 0; p < row->taps; p++) {
        const float **entries = table->entries + p * table->row_stride;
        const int64_t start = hd_row_start(conv, row, image, i, p);
        if (sliding)
            hd_point_at_pixels(conv, source, start, x, 1, 1, table->row_stride, entries);
        for (int64_t q = 0; !sliding && q < column->taps; q++)
            hd_point_at_pixels(conv, source, start, x + q * columns->spacing, columns->step, 1,
                               cells, entries + q * cells);
    }
}

/* So many channels' weights stay in L1 while a run of pixels passes. */
static int64_t channels_in_l1(const hd_conv *conv, const hd_target *target) {
    const int64_t bytes = conv->taps * conv->source_channels * (int64_t)sizeof(float);
    return hd_max(HD_LINE_FLOATS, hd_round_down(target->l1 / 2 / bytes, HD_LINE_FLOATS));
}

/* One phase of one or two rows of cells. */
static void run_rows(const hd_conv_job *job, const hd_band *band, heddle_range cell_rows,
                     int64_t row_phase, int64_t column_phase, int worker) {
    const hd_conv *conv = job->conv;
    const hd_axis *rows = &conv->rows, *columns = &conv->columns;
    hd_phase row = hd_axis_phase(rows, row_phase);
    const hd_phase column = hd_axis_phase(columns, column_phase);
    const int64_t image = cell_rows.first / rows->cells, i = cell_rows.first % rows->cells;
    const int64_t size = conv->source_channels, block = job->plan->lanewise.channels_per_block;
    const int64_t first_pixel = hd_cell_pixel(conv, image, i, row_phase, column_phase);
    hd_lanewise_run run = {
        .table = {.entries = hd_worker_scratch(job, worker, job->plan->lanewise.table_at)},
        .rows = cell_rows.count,
        .row_place = columns->destination * band->stride,
        .group_size = size,
        .weights = job->weights + band->channels.first * conv->taps * size +
                   hd_phase_slot(conv, &row, &column) * size * hd_simd_shape_of(job->isa).lanes,
        .weight_stride = conv->taps * size,
        .sink = &band->sink,
        .place_step = columns->phases * band->stride,
        .source_per_cell = hd_new_pixels_per_cell(conv),
    };
    const float *next_source = hd_next_source_row(conv, &band->source, image, i + run.rows - 1);
    const float *next_destination = band->sink.data +
                                    (first_pixel - band->pixels.first) * band->stride +
                                    run.rows * run.row_place;
    row.taps += run.rows - 1;
    for (int64_t j = 0; i < row.cells && j < column.cells; j += HD_LANEWISE_RUN) {
        run.table.cells = hd_min(HD_LANEWISE_RUN, column.cells - j);
        run.place = (first_pixel - band->pixels.first) * band->stride + j * run.place_step;
        hd_fill_tap_table(conv, &band->source, &row, &column, image, i, j, &run.table);
        for (int64_t first = 0; first < band->channels.count; first += block) {
            run.channels = (heddle_range){first, hd_min(block, band->channels.count - first)};
            const int64_t done = (j * band->channels.count + first * run.table.cells) * run.rows;
            run.next_source =
                job->plan->lanewise.prefetch ? next_source + done * run.source_per_cell : NULL;
            run.next_destination = next_destination + done;
            if (hd_walks(&run.table, size, run.rows))
                HD_KERNELS_FOR(hd_depthwise, job->isa)->convolve(&run);
            else
                HD_KERNELS_FOR(hd_lanewise, job->isa)->convolve(&run);
        }
    }
}

/* All four phases of a row of cells. */
static void run_doubled_row(const hd_conv_job *job, const hd_band *band, int64_t cell_row,
                            int worker) {
    const hd_conv *conv = job->conv;
    const hd_phase row = hd_axis_phase(&conv->rows, 1), column = hd_axis_phase(&conv->columns, 1);
    const int64_t image = cell_row / conv->rows.cells, i = cell_row % conv->rows.cells;
    const int64_t width = conv->columns.destination;
    const int64_t first_pixel = hd_cell_pixel(conv, image, i, 0, 0) - band->pixels.first;
    hd_lanewise_run run = {
        .table = {.entries = hd_worker_scratch(job, worker, job->plan->lanewise.table_at)},
        .rows = hd_min(2, conv->rows.destination - 2 * i),
        .row_place = width * band->stride,
        .channels = {0, band->channels.count},
        .weights = job->weights + band->channels.first * conv->taps,
        .sink = &band->sink,
        .place_step = band->stride,
    };
    for (int64_t j = 0; j < conv->columns.cells; j += HD_LANEWISE_RUN) {
        run.table.cells = hd_min(HD_LANEWISE_RUN, conv->columns.cells - j);
        run.place = (first_pixel + 2 * j) * band->stride;
        hd_fill_tap_table(conv, &band->source, &row, &column, image, i, j, &run.table);
        HD_KERNELS_FOR(hd_depthwise, job->isa)->convolve_doubling(&run, width - 2 * j);
    }
}

static void run_task(const void *argument, int64_t index, int worker) {
    const hd_conv_job *job = argument;
    const hd_conv *conv = job->conv;
    const hd_bands *bands = &job->plan->lanewise.bands;
    const int64_t first = index / bands->count * bands->source_channels;
    const heddle_range channels = {
        first, hd_min(bands->source_channels, conv->groups * conv->source_channels - first)};
    const hd_band band = hd_open_band(job, bands, index % bands->count, worker, channels, channels);
    const int64_t end = (band.cells.first + band.cells.count) / conv->columns.cells;
    for (int64_t row = band.cells.first / conv->columns.cells; row < end;) {
        const int64_t left = hd_min(end - row, conv->rows.cells - row % conv->rows.cells);
        const heddle_range rows = {row, hd_min(job->plan->lanewise.rows, left)};
        if (job->plan->lanewise.all_phases)
            run_doubled_row(job, &band, row, worker);
        else
            for (int64_t p = 0; p < hd_phases_present(&conv->rows); p++)
                for (int64_t q = 0; q < hd_phases_present(&conv->columns); q++)
                    run_rows(job, &band, rows, p, q, worker);
        row += rows.count;
    }
    hd_close_band(job, &band);
}

static void run(const hd_conv_job *job) {
    const hd_bands *bands = &job->plan->lanewise.bands;
    hd_prepare_bands(job, bands);
    hd_parallel_for(job->context, job->plan->workers, bands->count * bands->slices, run_task, job);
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

static void explain(const hd_conv *conv, const hd_target *target, const hd_conv_candidate *plan,
                    heddle_explanation *explanation) {
    const hd_lanewise_blocking *blocking = &plan->lanewise;
    const int64_t size = conv->source_channels, bytes = sizeof(float);
    const int64_t block = hd_min(blocking->channels_per_block, blocking->bands.source_channels);
    const int tile = HD_LANEWISE_TILE(target->simd.registers, (int)size) * (int)blocking->rows;
    const int64_t held = HD_LANEWISE_HELD(target->simd.registers, size);
    hd_explain_section(explanation, "blocking");
    hd_explain_noted(explanation, "register_tile", tile * held,
                     "%d pixels x %" PRId64 " vectors of %d floats, in %d registers", tile, held,
                     target->simd.lanes, target->simd.registers);
    hd_explain_value(explanation, "channels_per_block", block);
    hd_explain_section(explanation, "working_sets");
    hd_explain_working_set(explanation, "weight_block_bytes", block * conv->taps * size * bytes,
                           false);
    hd_explain_working_set(explanation, "source_rows_bytes",
                           hd_band_source_pixels(conv, 1) * blocking->bands.source_channels * bytes,
                           false);
    hd_explain_bands(&blocking->bands, plan->workers, explanation);
}

const hd_conv_method hd_lanewise_method = {propose, run, explain};
