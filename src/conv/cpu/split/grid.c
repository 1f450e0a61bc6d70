#include "conv/cpu/split/grid.h"

/* After so many taps, one lies a whole number of cells from the first. */
static int64_t tap_period(const hd_axis *axis) {
    int64_t period = 1;
    while (period < axis->kernel && period * axis->spacing % axis->step)
        period++;
    return period;
}

/* `most_halo` becomes the halo for any padding. */
static hd_grid_axis lay_out(const hd_axis *axis, bool apart, int64_t *most_halo) {
    const int64_t sheets = apart ? axis->kernel : tap_period(axis);
    const int64_t halo = axis->phases > 1
                             ? axis->reach_last - axis->reach_first
                             : (axis->kernel - 1) / sheets * sheets * axis->spacing / axis->step;
    *most_halo = axis->phases > 1 ? (axis->kernel - 1) * axis->dilation / axis->phases + 2 : halo;
    const int64_t before = -axis->reach_first,
                  after = axis->cells + axis->reach_last - axis->source;
    const int64_t shared = axis->step == 1 ? hd_clamp(hd_min(before, after), 0, halo) : 0;
    return (hd_grid_axis){sheets, halo, axis->cells + halo - shared};
}

static void join_pixels(hd_conv *conv) {
    const int64_t height = conv->rows.source, width = conv->columns.source;
    if (hd_has_planes(conv) || !hd_is_pointwise(&conv->rows) || !hd_is_pointwise(&conv->columns) ||
        !hd_is_evenly_spaced(&conv->source, height, width) ||
        !hd_is_evenly_spaced(&conv->destination, height, width))
        return;
    conv->columns.source = conv->columns.destination = conv->columns.cells = hd_cells(conv);
    conv->batch = conv->rows.source = conv->rows.destination = conv->rows.cells = 1;
}

hd_grid hd_grid_of(const hd_conv *conv, const hd_split_blocking *blocking) {
    hd_grid grid = {*conv, .layer = hd_split_layer_of(conv)};
    join_pixels(&grid.conv);
    const hd_conv *own = &grid.conv;
    int64_t halos[HD_MAX_RANK] = {0};
    grid.planes = lay_out(&own->planes, true, &halos[HD_DEPTH]);
    grid.rows = lay_out(&own->rows, blocking->rows_apart, &halos[HD_HEIGHT]);
    grid.columns = grid.layer.folded > 1
                       ? (hd_grid_axis){1, 0, own->columns.cells}
                       : lay_out(&own->columns, blocking->columns_apart, &halos[HD_WIDTH]);
    grid.sheets = grid.planes.sheets * grid.rows.sheets * grid.columns.sheets;
    grid.halo =
        hd_plus(hd_times(halos[HD_HEIGHT], own->columns.cells + halos[HD_WIDTH]), halos[HD_WIDTH]);
    const int64_t rows = hd_plus(hd_times(own->batch * own->planes.cells - 1, grid.rows.length),
                                 own->rows.cells - 1);
    grid.positions = hd_plus(hd_times(rows, grid.columns.length), own->columns.cells);
    return grid;
}

/* ---- Positions ---- */

hd_grid_run hd_first_run(const hd_grid *grid, heddle_range positions) {
    hd_grid_run run = {positions.first, .left = positions.count};
    for (int i = HD_MAX_RANK - 1; i >= 0; i--) {
        run.cells[i] = run.image % grid->axes[i].length;
        run.image /= grid->axes[i].length;
    }
    run.count = hd_min(run.left, grid->columns.length - run.cells[HD_WIDTH]);
    return run;
}

void hd_next_run(const hd_grid *grid, hd_grid_run *run) {
    run->left -= run->count;
    run->count = hd_min(run->left, grid->columns.length);
    run->cells[HD_WIDTH] = 0;
    for (int i = HD_HEIGHT; i >= 0; i--) {
        if (++run->cells[i] < grid->axes[i].length)
            return;
        run->cells[i] = 0;
    }
    run->image++;
}

void hd_list_places(const hd_grid *grid, heddle_range positions, int64_t row_phase,
                    int64_t column_phase, int64_t *places) {
    const hd_conv *conv = &grid->conv;
    const hd_view *view = &conv->destination;
    const int64_t height = hd_axis_phase(&conv->rows, row_phase).cells;
    const int64_t width = hd_axis_phase(&conv->columns, column_phase).cells;
    for (hd_grid_run run = hd_first_run(grid, positions); run.count; hd_next_run(grid, &run)) {
        const int64_t i = run.cells[HD_HEIGHT], j = run.cells[HD_WIDTH];
        const int64_t present = i < height ? hd_clamp(width - j, 0, run.count) : 0;
        const int64_t start =
            present ? run.cells[HD_DEPTH] * view->plane +
                          hd_offset(view, run.image, i * conv->rows.phases + row_phase,
                                    j * conv->columns.phases + column_phase)
                    : 0;
        for (int64_t n = 0; n < present; n++)
            places[n] = start + n * conv->columns.phases * view->column;
        for (int64_t n = present; n < run.count; n++)
            places[n] = -1;
        places += run.count;
    }
}

/* ---- Taps ---- */

/* How many positions further on a tap reads its sheet. */
static int64_t shift_of(const hd_axis *axis, const hd_grid_axis *own, const hd_phase *phase,
                        int64_t tap) {
    return (phase->origin - axis->reach_first + (tap - tap % own->sheets) * axis->spacing) /
           axis->step;
}

int64_t hd_list_taps(const hd_grid *grid, int64_t band, const hd_phase *row, const hd_phase *column,
                     int64_t taps[HD_MOST_SLOTS]) {
    const hd_conv *conv = &grid->conv;
    int64_t count = 0;
    for (int64_t k = 0; k < conv->planes.kernel; k++) {
        for (int64_t p = 0; p < row->taps; p++) {
            const int64_t down = shift_of(&conv->rows, &grid->rows, row, p) * grid->columns.length;
            const int64_t sheet =
                (k * grid->rows.sheets + p % grid->rows.sheets) * grid->columns.sheets;
            for (int64_t q = 0; q < column->taps / grid->layer.folded; q++)
                taps[count++] = ((sheet + q % grid->columns.sheets) * (band + grid->halo) + down +
                                 shift_of(&conv->columns, &grid->columns, column, q)) *
                                HD_LINE_BYTES;
        }
    }
    return count;
}
