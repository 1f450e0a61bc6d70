/* Running depthwise layers and narrow groups: a task goes through its band row by row. */
#include "conv/cpu/lanewise/lanewise.h"

#include "base/parallel.h"
#include "matmul/blocking.h"

/* Two rows of a 3x3 kernel at stride 2 take ten entries to a cell. */
int64_t hd_tap_table_entries(const hd_conv *conv) {
    return (conv->taps + 1) * (hd_min(HD_LANEWISE_RUN, conv->columns.cells) + HD_LANEWISE_MAX_TILE);
}

/* Depthwise tiles have 7 or 8 cells, and the others fewer. */
static int64_t cells_in_tiles(const hd_conv *conv, int64_t cells) {
    return conv->source_channels == 1 && conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS
               ? hd_max(hd_round_up(cells, 7), hd_round_up(cells, 8))
               : cells + HD_LANEWISE_MAX_TILE - 1;
}

void hd_fill_tap_table(const hd_conv *conv, const hd_pixels *source, const hd_phase *row,
                       const hd_phase *column, int64_t image, int64_t i, int64_t j,
                       hd_tap_table *table) {
    const hd_axis *columns = &conv->columns;
    const int64_t cells = cells_in_tiles(conv, table->cells);
    const int64_t x = j * columns->step + column->origin;
    /* Where the taps of neighbouring cells meet, one entry per source column serves them all. */
    const bool sliding = table->dilated || (columns->spacing == 1 && columns->step <= column->taps);
    table->row_taps = row->taps;
    table->column_taps = column->taps;
    table->tap_stride = sliding ? 1 : cells;
    table->cell_stride = sliding ? columns->step : 1;
    table->row_stride = sliding ? (cells - 1) * columns->step + column->taps : cells * column->taps;
    for (int64_t p = 0; p < row->taps; p++) {
        const float **entries = table->entries + p * table->row_stride;
        const float *start = hd_source_row(conv, source, row, image, i, p);
        if (sliding)
            hd_point_at_pixels(conv, source, start, x, columns->spacing, 1, table->row_stride,
                               entries);
        for (int64_t q = 0; !sliding && q < column->taps; q++)
            hd_point_at_pixels(conv, source, start, x + q * columns->spacing, columns->step, 1,
                               cells, entries + q * cells);
    }
}

static bool is_short_chain(const hd_sink *sink) {
    return hd_short_chain_length(sink) == sink->post_op_count;
}

static void count_padding_rows(const hd_conv *conv, const hd_pixels *source, const hd_phase *row,
                               int64_t image, int64_t i, hd_lanewise_run *run) {
    int64_t first = 0, end = row->taps;
    while (first < end && !hd_source_row(conv, source, row, image, i, first))
        first++;
    while (first < end && !hd_source_row(conv, source, row, image, i, end - 1))
        end--;
    run->rows_above = first;
    run->rows_below = row->taps - end;
}

/* A dilated depthwise row is as many undilated ones, whose cells take turns. Those must not be
 * short. */
static int64_t cells_apart(const hd_conv *conv) {
    const hd_axis *axis = &conv->columns;
    const bool splits = conv->source_channels == 1 && axis->step == 1 && axis->phases == 1 &&
                        axis->cells >= 5 * axis->spacing;
    return splits && axis->kernel > 1 ? axis->spacing : 1;
}

/* What all runs of a band have in common. */
static hd_lanewise_run begin_run(const hd_conv_job *job, const hd_band *band, int worker) {
    const hd_conv *conv = job->conv;
    const int64_t weight_stride = conv->taps * conv->source_channels;
    return (hd_lanewise_run){
        .table = {.entries = hd_worker_scratch(job, worker, job->plan->lanewise.table_at)},
        .rows = 1,
        .row_place = band->view.row,
        .group_size = conv->source_channels,
        .multiplier = hd_multiplier_of(conv),
        .channels = {0, band->channels.count},
        .weights = job->weights + band->channels.first * weight_stride,
        .weight_stride = weight_stride,
        .sink = &band->sink,
        .place_step = band->view.column,
        .source_per_cell = hd_new_pixels_per_cell(conv),
    };
}

