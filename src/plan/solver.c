#include "plan/solver.h"

#include "base/arithmetic.h"
#include "plan/plan.h"

#include <math.h>
#include <stdlib.h>

/* The promise of docs/accuracy.md. */
static const double automatic_error_bound = 1e-5;

const char *hd_accuracy_declines(const hd_solver *solver, const hd_target *target,
                                 int64_t additions) {
    const double error = solver->error_bound * sqrt(fmax((double)additions / HD_SHORT_SUM, 1));
    return !*target->algorithm && error > automatic_error_bound
               ? "its error over so many channels would pass the 1e-5 that \"auto\" allows"
               : NULL;
}

heddle_status hd_add_child(hd_children **list, const hd_child *child) {
    hd_children *front = malloc(sizeof *front);
    if (!front)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate the record of a child plan");
    *front = (hd_children){*child, *list, .holders = 1};
    hd_plan_hold(child->plan);
    *list = front;
    return HEDDLE_OK;
}

hd_children *hd_hold_children(hd_children *list) {
    if (list)
        atomic_fetch_add(&list->holders, 1);
    return list;
}

void hd_release_children(hd_children *list) {
    while (list && atomic_fetch_sub(&list->holders, 1) == 1) {
        hd_children *next = list->next;
        hd_plan_release(list->child.plan);
        free(list);
        list = next;
    }
}

void hd_add_up(hd_candidate *candidate, const hd_children *children) {
    for (; children; children = children->next) {
        const hd_child *child = &children->child;
        const hd_candidate *theirs = hd_chosen(child->plan);
        candidate->cycles += child->runs * theirs->cycles;
        if (theirs->workspace_bytes)
            candidate->workspace_bytes =
                hd_max(candidate->workspace_bytes,
                       hd_plus(child->workspace_offset, theirs->workspace_bytes));
    }
}

void hd_offer(const hd_search *search, hd_candidate *candidate) {
    candidate->solver = search->solver;
    const hd_candidate own = *candidate;
    hd_add_up(candidate, candidate->children);
    search->visit(search->visitor, candidate);
    *candidate = own;
}
