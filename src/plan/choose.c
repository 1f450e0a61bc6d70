/* Going through an operation's solvers: for the cheapest candidate, or for all of them. */
#include "base/arithmetic.h"
#include "plan/plan.h"

#include <stdio.h>
#include <string.h>

static const char not_asked_for[] = "another algorithm was asked for";
static const char over_the_cap[] = "needs more workspace than max_workspace_bytes allows";

static bool fits(const hd_target *target, const hd_candidate *candidate) {
    return (size_t)candidate->workspace_bytes <= target->max_workspace_bytes;
}

static const char *ask(hd_search *search) {
    return hd_target_allows(&search->device->target, search->solver->name)
               ? search->plan->operation->propose(search)
               : not_asked_for;
}

/* Returns false if there is only one, or the device is a GPU. */
static bool halve_threads(hd_device *device) {
    if (device->target.threads <= 1)
        return false;
    hd_target_set_threads(&device->target, device->target.threads / 2);
    return true;
}

heddle_status hd_check_algorithm(const hd_target *target, hd_solvers solvers) {
    for (size_t i = 0; i < solvers.count; i++)
        if (hd_target_allows(target, solvers.first[i].name))
            return HEDDLE_OK;
    char names[HD_MESSAGE_BYTES] = "";
    for (size_t i = 0; i < solvers.count; i++)
        snprintf(names + strlen(names), sizeof names - strlen(names), ", %s",
                 solvers.first[i].name);
    return HD_FAIL(HEDDLE_INVALID,
                   "algorithm is \"%s\", but must be one of these or their first words: auto%s",
                   target->algorithm, names);
}

/* ---- The cheapest ---- */

typedef struct {
    const hd_plan *plan;
    hd_any_candidate best; /* of one solver so far; none while its `solver` is NULL */
} favourite;

static double risky_cycles(const hd_candidate *candidate) {
    return candidate->cycles * (1 + candidate->risk);
}

/* Within the cap the cheaper wins, and past it the smaller: an error can then name the least. */
static void keep_best(void *visitor, const hd_candidate *candidate) {
    favourite *f = visitor;
    const hd_target *target = hd_target_of(f->plan);
    const hd_candidate *best = &f->best.base;
    if (best->solver && !(fits(target, candidate) && fits(target, best)
                              ? risky_cycles(candidate) < risky_cycles(best)
                              : candidate->workspace_bytes < best->workspace_bytes))
        return;
    hd_hold_children(candidate->children);
    hd_release_children(best->children);
    memcpy(&f->best, candidate, f->plan->operation->layout.candidate_bytes);
}

/* Fills in the solver's rival, and gives the plan its candidate if that is the cheapest so far. */
static heddle_status hear(hd_plan *plan, const hd_device *device, const hd_solver *solver,
                          heddle_rival *rival) {
    favourite f;
    f.plan = plan;
    f.best.base = (hd_candidate){0};
    hd_search search = {plan, device, solver, .visit = keep_best, .visitor = &f};
    const char *declined = ask(&search);
    const hd_candidate *best = &f.best.base, *chosen = hd_chosen(plan);
    if (!declined && !fits(&device->target, best))
        declined = over_the_cap;
    /* An error names the least workspace, which may be that of more threads. */
    if (declined != over_the_cap || rival->declined != over_the_cap ||
        (size_t)best->workspace_bytes < rival->workspace_bytes)
        *rival = (heddle_rival){solver->name, declined, .cycles = best->cycles,
                                .workspace_bytes = (size_t)best->workspace_bytes};
    if (!declined && best->solver && (!chosen->solver || best->cycles < chosen->cycles))
        hd_plan_take(plan, best);
    hd_release_children(best->children);
    return search.status;
}

size_t hd_least_workspace(const hd_plan *plan) {
    size_t least = SIZE_MAX;
    for (const heddle_rival *rival = plan->rivals; rival < plan->rivals + HD_MAX_SOLVERS; rival++)
        if (rival->declined == over_the_cap && rival->workspace_bytes < least)
            least = rival->workspace_bytes;
    return least;
}

static heddle_status fail_without_choice(const hd_plan *plan, size_t count) {
    const heddle_rival *first_asked = NULL;
    const size_t least_workspace = hd_least_workspace(plan);
    for (const heddle_rival *rival = plan->rivals; rival < plan->rivals + count; rival++)
        if (!first_asked || first_asked->declined == not_asked_for)
            first_asked = rival;
    if (least_workspace < SIZE_MAX || !first_asked)
        return HD_FAIL(
            HEDDLE_UNSUPPORTED,
            "max_workspace_bytes is %zu, but the least workspace that will do is %zu bytes",
            hd_target_of(plan)->max_workspace_bytes, least_workspace);
    return HD_FAIL(HEDDLE_UNSUPPORTED, "%s cannot run this problem: %s", first_asked->algorithm,
                   first_asked->declined);
}

/* Each thread has scratch memory of its own, so fewer of them may get under a cap. */
heddle_status hd_choose(hd_plan *plan) {
    const hd_solvers solvers = plan->operation->solvers(plan);
    hd_device device = *hd_device_of(plan);
    HD_TRY(hd_check_algorithm(&device.target, solvers));
    do {
        plan->threads = device.target.threads;
        for (size_t i = 0; i < solvers.count; i++)
            HD_TRY(hear(plan, &device, &solvers.first[i], &plan->rivals[i]));
        if (hd_chosen(plan)->solver)
            return HEDDLE_OK;
    } while (halve_threads(&device));
    return fail_without_choice(plan, solvers.count);
}

/* ---- All ---- */

typedef struct {
    hd_plan *copy;
    hd_plan_visitor *visit;
    void *visitor;
} tour;

static void visit_as_plan(void *visitor, const hd_candidate *candidate) {
    const tour *t = visitor;
    if (!fits(hd_target_of(t->copy), candidate))
        return;
    hd_plan_take(t->copy, candidate);
    t->visit(t->visitor, t->copy);
}

heddle_status hd_visit_candidates(const hd_plan *plan, hd_plan_visitor *visit, void *visitor) {
    const hd_operation *operation = plan->operation;
    tour t = {NULL, visit, visitor};
    HD_TRY(hd_plan_allocate(operation, hd_problem_of(plan), &t.copy));
    hd_plan_assign(t.copy, plan);

    const hd_solvers solvers = operation->solvers(plan);
    hd_device device = hd_planned_device(plan);
    hd_search search = {t.copy, &device, .thorough = true, .visit = visit_as_plan, .visitor = &t};
    do {
        for (size_t i = 0; i < solvers.count && search.status == HEDDLE_OK; i++) {
            search.solver = &solvers.first[i];
            ask(&search);
        }
    } while (!operation->varies_threads && halve_threads(&device));
    hd_plan_release(t.copy);
    return search.status;
}
