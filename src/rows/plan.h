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
    heddle_rival rivals[HD_ROWS_MAX_SOLVERS];
};

extern const hd_operation hd_rows_operation;

bool hd_rows_propose(hd_plan *base, const hd_device *device, size_t index, const void *wishes,
                     heddle_rival *rival);

#endif
