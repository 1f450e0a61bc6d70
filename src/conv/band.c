#include "conv/band.h"

#include "base/memory.h"
#include "conv/cost.h"
#include "conv/transpose.h"

#include <string.h>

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
    bands->zeros_at = hd_reserve(&candidate->shared_bytes, bands->source_channels, sizeof(float));
    if (conv->channels_last)
        return;
    const int64_t source =
        hd_times(hd_band_source_pixels(conv, bands->cells), staged_stride(bands->source_channels));
    const int64_t destination = band_destination_pixels(conv, bands->cells) *
                                hd_round_up(bands->destination_channels, HD_LINE_FLOATS);
    bands->source_at = hd_reserve(&candidate->worker_bytes, source + lanes, sizeof(float));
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

heddle_range hd_point_at_pixels(const hd_conv *conv, const hd_pixels *source, int64_t start,
                                int64_t x, int64_t step, int64_t taps, int64_t count,
                                const float **entries) {
    int64_t first = 0, end = count;
    for (; first < end && (start < 0 || x + first * step < 0); first++)
        entries[first] = source->zeros;
    for (; first < end && x + (end - 1) * step + taps > conv->columns.source; end--)
        entries[end - 1] = source->zeros;
    const float *data = source->data;
    const int64_t stride = hd_min(step, conv->columns.source) * source->stride;
    int64_t at = first < end ? (start - source->first + x + first * step) * source->stride : 0;
    for (int64_t i = first; i < end; i++, at += stride)
        entries[i] = data + at;
    return (heddle_range){first, end - first};
}

