/* A batch norm's plan. */
#ifndef HD_BATCH_NORM_PLAN_H
#define HD_BATCH_NORM_PLAN_H

#include "batch_norm/solver.h"
#include "tune/operation.h"

enum {
    HD_BATCH_NORM_MAX_SOLVERS = 3
};

typedef struct {
    heddle_batch_norm_problem problem;
    hd_device device;
} hd_batch_norm_request;

struct heddle_batch_norm_plan {
    hd_plan base;
    hd_batch_norm_request request; /* its key in the cache */
    const hd_batch_norm_solver *solver;
    hd_batch_norm_candidate chosen;
    size_t rival_count;
    heddle_rival rivals[HD_BATCH_NORM_MAX_SOLVERS];
};

extern const hd_operation hd_batch_norm_operation;

heddle_status hd_batch_norm_make_plan(hd_plan *base);

/* A device's solvers, by index; NULL just past the last. */
const hd_batch_norm_solver *hd_batch_norm_solver_at(const hd_device *device, size_t index);

/* What the solvers are given: the plan's problem, but never one without channels. */
heddle_batch_norm_problem hd_batch_norm_planned_problem(const heddle_batch_norm_plan *plan);

#endif
