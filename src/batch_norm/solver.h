/* Solvers for batch norm. One turns a problem into a costed candidate or declines, and runs and
 * explains what it made. To add one, give it a row in a table of plan.c. */
#ifndef HD_BATCH_NORM_SOLVER_H
#define HD_BATCH_NORM_SOLVER_H

#include "batch_norm/cuda/parameters.h"
#include "batch_norm/problem.h"
#include "batch_norm/slabs.h"
#include "cuda/session.h"
#include "heddle/balance.h"
#include "plan/solver.h"

/* On a CPU, blocks of channels go through both sweeps in rounds. */
typedef struct {
    hd_slabs slabs;
    int workers;
    int64_t block_channels, blocks, rounds;
    bool private_rounds; /* a round is one task; otherwise all workers share each round */
    heddle_extent parts; /* of a shared round */
    int64_t round_bytes; /* that its second sweep reads again */
    int64_t ahead;       /* see hd_sweep */
    bool interleaved;    /* likewise */
    bool stream;         /* the result is worth storing past the caches */

    /* In the workspace: the sums of a round's slabs, for each worker if rounds are private. */
    int64_t partials_at, partial_columns, partial_floats;
    int64_t coefficients_at, coefficient_floats, period;
} hd_batch_norm_rounds;

typedef struct {
    hd_launch launch;
    hd_strips strips;
    double cycles, kept;
} hd_batch_norm_launch;

/* What tuning asks of a solver. Zeros leave the choice to it. */
typedef struct {
    int run_bytes; /* that a block or group of channels has in each row, at least */
    int threads;   /* in a GPU's block */
} hd_batch_norm_wishes;

typedef struct {
    HD_CANDIDATE;
    hd_batch_norm_wishes wishes;
    int64_t scratch_bytes;
    double kept; /* the share of its inputs that the second sweep should find in a cache */
    union {
        hd_batch_norm_rounds rounds;
        struct {
            hd_batch_norm_launch launch, misaligned_launch; /* if a tensor is no multiple of 16 */
        };
    };
} hd_batch_norm_candidate;

/* One run. */
typedef struct {
    const heddle_batch_norm_problem *problem;
    const hd_device *device;
    const hd_batch_norm_candidate *plan;
    const heddle_batch_norm_args *args;
    hd_sweeps sweeps; /* those of the pass that these arguments need */
    const heddle_context *context;
    char *workspace;
    hd_cuda_session *session; /* on a GPU */
} hd_batch_norm_job;

typedef struct {
    /* Fills in a candidate that has only its wishes and returns NULL, or returns why there is none.
     * There is at least one channel, but it may have no values. */
    const char *(*propose)(const heddle_batch_norm_problem *problem, const hd_device *device,
                           hd_batch_norm_candidate *candidate);
    heddle_status (*run)(const hd_batch_norm_job *job);
    void (*explain)(const heddle_batch_norm_problem *problem, const hd_device *device,
                    const hd_batch_norm_candidate *plan, heddle_explanation *explanation);
} hd_batch_norm_method;

static inline const hd_batch_norm_method *hd_batch_norm_method_of(const hd_solver *solver) {
    return solver->method;
}

extern const hd_batch_norm_method hd_batch_norm_private, hd_batch_norm_shared,
    hd_batch_norm_unbalanced;
extern const hd_batch_norm_method hd_batch_norm_block, hd_batch_norm_grid;

heddle_status hd_batch_norm_run_rounds(const hd_batch_norm_job *job);
heddle_status hd_batch_norm_run_strips(const hd_batch_norm_job *job);

#endif
