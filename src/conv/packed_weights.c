#include "conv/packed_weights.h"

#include "heddle/cuda.h"
#include "layout/convert.h"

#include <stdlib.h>
#include <string.h>

static hd_weight_format format_of(const heddle_conv_plan *plan, hd_form form) {
    const hd_conv *conv = &plan->conv;
    hd_weight_format format = {conv->matmul, conv->pass, conv->groups, conv->source_channels,
                               .destination_channels = conv->destination_channels};
    for (int i = 0; i < HD_MAX_RANK; i++) {
        const hd_axis_cut cut = hd_cut_axis(conv, i, (hd_cut)hd_packing_of(form).cut);
        format.kernel[i] = cut.kernel;
        format.phases[i] = cut.whole ? conv->axes[i].tap_classes : cut.phases;
    }
    return format;
}

heddle_status hd_conv_pack_form(const heddle_conv_plan *plan, hd_form form, const float *weight,
                                const float *scale, const heddle_context *context,
                                heddle_conv_packed **packed) {
    const size_t bytes = (size_t)hd_form_bytes(&plan->conv, plan->target.simd, form);
    void *memory = NULL;
    HD_TRY(hd_allocate("packed weights", sizeof **packed + bytes, &memory));
    *packed = memory;
    **packed = (heddle_conv_packed){format_of(plan, form), form, .exactness = HD_ORDINARY_VALUES};
    hd_pack_form(&plan->conv, &plan->target, form, weight, scale, (*packed)->values, context);
    return HEDDLE_OK;
}

/* In the form that the plan has chosen. */
static heddle_status pack_any_type(const heddle_conv_plan *plan, const void *weight,
                                   const heddle_context *context, heddle_conv_packed **packed) {
    const int64_t count = hd_weight_elements(&plan->conv);
    void *wide = NULL;
    if (hd_is_narrow(&plan->conv)) {
        HD_TRY(hd_allocate("the weights in float32", (size_t)count * sizeof(float), &wide));
        weight = hd_widen_array(&(hd_conversion){plan->conv.weights.dtype, &plan->target, context},
                                weight, wide, count);
    }
    const heddle_status status =
        hd_conv_pack_form(plan, hd_form_of(plan->chosen.packing), weight, NULL, context, packed);
    free(wide);
    return status;
}

heddle_status hd_conv_packed_at(const heddle_conv_plan *plan, void *weight,
                                heddle_conv_packed **packed) {
    void *memory = NULL;
    HD_TRY(hd_allocate("packed weights", sizeof **packed, &memory));
    *packed = memory;
    **packed = (heddle_conv_packed){
        format_of(plan, 0), .gpu = {weight, 0, plan->conv.weights.dtype, plan->layer.weights}};
    return HEDDLE_OK;
}

static heddle_status copy_on_gpu(const hd_cuda_session *session, const hd_buffer *plain,
                                 heddle_conv_packed *packed) {
    packed->gpu.device = session->ordinal;
    HD_CUDA_TRY(session->driver, cuMemAlloc_v2, &packed->gpu.weights, plain->bytes);
    HD_CUDA_TRY(session->driver, cuMemcpyAsync, packed->gpu.weights, plain->start, plain->bytes,
                session->stream);
    return HD_CUDA_CALL(session->driver, cuStreamSynchronize, session->stream);
}

static heddle_status pack_on_gpu(const heddle_conv_plan *plan, const hd_buffer *plain,
                                 const heddle_context *context, heddle_conv_packed **packed) {
    heddle_conv_packed *copy = NULL;
    HD_TRY(hd_conv_packed_at(plan, NULL, &copy));
    hd_cuda_session session;
    heddle_status status =
        hd_cuda_begin_run(hd_gpu_of(&plan->base), plain, 1, context, 0, &session);
    if (status == HEDDLE_OK)
        status = copy_on_gpu(&session, plain, copy);
    status = hd_cuda_end(&session, status);
    if (status == HEDDLE_OK)
        *packed = copy;
    else
        heddle_conv_packed_free(copy);
    return status;
}

heddle_status heddle_conv_pack_tensor(const heddle_conv_plan *plan, const void *weight,
                                      const heddle_context *context, heddle_conv_packed **packed) {
    HD_REQUIRE(packed);
    *packed = NULL;
    HD_REQUIRE(plan);
    heddle_context resources;
    HD_TRY(hd_context_for_device(&plan->request.device, context, &resources));
    if (plan->conv.pass == HEDDLE_CONV_BACKWARD_WEIGHTS)
        return HD_FAIL(HEDDLE_INVALID, "the backward weights pass has no weights to pack");
    const hd_buffer plain = {"weight", weight, (size_t)hd_plain_weight_bytes(&plan->conv),
                             .alignment = heddle_dtype_bytes(plan->conv.weights.dtype)};
    HD_TRY(hd_check_buffers(&plain, 1));
    if (hd_gpu_of(&plan->base))
        return pack_on_gpu(plan, &plain, &resources, packed);

    /* The packing may serve other plans than this one, whose algorithm may be forced. */
    const hd_exactness exactness = plan->needs_twin || !plan->chosen.solver->exact
                                       ? hd_judge_weights(&plan->conv, weight, NULL)
                                       : HD_ORDINARY_VALUES;
    HD_TRY(hd_conv_plan_for_values(exactness, &plan));
    HD_TRY(pack_any_type(plan, weight, &resources, packed));
    (*packed)->exactness = exactness;
    return HEDDLE_OK;
}

heddle_status heddle_conv_pack(const heddle_conv_plan *plan, const float *weight,
                               const heddle_context *context, heddle_conv_packed **packed) {
    HD_REQUIRE(packed);
    *packed = NULL;
    HD_TRY(hd_conv_check_float32(plan, "heddle_conv_pack_tensor"));
    return heddle_conv_pack_tensor(plan, weight, context, packed);
}

void heddle_conv_packed_free(heddle_conv_packed *packed) {
    if (packed && packed->gpu.weights)
        heddle_cuda_free(packed->gpu.device, packed->gpu.weights);
    free(packed);
}

bool heddle_conv_packed_fits(const heddle_conv_packed *packed, const heddle_conv_plan *plan) {
    if (!packed || !plan || !packed->gpu.weights != !hd_gpu_of(&plan->base))
        return false;
    if (packed->gpu.weights &&
        (packed->gpu.dtype != plan->conv.weights.dtype ||
         memcmp(&packed->gpu.strides, &plan->layer.weights, sizeof packed->gpu.strides) != 0))
        return false;
    const bool for_twin = packed->exactness != HD_ORDINARY_VALUES && hd_conv_judges_values(plan);
    const heddle_conv_plan *reader = for_twin ? hd_conv_twin(plan) : plan;
    const hd_weight_format format = format_of(plan, packed->form);
    return reader && memcmp(&packed->format, &format, sizeof format) == 0 &&
           hd_forms_within(packed->form) & hd_just(hd_form_of(reader->chosen.packing));
}