void hd_prepare_bands(const hd_conv_job *job, const hd_bands *bands) {
    memset(hd_shared_scratch(job, bands->zeros_at), 0,
           (size_t)bands->source_channels * sizeof(float));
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

/* The part of `pixels` that lies in the image of pixel `at`, from there on. */
static hd_transposition within_image(heddle_range pixels, int64_t at, int64_t plane,
                                     int64_t all_channels, heddle_range channels, int64_t stride) {
    return (hd_transposition){
        .start = (at / plane * all_channels + channels.first) * plane + at % plane,
        .plane = plane,
        .pixels = hd_min(plane - at % plane, pixels.first + pixels.count - at),
        .channels = channels.count,
        .stride = stride,
    };
}

static void gather(heddle_isa isa, const float *tensor, int64_t plane, int64_t all_channels,
                   heddle_range pixels, heddle_range channels, float *scratch, int64_t stride) {
    for (int64_t done = 0; done < pixels.count;) {
        const hd_transposition part =
            within_image(pixels, pixels.first + done, plane, all_channels, channels, stride);
        HD_KERNELS_FOR(hd_transpose, isa)->gather(&part, tensor, scratch + done * stride);
        done += part.pixels;
    }
}

heddle_range hd_band_cells(const hd_conv *conv, const hd_bands *bands, int64_t index) {
    const int64_t first = index * bands->cells;
    return (heddle_range){first, hd_min(bands->cells, hd_cells(conv) - first)};
}

/* It is their share of the whole, from the last row that the first of them reads. */
hd_prefetch hd_source_after(const hd_conv_job *job, heddle_range cells) {
    const hd_conv *conv = job->conv;
    if (!job->source || !conv->channels_last || conv->groups > 1 ||
        conv->rows.kernel < conv->rows.step || conv->columns.kernel < conv->columns.step)
        return hd_whole_range(job->source, 0);
    const int64_t pixels = hd_source_pixels(conv);
    const double per_cell = (double)pixels / (double)hd_cells(conv);
    const int64_t lead =
        conv->columns.source * hd_clamp(conv->rows.reach_last, 0, conv->rows.source);
    const int64_t first =
        hd_min((int64_t)(per_cell * (double)(cells.first + cells.count)) + lead, pixels);
    const int64_t count = hd_min((int64_t)(per_cell * (double)cells.count), pixels - first);
    return hd_whole_range(job->source + first * conv->source_channels,
                          count * conv->source_channels * (int64_t)sizeof(float));
}

hd_pixels hd_band_source(const hd_conv_job *job, const hd_bands *bands, heddle_range cells,
                         heddle_range channels, int worker) {
    const hd_conv *conv = job->conv;
    const int64_t all_channels = conv->groups * conv->source_channels;
    const float *zeros = hd_shared_scratch(job, bands->zeros_at);
    if (conv->channels_last)
        return (hd_pixels){job->source + channels.first, 0, all_channels, zeros};

    const int64_t width = conv->columns.source, stride = staged_stride(channels.count);
    const int64_t top = cells.first / conv->columns.cells;
    const int64_t last = top + cells.count / conv->columns.cells - 1;
    const int64_t first = source_row(&conv->rows, top, conv->rows.reach_first) * width;
    const int64_t end = source_row(&conv->rows, last, conv->rows.reach_last + 1) * width;
    float *scratch = hd_worker_scratch(job, worker, bands->source_at);
    gather(job->isa, job->source, conv->rows.source * width, all_channels,
           (heddle_range){first, end - first}, channels, scratch, stride);
    return (hd_pixels){scratch, first, stride, zeros};
}

hd_pixels hd_band_dy(const hd_conv_job *job, const hd_bands *bands, heddle_range cells,
                     heddle_range channels, int worker) {
    const hd_conv *conv = job->conv;
    const int64_t all_channels = conv->groups * conv->destination_channels;
    if (conv->channels_last)
        return (hd_pixels){job->dy + channels.first, 0, all_channels, NULL};

    const int64_t stride = hd_round_up(channels.count, HD_LINE_FLOATS);
    float *scratch = hd_worker_scratch(job, worker, bands->destination_at);
    gather(job->isa, job->dy, conv->rows.destination * conv->columns.destination, all_channels,
           cells, channels, scratch, stride);
    return (hd_pixels){scratch, cells.first, stride, NULL};
}

hd_band hd_open_band(const hd_conv_job *job, const hd_bands *bands, int64_t index, int worker,
                     heddle_range sources, heddle_range destinations) {
    const hd_conv *conv = job->conv;
    hd_band band = {.cells = hd_band_cells(conv, bands, index), .channels = destinations};
    band.source = hd_band_source(job, bands, band.cells, sources, worker);
    if (conv->channels_last) {
        band.sink = hd_sink_from_channel(job->sink, destinations.first);
        band.stride = conv->groups * conv->destination_channels;
        return band;
    }
    const heddle_range rows = {band.cells.first / conv->columns.cells,
                               band.cells.count / conv->columns.cells};
    const int64_t top = destination_row(&conv->rows, rows.first);
    const int64_t bottom = destination_row(&conv->rows, rows.first + rows.count);
    band.pixels =
        (heddle_range){top * conv->columns.destination, (bottom - top) * conv->columns.destination};
    band.sink = hd_staging_sink(&job->sink, hd_worker_scratch(job, worker, bands->destination_at),
                                destinations.first);
    band.stride = hd_round_up(destinations.count, HD_LINE_FLOATS);
    return band;
}

void hd_close_band(const hd_conv_job *job, const hd_band *band) {
    const hd_conv *conv = job->conv;
    const hd_transpose_kernels *kernels = HD_KERNELS_FOR(hd_transpose, job->isa);
    if (band->sink.stream)
        kernels->fence();
    for (int64_t done = 0; done < band->pixels.count;) {
        const hd_transposition part =
            within_image(band->pixels, band->pixels.first + done,
                         conv->rows.destination * conv->columns.destination,
                         conv->groups * conv->destination_channels, band->channels, band->stride);
        kernels->scatter(&part, band->sink.data + done * band->stride, &job->sink);
        done += part.pixels;
    }
}
