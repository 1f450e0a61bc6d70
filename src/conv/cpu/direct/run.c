/* Running direct convolution. A task goes through its band block by block and phase by phase: it
 * fills the table of pointers once, and then multiplies by each panel of its slice. */
#include "conv/cpu/direct/direct.h"

#include "base/parallel.h"
#include "conv/cpu/band.h"
#include "conv/cpu/direct/sparse.h"

#include <string.h>

/* The pixels of one phase in one block of cells. */
typedef struct {
    const hd_conv_job *job;
    const hd_band *band;
    int64_t row_phase, column_phase;
    hd_phase row, column;
    int64_t segments, segment_length;

    int64_t pixels;
    const float **table;
    int64_t *places;
    float *edges; /* the next free copy of a segment that hangs over an edge */

    hd_prefetch next_source; /* of the next block, to spread over this one's pieces */
    int64_t pieces_left;
    bool weights_are_near; /* they are few, or an earlier block has left them in L2 */
} block;

/* A copy of the row of taps from column `x` on, with its padding. */
static const float *copy_edge(block *b, const float *row, int64_t x) {
    const int64_t channels = b->job->conv->source_channels;
    const int64_t left = hd_max(x, 0);
    const int64_t right = hd_min(x + b->column.taps, b->job->conv->columns.source);
    float *copy = b->edges;
    b->edges += b->segment_length;
    memset(copy, 0, (size_t)b->segment_length * sizeof *copy);
    if (row && left < right)
        memcpy(copy + (left - x) * channels, row + left * channels,
               (size_t)((right - left) * channels) * sizeof *copy);
    return copy;
}

static void point_at_taps(block *b, const float **entries, int64_t count, const float *row,
                          int64_t x) {
    const int64_t step = b->job->conv->columns.step;
    const heddle_range inside = hd_point_at_pixels(b->job->conv, &b->band->source, row, x, step,
                                                   b->column.taps, count, entries);
    for (int64_t i = 0; i < inside.first; i++)
        entries[i] = copy_edge(b, row, x + i * step);
    for (int64_t i = inside.first + inside.count; i < count; i++)
        entries[i] = copy_edge(b, row, x + i * step);
}

/* Completes the entries of `count` more pixels, which are `stride` apart in the sink. */
static void add_places(block *b, int64_t start, int64_t stride, int64_t count) {
    int64_t *places = b->places + b->pixels;
    for (int64_t n = 0; n < count; n++, start += stride)
        places[n] = start;
    b->pixels += count;
}

/* Adds `count` cells of one row, from the cell in column `j`. */
static void add_row(block *b, int64_t image, int64_t i, int64_t j, int64_t count) {
    const hd_conv *conv = b->job->conv;
    const hd_axis *columns = &conv->columns;
    const int64_t table_stride = b->job->plan->direct.cells_per_block;
    const float **entries = b->table + b->pixels;
    const int64_t x = j * columns->step + b->column.origin;
    for (int64_t p = 0; p < b->row.taps && b->column.taps; p++) {
        const float *row = hd_source_row(conv, &b->band->source, &b->row, image, i, p);
        if (b->job->plan->solver->variant == HD_DIRECT_FEW_INPUTS) {
            point_at_taps(b, entries + p * table_stride, count, row, x);
            continue;
        }
        for (int64_t q = 0; q < b->column.taps; q++)
            hd_point_at_pixels(conv, &b->band->source, row, x + q * columns->spacing, columns->step,
                               1, count, entries + (p * b->column.taps + q) * table_stride);
    }
    const int64_t stride = columns->phases * b->band->view.column;
    add_places(b,
               hd_cell_place(conv, b->band, image, i, b->row_phase, b->column_phase) + j * stride,
               stride, count);
}

static void fill_table(block *b, heddle_range cells) {
    const hd_conv *conv = b->job->conv;
    if (b->job->plan->solver->variant == HD_DIRECT_1X1) { /* all pixels are as one long row */
        const float **table = b->table, *pixel = hd_pixel_at(&b->band->source, 0, 0, cells.first);
        const int64_t stride = b->band->source.view.column;
        for (int64_t n = 0, at = 0; n < cells.count; n++, at += stride)
            table[n] = pixel + at;
        add_places(b, hd_cell_place(conv, b->band, 0, 0, 0, cells.first), b->band->view.column,
                   cells.count);
        return;
    }
    int64_t row = cells.first / conv->columns.cells, j = cells.first % conv->columns.cells;
    for (int64_t left = cells.count; left > 0; left -= conv->columns.cells - j, row++, j = 0) {
        const int64_t i = row % conv->rows.cells, count = hd_min(left, b->column.cells - j);
        if (i < b->row.cells && count > 0)
            add_row(b, row / conv->rows.cells, i, j, count);
    }
}

