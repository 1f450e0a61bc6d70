/* A group norm's plan. */
#ifndef HD_GROUP_NORM_PLAN_H
#define HD_GROUP_NORM_PLAN_H

#include "cuda/session.h"
#include "group_norm/solver.h"
#include "plan/plan.h"

struct heddle_group_norm_plan {
    hd_plan base;
    struct {
        heddle_group_norm_problem problem;
        hd_device device;
    } request; /* its key in the cache */
    hd_group_norm_choice chosen;
};

extern const hd_operation hd_group_norm_operation;

/* For arguments that have been checked, and a problem that is not empty. */
heddle_status hd_group_norm_run_tiles(const heddle_group_norm_plan *plan,
                                      const heddle_group_norm_args *args, hd_cuda_session *session);

#endif
