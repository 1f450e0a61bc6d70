/* The launches of a run on contiguous rows. */
#include "rows/problem.h"
#include "rows/solver.h"

#include <stdio.h>

enum {
    WARP = HEDDLE_WARP_THREADS,
    SUMS_PER_THREAD = 8, /* of the partial ones, when they are added up */
    SECTOR_FLOATS = 8,
};

static bool is_aligned(const hd_rows_tensors *t) {
    const void *const pointers[] = {t->source, t->residual, t->dy,     t->dsum,
                                    t->weight, t->bias,     t->result, t->sum};
    return hd_start_on_vectors(pointers, HD_COUNT(pointers));
}

static heddle_status fit_clusters(const hd_rows_job *job, hd_rows_teams *teams) {
    int resident = 0;
    HD_TRY(hd_cuda_resident_clusters(job->session, &teams->launch, &resident));
    hd_rows_fill_waves(teams, hd_max(resident, 1));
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

heddle_status hd_rows_run_teams(const hd_rows_job *job) {
    const hd_rows_candidate *plan = job->plan;
    hd_rows_teams teams = is_aligned(&job->tensors) ? plan->teams : plan->ragged_teams;
    if (teams.exchange == HD_ROWS_CLUSTER && teams.resident)
        HD_TRY(fit_clusters(job, &teams));
    hd_rows_parameters parameters = {.problem = *job->problem,
                                     .tensors = job->tensors,
                                     .exchange = teams.exchange,
                                     .team_threads = teams.team_threads,
                                     .team_blocks = teams.team_blocks,
                                     .vectors = teams.vectors,
                                     .staged = teams.staged,
                                     .summary_stride = 1,
                                     .groups = teams.groups};
    if (job->workspace) {
        parameters.summaries = job->workspace + plan->summaries_at;
        parameters.partial_sums = (float *)(job->workspace + plan->partial_sums_at);
    }
    if (teams.exchange == HD_ROWS_COLLECT)
        HD_TRY(publish_summaries(job, &teams.launch, &parameters));
    HD_TRY(hd_cuda_launch(job->session, &teams.launch, &parameters));
    if (job->tensors.dweight || job->tensors.dbias)
        HD_TRY(add_partial_sums(job, teams.launch.module, &parameters));
    return HEDDLE_OK;
}
