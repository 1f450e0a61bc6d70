/* A convolution's plan. */
#ifndef HD_CONV_PLAN_H
#define HD_CONV_PLAN_H

#include "conv/exactness.h"
#include "conv/solver.h"
#include "conv/weight_form.h"
#include "plan/plan.h"

/* What the library itself may ask of a plan, beyond a caller's options. All zero asks nothing. */
typedef struct {
    int64_t untuned;        /* no saved plan applies: set by hd_conv_narrow() */
    hd_exactness exactness; /* unless the values are ordinary, only exact solvers are heard */
    hd_solver_set unheard;  /* nor are these */
    hd_form_set forms;      /* unless it is empty, the weights must have one of these */
} hd_conv_narrowing;

typedef struct {
    heddle_conv_problem problem;
    hd_device device;
    hd_conv_narrowing narrowing;
    hd_conv_pitches pitches;
} hd_conv_request;

struct heddle_conv_plan {
    hd_plan base;
    hd_conv_request request; /* its key in the cache */
    hd_conv_problem problem;
    hd_conv conv;
    hd_target target; /* the request's, with fewer threads if the workspace cap needed that */
    union {
        hd_conv_candidate standard;   /* see reproducible.h; its solver is NULL in other plans */
        hd_conv_candidate misaligned; /* on a GPU: for tensors without the chosen one's alignment */
    };
    hd_conv_candidate chosen;
    double form_cycles[HD_FORMS]; /* of each form's best eligible candidate; 0 if it has none */

    /* "auto" may choose a solver that is not exact, so masks and counters need the exact twin. The
     * plan lacks one if none fits the caps on memory. */
    bool needs_twin;

    hd_gpu_layer layer; /* on a GPU */
};

extern const hd_operation hd_conv_operation;

/* Those of its hd_operation. */
heddle_status hd_conv_make_plan(hd_plan *base);
const char *hd_conv_propose(hd_search *search);
void hd_conv_explain_problem(const hd_plan *base, heddle_explanation *explanation);
void hd_conv_explain_choice(const hd_plan *base, heddle_explanation *explanation);

/* The cost model's plan for a request with another narrowing, from the cache if it is there. */
heddle_status hd_conv_narrow(const hd_conv_request *request, hd_conv_narrowing narrowing,
                             heddle_conv_plan **plan);

/* A plan like `dense` for tensors with these pitches. If `dense` was tuned, it keeps its form. */
heddle_status hd_conv_plan_pitched(const heddle_conv_plan *dense, hd_conv_pitches pitches,
                                   heddle_conv_plan **plan);

/* A plan for a problem in its general form. It is the cost model's, and
 * is not cached. It has no twin: whoever has the whole tensors judges their values, and narrows it.
 */
heddle_status hd_conv_plan_general(const hd_conv_problem *problem, const hd_device *device,
                                   hd_conv_narrowing narrowing, heddle_conv_plan **plan);

/* The same for a reduction's term. If no candidate fits the cap on the workspace, it takes one with
 * the least, so that its parent can say how much would do. */
heddle_status hd_conv_plan_child(const hd_conv *conv, const hd_device *device,
                                 hd_conv_narrowing narrowing, heddle_conv_plan **plan);

/* Runs a plan for a batch that is not empty, with no checks. The job has the tensors, the context
 * and the workspace, and perhaps a `conv`. `weights` are packed if the problem says so; backward
 * weights has none. */
void hd_conv_run_job(const heddle_conv_plan *plan, const float *weights, hd_conv_job job);

/* heddle_conv_run_tensors() for a context that has been taken in, and arguments that are known to
 * be right. Those that the plan does not read are NULL. */
heddle_status hd_conv_run_trusted(const heddle_conv_plan *plan, const heddle_conv_tensors *args,
                                  const heddle_context *context);

/* For the short forms of the public calls. The message names the `general` one. */
heddle_status hd_conv_check_float32(const heddle_conv_plan *plan, const char *general);

/* Whether what runs depends on the values. */
static inline bool hd_conv_judges_values(const heddle_conv_plan *plan) {
    return plan->needs_twin && !plan->chosen.solver->exact;
}

/* NULL if it has none. */
static inline const heddle_conv_plan *hd_conv_twin(const heddle_conv_plan *plan) {
    const hd_children *twin = plan->base.exact_twin;
    return twin ? (const heddle_conv_plan *)twin->child.plan : NULL;
}

/* Replaces `*plan` by its twin if the values need that: the plan to run, pack for and log. It
 * allocates nothing. */
heddle_status hd_conv_plan_for_values(hd_exactness exactness, const heddle_conv_plan **plan);

#endif
