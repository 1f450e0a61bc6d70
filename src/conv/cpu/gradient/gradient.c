/* Slices and parts of the weight gradient, and putting them together. */
#include "conv/cpu/gradient/gradient.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "conv/cost.h"
#include "conv/cpu/winograd/winograd.h"

#include <string.h>

static int64_t source_slices(const hd_conv *conv, const hd_gradient_blocking *blocking) {
    return hd_divide_up(conv->source_channels, blocking->sources);
}

static int64_t destination_slices(const hd_conv *conv, const hd_gradient_blocking *blocking) {
    return hd_divide_up(conv->destination_channels, blocking->destinations);
}

int64_t hd_slice_count(const hd_conv *conv, const hd_gradient_blocking *blocking) {
    return conv->groups * source_slices(conv, blocking) * destination_slices(conv, blocking);
}

void hd_plan_slices(const hd_conv *conv, const hd_target *target, int64_t additions,
                    hd_conv_candidate *candidate) {
    hd_gradient_blocking *blocking = &candidate->gradient;
    const int64_t width =
        hd_min(blocking->destinations, hd_round_up(conv->destination_channels, target->simd.lanes));
    const int64_t tasks = hd_times(blocking->parts, hd_slice_count(conv, blocking));
    blocking->slice_floats = hd_round_up(conv->taps * blocking->sources * width, HD_LINE_FLOATS);
    blocking->sums_at =
        blocking->private_sums
            ? hd_reserve(&candidate->worker_bytes, blocking->slice_floats, sizeof(float))
            : hd_reserve(&candidate->shared_bytes, hd_times(tasks, blocking->slice_floats),
                         sizeof(float));
    blocking->totals_bytes = hd_totals_bytes(blocking->slice_floats, additions);
    blocking->totals_at =
        blocking->shared_totals
            ? hd_reserve(&candidate->shared_bytes, hd_times(tasks, blocking->totals_bytes), 1)
            : hd_reserve(&candidate->worker_bytes, blocking->totals_bytes, 1);
    blocking->bias_at =
        hd_reserve(&candidate->shared_bytes,
                   blocking->parts * conv->groups * conv->destination_channels, sizeof(double));
}

/* When the parts are added, a task takes one panel for some source channels: fewer if there would
 * be too few tasks, as long as their taps still fill some vectors. */
static int64_t finishing_sources(const hd_conv *conv, int workers) {
    const int64_t panels = conv->groups * hd_panels_per_group(conv);
    int64_t sources = HD_LINE_FLOATS;
    while (sources > 1 && sources * conv->taps >= 2 * (int64_t)HD_LINE_FLOATS &&
           panels * hd_divide_up(conv->source_channels, sources) < workers)
        sources /= 2;
    return sources;
}

int64_t hd_finishing_tasks(const hd_conv *conv, int workers) {
    return conv->groups * hd_panels_per_group(conv) *
           hd_divide_up(conv->source_channels, finishing_sources(conv, workers));
}

double hd_finishing_cycles(const hd_conv *conv, const hd_target *target,
                           const hd_conv_candidate *candidate, int64_t tasks) {
    const hd_gradient_blocking *blocking = &candidate->gradient;
    const hd_factor_table *f = &hd_factors;
    const int workers = candidate->workers;
    const double bytes = (double)hd_plain_weight_bytes(conv), parts = (double)blocking->parts;
    const double shared = blocking->private_sums ? 0 : parts * bytes;
    const hd_byte_costs byte = hd_byte_costs_of(target, workers, bytes + shared);
    const double cycles = (double)hd_weight_elements(conv) / target->simd.lanes *
                              (f->finish_vector + f->finish_part * parts) +
                          f->finish_spill * (bytes + shared) *
                              hd_l2_misses(target, (bytes + shared) / workers) * byte.far +
                          f->finish_hand_over * shared * byte.hand_over;
    return blocking->private_sums ? cycles / workers
                                  : hd_loop_cycles(target, cycles, tasks, 1, workers);
}

int64_t hd_part_count(int64_t slices, int workers, int64_t most, int sharing) {
    if (sharing == HD_UNSHARED)
        return 1;
    return sharing == HD_TASK_EACH ? hd_clamp(workers / slices, 1, most)
                                   : hd_balancing_parts(slices, workers, most);
}

double hd_slice_unevenness(const hd_conv *conv, const hd_target *target,
                           const hd_gradient_blocking *blocking) {
    return hd_unevenness(blocking->sources, source_slices(conv, blocking), conv->source_channels) *
           hd_unevenness(blocking->destinations, destination_slices(conv, blocking),
                         hd_round_up(conv->destination_channels, target->simd.lanes));
}

double hd_slice_bytes_read(const hd_conv *conv, const hd_gradient_blocking *blocking, double x,
                           double dy) {
    if (!conv->channels_last)
        return x + dy;
    const double penalty = hd_factors.slice_scatter;
    const int64_t destinations = hd_min(blocking->destinations, conv->destination_channels);
    return x * (1 +
                hd_scattering(penalty, blocking->sources, conv->groups * conv->source_channels)) +
           dy * (1 +
                 hd_scattering(penalty, destinations, conv->groups * conv->destination_channels));
}

void hd_explain_slices(const hd_conv *conv, const hd_conv_candidate *plan,
                       heddle_explanation *explanation) {
    const hd_gradient_blocking *blocking = &plan->gradient;
    hd_explain_working_set(explanation, "slice_bytes",
                           blocking->slice_floats * (int64_t)sizeof(float), false);
    hd_explain_section(explanation, "threads");
    hd_explain_value(explanation, "threads", plan->workers);
    hd_explain_noted(explanation, "slices", hd_slice_count(conv, blocking),
                     "of %" PRId64 " input x %" PRId64 " output channels", blocking->sources,
                     hd_min(blocking->destinations, conv->destination_channels));
    hd_explain_noted(explanation, "parts", blocking->parts,
                     blocking->parts > 1 ? "of the pixels, whose gradients are added at the end"
                                         : "so nothing to add at the end");
}

