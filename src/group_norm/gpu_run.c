/* The launches of a run on a GPU. */
#include "group_norm/plan.h"
#include "run/substitute.h"

static heddle_status add_up_shares(const hd_cuda_session *session, const hd_device *device,
                                   const hd_launch *first, hd_group_norm_parameters *parameters) {
    const int64_t threads = parameters->problem.channels * HEDDLE_WARP_THREADS;
    const hd_launch launch = {first->module,
                              "group_norm_gradients",
                              HD_TILE_REGISTERS,
                              .blocks = hd_divide_up(threads, HD_TILE_GRADIENT_THREADS),
                              .threads = HD_TILE_GRADIENT_THREADS,
                              .starts_early = device->gpu.major >= 9};
    return hd_cuda_launch(session, &launch, parameters);
}

heddle_status hd_group_norm_run_tiles(const heddle_group_norm_plan *plan,
                                      const heddle_group_norm_args *args,
                                      hd_cuda_session *session) {
    const heddle_group_norm_problem *problem = &plan->request.problem;
    const void *const tensors[] = {args->x, args->dy, args->y, args->dx};
    const hd_group_norm_launch *l = hd_start_on_vectors(tensors, HD_COUNT(tensors))
                                        ? &plan->chosen.gpu.launch
                                        : &plan->chosen.gpu.misaligned_launch;
    hd_plan *substitute = NULL;
    HD_TRY(hd_find_substitute(&hd_group_norm_operation, problem, &plan->request.device, &l->launch,
                              session, &substitute));
    if (substitute) {
        const heddle_status status =
            hd_group_norm_run_tiles((const heddle_group_norm_plan *)substitute, args, session);
        hd_plan_release(substitute);
        return status;
    }

    hd_group_norm_parameters parameters = {*problem, *args, l->tiles, .posts = session->workspace};
    if (args->dweight || args->dbias)
        parameters.shares = session->workspace + l->shares_at;
    if (l->posts_bytes) /* see cuda/post.cuh */
        HD_CUDA_TRY(session->driver, cuMemsetD8Async, parameters.posts, 0xFF,
                    (size_t)l->posts_bytes, session->stream);
    HD_TRY(hd_cuda_launch(session, &l->launch, &parameters));
    return parameters.shares
               ? add_up_shares(session, &plan->request.device, &l->launch, &parameters)
               : HEDDLE_OK;
}
