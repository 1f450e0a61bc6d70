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
    heddle_rival rivals[HD_BATCH_NORM_MAX_SOLVERS];
};

extern const hd_operation hd_batch_norm_operation;

bool hd_batch_norm_propose(hd_plan *base, const hd_device *device, size_t index, const void *wishes,
                           heddle_rival *rival);

#endif
