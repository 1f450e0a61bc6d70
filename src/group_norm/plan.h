/* A group norm's plan. */
#ifndef HD_GROUP_NORM_PLAN_H
#define HD_GROUP_NORM_PLAN_H

#include "group_norm/solver.h"
#include "plan/plan.h"

struct heddle_group_norm_plan {
    hd_plan base;
    struct {
        heddle_group_norm_problem problem;
        hd_device device;
    } request; /* its key in the cache */
    hd_group_norm_candidate chosen;
};

extern const hd_operation hd_group_norm_operation;

#endif
