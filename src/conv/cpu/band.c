#include "conv/cpu/band.h"

#include "base/memory.h"
#include "conv/cost.h"
#include "epilogue/second_pass.h"
#include "layout/transpose.h"

#include <string.h>

/* A pixel of padding for all but the widest layers. One that a run writes to its workspace must
 * travel from there to every other core. */
static const _Alignas(HD_LINE_BYTES) float constant_zeros[4096];

static bool writes_zeros(const hd_bands *bands) {
    return bands->source_channels > (int64_t)HD_COUNT(constant_zeros);
}

/* Few channels stay adjacent from pixel to pixel, as the few-inputs form needs. */
static int64_t staged_stride(int64_t channels) {
    return channels < 2 * (int64_t)HD_LINE_FLOATS ? channels
                                                  : hd_round_up(channels, HD_LINE_FLOATS);
}

int64_t hd_band_source_pixels(const hd_conv *conv, int64_t cells) {
    const hd_axis *axis = &conv->rows;
    const int64_t rows = hd_divide_up(cells, conv->columns.cells);
    const int64_t crossings = hd_divide_up(rows - 1, axis->cells);
    const int64_t skipped = hd_max(0, axis->source - axis->cells * axis->step);
    const int64_t reach = hd_max(0, axis->reach_last - axis->reach_first + 1);
    /* From cells that read only padding, a band still takes all up to the image's edge. */
    const int64_t astray =
        hd_max(0, (axis->cells - 1) * axis->step + axis->reach_first - axis->source) +
        hd_max(0, -axis->reach_last - 1) - hd_max(0, axis->cells * axis->step - axis->source);
    const int64_t read = hd_plus(hd_times(rows - 1, axis->step), hd_times(crossings, skipped)) +
                         reach + (crossings ? hd_max(0, astray) : 0);
    return hd_min(read, (crossings + 1) * axis->source) * conv->columns.source;
}

static int64_t band_destination_pixels(const hd_conv *conv, int64_t cells) {
    const int64_t rows = cells / conv->columns.cells;
    return rows * hd_phases_present(&conv->rows) * conv->columns.destination;
}

void hd_plan_bands(const hd_conv *conv, const hd_target *target, int64_t wanted, int64_t unit,
                   hd_bands *bands, hd_conv_candidate *candidate) {
    if (!conv->channels_last)
        unit = conv->columns.cells;
    const int64_t cells = hd_cells(conv), lanes = target->simd.lanes;
    bands->cells = hd_min(cells, hd_round_up(hd_divide_up(cells, wanted), unit));
    bands->count = hd_divide_up(cells, bands->cells);
    if (writes_zeros(bands))
        bands->zeros_at = hd_reserve(&candidate->shared_bytes, bands->source_channels,
                                     hd_element_bytes(&conv->source));
    if (conv->channels_last)
        return;
    const int64_t source =
        hd_times(hd_band_source_pixels(conv, bands->cells), staged_stride(bands->source_channels));
    const int64_t destination = band_destination_pixels(conv, bands->cells) *
                                hd_round_up(bands->destination_channels, HD_LINE_FLOATS);
    bands->source_at =
        hd_reserve(&candidate->worker_bytes, source + lanes, hd_element_bytes(&conv->source));
    bands->destination_at = hd_reserve(&candidate->worker_bytes, destination, sizeof(float));
}

/* Each channel of a band is a run of its own, and short runs are slow. */
double hd_staging_cycles(const hd_conv *conv, const hd_target *target, const hd_bands *bands,
                         hd_byte_costs byte) {
    if (conv->channels_last)
        return 0;
    const hd_factor_table *f = &hd_factors;
    const double sources = (double)bands->source_channels;
    const double destinations =
        (double)hd_min(bands->destination_channels, conv->groups * conv->destination_channels);
    const double floats = (double)hd_band_source_pixels(conv, bands->cells) * sources +
                          (double)band_destination_pixels(conv, bands->cells) * destinations;
    const double bytes = floats * sizeof(float);
    const double band = floats * f->staging_vector / target->simd.lanes +
                        bytes * f->staging_spill * hd_l2_misses(target, bytes) * byte.far +
                        (sources + destinations) * f->staging_run * byte.far;
    return band * (double)bands->count * (double)bands->slices;
}

void hd_explain_bands(const hd_bands *bands, int workers, heddle_explanation *explanation) {
    hd_explain_section(explanation, "threads");
    hd_explain_value(explanation, "threads", workers);
    hd_explain_noted(explanation, "tasks", bands->count * bands->slices,
                     "%" PRId64 " bands of pixels x %" PRId64 " slices of channels", bands->count,
                     bands->slices);
    hd_explain_value(explanation, "pixels_per_task", bands->cells);
    hd_explain_value(explanation, "channels_per_task", bands->destination_channels);
}

void hd_list_bands(const hd_bands *bands, hd_words *settings) {
    hd_add_number(settings, "bands", bands->count);
    hd_add_number(settings, "slices", bands->slices);
}