/* A run of cells, through all the channels. */
static void run_blocks(const hd_conv_job *job, int64_t channels, hd_lanewise_run *run) {
    const int64_t block = job->plan->lanewise.channels_per_block;
    const bool walks =
        hd_walks(&run->table, run->group_size, run->rows) && is_short_chain(run->sink);
    for (int64_t first = 0; first < channels; first += block) {
        run->channels = (heddle_range){first, hd_min(block, channels - first)};
        if (run->multiplier > 1)
            HD_KERNELS_FOR(hd_multiplier, job->isa)->convolve(run);
        else if (walks)
            HD_KERNELS_FOR(hd_depthwise, job->isa)->convolve(run);
        else
            HD_KERNELS_FOR(hd_lanewise, job->isa)->convolve(run);
    }
}

/* One phase of some rows of cells. */
static void run_rows(const hd_conv_job *job, const hd_band *band, heddle_range cell_rows,
                     int64_t row_phase, int64_t column_phase, const hd_lanewise_run *common) {
    const hd_conv *conv = job->conv;
    const hd_axis *rows = &conv->rows, *columns = &conv->columns;
    hd_phase row = hd_axis_phase(rows, row_phase);
    const hd_phase column = hd_axis_phase(columns, column_phase);
    const int64_t image = cell_rows.first / rows->cells, i = cell_rows.first % rows->cells;
    const int64_t size = conv->source_channels, channels = band->channels.count;
    const int64_t apart = cells_apart(conv), cell_place = columns->phases * band->view.column;
    const int64_t first_place = hd_cell_place(conv, band, image, i, row_phase, column_phase);
    hd_lanewise_run run = *common;
    run.table.dilated = apart > 1;
    run.rows = cell_rows.count;
    run.weights += hd_phase_slot(conv, &row, &column) * size * job->target->simd.lanes;
    run.place_step = apart * cell_place;
    if (size == 1 && conv->taps <= HD_MOST_STEPS)
        count_padding_rows(conv, &band->source, &row, image, i, &run);
    hd_next_rows next = {hd_next_source_row(conv, &band->source, image, i + run.rows - 1),
                         band->sink.data + first_place + run.rows * run.row_place};
    run.next = job->plan->lanewise.prefetch ? &next : NULL;
    row.taps += (run.rows - 1) * rows->step;
    for (int64_t start = 0; i < row.cells && start < apart; start++) {
        for (int64_t j = start; j < column.cells; j += HD_LANEWISE_RUN * apart) {
            run.table.cells = hd_min(HD_LANEWISE_RUN, hd_divide_up(column.cells - j, apart));
            run.place = first_place + j * cell_place;
            hd_fill_tap_table(conv, &band->source, &row, &column, image, i, j, &run.table);
            run_blocks(job, channels, &run);
        }
    }
}

/* Some rows of cells, column by column. To the kernel a column is a row, along which it slides. */
static void run_columns(const hd_conv_job *job, const hd_band *band, heddle_range cell_rows,
                        const hd_lanewise_run *common) {
    const hd_conv *conv = job->conv;
    const hd_phase row = hd_axis_phase(&conv->rows, 0), column = hd_axis_phase(&conv->columns, 0);
    const int64_t image = cell_rows.first / conv->rows.cells,
                  i = cell_rows.first % conv->rows.cells;
    const int64_t top = i + row.origin, length = cell_rows.count + row.taps - 1;
    const int64_t first = hd_clamp(-top, 0, length), end = hd_min(length, conv->rows.source - top);
    const float **entries = common->table.entries;
    for (int64_t n = 0; n < length + HD_LANEWISE_MAX_TILE - 1; n++)
        entries[n] = band->source.zeros;
    const hd_pixels source = band->source;
    hd_lanewise_run run = *common;
    run.table =
        (hd_tap_table){entries, cell_rows.count, 1, row.taps, .tap_stride = 1, .cell_stride = 1};
    run.place_step = band->view.row;
    for (int64_t j = 0; j < column.cells; j++) {
        const int64_t x = j * conv->columns.step + column.origin;
        const bool inside = hd_inside(x, conv->columns.source);
        for (int64_t n = first; n < end; n++)
            entries[n] = inside ? hd_pixel_at(&source, image, top + n, x) : source.zeros;
        run.place = hd_cell_place(conv, band, image, i, 0, j);
        run_blocks(job, band->channels.count, &run);
    }
}

