/* Solvers for row operations. One turns a problem into a costed candidate or declines, and runs and
 * explains what it made. To add one, give it a row in a table of plan.c. */
#ifndef HD_ROWS_SOLVER_H
#define HD_ROWS_SOLVER_H

#include "cuda/session.h"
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
    bool staged;
    bool resident; /* it has few groups, which stay until all rows are done */
    int64_t groups, most_groups;
    int group_unit; /* if teams take several rows, there must be a multiple of this many groups */
} hd_rows_teams;

/* What tuning asks of a GPU's solver. 0 leaves the choice to it. */
typedef struct {
    int loads_per_thread;
    int block_threads; /* of a block that has several rows, or part of one */
    int rows_in_turn;
} hd_rows_wishes;

typedef struct {
    hd_rows_wishes wishes;
    double cycles;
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
    const hd_cuda_session *session; /* on a GPU */
} hd_rows_job;

typedef struct {
    const char *name;

    /* Fills in a candidate that has only its wishes and returns NULL, or returns why there is none.
     * No size is 0. */
    const char *(*propose)(const heddle_rows_problem *problem, const hd_device *device,
                           hd_rows_candidate *candidate);
    heddle_status (*run)(const hd_rows_job *job);
    void (*explain)(const heddle_rows_problem *problem, const hd_device *device,
                    const hd_rows_candidate *plan, heddle_explanation *explanation);
} hd_rows_solver;

extern const hd_rows_solver hd_rows_cpu_whole, hd_rows_cpu_split, hd_rows_cpu_strided;
extern const hd_rows_solver hd_rows_gpu_warp, hd_rows_gpu_block, hd_rows_gpu_cluster,
    hd_rows_gpu_split, hd_rows_gpu_strided;

/* What the CPU's solvers share: the cost on one thread of reading the inputs so many times, and a
 * section of the explanation. */
double hd_rows_cycles(const heddle_rows_problem *problem, const hd_target *target, int reads);
void hd_rows_explain_threads(const hd_rows_tasks *tasks, heddle_explanation *explanation);

/* Whether a CPU's tasks may have `stream` set. */
bool hd_rows_can_stream(const heddle_rows_problem *problem);

/* Sets the groups of resident teams, for a GPU that holds `resident` groups at once. */
void hd_rows_fill_waves(hd_rows_teams *teams, int64_t resident);

heddle_status hd_rows_run_tasks(const hd_rows_job *job);
heddle_status hd_rows_run_teams(const hd_rows_job *job);

#endif
