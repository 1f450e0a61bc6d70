/* Planning: every solver proposes, and the cheapest eligible candidate wins. */
#include "conv/plan.h"

#include "conv/problem.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char not_asked_for[] = "another algorithm was asked for";
static const char over_the_cap[] = "needs more workspace than allowed";

typedef struct {
    size_t max_workspace_bytes;
    int64_t least_workspace_bytes; /* of any candidate so far */
    hd_conv_candidate best;        /* of the present solver; none while its solver is NULL */
} contest;

static void keep_cheapest(void *visitor, const hd_conv_candidate *candidate) {
    contest *so_far = visitor;
    so_far->least_workspace_bytes =
        hd_min(so_far->least_workspace_bytes, candidate->workspace_bytes);
    if (candidate->workspace_bytes < HD_HUGE &&
        (size_t)candidate->workspace_bytes <= so_far->max_workspace_bytes &&
        (!so_far->best.solver || candidate->cycles < so_far->best.cycles))
        so_far->best = *candidate;
}

/* Fills in the plan's rivals and its choice, if there is one. Returns the least workspace that any
 * candidate needs. */
static int64_t hear_solvers(heddle_conv_plan *plan) {
    contest so_far = {plan->target.max_workspace_bytes, HD_HUGE, {0}};
    hd_conv_search search = {&plan->conv, &plan->target, NULL, keep_cheapest, &so_far};
    heddle_rival *winner = NULL;
    plan->rival_count = 0;
    while ((search.solver = hd_conv_solver_at(plan->conv.pass, plan->rival_count))) {
        heddle_rival *rival = &plan->rivals[plan->rival_count++];
        so_far.best.solver = NULL;
        const char *declined = hd_target_allows(&plan->target, search.solver->name)
                                   ? search.solver->method->propose(&search)
                                   : not_asked_for;
        *rival = (heddle_rival){.algorithm = search.solver->name, .declined = declined};
        if (!so_far.best.solver) {
            rival->declined = declined ? declined : over_the_cap;
            continue;
        }
        rival->cycles = so_far.best.cycles;
        rival->workspace_bytes = (size_t)so_far.best.workspace_bytes;
        if (!winner || rival->cycles < winner->cycles) {
            winner = rival;
            plan->chosen = so_far.best;
        }
    }
    if (winner)
        winner->chosen = true;
    return so_far.least_workspace_bytes;
}

static heddle_status fail_without_choice(const heddle_conv_plan *plan, int64_t least_workspace) {
    if (least_workspace < HD_HUGE)
        return HD_FAIL(HEDDLE_UNSUPPORTED,
                       "max_workspace_bytes is %zu, but the least workspace that will do is "
                       "%" PRId64 " bytes",
                       plan->target.max_workspace_bytes, least_workspace);
    char names[HD_MESSAGE_BYTES] = "";
    for (const heddle_rival *rival = plan->rivals; rival < plan->rivals + plan->rival_count;
         rival++) {
        if (rival->declined != not_asked_for)
            return HD_FAIL(HEDDLE_UNSUPPORTED, "%s cannot run this problem: %s", rival->algorithm,
                           rival->declined);
        const size_t length = strlen(names);
        snprintf(names + length, sizeof names - length, ", %s", rival->algorithm);
    }
    return HD_FAIL(HEDDLE_INVALID,
                   "algorithm is \"%s\", but must be one of these or their first words: auto%s",
                   plan->target.algorithm, names);
}

static heddle_status choose(heddle_conv_plan *plan) {
    plan->conv = hd_conv_geometry(&plan->request.problem);
    plan->conv.batch = hd_max(plan->conv.batch, 1); /* an empty batch is planned, but never run */
    plan->target = plan->request.target;
    for (;;) {
        const int64_t least_workspace = hear_solvers(plan);
        if (plan->chosen.solver)
            return HEDDLE_OK;
        if (plan->target.threads == 1)
            return fail_without_choice(plan, least_workspace);
        hd_target_set_threads(&plan->target, plan->target.threads / 2);
    }
}

heddle_status heddle_conv_plan_create(const heddle_conv_problem *problem,
                                      const heddle_plan_options *options, heddle_conv_plan **plan) {
    HD_REQUIRE(plan);
    *plan = NULL;
    hd_conv_request request;
    HD_TRY(hd_conv_import_problem(problem, &request.problem));
    HD_TRY(hd_target_from_options(options, &request.target));
    *plan = (heddle_conv_plan *)hd_cache_find(&request, sizeof request);
    if (*plan)
        return HEDDLE_OK;

    heddle_conv_plan *made = calloc(1, sizeof *made);
    if (!made)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate a plan");
    memcpy(&made->request, &request, sizeof request);
    const heddle_status status = choose(made);
    if (status != HEDDLE_OK) {
        free(made);
        return status;
    }
    hd_cache_add(&made->cached, sizeof *made, &made->request, sizeof request);
    *plan = made;
    return HEDDLE_OK;
}

void heddle_conv_plan_free(heddle_conv_plan *plan) {
    hd_cache_release((hd_cached *)plan);
}

const char *heddle_conv_plan_algorithm(const heddle_conv_plan *plan) {
    return plan ? plan->chosen.solver->name : NULL;
}

size_t heddle_conv_plan_workspace_bytes(const heddle_conv_plan *plan) {
    return plan ? (size_t)plan->chosen.workspace_bytes : 0;
}
