/* The launches of a run on a GPU. */
#include "conv/cuda/plan.h"
#include "run/device_guard.h"

#include <string.h>

static hd_gpu_conv parameters_of(const heddle_conv_plan *plan, const heddle_conv_tensors *args) {
    const heddle_conv_problem *problem = &plan->request.problem;
    if (problem->pass == HEDDLE_CONV_BACKWARD_WEIGHTS)
        return (hd_gpu_conv){plan->layer,
                             .source = args->x,
                             .dy = args->dy,
                             .accumulate = args->accumulate,
                             .dweight = args->dweight,
                             .dbias = args->dbias};
    const bool forward = problem->pass == HEDDLE_CONV_FORWARD;
    hd_gpu_conv p = {plan->layer,
                     .source = forward ? args->x : args->dy,
                     .weights = args->weight,
                     .bias = args->bias,
                     .addend = args->addend,
                     .slopes = args->slopes,
                     .destination = forward ? args->y : args->dx,
                     .post_op_count = (int)problem->post_op_count};
    memcpy(p.post_ops, problem->post_ops, sizeof p.post_ops);
    return p;
}

static const hd_conv_candidate *candidate_for(const heddle_conv_plan *plan, const hd_gpu_conv *p) {
    const uintptr_t bits =
        (uintptr_t)p->source | (uintptr_t)p->destination | (uintptr_t)p->addend | (uintptr_t)p->dy;
    const int alignment = plan->chosen.gpu.alignment;
    return alignment && bits % (unsigned)alignment ? &plan->misaligned : &plan->chosen;
}

static heddle_status launch_candidate(const hd_cuda_session *session,
                                      const hd_conv_candidate *candidate, hd_gpu_conv *p) {
    const hd_gpu_conv_method *method = hd_gpu_conv_method_of(candidate->solver);
    memcpy(p->settings, candidate->gpu.settings, sizeof p->settings);
    if (candidate->gpu.scratch_bytes)
        p->scratch = session->workspace + hd_partial_sum_bytes(&p->layer, p->parts);
    if (method->prepare)
        HD_TRY(method->prepare(session, p));
    return hd_cuda_launch(session, &candidate->gpu.launch, p);
}

/* An empty batch has no parts, whose total is zero. */
static heddle_status sum_gradients(const heddle_conv_plan *plan, const hd_cuda_session *session,
                                   hd_gpu_conv *p) {
    const hd_conv_candidate *candidate = candidate_for(plan, p);
    p->partial_sums = (float *)session->workspace;
    p->parts = plan->request.problem.batch ? candidate->gpu.parts : 0;
    if (p->parts && p->dweight) {
        HD_TRY(launch_candidate(session, candidate, p));
    } else if (p->parts) {
        const hd_launch bias_alone = hd_bias_sums_launch(p);
        HD_TRY(hd_cuda_launch(session, &bias_alone, p));
    }
    hd_launch second = hd_second_stage_launch(p);
    second.starts_early = p->parts && plan->request.device.gpu.major >= 9;
    return hd_cuda_launch(session, &second, p);
}

heddle_status hd_gpu_conv_run(const heddle_conv_plan *plan, const heddle_conv_tensors *args,
                              const heddle_context *context, const hd_buffer *buffers,
                              size_t count) {
    const bool gradient = plan->layer.pass == HEDDLE_CONV_BACKWARD_WEIGHTS;
    if (!gradient && !plan->request.problem.batch)
        return HEDDLE_OK;
    hd_gpu_conv p = parameters_of(plan, args);
    hd_device_guard guard;
    heddle_status status = hd_enter_device(&plan->request.device, context, buffers, count,
                                           heddle_conv_plan_workspace_bytes(plan), &guard);
    if (status == HEDDLE_OK)
        status = gradient ? sum_gradients(plan, guard.session, &p)
                          : launch_candidate(guard.session, candidate_for(plan, &p), &p);
    return hd_leave_device(&guard, status);
}
