/* Hearing the GPU's solvers, and explaining the chosen launch. */
#include "conv/cuda/plan.h"

#include "conv/cuda/layer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* An H100's: the cycles of a second stage with nothing to do, and the bytes per cycle that each SM
 * gets from L2. */
static const double launch_cycles = 4000, l2_bandwidth = 24;

/* ---- For solvers ---- */

void hd_name_kernel(hd_launch *launch, heddle_dtype dtype, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t length =
        (size_t)vsnprintf(launch->kernel, sizeof launch->kernel, format, arguments);
    va_end(arguments);
    snprintf(launch->kernel + length, sizeof launch->kernel - length, "_%s",
             heddle_dtype_name(dtype));
}

static bool reaches_far(const hd_gpu_axis *axis, int64_t stride) {
    const int64_t most = 1 << 16;
    return llabs(axis->pad) > most || (int64_t)axis->kernel * axis->dilation > most ||
           (int64_t)axis->stride * axis->spread > most ||
           hd_times(axis->dilation, stride) > most << 12;
}

const char *hd_gpu_far_reach_declines(const hd_gpu_layer *layer) {
    if (reaches_far(&layer->planes, 1) || reaches_far(&layer->rows, 1) ||
        reaches_far(&layer->columns, hd_max(layer->source.column, layer->destination.column)))
        return "needs a smaller stride, dilation or padding";
    return hd_gpu_long_images_decline(layer);
}

void hd_offer_launch(const hd_gpu_conv_search *search, const hd_conv_launch *launch) {
    const heddle_conv_plan *plan = (const heddle_conv_plan *)search->base->plan;
    const hd_conv_candidate *fallback = &plan->misaligned;
    if (launch->launch.blocks > INT32_MAX || !hd_resident_blocks(search->gpu, &launch->launch) ||
        (launch->alignment && !fallback->solver))
        return;
    *search->refusal = NULL;
    hd_conv_candidate candidate = {.cycles = launch->cycles, .gpu = *launch};
    const int64_t partial_bytes = hd_partial_sum_bytes(search->layer, launch->parts);
    if (launch->parts)
        candidate.cycles +=
            launch_cycles + 2 * (double)partial_bytes / (l2_bandwidth * search->gpu->sm_count);
    candidate.workspace_bytes =
        hd_max((int64_t)hd_workspace_bytes(hd_plus(partial_bytes, launch->scratch_bytes)),
               launch->alignment ? fallback->workspace_bytes : 0);
    hd_offer(search->base, &candidate.base);
}

/* ---- Choosing ---- */

const char *hd_gpu_conv_propose(hd_search *search) {
    const char *refusal = "has no launch that fits this GPU";
    const hd_gpu_conv_search own = {&((const heddle_conv_plan *)search->plan)->layer,
                                    &search->device->gpu,
                                    search->solver->variant,
                                    search->thorough,
                                    search,
                                    &refusal};
    const char *declined = hd_gpu_conv_method_of(search->solver)->propose(&own);
    return declined ? declined : refusal;
}

/* Launches that need aligned tensors are heard only once there is one to fall back on, which may be
 * any algorithm's. */
heddle_status hd_gpu_conv_choose(heddle_conv_plan *plan) {
    HD_TRY(hd_gpu_layer_of(&plan->request.problem, &plan->layer));
    plan->target = plan->request.device.target;
    const int64_t packed_bytes = hd_plain_weight_bytes(&plan->conv);
    if (hd_reads_packed(&plan->request.problem) && packed_bytes > hd_packed_cap(&plan->target))
        return hd_refuse_packed_cap(&plan->target, packed_bytes);
    heddle_conv_plan draft = {
        .base.operation = &hd_conv_operation, .request = plan->request, .layer = plan->layer};
    *draft.request.device.target.algorithm = '\0';
    HD_TRY(hd_choose(&draft.base));
    plan->misaligned = draft.chosen;
    return hd_choose(&plan->base);
}

/* ---- Explaining ---- */

void hd_gpu_conv_list_settings(const heddle_conv_plan *plan, hd_words *settings) {
    const char *const *names = hd_gpu_conv_method_of(plan->chosen.solver)->settings;
    for (int i = 0; names[i]; i++)
        hd_add_number(settings, names[i], plan->chosen.gpu.settings[i]);
}

void hd_gpu_conv_explain(const heddle_conv_plan *plan, heddle_explanation *explanation) {
    const hd_conv_launch *chosen = &plan->chosen.gpu;
    const char *const *names = hd_gpu_conv_method_of(plan->chosen.solver)->settings;
    hd_explain_section(explanation, "blocking");
    for (int i = 0; names[i]; i++)
        hd_explain_value(explanation, names[i], chosen->settings[i]);
    if (chosen->parts)
        hd_explain_noted(explanation, "partial_sums", chosen->parts,
                         "of each weight, which a second launch adds up in a fixed order");
    if (chosen->alignment)
        hd_explain_noted(explanation, "alignment_bytes", chosen->alignment,
                         "%s runs on tensors that have less", plan->misaligned.solver->name);
    hd_explain_launch(explanation, hd_gpu_of(&plan->base), &chosen->launch);
    hd_explain_section(explanation, "memory");
    hd_explain_value(explanation, "tensors_bytes", hd_gpu_tensor_bytes(&plan->layer));
}
