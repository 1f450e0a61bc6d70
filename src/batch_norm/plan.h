/* A batch norm's plan. */
#ifndef HD_BATCH_NORM_PLAN_H
#define HD_BATCH_NORM_PLAN_H

#include "batch_norm/solver.h"
#include "plan/cache.h"

enum {
    HD_BATCH_NORM_MAX_SOLVERS = 3
};

typedef struct {
    char operation[16]; /* tells it from the keys of other operations */
    heddle_batch_norm_problem problem;
    hd_device device;
} hd_batch_norm_request;

struct heddle_batch_norm_plan {
    hd_cached cached;
    hd_batch_norm_request request; /* its key in the cache */
    const hd_batch_norm_solver *solver;
    hd_batch_norm_candidate chosen;
    size_t rival_count;
    heddle_rival rivals[HD_BATCH_NORM_MAX_SOLVERS];
};

#endif
