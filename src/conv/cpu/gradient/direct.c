/* The direct weight gradient. For each block of pixels, the source under all taps is copied into a
 * matrix and dy into panels. Their product, a sum over the pixels, is added to a slice. */
#include "conv/cpu/gradient/gradient.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "conv/cost.h"

#include <math.h>

/* Each step of a product reads another row, so rows are an odd number of lines apart. */
static int64_t matrix_stride(const hd_conv *conv, int64_t sources) {
    return ((hd_divide_up(conv->taps * sources, HD_LINE_FLOATS) + 1) | 1) * HD_LINE_FLOATS;
}

/* Numbered through the groups. */
static heddle_range destinations_of(const hd_conv *conv, const hd_slice *slice) {
    return (heddle_range){slice->group * conv->destination_channels + slice->destinations.first,
                          slice->destinations.count};
}

/* The slice's channels of as many cells again, after these. */
static hd_prefetch dy_after(const hd_conv_job *job, const hd_slice *slice, heddle_range cells) {
    const hd_conv *conv = job->conv;
    const int64_t all = conv->groups * conv->destination_channels;
    if (!conv->dense_channels_last)
        return hd_whole_range(job->dy, 0);
    const int64_t bytes = hd_element_bytes(&conv->destination);
    const hd_prefetch pixels =
        hd_whole_range(job->dy + (cells.first + cells.count) * all, cells.count * all * bytes);
    return hd_some_channels(pixels, destinations_of(conv, slice), all, bytes);
}

/* Gives one product its share of the next source and dy. Unless both are whole ranges, which can go
 * with its steps, they take turns. */
static void share_out(hd_prefetch next[2], int64_t products_left, hd_prefetch *prefetch) {
    if (next[0].used == next[0].pitch && next[1].used == next[1].pitch) {
        prefetch[HD_NEXT_MATRIX] = hd_next_part(&next[0], products_left);
        prefetch[HD_NEXT_PANEL] = hd_next_part(&next[1], products_left);
    } else {
        prefetch[HD_NEXT_TENSOR] =
            hd_next_part(&next[1 - products_left % 2], (products_left + 1) / 2);
    }
}

/* A row of cells at a time, unless they are evenly spaced. */
static void copy_dy(const hd_conv *conv, const hd_pixels *dy, heddle_range cells, int64_t channels,
                    float *panels) {
    const int64_t height = conv->rows.cells, width = conv->columns.cells;
    const bool even = hd_is_evenly_spaced(&dy->view, height, width);
    for (heddle_range rows = {0, 0}; rows.first < cells.count; rows.first += rows.count) {
        const int64_t row = (cells.first + rows.first) / width,
                      j = (cells.first + rows.first) % width;
        rows.count = even ? cells.count : hd_min(width - j, cells.count - rows.first);
        conv->matmul->strided->pack_rows(hd_pixel_at(dy, row / height, row % height, j),
                                         dy->view.column, rows, channels, panels, cells.count);
    }
}

static void add_block(const hd_conv_job *job, const hd_slice *slice, const hd_pixels *source,
                      const hd_pixels *dy, heddle_range cells, int worker) {
    const hd_conv *conv = job->conv;
    const hd_gradient_kernels *kernels = HD_KERNELS_FOR(hd_gradient, job->isa);
    float *matrix = hd_worker_scratch(job, worker, job->plan->gradient.matrix_at);
    float *panels = hd_worker_scratch(job, worker, job->plan->gradient.panels_at);
    hd_strided_product product = {.matrix = matrix,
                                  .rows = conv->taps * slice->sources.count,
                                  .depth = cells.count,
                                  .stride = matrix_stride(conv, slice->sources.count),
                                  .accumulate = true};
    if (job->dweight)
        kernels->gather_taps(conv, source, cells, slice->sources.count, matrix, product.stride);
    hd_prefetch next[2] = {hd_some_channels(hd_source_after(job, cells), slice->sources,
                                            conv->source_channels, hd_element_bytes(&conv->source)),
                           dy_after(job, slice, cells)};
    copy_dy(conv, dy, cells, slice->destinations.count, panels);

    const int64_t width = hd_panel_width(job->conv);
    for (int64_t done = 0; done < slice->destinations.count; done += width) {
        const hd_panel panel = hd_panel_at(conv, slice->group, slice->destinations.first + done);
        product.panel = panels + done * cells.count;
        product.width = product.sums_stride = panel.width;
        product.sums = hd_slice_panel(conv, slice, &panel);
        share_out(next, hd_divide_up(slice->destinations.count - done, width), product.prefetch);
        if (slice->bias)
            kernels->add_rows(product.panel, panel.width, cells.count, panel.channels,
                              slice->bias + done);
        if (job->dweight)
            conv->matmul->strided->multiply_transposed(&product);
    }
    hd_count_additions(&slice->weights, 1);
}

