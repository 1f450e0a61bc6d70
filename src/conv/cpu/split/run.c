/* Running direct convolution by split products. */
#include "base/parallel.h"
#include "conv/cpu/split/grid.h"
#include "conv/cpu/split/split.h"
#include "layout/transpose.h"

typedef struct {
    const hd_conv_job *job;
    const hd_split_kernel *kernel;
    hd_grid grid;
    int64_t bands;
} split_job;

/* What a worker's sheets hold. A core can lose two thirds of its matrix unit to its other thread,
 * so tasks are small, and the others take them over. A worker's own mostly follow on the same
 * sheets. */
typedef struct {
    int64_t position, channel;
} held_sheets;

static held_sheets *held_by(const hd_conv_job *job, int worker) {
    return hd_worker_scratch(job, worker, job->plan->split.held_at);
}

/* Roughly the part of the source that as many positions again will be the first to read. */
static hd_prefetch source_after(const split_job *s, heddle_range positions) {
    const hd_conv *conv = &s->grid.conv;
    if (!s->job->plan->split.far_source)
        return hd_whole_range(s->job->source, 0);
    const int64_t pixels = hd_source_pixels(conv);
    const int64_t bytes = conv->source.column * hd_element_bytes(&conv->source);
    const double per_position = (double)pixels / (double)s->grid.positions;
    const int64_t lead =
        conv->columns.source *
        (hd_clamp(conv->rows.reach_last, 0, conv->rows.source) +
         hd_clamp(conv->planes.reach_last, 0, conv->planes.source) * conv->rows.source);
    const int64_t first = hd_min(
        (int64_t)(per_position * (double)(positions.first + positions.count)) + lead, pixels);
    const int64_t count = hd_min((int64_t)(per_position * (double)positions.count), pixels - first);
    return hd_whole_range((const char *)s->job->source + first * bytes, count * bytes);
}

static hd_sink sink_from_channel(const hd_conv_job *job, int64_t channel) {
    const int64_t bytes = channel * hd_element_bytes(&job->conv->destination);
    hd_sink sink = job->sink;
    sink.data = (float *)((char *)sink.data + bytes);
    sink.addend = sink.addend ? (const float *)((const char *)sink.addend + bytes) : NULL;
    sink.bias = sink.bias ? sink.bias + channel : NULL;
    sink.slopes = sink.slopes ? sink.slopes + channel : NULL;
    return sink;
}

static void multiply_phases(const split_job *s, heddle_range positions, hd_split_product product,
                            int64_t *places) {
    const hd_conv *conv = &s->grid.conv;
    const char *panels = product.right;
    int64_t taps[HD_MOST_SLOTS];
    product.taps = taps;
    product.places = places;
    const int64_t across = hd_phases_present(&conv->columns);
    for (int64_t phase = 0; phase < hd_phases_present(&conv->rows) * across; phase++) {
        const hd_phase row = hd_axis_phase(&conv->rows, phase / across);
        const hd_phase column = hd_axis_phase(&conv->columns, phase % across);
        product.tap_count = hd_list_taps(&s->grid, s->job->plan->split.band, &row, &column, taps);
        product.right =
            panels + hd_phase_slot(conv, &row, &column) * hd_step_bytes(s->kernel->pieces);
        hd_list_places(&s->grid, positions, phase / across, phase % across, places);
        s->kernel->multiply(s->kernel->pieces, &product);
        product.ahead.bytes = 0;
    }
}

/* The panels are of one group, and numbered through all. */
static void run_panels(const split_job *s, heddle_range positions, heddle_range panels,
                       hd_prefetch ahead, int worker) {
    const hd_conv_job *job = s->job;
    const hd_conv *conv = job->conv;
    const hd_split_blocking *blocking = &job->plan->split;
    const hd_split_layer *layer = &s->grid.layer;
    const int64_t group = panels.first / layer->panels;
    const int64_t channel = panels.first % layer->panels * HD_SPLIT_WIDTH;
    const int64_t chunk_bytes = layer->slots * hd_step_bytes(s->kernel->pieces);
    const hd_sink sink = sink_from_channel(job, group * layer->destinations + channel);
    hd_split_product product = {
        .left = {hd_worker_scratch(job, worker, blocking->sheets_at),
                 hd_piece_bytes(hd_sheet_rows(&s->grid, blocking->band))},
        .rows = positions.count,
        .chunks = layer->chunks,
        .right = (const char *)job->weights + panels.first * layer->chunks * chunk_bytes,
        .columns = hd_min(panels.count * HD_SPLIT_WIDTH, layer->destinations - channel),
        .chunk_bytes = chunk_bytes,
        .panel_bytes = layer->chunks * chunk_bytes,
        .group = layer->diagonal,
        .block_rows = blocking->block_rows,
        .block_chunks = blocking->block_chunks,
        .sink = &sink,
        .dtype = conv->destination.dtype,
        .far_right = blocking->far_weights,
        .ahead = ahead,
    };
    product.next_right = product.right + panels.count * product.panel_bytes;
    held_sheets *held = held_by(job, worker);
    const heddle_range sources =
        layer->diagonal ? (heddle_range){channel, product.columns}
                        : (heddle_range){group * conv->source_channels, conv->source_channels};
    if (held->position != positions.first || held->channel != sources.first)
        hd_split_sheets(&s->grid, s->kernel, job->source, sources, positions, blocking->band,
                        product.left);
    *held = (held_sheets){positions.first, sources.first};
    multiply_phases(s, positions, product, hd_worker_scratch(job, worker, blocking->places_at));
}

static void run_task(const void *argument, int64_t index, int worker) {
    const split_job *s = argument;
    const hd_split_blocking *blocking = &s->job->plan->split;
    const int64_t part = index % blocking->parts, slice = index / blocking->parts / s->bands;
    const int64_t first = index / blocking->parts % s->bands * blocking->band;
    const heddle_range positions = {first, hd_min(blocking->band, s->grid.positions - first)};
    const int64_t per_group = s->grid.layer.panels;
    const heddle_range panels =
        heddle_split_evenly(s->grid.layer.groups * per_group, blocking->slices * blocking->parts,
                            slice * blocking->parts + part);
    hd_prefetch ahead = source_after(s, positions);
    const heddle_range lines =
        heddle_split_evenly(ahead.bytes / HD_LINE_BYTES, blocking->parts, part);
    ahead = hd_whole_range((const char *)ahead.start + lines.first * HD_LINE_BYTES,
                           lines.count * HD_LINE_BYTES);
    for (int64_t at = panels.first, end = at + panels.count, count = 0; at < end; at += count) {
        count = hd_min(per_group - at % per_group, end - at);
        run_panels(s, positions, (heddle_range){at, count},
                   hd_next_part(&ahead, (end - at) / count), worker);
    }
    if (s->job->sink.stream)
        HD_KERNELS_FOR(hd_transpose, s->job->isa)->fence();
}

void hd_split_run(const hd_conv_job *job) {
    const hd_split_blocking *blocking = &job->plan->split;
    split_job s = {job, hd_split_kernel_for(&job->target->cpu, job->plan->solver->variant),
                   .grid = hd_grid_of(job->conv, blocking)};
    s.bands = hd_divide_up(s.grid.positions, blocking->band);
    for (int worker = 0; worker < job->plan->workers; worker++)
        held_by(job, worker)->position = -1;
    hd_parallel_for(job->context, job->plan->workers, s.bands * blocking->slices * blocking->parts,
                    run_task, &s);
}
