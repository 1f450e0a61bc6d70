/* The launches of a run on contiguous rows. */
#include "rows/gpu_schedule.h"
#include "rows/plan.h"
#include "rows/problem.h"
#include "run/substitute.h"

#include <stdio.h>

enum {
    WARP = HEDDLE_WARP_THREADS,
    SUMS_PER_THREAD = 16, /* of the partial ones, when they are added up */
    SECTOR_FLOATS = 8,
};

static bool is_aligned(const hd_rows_tensors *t) {
    const void *const pointers[] = {t->source, t->residual, t->dy,     t->dsum,
                                    t->weight, t->bias,     t->result, t->sum};
    return hd_start_on_vectors(pointers, HD_COUNT(pointers));
}

static heddle_status schedule(const hd_rows_job *job, hd_rows_teams *t, hd_rows_parameters *p) {
    int clusters = 0;
    if (t->exchange == HD_ROWS_CLUSTER && t->resident) {
        HD_TRY(hd_cuda_resident_clusters(job->session, &t->launch, &clusters));
        clusters = (int)hd_max(clusters, 1);
    }
    if (job->tensors.residual) /* twice the rows would push each other out of L2 */
        t->lead_groups = 0;
    hd_rows_schedule(t, clusters, p);
    t->launch.blocks = p->groups * t->team_blocks;
    return HEDDLE_OK;
}

/* Leaves no more than a warp's worth of summaries for each row in the workspace. */
static heddle_status publish_summaries(const hd_rows_job *job, const hd_launch *launch,
                                       hd_rows_parameters *p) {
    p->exchange = HD_ROWS_PUBLISH;
    HD_TRY(hd_cuda_launch(job->session, launch, p));

    hd_launch merge = {.module = launch->module, .threads = HD_ROWS_HELPER_THREADS};
    snprintf(merge.kernel, sizeof merge.kernel, "%s_%s_merge",
             hd_is_norm(job->problem) ? "norm" : "softmax",
             hd_is_backward(job->problem) ? "backward" : "forward");
    for (; p->team_blocks > p->summary_stride * WARP; p->summary_stride *= WARP) {
        const int64_t warps =
            p->problem.outer * hd_divide_up(p->team_blocks, p->summary_stride * WARP);
        merge.blocks = hd_divide_up(warps * WARP, merge.threads);
        HD_TRY(hd_cuda_launch(job->session, &merge, p));
    }
    p->exchange = HD_ROWS_COLLECT;
    return HEDDLE_OK;
}

static heddle_status add_partial_sums(const hd_rows_job *job, const char *module,
                                      hd_rows_parameters *p) {
    hd_launch launch = {module, "norm_parameter_gradients", .threads = HD_ROWS_HELPER_THREADS};
    p->team_threads = 1;
    while ((int64_t)p->team_threads * SUMS_PER_THREAD < p->groups &&
           p->team_threads < launch.threads / SECTOR_FLOATS)
        p->team_threads *= 2;
    launch.blocks = hd_divide_up((p->tensors.dbias ? 2 : 1) * p->problem.width,
                                 launch.threads / p->team_threads);
    return hd_cuda_launch(job->session, &launch, p);
}

HD_DEFINE_RUN_SUBSTITUTE(hd_rows_job, hd_rows_method_of)

heddle_status hd_rows_run_teams(const hd_rows_job *job) {
    const hd_rows_candidate *plan = job->plan;
    hd_rows_teams teams = is_aligned(&job->tensors) ? plan->teams : plan->ragged_teams;
    hd_plan *substitute = NULL;
    HD_TRY(hd_find_substitute(&hd_rows_operation, job->problem, job->device, &teams.launch,
                              job->session, &substitute));
    if (substitute)
        return run_substitute(*job, substitute);
    hd_rows_parameters parameters = {.problem = *job->problem,
                                     .tensors = job->tensors,
                                     .exchange = teams.exchange,
                                     .team_threads = teams.team_threads,
                                     .team_blocks = teams.team_blocks,
                                     .vectors = teams.vectors,
                                     .inverse_width = 1 / (float)job->problem->width,
                                     .tile_rows = teams.tile_rows,
                                     .tile_vectors = teams.tile_vectors,
                                     .parameters_at = teams.parameters_at,
                                     .staging = teams.staging,
                                     .summary_stride = 1};
    HD_TRY(schedule(job, &teams, &parameters));
    if (job->workspace) {
        parameters.summaries = job->workspace + plan->summaries_at;
        parameters.partial_sums = (float *)(job->workspace + plan->partial_sums_at);
    }
    if (teams.exchange == HD_ROWS_GRID) /* see cuda/post.cuh */
        HD_CUDA_TRY(job->session->driver, cuMemsetD8Async, parameters.summaries, 0xFF,
                    (size_t)(job->problem->outer * teams.team_blocks) * HD_ROWS_SUMMARY_BYTES,
                    job->session->stream);
    if (teams.exchange == HD_ROWS_COLLECT)
        HD_TRY(publish_summaries(job, &teams.launch, &parameters));
    HD_TRY(hd_cuda_launch(job->session, &teams.launch, &parameters));
    if (job->tensors.dweight || job->tensors.dbias)
        HD_TRY(add_partial_sums(job, teams.launch.module, &parameters));
    return HEDDLE_OK;
}
