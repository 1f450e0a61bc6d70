/* Splitting a band of the source into its sheets. */
#include "conv/cpu/split/grid.h"

#include <string.h>

typedef struct {
    const hd_grid *grid;
    const hd_split_kernel *kernel;
    int64_t depth;
    hd_split_matrix next; /* the row to write */
} writer;

/* `first` is NULL for padding. */
static void write_pixels(writer *w, const char *first, int64_t count) {
    const hd_conv *conv = &w->grid->conv;
    if (count <= 0)
        return;
    const int64_t stride = count > 1 && first ? conv->columns.step * conv->source.column : 0;
    const hd_lines pixels = {conv->source.dtype, count, w->depth, first, .stride = stride};
    w->kernel->operands->split_left(w->kernel->pieces, &pixels, w->next);
    w->next = hd_from_row(w->next, count);
}

/* Folded taps that meet padding, or whose values are not adjacent. */
static void gather_taps(writer *w, const char *row, int64_t x, int64_t count) {
    const hd_conv *conv = &w->grid->conv;
    const int64_t element = hd_element_bytes(&conv->source);
    const size_t bytes = (size_t)(conv->source_channels * element);
    float values[HD_MOST_FOLDED_DEPTH];
    for (int64_t i = 0; i < count; i++, x += conv->columns.step) {
        char *to = (char *)values;
        memset(to, 0, bytes * (size_t)conv->columns.kernel);
        for (int64_t tap = 0, at = x; tap < conv->columns.kernel;
             tap++, at += conv->columns.spacing, to += bytes)
            if (hd_inside(at, conv->columns.source))
                memcpy(to, row + at * conv->source.column * element, bytes);
        write_pixels(w, (const char *)values, 1);
    }
}

/* The columns x, x + step, ... of a row of the source. */
static void write_row(writer *w, const char *row, int64_t x, int64_t count) {
    const hd_conv *conv = &w->grid->conv;
    const int64_t step = conv->columns.step, taps = w->grid->layer.folded;
    if (taps > 1 && (conv->columns.spacing > 1 || conv->source.column != conv->source_channels)) {
        gather_taps(w, row, x, count);
        return;
    }
    const int64_t first = hd_clamp(-hd_floor_divide(x, step), 0, count);
    const int64_t end =
        hd_clamp(hd_floor_divide(conv->columns.source - taps - x, step) + 1, first, count);
    const heddle_range edges[] = {{0, first}, {end, count - end}};
    for (int side = 0; side < 2; side++) {
        if (taps > 1)
            gather_taps(w, row, x + edges[side].first * step, edges[side].count);
        else
            write_pixels(w, NULL, edges[side].count);
        if (side == 0 && end > first)
            write_pixels(
                w, row + (x + first * step) * conv->source.column * hd_element_bytes(&conv->source),
                end - first);
    }
}

/* `taps` are the first along each axis that read the sheet. */
static void write_sheet(writer *w, const char *source, heddle_range positions,
                        const int64_t taps[HD_MAX_RANK]) {
    const hd_conv *conv = &w->grid->conv;
    for (hd_grid_run run = hd_first_run(w->grid, positions); run.count;
         hd_next_run(w->grid, &run)) {
        int64_t at[HD_MAX_RANK];
        for (int i = 0; i < HD_MAX_RANK; i++) {
            const hd_axis *axis = &conv->axes[i];
            at[i] = run.cells[i] * axis->step + axis->reach_first + taps[i] * axis->spacing;
        }
        if (run.image >= conv->batch || !hd_inside(at[HD_DEPTH], conv->planes.source) ||
            !hd_inside(at[HD_HEIGHT], conv->rows.source)) {
            write_pixels(w, NULL, run.count);
            continue;
        }
        const int64_t place = at[HD_DEPTH] * conv->source.plane +
                              hd_offset(&conv->source, run.image, at[HD_HEIGHT], 0);
        write_row(w, source + place * hd_element_bytes(&conv->source), at[HD_WIDTH], run.count);
    }
}

void hd_split_sheets(const hd_grid *grid, const hd_split_kernel *kernel, const void *source,
                     heddle_range channels, heddle_range positions, int64_t band,
                     hd_split_matrix sheets) {
    positions.count += grid->rows.halo * grid->columns.length + grid->columns.halo;
    for (int64_t sheet = 0; sheet < grid->sheets; sheet++) {
        const int64_t across = grid->columns.sheets, down = grid->rows.sheets;
        writer w = {grid, kernel, channels.count * grid->layer.folded,
                    hd_from_row(sheets, sheet * (band + grid->halo))};
        write_sheet(
            &w, (const char *)source + channels.first * hd_element_bytes(&grid->conv.source),
            positions, (int64_t[]){sheet / across / down, sheet / across % down, sheet % across});
    }
}
