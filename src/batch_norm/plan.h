/* A batch norm's plan. */
#ifndef HD_BATCH_NORM_PLAN_H
#define HD_BATCH_NORM_PLAN_H

#include "batch_norm/solver.h"
#include "plan/plan.h"

typedef struct {
    heddle_batch_norm_problem problem;
    hd_device device;
} hd_batch_norm_request;

struct heddle_batch_norm_plan {
    hd_plan base;
    hd_batch_norm_request request; /* its key in the cache */
    hd_batch_norm_candidate chosen;
};

extern const hd_operation hd_batch_norm_operation;

/* Those of its hd_operation. */
hd_solvers hd_batch_norm_solvers(const hd_plan *base);
const char *hd_batch_norm_propose(hd_search *search);
void hd_batch_norm_explain_problem(const hd_plan *base, heddle_explanation *explanation);
void hd_batch_norm_explain_choice(const hd_plan *base, heddle_explanation *explanation);

/* Offers the candidate that the search's solver makes of one set of wishes, or declines. */
const char *hd_batch_norm_propose_as(const hd_search *search, hd_batch_norm_wishes wishes);

#endif
