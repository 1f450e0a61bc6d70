/* The weight gradient of depthwise layers and narrow groups. It is small, so each part of the rows
 * keeps a whole one, in the order of packed weights. A slice is a range of all groups' channels. */
#include "conv/cpu/gradient/gradient.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "conv/cost.h"
#include "conv/cpu/lanewise/lanewise.h"

#include <string.h>

static int64_t all_channels(const hd_conv *conv) {
    return conv->groups * conv->source_channels;
}

static float *sums_of(const hd_conv_job *job, int64_t part, int64_t channel) {
    return (float *)hd_shared_scratch(job, job->plan->gradient.sums_at) +
           part * job->plan->gradient.slice_floats +
           channel * job->conv->taps * job->conv->source_channels;
}

static void add_row(const hd_conv_job *job, const hd_pixels *source, const hd_pixels *dy,
                    int64_t cell_row, hd_lanewise_gradient_run *run, const hd_long_sums *sums,
                    double *bias) {
    const hd_conv *conv = job->conv;
    const hd_phase row = hd_axis_phase(&conv->rows, 0), column = hd_axis_phase(&conv->columns, 0);
    const int64_t image = cell_row / conv->rows.cells, i = cell_row % conv->rows.cells;
    const bool prefetch = conv->dense_channels_last && job->plan->gradient.bands.slices == 1;
    for (int64_t j = 0; j < column.cells; j += HD_LANEWISE_RUN) {
        run->table.cells = hd_min(HD_LANEWISE_RUN, column.cells - j);
        run->dy = hd_pixel_at(dy, image, i, j);
        run->dy_stride = dy->view.column;
        if (job->dweight) {
            run->next_source = prefetch ? hd_next_source_row(conv, source, image, i) +
                                              j * run->channels * run->source_per_cell
                                        : NULL;
            run->next_dy = run->dy + dy->view.row;
            hd_fill_tap_table(conv, source, &row, &column, image, i, j, &run->table);
            if (hd_walks(&run->table, run->group_size, 1) && run->table.cells >= 2)
                HD_KERNELS_FOR(hd_depthwise, job->isa)->add_gradient(run);
            else
                HD_KERNELS_FOR(hd_lanewise_gradient, job->isa)->add_gradient(run);
            hd_count_additions(sums, 1);
        }
        if (job->dbias)
            HD_KERNELS_FOR(hd_gradient, job->isa)
                ->add_rows(run->dy, run->dy_stride, run->table.cells, run->channels, bias);
    }
}

static void run_task(const void *argument, int64_t task, int worker) {
    const hd_conv_job *job = argument;
    const hd_conv *conv = job->conv;
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    const hd_bands *bands = &blocking->bands;
    const int64_t part = task / bands->slices,
                  first = task % bands->slices * bands->source_channels;
    const heddle_range channels = {first,
                                   hd_min(bands->source_channels, all_channels(conv) - first)};
    hd_lanewise_gradient_run run = {
        .table = {.entries = hd_worker_scratch(job, worker, blocking->table_at)},
        .group_size = conv->source_channels,
        .channels = channels.count,
        .sums = sums_of(job, part, first),
        .source_per_cell = hd_new_pixels_per_cell(conv),
    };
    double *bias =
        (double *)hd_shared_scratch(job, blocking->bias_at) + part * all_channels(conv) + first;
    const float *end =
        sums_of(job, part, first + hd_round_up(channels.count, job->target->simd.lanes));
    hd_long_sums sums = {run.sums, end - run.sums, NULL};
    if (job->dweight && blocking->totals_bytes)
        sums.totals = hd_worker_scratch(job, worker, blocking->totals_at);
    hd_clear_long_sums(&sums);
    memset(bias, 0, (size_t)channels.count * sizeof(double));

    const heddle_range mine = heddle_split_evenly(bands->count, blocking->parts, part);
    for (int64_t band = mine.first; band < mine.first + mine.count; band++) {
        const heddle_range cells = hd_band_cells(conv, bands, band);
        const hd_pixels source =
            job->dweight ? hd_band_source(job, bands, cells, channels, worker) : (hd_pixels){0};
        const hd_pixels dy = hd_band_dy(job, bands, cells, channels, worker);
        for (int64_t done = 0; done < cells.count; done += conv->columns.cells)
            add_row(job, &source, &dy, (cells.first + done) / conv->columns.cells, &run, &sums,
                    bias);
    }
    hd_close_long_sums(&sums);
}