static void run_task(const void *argument, int64_t task, int worker) {
    const hd_conv_job *job = argument;
    const hd_conv *conv = job->conv;
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    const hd_slice slice = hd_slice_of_task(job, task, worker);
    if (!job->dweight && !slice.bias)
        return;
    const heddle_range sources = {slice.group * conv->source_channels + slice.sources.first,
                                  slice.sources.count};
    const heddle_range destinations = destinations_of(conv, &slice);
    hd_clear_slice(job, &slice);
    const heddle_range bands =
        heddle_split_evenly(blocking->bands.count, blocking->parts, slice.part);
    for (int64_t band = bands.first; band < bands.first + bands.count; band++) {
        const heddle_range cells = hd_band_cells(conv, &blocking->bands, band);
        const hd_pixels source = job->dweight
                                     ? hd_band_source(job, &blocking->bands, cells, sources, worker)
                                     : (hd_pixels){0};
        const hd_pixels dy = hd_band_dy(job, &blocking->bands, cells, destinations, worker);
        const int64_t block = hd_even_block(cells.count, blocking->block);
        for (int64_t done = 0; done < cells.count; done += block)
            add_block(job, &slice, &source, &dy,
                      (heddle_range){cells.first + done, hd_min(block, cells.count - done)},
                      worker);
    }
    hd_finish_slice(job, &slice);
}

static void run(const hd_conv_job *job) {
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    hd_prepare_bands(job, &blocking->bands);
    hd_parallel_for(job->context, job->plan->workers,
                    blocking->parts * hd_slice_count(job->conv, blocking), run_task, job);
    hd_finish_gradients(job);
}

/* Every slice copies its own channels of both tensors, and prefetching hides only some of that. */
static double estimate(const hd_conv *conv, const hd_target *target,
                       const hd_conv_candidate *candidate) {
    const hd_gradient_blocking *blocking = &candidate->gradient;
    const hd_factor_table *f = &hd_factors;
    const int workers = candidate->workers;
    const int64_t slices = hd_slice_count(conv, blocking), tasks = blocking->parts * slices;
    const double cells = (double)hd_cells(conv);
    const double sources = (double)conv->source_channels /
                           (double)hd_divide_up(conv->source_channels, blocking->sources);
    const double rows = (double)conv->taps * sources;
    const int64_t down = hd_divide_up(conv->destination_channels, blocking->destinations);
    const double destinations = (double)conv->destination_channels / (double)down;
    const double block = (double)blocking->block, blocks = cells / block;

    /* One slice, on average. */
    const double products = hd_product_cycles(conv->matmul, rows, conv->destination_channels,
                                              hd_cells(conv), blocking->block) /
                            (double)down;
    const double copied = rows + destinations; /* floats per cell */
    const double copies = cells * (copied * f->gradient_copy / target->simd.lanes +
                                   f->gradient_row * (double)conv->rows.kernel);
    const double column_bytes = block * (double)hd_operand_bytes(conv, 1);
    const double matrix = column_bytes * rows, sums = rows * destinations * sizeof(float);
    const double panels = (double)hd_panels_per_group(conv) / (double)down;
    const double all = (double)(hd_source_bytes(conv) + hd_destination_bytes(conv));
    const hd_byte_costs byte = hd_byte_costs_of(target, workers, all);
    /* Nothing prefetches the matrix or the sums, and the sums push the matrix out. */
    const double scratch =
        blocks * ((matrix + sums) * f->gradient_scratch + matrix * panels * f->gradient_panel) *
        hd_l2_misses(target, sums + column_bytes * copied) * byte.far;
    const double x = fmin((double)hd_source_pixels(conv), cells * (double)conv->taps) * sources *
                     (double)hd_element_bytes(&conv->source);
    const double dy = cells * destinations * (double)hd_element_bytes(&conv->destination);
    const double read = hd_slice_bytes_read(conv, blocking, x, dy) * f->gradient_read * byte.far *
                        hd_l2_misses(target, fmin(all, (x + dy) * (double)slices / workers) + sums +
                                                 column_bytes * copied);
    const double slice = products + scratch + copies + read +
                         hd_staging_cycles(conv, target, &blocking->bands, byte);

    const int64_t part =
        hd_divide_up(blocking->bands.count, blocking->parts) * blocking->bands.cells;
    const double unevenness = hd_slice_unevenness(conv, target, blocking) *
                              hd_unevenness(part, blocking->parts, hd_cells(conv));
    return hd_loop_cycles(target, (double)slices * slice, tasks, unevenness, workers) +
           hd_finishing_cycles(conv, target, candidate, hd_finishing_tasks(conv, workers));
}

