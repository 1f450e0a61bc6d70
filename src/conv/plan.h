/* A convolution's plan. */
#ifndef HD_CONV_PLAN_H
#define HD_CONV_PLAN_H

#include "conv/solver.h"
#include "tune/operation.h"

typedef struct {
    heddle_conv_problem problem;
    hd_target target;
} hd_conv_request;

struct heddle_conv_plan {
    hd_plan base;
    hd_conv_request request; /* its key in the cache */
    hd_conv conv;
    hd_target target; /* the request's, with fewer threads if the workspace cap needed that */
    hd_conv_candidate standard; /* see reproducible.h; its solver is NULL in other plans */
    hd_conv_candidate chosen;
    heddle_rival rivals[HD_CONV_MAX_SOLVERS];
};

/* Visits the candidates of the search's solver that the plan's options allow, whatever their
 * workspace, and returns NULL; or returns why there are none. */
const char *hd_conv_propose(const heddle_conv_plan *plan, const hd_conv_search *search);

extern const hd_operation hd_conv_operation;

heddle_status hd_conv_make_plan(hd_plan *base);

#endif