/* The kernel fetches the next panel a line at a time between its steps, and the next tensor in
 * bursts, which hold it up. So the source takes the panel's place if that need not be fetched. */
static void choose_prefetches(block *b, int64_t floats, hd_indirect_product *product) {
    const hd_prefetch source = hd_next_part(&b->next_source, b->pieces_left--);
    const bool swaps = b->weights_are_near && source.bytes && source.used == source.pitch;
    product->prefetch[HD_NEXT_PANEL] =
        swaps ? source
              : hd_whole_range(product->panel + floats, hd_operand_bytes(b->job->conv, floats));
    product->prefetch[HD_NEXT_TENSOR] = swaps ? hd_whole_range(NULL, 0) : source;
}

static void multiply_by_panel(block *b, const hd_panel *panel, int64_t first_source,
                              hd_indirect_product *product) {
    const hd_conv *conv = b->job->conv;
    const int64_t length = b->segment_length;
    const hd_pieces pieces = hd_pieces_of(&b->job->plan->direct, b->segments, length);
    const int64_t slot = hd_phase_slot(conv, &b->row, &b->column);

    product->channel =
        panel->group * conv->destination_channels + panel->channel - b->band->channels.first;
    product->channels = panel->channels;
    product->panel =
        b->job->weights + (panel->start * conv->taps + slot * panel->width) * conv->source_channels;
    product->first = true;
    int64_t segment = 0, at = 0;
    do { /* a phase without taps still gets its bias and post-ops */
        product->table = b->table + segment * product->table_stride;
        product->segments = hd_min(pieces.segments, b->segments - segment);
        product->offset = panel->group * conv->source_channels - first_source + at;
        product->depth = hd_min(pieces.depth, length - at);
        at += product->depth;
        if (at == length) {
            at = 0;
            segment += product->segments;
        }
        product->last = segment == b->segments;

        const int64_t floats = product->segments * product->depth * panel->width;
        choose_prefetches(b, floats, product);
        conv->matmul->indirect->multiply(product);
        product->panel += floats;
        product->first = false;
    } while (!product->last);
}

/* As above, but a step is a vector of source channels, and nearly every layer has one piece. */
static void multiply_few_in_pieces(const block *b, const float *weights, int64_t offset,
                                   hd_indirect_product *product) {
    const int64_t length = b->segment_length, lanes = b->job->target->simd.lanes;
    const int64_t padded = hd_round_up(length, lanes), most = HD_MOST_STEPS * lanes;
    const int64_t together = hd_max(most / padded, 1);
    for (int64_t segment = 0; segment < hd_max(b->segments, 1); segment += together) {
        product->table = b->table + segment * product->table_stride;
        product->segments = hd_min(together, b->segments - segment);
        for (int64_t at = 0; at < length; at += most) {
            product->panel = weights + segment * padded + at;
            product->offset = offset + at;
            product->depth = hd_min(most, length - at);
            product->first = segment == 0 && at == 0;
            product->last = segment + together >= b->segments && at + most >= length;
            b->job->conv->matmul->indirect->multiply_few(product);
            product->prefetch[HD_NEXT_TENSOR].bytes = 0;
        }
    }
}

static void multiply_few_outputs(block *b, const hd_panel *panel, int64_t first_source,
                                 hd_indirect_product *product) {
    const hd_conv *conv = b->job->conv;
    const hd_simd_shape simd = b->job->target->simd;
    const int64_t padded = hd_round_up(conv->source_channels, simd.lanes);
    const int64_t first = panel->group * conv->destination_channels + panel->channel;
    product->output_stride = conv->taps * padded;
    for (int64_t done = 0; done < panel->channels; done += product->channels) {
        product->channel = first + done - b->band->channels.first;
        product->channels = hd_min(simd.lanes, panel->channels - done);
        const float *weights = b->job->weights + (first + done) * product->output_stride +
                               hd_phase_slot(conv, &b->row, &b->column) * padded;
        product->prefetch[HD_NEXT_TENSOR] = hd_next_part(&b->next_source, 2);
        multiply_few_in_pieces(b, weights, panel->group * conv->source_channels - first_source,
                               product);
    }
}

