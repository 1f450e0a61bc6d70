/* A row operation's plan. */
#ifndef HD_ROWS_PLAN_H
#define HD_ROWS_PLAN_H

#include "rows/solver.h"
#include "tune/operation.h"

enum {
    HD_ROWS_MAX_SOLVERS = 5
};

typedef struct {
    heddle_rows_problem problem;
    hd_device device;
} hd_rows_request;

struct heddle_rows_plan {
    hd_plan base;
    hd_rows_request request; /* its key in the cache */
    const hd_rows_solver *solver;
    hd_rows_candidate chosen;
    size_t rival_count;
    heddle_rival rivals[HD_ROWS_MAX_SOLVERS];
};

extern const hd_operation hd_rows_operation;

heddle_status hd_rows_make_plan(hd_plan *base);

/* A device's solvers, by index; NULL just past the last. */
const hd_rows_solver *hd_rows_solver_at(const hd_device *device, size_t index);

/* What the solvers are given: the plan's problem, but never an empty one. */
heddle_rows_problem hd_rows_planned_problem(const heddle_rows_plan *plan);

#endif
