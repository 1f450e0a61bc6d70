/* A reduction's candidate while it is planned. Child plans take time to make, so the shape with the
 * most work is planned first, as a *pilot*. It tells which form of the weights is best, and whether
 * the other children are worth making at all. */
#ifndef HD_CONV_REDUCTIONS_DRAFT_H
#define HD_CONV_REDUCTIONS_DRAFT_H

#include "conv/plan.h"
#include "conv/reductions/shapes.h"

typedef struct {
    const hd_conv_search *search;
    hd_reduction reduction;
    hd_term_shapes shapes;
    int64_t slabs;
    int sharers;       /* threads that have slabs of their own */
    double own_cycles; /* beside the children's, over all slabs */
    hd_device device;  /* the children's */

    heddle_conv_plan *pilot;
    int pilot_shape;   /* -1 if it stands for no term */
    double pilot_runs; /* so many runs of it would do the work of all terms */
} hd_draft;

static inline bool hd_packs_in_each_run(const hd_conv *conv) {
    return conv->pass != HEDDLE_CONV_BACKWARD_WEIGHTS && !conv->packed_weights;
}

/* The form that the parent packs, for one of its pilot's. */
static inline hd_form hd_parent_form(const hd_draft *draft, hd_form form) {
    return form + (hd_form)draft->reduction.recipe.cut * HD_WHOLE_FORMS;
}

/* ---- Children (children.c) ---- */

/* These return false if no solver takes a child, or if memory has run out: the search's status
 * tells which. Forms are the pilot's. */
bool hd_plan_pilot(hd_draft *draft, hd_form_set forms);
bool hd_plan_children(const hd_draft *draft, hd_form form, hd_children **children);

/* ---- Estimates (estimate.c) ---- */

double hd_own_cycles(const hd_draft *draft);

/* A run, for the cycles of all its children. It does not count packing. */
double hd_run_cycles(const hd_draft *draft, double children, hd_form form);

/* A run, with packing, as far as the pilot tells. */
double hd_first_estimate(const hd_draft *draft, hd_form form);

#endif