/* Returns how many of the panels are done. */
static int64_t skip_zeros(const block *b, heddle_range panels, int worker) {
    if (!b->job->plan->direct.skips_zeros)
        return 0;
    const hd_sparse_block sparse = {b->job,
                                    worker,
                                    b->table,
                                    b->places,
                                    b->pixels,
                                    b->segments,
                                    .slot = hd_phase_slot(b->job->conv, &b->row, &b->column),
                                    .sink = &b->band->sink,
                                    .first_channel = b->band->channels.first};
    return hd_multiply_without_zeros(&sparse, panels);
}

static void run_phase(block *b, heddle_range cells, heddle_range panels, int64_t first_source,
                      int worker) {
    const hd_conv_job *job = b->job;
    const hd_direct_blocking *blocking = &job->plan->direct;
    const int64_t taps_per_segment =
        job->plan->solver->variant == HD_DIRECT_FEW_INPUTS ? hd_max(b->column.taps, 1) : 1;
    b->segments = b->row.taps * b->column.taps / taps_per_segment;
    b->segment_length = taps_per_segment * job->conv->source_channels;
    b->pixels = 0;
    b->table = hd_worker_scratch(job, worker, blocking->table_at);
    b->places = hd_worker_scratch(job, worker, blocking->places_at);
    b->edges = hd_worker_scratch(job, worker, blocking->edges_at);
    fill_table(b, cells);
    if (!b->pixels)
        return;

    hd_indirect_product product = {.pixels = b->pixels,
                                   .table_stride = blocking->cells_per_block,
                                   .partial = hd_worker_scratch(job, worker, blocking->partial_at),
                                   .sink = &b->band->sink,
                                   .places = b->places,
                                   .fetch_destination =
                                       blocking->far_destination && !b->band->sink.stream};
    const int64_t done = skip_zeros(b, panels, worker);
    for (int64_t index = panels.first + done; index < panels.first + panels.count; index++) {
        const hd_panel panel = hd_panel_by_index(job->conv, index);
        if (job->plan->solver->variant == HD_DIRECT_FEW_OUTPUTS)
            multiply_few_outputs(b, &panel, first_source, &product);
        else
            multiply_by_panel(b, &panel, first_source, &product);
    }
}

static void run_task(const void *argument, int64_t index, int worker) {
    const hd_conv_job *job = argument;
    const hd_conv *conv = job->conv;
    const hd_direct_blocking *blocking = &job->plan->direct;
    const heddle_range panels =
        heddle_split_evenly(conv->groups * hd_panels_per_group(conv), blocking->bands.slices,
                            index / blocking->bands.count);
    const hd_panel first = hd_panel_by_index(conv, panels.first);
    const hd_panel last = hd_panel_by_index(conv, panels.first + panels.count - 1);
    const int64_t more_groups = last.group - first.group;
    const heddle_range sources = {first.group * conv->source_channels,
                                  (more_groups + 1) * conv->source_channels};
    const heddle_range destinations = {first.group * conv->destination_channels + first.channel,
                                       more_groups * conv->destination_channels + last.channel +
                                           last.channels - first.channel};
    const hd_band band = hd_open_band(job, &blocking->bands, index % blocking->bands.count, worker,
                                      sources, destinations);

    block b = {.job = job, .band = &band};
    const int64_t weight_bytes =
        panels.count * hd_panel_bytes(conv, conv->taps * conv->source_channels);
    const int64_t row_phases = hd_phases_present(&conv->rows);
    const int64_t column_phases = hd_phases_present(&conv->columns);
    for (int64_t done = 0; done < band.cells.count; done += blocking->cells_per_block) {
        const heddle_range cells = {band.cells.first + done,
                                    hd_min(blocking->cells_per_block, band.cells.count - done)};
        b.weights_are_near = weight_bytes <= (done ? job->target->l2 / 4 : job->target->l1);
        if (blocking->far_source)
            b.next_source = hd_source_after(job, cells);
        b.pieces_left =
            panels.count * hd_divide_up(conv->taps * conv->source_channels, blocking->depth);
        for (b.row_phase = 0; b.row_phase < row_phases; b.row_phase++) {
            b.row = hd_axis_phase(&conv->rows, b.row_phase);
            for (b.column_phase = 0; b.column_phase < column_phases; b.column_phase++) {
                b.column = hd_axis_phase(&conv->columns, b.column_phase);
                run_phase(&b, cells, panels, sources.first, worker);
            }
        }
        hd_finish_cells(job, &band, cells);
    }
    hd_close_band(job, &band);
}

void hd_direct_run(const hd_conv_job *job) {
    const hd_bands *bands = &job->plan->direct.bands;
    hd_prepare_bands(job, bands);
    hd_parallel_for(job->context, job->plan->workers, bands->count * bands->slices, run_task, job);
}