/* With at most so many channels in a slice. */
static hd_conv_candidate candidate_for(const hd_conv *conv, const hd_target *target, int workers,
                                       int64_t sources, int64_t destinations, int sharing) {
    const int64_t width = hd_panel_width(conv);
    hd_conv_candidate candidate = {.packing.order = HD_PACK_BY_TAP};
    hd_gradient_blocking *blocking = &candidate.gradient;
    blocking->sources =
        hd_min(hd_round_up(hd_even_block(conv->source_channels, sources), HD_LINE_FLOATS),
               conv->source_channels);
    blocking->destinations =
        hd_round_up(hd_even_block(conv->destination_channels, destinations), width);
    blocking->block = hd_even_block(
        hd_cells(conv), hd_min(hd_block_depth(conv->matmul, target, conv->destination_channels),
                               HD_MAX_GRADIENT_DEPTH));

    hd_bands *bands = &blocking->bands;
    bands->slices = 1;
    bands->source_channels = blocking->sources;
    bands->destination_channels = blocking->destinations;
    const int64_t band = conv->channels_last
                             ? blocking->block
                             : hd_max(blocking->block, conv->rows.kernel * conv->columns.cells);
    hd_plan_bands(conv, target, hd_divide_up(hd_cells(conv), band), 1, bands, &candidate);

    const int64_t slices = hd_slice_count(conv, blocking);
    blocking->parts = hd_part_count(slices, workers, bands->count, sharing);
    blocking->private_sums = blocking->parts == 1;
    candidate.workers = (int)hd_min(workers, blocking->parts * slices);
    const int64_t additions =
        hd_divide_up(bands->count, blocking->parts) * hd_divide_up(bands->cells, blocking->block);
    hd_plan_slices(conv, target, additions, &candidate);
    blocking->matrix_at = hd_reserve(&candidate.worker_bytes,
                                     blocking->block * matrix_stride(conv, blocking->sources),
                                     hd_operand_bytes(conv, 1));
    blocking->panels_at =
        hd_reserve(&candidate.worker_bytes, blocking->block * blocking->destinations,
                   hd_operand_bytes(conv, 1));
    return candidate;
}

static void offer_slices(const hd_conv_search *search, int workers) {
    const hd_conv *conv = search->conv;
    for (int64_t sources = 16; sources <= 512; sources *= 2) {
        for (int64_t destinations = 64; destinations <= 512; destinations *= 2) {
            int64_t parts = 0;
            for (int sharing = 0; sharing < HD_SHARINGS; sharing++) {
                hd_conv_candidate candidate =
                    candidate_for(conv, search->target, workers, sources, destinations, sharing);
                if (candidate.gradient.parts <= parts)
                    continue;
                parts = candidate.gradient.parts;
                candidate.cycles = estimate(conv, search->target, &candidate);
                hd_conv_offer(search, &candidate);
            }
            if (destinations >= conv->destination_channels)
                break;
        }
        if (sources >= conv->source_channels)
            break;
    }
}

static const char *propose(const hd_conv_search *search) {
    const char *declined = hd_cpu_declines(search->conv);
    if (declined)
        return declined;
    const double work =
        (double)hd_cells(search->conv) * (double)hd_plain_weight_bytes(search->conv) / 64;
    for (int workers = hd_most_workers(search->target, work); workers;
         workers = hd_fewer_workers(workers, work))
        offer_slices(search, workers);
    return NULL;
}

static void explain(const hd_conv *conv, const hd_target *target, const hd_conv_candidate *plan,
                    heddle_explanation *explanation) {
    const hd_gradient_blocking *blocking = &plan->gradient;
    hd_explain_section(explanation, "blocking");
    hd_explain_tile(conv->matmul, target, conv->destination_channels, explanation);
    hd_explain_value(explanation, "pixels_per_block", blocking->block);
    hd_explain_section(explanation, "working_sets");
    hd_explain_working_set(explanation, "dy_block_bytes", hd_panel_bytes(conv, blocking->block),
                           false);
    hd_explain_working_set(explanation, "source_block_bytes",
                           hd_operand_bytes(conv, blocking->block * conv->taps * blocking->sources),
                           false);
    hd_explain_slices(conv, plan, explanation);
}

const hd_conv_method hd_direct_gradient_method = {propose, run, explain,
                                                  .list_settings = hd_list_slices};