heddle_range hd_point_at_pixels(const hd_conv *conv, const hd_pixels *source, const float *row,
                                int64_t x, int64_t step, int64_t taps, int64_t count,
                                const float **entries) {
    int64_t first = 0, end = count;
    for (; first < end && (!row || x + first * step < 0); first++)
        entries[first] = source->zeros;
    for (; first < end && x + (end - 1) * step + taps > conv->columns.source; end--)
        entries[end - 1] = source->zeros;
    const int64_t stride = hd_min(step, conv->columns.source) * source->view.column;
    int64_t at = first < end ? (x + first * step) * source->view.column : 0;
    for (int64_t i = first; i < end; i++, at += stride)
        entries[i] = row + at;
    return (heddle_range){first, end - first};
}

void hd_prepare_bands(const hd_conv_job *job, const hd_bands *bands) {
    if (writes_zeros(bands))
        memset(hd_shared_scratch(job, bands->zeros_at), 0,
               (size_t)(bands->source_channels * hd_element_bytes(&job->conv->source)));
}

/* The first source row that a row of cells reads, or the one after its last, numbered through the
 * images. */
static int64_t source_row(const hd_axis *axis, int64_t cell_row, int64_t reach) {
    return cell_row / axis->cells * axis->source +
           hd_clamp(cell_row % axis->cells * axis->step + reach, 0, axis->source);
}

static int64_t destination_row(const hd_axis *axis, int64_t cell_row) {
    return cell_row / axis->cells * axis->destination + cell_row % axis->cells * axis->phases;
}

/* One of the caller's two tensors. */
typedef struct {
    const hd_view *view;
    int64_t height, width;
} images;

static images source_images(const hd_conv *conv) {
    return (images){&conv->source, conv->rows.source, conv->columns.source};
}

static images destination_images(const hd_conv *conv) {
    return (images){&conv->destination, conv->rows.destination, conv->columns.destination};
}

/* The same images in scratch, with `stride` floats to a pixel. */
static hd_view staged_view(images tensor, int64_t stride) {
    return hd_dense_view(HEDDLE_FLOAT32, HEDDLE_NHWC, stride,
                         (int64_t[]){1, tensor.height, tensor.width});
}

/* Those of `pixels`, after the first `done`, that are adjacent in a channels-first tensor: up to
 * the end of their image, or of their row if rows have gaps. */
static hd_transposition adjacent_pixels(images tensor, heddle_range pixels, int64_t done,
                                        heddle_range channels, int64_t stride) {
    const int64_t at = pixels.first + done, row = at / tensor.width;
    const int64_t run = tensor.width * (tensor.view->row == tensor.width ? tensor.height : 1);
    return (hd_transposition){
        .start =
            hd_offset(tensor.view, row / tensor.height, row % tensor.height, at % tensor.width) +
            channels.first * tensor.view->channel,
        .plane = tensor.view->channel,
        .pixels = hd_min(run - at % run, pixels.count - done),
        .channels = channels.count,
        .stride = stride,
        .first_channel = channels.first,
    };
}

static hd_pixels gather(heddle_isa isa, const float *data, images tensor, heddle_range pixels,
                        heddle_range channels, float *scratch, int64_t stride) {
    for (int64_t done = 0; done < pixels.count;) {
        const hd_transposition part = adjacent_pixels(tensor, pixels, done, channels, stride);
        HD_KERNELS_FOR(hd_transpose, isa)->gather(&part, data, scratch + done * stride);
        done += part.pixels;
    }
    return (hd_pixels){scratch, pixels.first * stride, staged_view(tensor, stride), NULL};
}

heddle_range hd_band_cells(const hd_conv *conv, const hd_bands *bands, int64_t index) {
    const int64_t first = index * bands->cells;
    return (heddle_range){first, hd_min(bands->cells, hd_cells(conv) - first)};
}

/* It is their share of the whole, from the last row that the first of them reads. */
hd_prefetch hd_source_after(const hd_conv_job *job, heddle_range cells) {
    const hd_conv *conv = job->conv;
    if (!job->source || !conv->channels_last || conv->groups > 1 ||
        !hd_is_evenly_spaced(&conv->source, conv->rows.source, conv->columns.source) ||
        conv->rows.kernel < conv->rows.step || conv->columns.kernel < conv->columns.step)
        return hd_whole_range(job->source, 0);
    const int64_t pixels = hd_source_pixels(conv);
    const double per_cell = (double)pixels / (double)hd_cells(conv);
    const int64_t lead =
        conv->columns.source * hd_clamp(conv->rows.reach_last, 0, conv->rows.source);
    const int64_t first =
        hd_min((int64_t)(per_cell * (double)(cells.first + cells.count)) + lead, pixels);
    const int64_t count = hd_min((int64_t)(per_cell * (double)cells.count), pixels - first);
    const int64_t pitch = conv->source.column, bytes = hd_element_bytes(&conv->source);
    return hd_some_channels(hd_whole_range(job->source + hd_newest_plane(conv, 0) + first * pitch,
                                           count * pitch * bytes),
                            (heddle_range){0, conv->source_channels}, pitch, bytes);
}

