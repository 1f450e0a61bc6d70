/* Planning: every solver proposes, and the cheapest eligible candidate wins. */
#include "conv/plan.h"

#include "conv/problem.h"
#include "conv/reproducible.h"
#include "plan/choice.h"

/* The best candidate of one solver so far; none while its `solver` is NULL. */
typedef struct {
    size_t max_workspace_bytes;
    hd_conv_candidate best;
} contest;

/* Waking threads sometimes takes far longer than usual, so they must promise a clear gain. */
static double risky_cycles(const hd_conv_candidate *candidate) {
    return candidate->cycles * (candidate->workers > 1 ? 1.1 : 1);
}

/* Within the cap the cheaper wins, and past it the smaller: an error can then name the least. */
static void keep_best(void *visitor, const hd_conv_candidate *candidate) {
    contest *so_far = visitor;
    const bool both_fit =
        (size_t)hd_max(candidate->workspace_bytes, so_far->best.workspace_bytes) <=
        so_far->max_workspace_bytes;
    if (!so_far->best.solver ||
        (both_fit ? risky_cycles(candidate) < risky_cycles(&so_far->best)
                  : candidate->workspace_bytes < so_far->best.workspace_bytes))
        so_far->best = *candidate;
}

const char *hd_conv_propose(const heddle_conv_plan *plan, const hd_conv_search *search) {
    if (!hd_target_allows(search->target, search->solver->name))
        return "another algorithm was asked for";
    return plan->standard.solver ? hd_conv_propose_like(search, &plan->standard)
                                 : search->solver->method->propose(search);
}

static heddle_status hear_solvers(heddle_conv_plan *plan) {
    contest contests[HD_CONV_MAX_SOLVERS];
    hd_conv_search search = {.conv = &plan->conv, .target = &plan->target, .visit = keep_best};
    size_t count = 0, chosen = 0;
    for (; (search.solver = hd_conv_solver_at(plan->conv.pass, count)); count++) {
        contest *own = search.visitor = &contests[count];
        *own = (contest){.max_workspace_bytes = plan->target.max_workspace_bytes};
        const char *declined = hd_conv_propose(plan, &search);
        plan->rivals[count] = (heddle_rival){.algorithm = search.solver->name,
                                             .declined = declined,
                                             .cycles = own->best.cycles,
                                             .workspace_bytes = (size_t)own->best.workspace_bytes};
    }
    HD_TRY(hd_choose(&plan->target, plan->rivals, count, &chosen));
    plan->chosen = contests[chosen].best;
    return HEDDLE_OK;
}

static heddle_status choose_standard(heddle_conv_plan *plan) {
    heddle_conv_plan trial = {.conv = plan->conv, .target = plan->target};
    hd_conv_standardize(&trial.conv, &trial.target);
    HD_TRY(hear_solvers(&trial));
    plan->standard = trial.chosen;
    return HEDDLE_OK;
}

/* Each thread has scratch memory of its own, so fewer of them may get under a cap. */
heddle_status hd_conv_make_plan(hd_plan *base) {
    heddle_conv_plan *plan = (heddle_conv_plan *)base;
    plan->conv = hd_conv_geometry(&plan->request.problem);
    plan->conv.batch = hd_max(plan->conv.batch, 1); /* an empty batch is planned, but never run */
    plan->target = plan->request.target;
    if (plan->target.reproducible)
        HD_TRY(choose_standard(plan));
    for (;;) {
        const heddle_status status = hear_solvers(plan);
        if (status != HEDDLE_UNSUPPORTED || plan->target.threads == 1)
            return status;
        hd_target_set_threads(&plan->target, plan->target.threads / 2);
    }
}

heddle_status heddle_conv_plan_create(const heddle_conv_problem *problem,
                                      const heddle_plan_options *options, heddle_conv_plan **plan) {
    HD_REQUIRE(plan);
    heddle_status status = HEDDLE_OK;
    *plan = hd_plan_create(&hd_conv_operation, problem, options, &status);
    return status;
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
