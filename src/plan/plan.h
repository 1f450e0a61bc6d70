/* The plan of any operation: making one, sharing it, and reading it. */
#ifndef HD_PLAN_PLAN_H
#define HD_PLAN_PLAN_H

#include "plan/cache.h"
#include "plan/operation.h"

#include <stdatomic.h>

/* What is known of a saved plan beyond its choice. */
typedef struct {
    const char *path; /* of its file, for as long as the process lasts; or NULL */
    int64_t line;
    int64_t nanoseconds;       /* of a run */
    int64_t model_nanoseconds; /* of one as the cost model would have it */
    bool fresh;                /* this process has measured it */
    bool migrated;             /* its choice is no longer offered, and the nearest one stands in */
} hd_provenance;

/* Every operation's plan begins with this. It is freed when its last holder releases it. */
struct hd_plan {
    hd_cache_entry cached;
    atomic_long holders;

    const hd_operation *operation;
    int threads; /* the request's, or fewer if the cap on the workspace needed that */
    heddle_rival rivals[HD_MAX_SOLVERS]; /* each solver's best, by the cost model */

    /* A plan is made before its values are seen. This child, if there is one, runs in its place
     * where the values need an exact solver and the chosen one is not. */
    hd_children *exact_twin;

    enum {
        HD_MODELLED,
        HD_TUNED,
        HD_ENTRY_REFUSED, /* modelled, as its saved plan is none of its candidates */
    } origin;
    hd_provenance saved;
};

/* ---- Making ---- */

/* An operation's public _plan_create(). `plan` points to its pointer to the plan, which comes from
 * the cache, a saved plan, tuning or the cost model. It is NULL after a failure. */
heddle_status hd_plan_create(const hd_operation *operation, const void *problem,
                             const heddle_plan_options *options, void *plan);

/* The same for a request of the library's own making, such as a child's: from the cache or the cost
 * model alone. Its bytes must differ from those of every caller's request. */
heddle_status hd_plan_model(const hd_operation *operation, const void *request, void *plan);

/* A plan that has only its request, and that the caller holds. */
heddle_status hd_plan_allocate(const hd_operation *operation, const void *request, hd_plan **plan);

/* Asks each solver that the options allow, and gives the plan the cheapest candidate that fits the
 * cap on the workspace. If there is none, the message says why. */
heddle_status hd_choose(hd_plan *plan);

/* After that has failed: the least cap on the workspace that would do, or SIZE_MAX if none would.
 */
size_t hd_least_workspace(const hd_plan *plan);

/* Fails, and lists the solvers' names, if the target's algorithm is none of them. */
heddle_status hd_check_algorithm(const hd_target *target, hd_solvers solvers);

/* Makes one of its candidates the plan's choice, with workspace enough for its exact twin too. */
void hd_plan_take(hd_plan *plan, const hd_candidate *candidate);

/* Visits a changed copy of the plan for each candidate that its options allow, its own included.
 * The copy lasts only until `visit` returns: hd_plan_assign() keeps it. */
typedef void hd_plan_visitor(void *visitor, const hd_plan *candidate);
heddle_status hd_visit_candidates(const hd_plan *plan, hd_plan_visitor *visit, void *visitor);

/* ---- Sharing ---- */

hd_plan *hd_plan_hold(const hd_plan *plan);
void hd_plan_release(hd_plan *plan); /* which may be NULL */

/* Overwrites a plan of the same operation that nobody else holds. */
void hd_plan_assign(hd_plan *plan, const hd_plan *other);

/* ---- Reading ---- */

static inline const void *hd_problem_of(const hd_plan *plan) {
    return (const char *)plan + plan->operation->layout.request_at;
}

static inline const hd_device *hd_device_of(const hd_plan *plan) {
    return (const hd_device *)((const char *)plan + plan->operation->layout.device_at);
}

static inline const hd_target *hd_target_of(const hd_plan *plan) {
    return &hd_device_of(plan)->target;
}

/* NULL if the plan is for a CPU. */
static inline const heddle_gpu *hd_gpu_of(const hd_plan *plan) {
    return hd_device_of(plan)->on_gpu ? &hd_device_of(plan)->gpu : NULL;
}

/* The request's device, with the plan's threads. */
hd_device hd_planned_device(const hd_plan *plan);

static inline const hd_candidate *hd_chosen(const hd_plan *plan) {
    return (const hd_candidate *)((const char *)plan + plan->operation->layout.chosen_at);
}

/* Its algorithm and its settings, such as "whole workers=2 stream=0". */
hd_words hd_choice_of(const hd_plan *plan);

/* The public calls of these names. They take NULL as those do. */
const char *hd_plan_algorithm(const hd_plan *plan);
size_t hd_plan_workspace_bytes(const hd_plan *plan);
heddle_status hd_plan_explain(const hd_plan *plan, heddle_explanation **explanation);

#endif
