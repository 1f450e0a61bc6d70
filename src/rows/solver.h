/* Solvers for row operations. One turns a problem into a costed candidate or declines, and runs and
 * explains what it made. To add one, give it a row in a table of plan.c. */
#ifndef HD_ROWS_SOLVER_H
#define HD_ROWS_SOLVER_H

#include "cuda/session.h"
#include "heddle/post_ops.h"
#include "plan/solver.h"
#include "rows/cuda/parameters.h"

/* On a CPU, a task takes one segment of each row of one group. */
typedef struct {
    int workers;
    int64_t groups, segments;
    int64_t segment_width;
    int64_t tile_rows; /* that go through both passes together */
    bool stream;       /* the result is worth storing past the caches */
    bool overlap;      /* a tile may be summed up while the one before it is written */

    /* In the workspace: the weight and bias as floats, and each worker's tiles. */
    int64_t parameters_at, tiles_at, tile_bytes, worker_bytes;
} hd_rows_tasks;

/* On a GPU: see cuda/parameters.h. */
typedef struct {
    hd_launch launch;
    hd_rows_form form;
    hd_rows_exchange exchange;
    int team_threads, team_blocks, vectors;
    hd_rows_staging staging;
    int tile_rows, tile_vectors, parameters_at;
    bool resident; /* it has few groups, which stay until all rows are done */
    int64_t groups;
    int64_t lead_groups; /* unless it is 0, a group prefetches for the one so many after it */
    int group_unit; /* if teams take several rows, there must be a multiple of this many groups */
} hd_rows_teams;

/* What tuning asks of a GPU's solver. 0 leaves the choice to it. */
typedef struct {
    int loads_per_thread;
    int block_threads; /* of a block that has several rows, or part of one */
    int rows_in_turn;
} hd_rows_wishes;

typedef struct {
    HD_CANDIDATE;
    hd_rows_wishes wishes;
    int64_t scratch_bytes;
    int64_t summaries_at, partial_sums_at; /* in the workspace */
    union {
        hd_rows_tasks tasks;
        struct {
            hd_rows_teams teams, ragged_teams; /* the latter if a pointer is no multiple of 16 */
        };
    };
} hd_rows_candidate;

/* One run. */
typedef struct {
    const heddle_rows_problem *problem;
    const hd_device *device;
    const hd_rows_candidate *plan;
    hd_rows_tensors tensors;

    const heddle_context *context;
    char *workspace;
    hd_cuda_session *session; /* on a GPU */

    /* What a step of a sequence applies to its float32 result. */
    const heddle_post_op *activations;
    int64_t activation_count;
} hd_rows_job;

typedef struct {
    /* Fills in a candidate that has only its wishes and returns NULL, or returns why there is none.
     * No size is 0. */
    const char *(*propose)(const heddle_rows_problem *problem, const hd_device *device,
                           hd_rows_candidate *candidate);
    heddle_status (*run)(const hd_rows_job *job);
    void (*explain)(const heddle_rows_problem *problem, const hd_device *device,
                    const hd_rows_candidate *plan, heddle_explanation *explanation);
} hd_rows_method;

static inline const hd_rows_method *hd_rows_method_of(const hd_solver *solver) {
    return solver->method;
}

extern const hd_rows_method hd_rows_cpu_whole, hd_rows_cpu_split, hd_rows_cpu_strided;
extern const hd_rows_method hd_rows_gpu_warp, hd_rows_gpu_block, hd_rows_gpu_cluster,
    hd_rows_gpu_grid, hd_rows_gpu_split, hd_rows_gpu_strided;

/* What the CPU's solvers share: the cost on one thread of reading the inputs so many times, and a
 * section of the explanation. */
double hd_rows_cycles(const heddle_rows_problem *problem, const hd_target *target, int reads);
void hd_rows_explain_threads(const hd_rows_tasks *tasks, heddle_explanation *explanation);

/* Whether a CPU's tasks may have `stream` set. */
bool hd_rows_can_stream(const heddle_rows_problem *problem);

/* For a step of a sequence, which has no plan of its own. No size is 0. */
hd_rows_candidate hd_rows_cheapest_on_cpu(const heddle_rows_problem *problem,
                                          const hd_device *device);

heddle_status hd_rows_run_tasks(const hd_rows_job *job);
heddle_status hd_rows_run_teams(const hd_rows_job *job);

#endif
