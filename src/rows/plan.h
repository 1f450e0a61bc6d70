/* A row operation's plan. */
#ifndef HD_ROWS_PLAN_H
#define HD_ROWS_PLAN_H

#include "plan/cache.h"
#include "rows/solver.h"

enum {
    HD_ROWS_MAX_SOLVERS = 5
};

typedef struct {
    heddle_rows_problem problem;
    hd_device device;
} hd_rows_request;

struct heddle_rows_plan {
    hd_cached cached;
    hd_rows_request request; /* its key in the cache */
    const hd_rows_solver *solver;
    hd_rows_candidate chosen;
    size_t rival_count;
    heddle_rival rivals[HD_ROWS_MAX_SOLVERS];
};

#endif
