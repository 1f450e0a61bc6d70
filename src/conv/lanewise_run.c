/* Running depthwise layers and narrow groups: a task goes through its band row by row. */
#include "conv/lanewise.h"

#include "base/parallel.h"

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
                   hd_phase_slot(conv, &row, &column) * size * job->target->simd.lanes,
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

void hd_lanewise_convolve(const hd_conv_job *job) {
    const hd_bands *bands = &job->plan->lanewise.bands;
    hd_prepare_bands(job, bands);
    hd_parallel_for(job->context, job->plan->workers, bands->count * bands->slices, run_task, job);
}
