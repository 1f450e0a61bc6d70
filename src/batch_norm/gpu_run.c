/* The launch of a run on a GPU. */
#include "batch_norm/plan.h"
#include "run/substitute.h"

static bool is_aligned(const heddle_batch_norm_args *a) {
    const void *const tensors[] = {a->x, a->addend, a->dy, a->y, a->dx, a->daddend};
    return hd_start_on_vectors(tensors, HD_COUNT(tensors));
}

/* Whole runs write all bytes but the spare ones. The others only set their bits. */
static heddle_status clear_mask(const hd_batch_norm_job *job, const hd_strips *strips) {
    const int64_t elements = hd_batch_norm_elements(job->problem);
    const int64_t first = strips->form == HD_STRIP_WHOLE ? elements / 32 : 0;
    const int64_t words = HEDDLE_BATCH_NORM_MASK_WORDS(elements) - first;
    if (words)
        HD_CUDA_TRY(job->session->driver, cuMemsetD8Async, job->args->mask + first, 0,
                    (size_t)words * sizeof(uint32_t), job->session->stream);
    return HEDDLE_OK;
}

HD_DEFINE_RUN_SUBSTITUTE(hd_batch_norm_job, hd_batch_norm_method_of)

heddle_status hd_batch_norm_run_strips(const hd_batch_norm_job *job) {
    const hd_batch_norm_launch *l =
        is_aligned(job->args) ? &job->plan->launch : &job->plan->misaligned_launch;
    hd_plan *substitute = NULL;
    HD_TRY(hd_find_substitute(&hd_batch_norm_operation, job->problem, job->device, &l->launch,
                              job->session, &substitute));
    if (substitute)
        return run_substitute(*job, substitute);
    if (job->args->mask && !job->sweeps.backward)
        HD_TRY(clear_mask(job, &l->strips));
    hd_batch_norm_parameters parameters = {*job->problem,      *job->args, job->sweeps.sums,
                                           job->sweeps.writes, l->strips,  job->workspace};
    return hd_cuda_launch(job->session, &l->launch, &parameters);
}
