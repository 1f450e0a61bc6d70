/* A row operation's plan. */
#ifndef HD_ROWS_PLAN_H
#define HD_ROWS_PLAN_H

#include "plan/plan.h"
#include "rows/solver.h"

typedef struct {
    heddle_rows_problem problem;
    hd_device device;
} hd_rows_request;

struct heddle_rows_plan {
    hd_plan base;
    hd_rows_request request; /* its key in the cache */
    hd_rows_candidate chosen;
};

extern const hd_operation hd_rows_operation;

/* What solvers are given: an empty problem is never run, and is planned as one element. */
heddle_rows_problem hd_rows_planned_problem(const hd_plan *base);

/* Those of its hd_operation. */
hd_solvers hd_rows_solvers(const hd_plan *base);
const char *hd_rows_propose(hd_search *search);
void hd_rows_explain_problem(const hd_plan *base, heddle_explanation *explanation);
void hd_rows_explain_choice(const hd_plan *base, heddle_explanation *explanation);
bool hd_rows_was_offered(const hd_plan *base, const hd_words *choice);

#endif