/* All four phases of a row of cells. */
static void run_doubled_row(const hd_conv_job *job, const hd_band *band, int64_t cell_row,
                            const hd_lanewise_run *common) {
    const hd_conv *conv = job->conv;
    const hd_phase row = hd_axis_phase(&conv->rows, 1), column = hd_axis_phase(&conv->columns, 1);
    const int64_t image = cell_row / conv->rows.cells, i = cell_row % conv->rows.cells;
    const int64_t width = conv->columns.destination;
    const int64_t first_place = hd_cell_place(conv, band, image, i, 0, 0);
    hd_lanewise_run run = *common;
    run.rows = hd_min(2, conv->rows.destination - 2 * i);
    for (int64_t j = 0; j < conv->columns.cells; j += HD_LANEWISE_RUN) {
        run.table.cells = hd_min(HD_LANEWISE_RUN, conv->columns.cells - j);
        run.place = first_place + 2 * j * run.place_step;
        hd_fill_tap_table(conv, &band->source, &row, &column, image, i, j, &run.table);
        HD_KERNELS_FOR(hd_depthwise, job->isa)->convolve_doubling(&run, width - 2 * j);
    }
}

static void run_task(const void *argument, int64_t index, int worker) {
    const hd_conv_job *job = argument;
    const hd_conv *conv = job->conv;
    const hd_lanewise_blocking *blocking = &job->plan->lanewise;
    const hd_bands *bands = &blocking->bands;
    const int64_t first = index / bands->count * bands->source_channels;
    const heddle_range sources = {
        first, hd_min(bands->source_channels, conv->groups * conv->source_channels - first)};
    const int64_t multiplier = hd_multiplier_of(conv);
    const hd_band band =
        hd_open_band(job, bands, index % bands->count, worker, sources,
                     (heddle_range){first * multiplier, sources.count * multiplier});
    const hd_lanewise_run common = begin_run(job, &band, worker);
    const int64_t end = (band.cells.first + band.cells.count) / conv->columns.cells;
    const int64_t together = blocking->downward || is_short_chain(&band.sink) ? blocking->rows : 1;
    for (int64_t row = band.cells.first / conv->columns.cells; row < end;) {
        const int64_t left = hd_min(end - row, conv->rows.cells - row % conv->rows.cells);
        const heddle_range rows = {row, hd_min(together, left)};
        if (blocking->all_phases)
            run_doubled_row(job, &band, row, &common);
        else if (blocking->downward)
            run_columns(job, &band, rows, &common);
        else
            for (int64_t p = 0; p < hd_phases_present(&conv->rows); p++)
                for (int64_t q = 0; q < hd_phases_present(&conv->columns); q++)
                    run_rows(job, &band, rows, p, q, &common);
        hd_finish_cells(
            job, &band,
            (heddle_range){row * conv->columns.cells, rows.count * conv->columns.cells});
        row += rows.count;
    }
    hd_close_band(job, &band);
}

void hd_lanewise_convolve(const hd_conv_job *job) {
    const hd_bands *bands = &job->plan->lanewise.bands;
    hd_prepare_bands(job, bands);
    hd_parallel_for(job->context, job->plan->workers, bands->count * bands->slices, run_task, job);
}
