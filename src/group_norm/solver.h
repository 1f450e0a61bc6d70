/* Group norm's solvers. On a CPU, a sample is a batch norm of its own, whose channels pool their
 * statistics by groups. So it is cut into the same slabs, and goes through the same kernels: a
 * sweep that sums, a little arithmetic, and a sweep that writes. A *round* takes some of a sample's
 * groups through all three. */
#ifndef HD_GROUP_NORM_SOLVER_H
#define HD_GROUP_NORM_SOLVER_H

#include "batch_norm/slabs.h"
#include "group_norm/cuda/parameters.h"
#include "group_norm/problem.h"
#include "plan/solver.h"

/* ---- On a CPU ---- */

typedef struct {
    HD_CANDIDATE;
    hd_slabs slabs; /* of one sample */
    int64_t summed; /* its channels; or its groups, where each is one run and can be summed so */
    int64_t sample_rounds; /* 1 unless the channels are first */
    bool private_rounds;   /* a round is one task; otherwise all workers share each round */
    int workers;
    int64_t round_bytes; /* that its second sweep reads again */
    bool stream;         /* the result is worth storing past the caches */

    /* In the workspace: what a round keeps, for each worker if rounds are private. And in the
     * backward pass, each sample's share of dweight and dbias. */
    int64_t kept_bytes, partials_at, totals_at, coefficients_at;
    int64_t partial_columns, coefficient_floats, period;
    int64_t shares_at, scratch_bytes;
} hd_group_norm_candidate;

/* A solver's method fills in a zeroed candidate. No size is 0. */
typedef struct {
    void (*propose)(const heddle_group_norm_problem *problem, const hd_target *target,
                    hd_group_norm_candidate *candidate);
} hd_group_norm_method;

extern const hd_group_norm_method hd_group_norm_private, hd_group_norm_shared;

/* For a step of a sequence, which has no plan of its own. */
hd_group_norm_candidate hd_group_norm_cheapest(const heddle_group_norm_problem *problem,
                                               const hd_target *target);

/* One run. A sample is a matrix, whose rows are its pixels, or its channels if those are first. */
typedef struct {
    const heddle_group_norm_problem *problem;
    heddle_isa isa;
    const hd_group_norm_candidate *plan;
    const heddle_group_norm_args *args;
    /* From one row to the next. Only forward may pixels have gaps, and in x only without a fold. */
    int64_t x_pitch, result_pitch;
    const heddle_context *context;
    char *workspace;
} hd_group_norm_job;

void hd_group_norm_run_rounds(const hd_group_norm_job *job);

/* ---- On a GPU ---- */

typedef struct {
    hd_launch launch;
    hd_tiles tiles;
    double cycles;
    int64_t posts_bytes, shares_at; /* in the workspace, which the posts begin */
} hd_group_norm_launch;

typedef struct {
    HD_CANDIDATE;
    hd_group_norm_launch launch, misaligned_launch; /* if a tensor is no multiple of 16 */
} hd_group_norm_gpu_candidate;

/* What a solver offers, and a plan keeps. */
typedef union {
    hd_group_norm_candidate cpu;
    hd_group_norm_gpu_candidate gpu;
} hd_group_norm_choice;

/* The solver's variant is its hd_team_kind. No size is 0. */
const char *hd_group_norm_propose_tiles(const hd_search *search,
                                        const heddle_group_norm_problem *problem);
void hd_group_norm_explain_tiles(const heddle_group_norm_problem *problem, const heddle_gpu *gpu,
                                 const hd_group_norm_launch *launch,
                                 heddle_explanation *explanation);

#endif