void hd_list_slices(const hd_conv_candidate *plan, hd_words *settings) {
    const hd_gradient_blocking *blocking = &plan->gradient;
    hd_add_number(settings, "parts", blocking->parts);
    hd_add_number(settings, "inputs", blocking->sources);
    hd_add_number(settings, "outputs", blocking->destinations);
    hd_add_number(settings, "depth", blocking->block);
    if (blocking->blocks.count)
        hd_list_blocks(&blocking->blocks, settings);
    else
        hd_list_bands(&blocking->bands, settings);
    if (blocking->on_tiles)
        hd_add_number(settings, "amx", true);
}

hd_slice hd_slice_of_task(const hd_conv_job *job, int64_t task, int worker) {
    const hd_conv *conv = job->conv;
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    const int64_t across = source_slices(conv, blocking), down = destination_slices(conv, blocking);
    const int64_t source = task % across * blocking->sources;
    const int64_t destination = task / across % down * blocking->destinations;
    hd_slice slice = {
        .part = task / across / down / conv->groups,
        .group = task / across / down % conv->groups,
        .sources = {source, hd_min(blocking->sources, conv->source_channels - source)},
        .destinations = {destination,
                         hd_min(blocking->destinations, conv->destination_channels - destination)},
        .weights.floats = blocking->slice_floats,
        .weights.sums = blocking->private_sums
                            ? hd_worker_scratch(job, worker, blocking->sums_at)
                            : (float *)hd_shared_scratch(job, blocking->sums_at) +
                                  task * blocking->slice_floats,
    };
    if (job->dweight && blocking->totals_bytes)
        slice.weights.totals =
            blocking->shared_totals
                ? hd_shared_scratch(job, blocking->totals_at + task * blocking->totals_bytes)
                : hd_worker_scratch(job, worker, blocking->totals_at);
    if (job->dbias && source == 0)
        slice.bias = (double *)hd_shared_scratch(job, blocking->bias_at) +
                     (slice.part * conv->groups + slice.group) * conv->destination_channels +
                     destination;
    return slice;
}

void hd_clear_slice(const hd_conv_job *job, const hd_slice *slice) {
    if (job->dweight)
        hd_clear_long_sums(&slice->weights);
    if (slice->bias)
        memset(slice->bias, 0, (size_t)slice->destinations.count * sizeof(double));
}

/* Writes some of a slice's source channels for one panel. The slice is that of part 0. */
static void write_piece(const hd_conv_job *job, const hd_slice *slice, hd_panel panel,
                        heddle_range sources) {
    const hd_conv *conv = job->conv;
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    const bool by_tap = job->plan->packing.order == HD_PACK_BY_TAP;
    const hd_panel_piece piece = {.conv = conv,
                                  .panel = panel,
                                  .sources = sources,
                                  .source_rows = by_tap ? 1 : conv->taps,
                                  .slot_rows = by_tap ? slice->sources.count : 1};
    const float *sums = hd_slice_panel(conv, slice, &panel) +
                        (sources.first - slice->sources.first) * piece.source_rows * panel.width;
    HD_KERNELS_FOR(hd_pack, job->isa)
        ->unpack(&piece, sums, blocking->parts,
                 hd_slice_count(conv, blocking) * blocking->slice_floats, job->accumulate,
                 job->dweight);
}

void hd_finish_slice(const hd_conv_job *job, const hd_slice *slice) {
    hd_close_long_sums(&slice->weights);
    if (!job->dweight || !job->plan->gradient.private_sums)
        return;
    for (int64_t done = 0; done < slice->destinations.count; done += hd_panel_width(job->conv))
        write_piece(job, slice,
                    hd_panel_at(job->conv, slice->group, slice->destinations.first + done),
                    slice->sources);
}

/* Slices begin at whole panels, and at whole lines of source channels. */
static void finish_task(const void *argument, int64_t index, int worker) {
    const hd_conv_job *job = argument;
    const hd_conv *conv = job->conv;
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    const int64_t size = finishing_sources(conv, job->plan->workers);
    const int64_t pieces = hd_divide_up(conv->source_channels, size), first = index % pieces * size;
    const hd_panel panel = hd_panel_by_index(conv, index / pieces);
    const int64_t row =
        panel.group * destination_slices(conv, blocking) + panel.channel / blocking->destinations;
    const hd_slice slice = hd_slice_of_task(
        job, row * source_slices(conv, blocking) + first / blocking->sources, worker);
    write_piece(job, &slice, panel,
                (heddle_range){first, hd_min(size, conv->source_channels - first)});
}

void hd_finish_bias(const hd_conv_job *job) {
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    const int64_t channels = job->conv->groups * job->conv->destination_channels;
    const double *parts = hd_shared_scratch(job, blocking->bias_at);
    for (int64_t channel = 0; job->dbias && channel < channels; channel++) {
        double sum = job->accumulate ? job->dbias[channel] : 0;
        for (int64_t part = 0; part < blocking->parts; part++)
            sum += parts[part * channels + channel];
        job->dbias[channel] = (float)sum;
    }
}

void hd_finish_gradients(const hd_conv_job *job) {
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    if (job->dweight && !blocking->private_sums)
        hd_parallel_for(job->context, job->plan->workers,
                        hd_finishing_tasks(job->conv, job->plan->workers), finish_task, job);
    hd_finish_bias(job);
}