static void finish_vector(const void *argument, int64_t vector, int worker) {
    (void)worker;
    const hd_conv_job *job = argument;
    const hd_conv *conv = job->conv;
    const int64_t lanes = job->target->simd.lanes, size = conv->source_channels;
    const int64_t first = vector * lanes;
    float *sums = sums_of(job, 0, first);
    for (int64_t part = 1; part < job->plan->gradient.parts; part++) {
        const float *more = sums_of(job, part, first);
        for (int64_t i = 0; i < conv->taps * size * lanes; i++)
            sums[i] += more[i];
    }
    for (int64_t lane = 0; lane < hd_min(lanes, all_channels(conv) - first); lane++) {
        for (int64_t j = 0; j < size; j++) {
            float *filter = job->dweight + hd_lane_weight(conv, first + lane, j);
            for (int64_t tap = 0; tap < conv->taps; tap++) {
                float *to = filter + hd_tap_offset(conv, tap);
                *to = sums[(tap * size + j) * lanes + lane] + (job->accumulate ? *to : 0);
            }
        }
    }
}

static void run(const hd_conv_job *job) {
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    hd_prepare_bands(job, &blocking->bands);
    hd_parallel_for(job->context, job->plan->workers, blocking->parts * blocking->bands.slices,
                    run_task, job);
    if (job->dweight)
        hd_parallel_for(job->context, job->plan->workers,
                        hd_divide_up(all_channels(job->conv), job->target->simd.lanes),
                        finish_vector, job);
    hd_finish_bias(job);
}

static void offer(const hd_conv_search *search, int workers, int64_t slices) {
    const hd_conv *conv = search->conv;
    hd_conv_candidate candidate = {.packing.order = HD_PACK_BY_LANE};
    hd_gradient_blocking *blocking = &candidate.gradient;
    hd_plan_lanewise_bands(search, workers, slices, &blocking->bands, &candidate);
    const int64_t tasks_per_part = blocking->bands.slices;
    blocking->parts = hd_balancing_parts(tasks_per_part, workers, blocking->bands.count);
    blocking->sources = blocking->destinations = blocking->bands.source_channels;
    blocking->slice_floats = hd_packed_floats(conv, search->target->simd, candidate.packing);
    blocking->sums_at = hd_reserve(
        &candidate.shared_bytes, hd_times(blocking->parts, blocking->slice_floats), sizeof(float));
    const int64_t rows = hd_divide_up(blocking->bands.count, blocking->parts) *
                         hd_divide_up(blocking->bands.cells, conv->columns.cells);
    blocking->totals_bytes =
        hd_totals_bytes(hd_round_up(blocking->sources, search->target->simd.lanes) * conv->taps *
                            conv->source_channels,
                        rows * hd_divide_up(conv->columns.cells, HD_LANEWISE_RUN));
    blocking->totals_at = hd_reserve(&candidate.worker_bytes, blocking->totals_bytes, 1);
    blocking->bias_at =
        hd_reserve(&candidate.shared_bytes, blocking->parts * all_channels(conv), sizeof(double));
    blocking->table_at =
        hd_reserve(&candidate.worker_bytes, hd_tap_table_entries(conv), sizeof(float *));
    candidate.workers = (int)hd_min(workers, blocking->parts * tasks_per_part);
    candidate.cycles =
        hd_lanewise_cycles(search, &blocking->bands, blocking->parts, candidate.workers) +
        hd_finishing_cycles(conv, search->target, &candidate,
                            hd_divide_up(all_channels(conv), search->target->simd.lanes));
    hd_conv_offer(search, &candidate);
}

static const char *propose(const hd_conv_search *search) {
    return hd_propose_lanewise(search, offer);
}

static void explain(const hd_conv *conv, const hd_target *target, const hd_conv_candidate *plan,
                    heddle_explanation *explanation) {
    const hd_gradient_blocking *blocking = &plan->gradient;
    const int64_t channels = blocking->bands.source_channels, bytes = sizeof(float);
    hd_explain_section(explanation, "blocking");
    hd_explain_noted(explanation, "pixels_per_block", hd_min(HD_LANEWISE_RUN, conv->columns.cells),
                     "for %d channels at a time", target->simd.lanes);
    hd_explain_section(explanation, "working_sets");
    hd_explain_working_set(explanation, "slice_bytes",
                           channels * conv->taps * conv->source_channels * bytes, false);
    hd_explain_working_set(explanation, "source_rows_bytes",
                           hd_source_rows_bytes(conv, &blocking->bands), false);
    hd_explain_section(explanation, "threads");
    hd_explain_value(explanation, "threads", plan->workers);
    hd_explain_noted(explanation, "slices", blocking->bands.slices, "of %" PRId64 " channels",
                     channels);
    hd_explain_value(explanation, "parts", blocking->parts);
}

const hd_conv_method hd_lanewise_gradient_method = {propose, run, explain,
                                                    .list_settings = hd_list_slices};