hd_pixels hd_band_source(const hd_conv_job *job, const hd_bands *bands, heddle_range cells,
                         heddle_range channels, int worker) {
    const hd_conv *conv = job->conv;
    const float *zeros =
        writes_zeros(bands) ? hd_shared_scratch(job, bands->zeros_at) : constant_zeros;
    if (conv->channels_last)
        return (hd_pixels){job->source + channels.first, 0, conv->source, zeros};

    const int64_t width = conv->columns.source, stride = staged_stride(channels.count);
    const int64_t top = cells.first / conv->columns.cells;
    const int64_t last = top + cells.count / conv->columns.cells - 1;
    const int64_t first = source_row(&conv->rows, top, conv->rows.reach_first) * width;
    const int64_t end = source_row(&conv->rows, last, conv->rows.reach_last + 1) * width;
    float *scratch = hd_worker_scratch(job, worker, bands->source_at);
    hd_pixels staged = gather(job->isa, job->source, source_images(conv),
                              (heddle_range){first, end - first}, channels, scratch, stride);
    staged.zeros = zeros;
    return staged;
}

hd_pixels hd_band_dy(const hd_conv_job *job, const hd_bands *bands, heddle_range cells,
                     heddle_range channels, int worker) {
    const hd_conv *conv = job->conv;
    if (conv->channels_last)
        return (hd_pixels){job->dy + channels.first, 0, conv->destination, NULL};

    const int64_t stride = hd_round_up(channels.count, HD_LINE_FLOATS);
    float *scratch = hd_worker_scratch(job, worker, bands->destination_at);
    return gather(job->isa, job->dy, destination_images(conv), cells, channels, scratch, stride);
}

hd_band hd_open_band(const hd_conv_job *job, const hd_bands *bands, int64_t index, int worker,
                     heddle_range sources, heddle_range destinations) {
    const hd_conv *conv = job->conv;
    hd_band band = {.cells = hd_band_cells(conv, bands, index), .channels = destinations};
    band.source = hd_band_source(job, bands, band.cells, sources, worker);
    if (conv->channels_last) {
        band.sink = hd_sink_from_channel(job->sink, destinations.first);
        band.later = hd_defer_post_ops(&band.sink);
        band.view = conv->destination;
        return band;
    }
    const heddle_range rows = {band.cells.first / conv->columns.cells,
                               band.cells.count / conv->columns.cells};
    const int64_t top = destination_row(&conv->rows, rows.first);
    const int64_t bottom = destination_row(&conv->rows, rows.first + rows.count);
    band.staged =
        (heddle_range){top * conv->columns.destination, (bottom - top) * conv->columns.destination};
    band.sink = hd_staging_sink(&job->sink, hd_worker_scratch(job, worker, bands->destination_at),
                                destinations.first);
    band.view =
        staged_view(destination_images(conv), hd_round_up(destinations.count, HD_LINE_FLOATS));
    band.start = band.staged.first * band.view.column;
    return band;
}

/* All phases of some cells in one row. */
static void finish_row(const hd_conv_job *job, const hd_band *band, int64_t row,
                       heddle_range cells) {
    const hd_axis *rows = &job->conv->rows, *columns = &job->conv->columns;
    const int64_t top = row % rows->cells * rows->phases, x = cells.first * columns->phases;
    const int64_t pixels = hd_min(cells.count * columns->phases, columns->destination - x);
    for (int64_t y = top; y < hd_min(top + rows->phases, rows->destination); y++)
        hd_run_second_pass(job->isa, &band->later, hd_offset(&band->view, row / rows->cells, y, x),
                           pixels, band->view.column, band->channels.count);
}

void hd_finish_cells(const hd_conv_job *job, const hd_band *band, heddle_range cells) {
    if (!band->later.post_op_count)
        return;
    const hd_axis *rows = &job->conv->rows, *columns = &job->conv->columns;
    const int64_t height = rows->cells, width = columns->cells;
    if (rows->phases == 1 && columns->phases == 1 &&
        hd_is_evenly_spaced(&band->view, height, width)) {
        const int64_t row = cells.first / width;
        hd_run_second_pass(job->isa, &band->later,
                           hd_offset(&band->view, row / height, row % height, cells.first % width),
                           cells.count, band->view.column, band->channels.count);
        return;
    }
    for (int64_t at = cells.first, end = at + cells.count; at < end; at += width - at % width)
        finish_row(job, band, at / width,
                   (heddle_range){at % width, hd_min(width - at % width, end - at)});
}

void hd_close_band(const hd_conv_job *job, const hd_band *band) {
    const int64_t stride = band->view.column;
    const hd_transpose_kernels *kernels = HD_KERNELS_FOR(hd_transpose, job->isa);
    if (band->sink.stream)
        kernels->fence();
    for (int64_t done = 0; done < band->staged.count;) {
        const hd_transposition part = adjacent_pixels(destination_images(job->conv), band->staged,
                                                      done, band->channels, stride);
        kernels->scatter(&part, band->sink.data + done * stride, &job->sink);
        done += part.pixels;
    }
}
