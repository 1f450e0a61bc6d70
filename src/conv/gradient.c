/* Slices and parts of the weight gradient, and putting them together. */
#include "conv/gradient.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "plan/cost.h"

#include <string.h>

enum {
    SOURCES_PER_TASK = 16 /* when the parts are added */
};

static int64_t source_slices(const hd_conv *conv, const hd_gradient_blocking *blocking) {
    return hd_divide_up(conv->source_channels, blocking->sources);
}

static int64_t destination_slices(const hd_conv *conv, const hd_gradient_blocking *blocking) {
    return hd_divide_up(conv->destination_channels, blocking->destinations);
}

int64_t hd_slice_count(const hd_conv *conv, const hd_gradient_blocking *blocking) {
    return conv->groups * source_slices(conv, blocking) * destination_slices(conv, blocking);
}

void hd_plan_slices(const hd_conv *conv, const hd_target *target, hd_conv_candidate *candidate) {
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
    blocking->bias_at =
        hd_reserve(&candidate->shared_bytes,
                   blocking->parts * conv->groups * conv->destination_channels, sizeof(double));
}

double hd_finishing_cycles(const hd_conv *conv, const hd_target *target,
                           const hd_conv_candidate *candidate) {
    const hd_gradient_blocking *blocking = &candidate->gradient;
    const double bytes = (double)hd_plain_weight_bytes(conv), parts = (double)blocking->parts;
    const double shared = blocking->private_sums ? 0 : parts * bytes;
    const double cycles =
        bytes / sizeof(float) / target->simd.lanes * (6 + 2 * parts) +
        (HD_WRITE * bytes + HD_WRITE * shared) * hd_shared_byte_cycles(target, bytes + shared);
    return blocking->private_sums
               ? cycles / candidate->workers
               : hd_parallel_cycles(cycles, candidate->workers, candidate->workers);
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
        .sums = blocking->private_sums ? hd_worker_scratch(job, worker, blocking->sums_at)
                                       : (float *)hd_shared_scratch(job, blocking->sums_at) +
                                             task * blocking->slice_floats,
    };
    if (job->dbias && source == 0)
        slice.bias = (double *)hd_shared_scratch(job, blocking->bias_at) +
                     (slice.part * conv->groups + slice.group) * conv->destination_channels +
                     destination;
    return slice;
}

void hd_clear_slice(const hd_conv_job *job, const hd_slice *slice) {
    if (job->dweights)
        memset(slice->sums, 0, (size_t)job->plan->gradient.slice_floats * sizeof(float));
    if (slice->bias)
        memset(slice->bias, 0, (size_t)slice->destinations.count * sizeof(double));
}

/* Writes the slice's source channels from its `first` on. The slice is that of part 0. */
static void write_sources(const hd_conv_job *job, const hd_slice *slice, int64_t first,
                          int64_t count) {
    const hd_conv *conv = job->conv;
    const hd_gradient_blocking *blocking = &job->plan->gradient;
    const bool by_tap = job->plan->packing.order == HD_PACK_BY_TAP;
    hd_panel_piece piece = {.conv = conv,
                            .sources = {slice->sources.first + first, count},
                            .source_rows = by_tap ? 1 : conv->taps,
                            .slot_rows = by_tap ? slice->sources.count : 1};
    for (int64_t done = 0; done < slice->destinations.count; done += piece.panel.channels) {
        piece.panel =
            hd_panel_at(conv, job->target->simd, slice->group, slice->destinations.first + done);
        const float *sums = hd_slice_panel(conv, slice, &piece.panel) +
                            first * piece.source_rows * piece.panel.width;
        HD_KERNELS_FOR(hd_pack, job->isa)
            ->unpack(&piece, sums, blocking->parts,
                     hd_slice_count(conv, blocking) * blocking->slice_floats, job->accumulate,
                     job->dweights);
    }
}

void hd_finish_slice(const hd_conv_job *job, const hd_slice *slice) {
    if (job->dweights && job->plan->gradient.private_sums)
        write_sources(job, slice, 0, slice->sources.count);
}

static void finish_task(const void *argument, int64_t index, int worker) {
    const hd_conv_job *job = argument;
    const int64_t pieces = hd_divide_up(job->plan->gradient.sources, SOURCES_PER_TASK);
    const hd_slice slice = hd_slice_of_task(job, index / pieces, worker);
    const int64_t first = index % pieces * SOURCES_PER_TASK;
    if (first < slice.sources.count)
        write_sources(job, &slice, first, hd_min(SOURCES_PER_TASK, slice.sources.count - first));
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
    if (job->dweights && !blocking->private_sums)
        hd_parallel_for(job->context, job->plan->workers,
                        hd_slice_count(job->conv, blocking) *
                            hd_divide_up(blocking->sources, SOURCES_PER_TASK),
                        finish_task, job);
    hd_finish_bias(job);
}
