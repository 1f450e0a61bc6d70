/* The child plans of a reduction: one for each shape of its terms. */
#include "conv/reductions/draft.h"

#include <stdio.h>

/* The solvers that a child may not have: those of another family, and if `like` is not NULL,
 * those of another variant. Only the child of a staged problem may be a reduction. */
static hd_solver_set unheard(const hd_conv *parent, hd_family family, const hd_solver *like) {
    const hd_solvers solvers = hd_conv_solvers(parent->pass);
    hd_solver_set set = 0;
    for (size_t i = 0; i < solvers.count; i++) {
        const hd_solver *solver = &solvers.first[i];
        if (hd_family_of(solver) != family || (like && solver->variant != like->variant) ||
            (hd_is_reduction(solver) && !hd_is_staged(parent)))
            set |= (hd_solver_set)1 << i;
    }
    return set;
}

static heddle_conv_plan *plan_child(const hd_draft *draft, const hd_conv *term, hd_family family,
                                    const hd_solver *like, hd_form_set forms) {
    hd_search *search = draft->search->base;
    const hd_conv_narrowing narrowing = {
        .unheard = unheard(draft->search->conv, family, like),
        .forms = term->pass == HEDDLE_CONV_BACKWARD_WEIGHTS ? 0 : forms};
    heddle_conv_plan *child = NULL;
    if (search->status == HEDDLE_OK)
        search->status = hd_conv_plan_child(term, &draft->device, narrowing, &child);
    if (search->status == HEDDLE_UNSUPPORTED)
        search->status = HEDDLE_OK;
    return child;
}

/* Roughly, in Winograd's products for each pair of channels. */
static double work_of(const hd_conv *term) {
    return (double)hd_destination_pixels(term) * (double)term->planes.kernel *
           (0.75 + 0.25 * (double)term->rows.kernel) * (0.75 + 0.25 * (double)term->columns.kernel);
}

/* The pilot has the largest piece, so that all pieces can take its forms. On a tiny image that
 * piece may meet only padding, and then the pilot is the piece alone. */
bool hd_plan_pilot(hd_draft *draft, hd_form_set forms) {
    hd_conv pilot;
    hd_find_piece(draft->search->conv, draft->reduction.recipe.cut, 0, &pilot);
    pilot.packed_weights = true;
    draft->pilot_shape = -1;
    double work = 0, most = 0;
    for (int shape = 0; shape < draft->shapes.count; shape++) {
        hd_conv term;
        const double share = hd_shape_at(&draft->shapes, shape, &term) * work_of(&term);
        work += share;
        if (term.taps == pilot.taps && share > most) {
            most = share;
            pilot = term;
            draft->pilot_shape = shape;
        }
    }
    draft->pilot_runs = work / work_of(&pilot);
    draft->pilot = plan_child(draft, &pilot, hd_family_of(draft->search->solver), NULL, forms);
    return draft->pilot != NULL;
}

/* A child is like the pilot where it can be, which saves asking all solvers. Else it is any of the
 * family, or at last a direct one. */
static heddle_conv_plan *plan_shape(const hd_draft *draft, int shape, const hd_conv *term,
                                    hd_form form) {
    const heddle_conv_plan *pilot = draft->pilot;
    const size_t cap = draft->device.target.max_workspace_bytes;
    const bool as_pilot =
        form == hd_form_of(pilot->chosen.packing) || term->pass == HEDDLE_CONV_BACKWARD_WEIGHTS;
    if (shape == draft->pilot_shape && as_pilot && (size_t)pilot->chosen.workspace_bytes <= cap)
        return (heddle_conv_plan *)hd_plan_hold(&pilot->base);
    if (draft->reduction.recipe.cut != HD_UNCUT)
        form = hd_form_of(hd_piece_packing(draft->search->conv, hd_packing_of(form), term));
    const bool alike = as_pilot && (term->rows.kernel > 1) == (pilot->conv.rows.kernel > 1) &&
                       (term->columns.kernel > 1) == (pilot->conv.columns.kernel > 1);
    const bool exact = pilot->chosen.solver->exact;
    const hd_family family = hd_family_of(pilot->chosen.solver);
    heddle_conv_plan *child = NULL;
    if (alike && !exact && cap == SIZE_MAX)
        child = plan_child(draft, term, family, pilot->chosen.solver, hd_just(form));
    if (!child && !exact)
        child = plan_child(draft, term, family, NULL, hd_just(form));
    return child ? child : plan_child(draft, term, HD_DIRECT_FAMILY, NULL, hd_just(form));
}

static void describe(const hd_conv *term, hd_child *child) {
    char depth[24] = "", planes[24] = "";
    if (hd_has_planes(term)) {
        snprintf(depth, sizeof depth, "%dx", (int)term->planes.kernel);
        snprintf(planes, sizeof planes, "%" PRId64 "x", term->planes.destination);
    }
    char text[2 * sizeof child->role + sizeof depth + sizeof planes];
    snprintf(text, sizeof text, "%s%dx%d taps for %" PRId64 " of %s%" PRId64 "x%" PRId64 " pixels",
             depth, (int)term->rows.kernel, (int)term->columns.kernel, term->batch, planes,
             term->rows.destination, term->columns.destination);
    snprintf(child->role, sizeof child->role, "%.*s", (int)sizeof child->role - 1, text);
}

bool hd_plan_children(const hd_draft *draft, hd_form form, hd_children **children) {
    hd_search *search = draft->search->base;
    for (int shape = draft->shapes.count - 1; shape >= 0 && search->status == HEDDLE_OK; shape--) {
        hd_conv term;
        const double times = hd_shape_at(&draft->shapes, shape, &term);
        heddle_conv_plan *plan = plan_shape(draft, shape, &term, form);
        if (!plan)
            return false;
        hd_child child = {&plan->base, .runs = times / draft->sharers,
                          .workspace_offset = draft->reduction.blocking.child_at};
        describe(&term, &child);
        search->status = hd_add_child(children, &child);
        heddle_conv_plan_free(plan);
    }
    return search->status == HEDDLE_OK;
}
