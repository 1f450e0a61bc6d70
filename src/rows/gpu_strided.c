/* The GPU's solver for a softmax along an axis that is not the last. */
#include "rows/problem.h"
#include "rows/solver.h"

#include <stdio.h>

enum {
    THREADS = HD_ROWS_HELPER_THREADS,
    SECTOR_BYTES = 32,
    ELEMENTS_PER_THREAD = 16,
};

static const char *propose(const heddle_rows_problem *problem, const hd_device *device,
                           hd_rows_candidate *candidate) {
    if (problem->inner == 1)
        return "rows are contiguous";
    hd_rows_teams *t = &candidate->teams;
    hd_launch *launch = &t->launch;
    *launch = (hd_launch){.module = "rows/cuda/strided.cu",
                          .registers = HD_ROWS_STRIDED_REGISTERS,
                          .static_shared_bytes = THREADS * sizeof(float),
                          .threads = THREADS};
    snprintf(launch->kernel, sizeof launch->kernel, "softmax_%s_%s_strided",
             hd_is_backward(problem) ? "backward" : "forward", heddle_dtype_name(problem->dtype));
    const int64_t wave = hd_resident_blocks(&device->gpu, launch),
                  rows = problem->outer * problem->inner;
    if (!wave)
        return "its block does not fit on an SM";

    /* A block keeps a warp's worth of neighbouring rows; a sector's worth if blocks are scarce. */
    const int64_t neighbours = rows >= wave * HEDDLE_WARP_THREADS
                                   ? HEDDLE_WARP_THREADS
                                   : SECTOR_BYTES / hd_element_bytes(problem);
    t->team_threads = 1;
    while ((int64_t)t->team_threads * ELEMENTS_PER_THREAD < problem->width &&
           THREADS / t->team_threads / 2 >= hd_min(neighbours, problem->inner))
        t->team_threads *= 2;
    launch->blocks =
        hd_min(hd_divide_up(rows, THREADS / t->team_threads), device->gpu.blocks_per_grid);
    candidate->cycles = hd_launch_cycles(&device->gpu, launch, (double)hd_rows_traffic(problem, 2));
    return NULL;
}

static heddle_status run(const hd_rows_job *job) {
    hd_rows_parameters parameters = {*job->problem, job->tensors,
                                     .team_threads = job->plan->teams.team_threads};
    return hd_cuda_launch(job->session, &job->plan->teams.launch, &parameters);
}

static void explain(const heddle_rows_problem *problem, const hd_device *device,
                    const hd_rows_candidate *plan, heddle_explanation *explanation) {
    hd_explain_section(explanation, "rows");
    hd_explain_noted(explanation, "load_bytes", hd_element_bytes(problem), "coalesced across rows");
    hd_explain_value(explanation, "threads_per_row", plan->teams.team_threads);
    hd_explain_value(explanation, "rows_per_block", THREADS / plan->teams.team_threads);
    hd_explain_value(explanation, "reads_of_the_input", 2);
    hd_explain_launch(explanation, &device->gpu, &plan->teams.launch);
}

const hd_rows_method hd_rows_gpu_strided = {propose, run, explain};
