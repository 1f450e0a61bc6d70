/* A sequence, as the planner sees it. Its one solver runs the steps in order, and has the plans of
 * their convolutions as children. Those are cached, tuned and logged in its place. */
#include "base/memory.h"
#include "sequence/convs/chain.h"
#include "sequence/plan.h"

#include <stdio.h>

/* It adds no error to that of its children but for the roundings of the other steps. */
static const hd_solver solver[] = {{"steps", .error_bound = 1e-6}};

static hd_solvers solvers(const hd_plan *base) {
    (void)base;
    return HD_SOLVERS(solver);
}

/* ---- Children ---- */

/* Neighbouring bands with the same plan are one child. The threads share their runs. */
static heddle_status add_layer(const heddle_sequence_plan *plan, const hd_conv_layer *layer,
                               hd_children **children) {
    const double runs =
        layer->chain ? (double)layer->chain->links->problem.batch / plan->target.threads : 1;
    const heddle_conv_plan *last = NULL;
    for (const hd_packed_conv *conv = layer->convs; conv; last = conv->plan, conv = conv->next) {
        if (last && conv->plan == last) {
            (*children)->child.runs += runs;
            continue;
        }
        const heddle_conv_problem *p = &conv->plan->request.problem;
        hd_child child = {&conv->plan->base, .runs = runs,
                          .workspace_offset = plan->arena_bytes + HD_LINE_BYTES};
        snprintf(child.role, sizeof child.role,
                 "value %" PRId64 ": %" PRId64 ":%" PRId64 " channels at %" PRId64 "x%" PRId64,
                 layer->value->origin->number, p->in_channels, p->out_channels, p->height.input,
                 p->width.input);
        HD_TRY(hd_add_child(children, &child));
    }
    return HEDDLE_OK;
}

static const char *propose(hd_search *search) {
    const heddle_sequence_plan *plan = (const heddle_sequence_plan *)search->plan;
    int64_t scratch = 0;
    for (const hd_step *step = plan->schedule.first; step; step = step->next)
        scratch = hd_max(scratch, hd_plus(step->shared_bytes,
                                          hd_times(plan->target.threads, step->worker_bytes)));
    hd_candidate candidate = {.workspace_bytes =
                                  (int64_t)hd_workspace_bytes(plan->arena_bytes + scratch)};
    for (const hd_conv_layer *layer = plan->schedule.layers; layer && search->status == HEDDLE_OK;
         layer = layer->next)
        search->status = add_layer(plan, layer, &candidate.children);
    hd_offer(search, &candidate);
    hd_release_children(candidate.children);
    return NULL;
}

static void release(hd_plan *base) {
    heddle_sequence_plan *plan = (heddle_sequence_plan *)base;
    hd_free_layers(&plan->schedule);
    hd_region_free(&plan->region);
}

/* ---- Explanations ---- */

static void explain_problem(const hd_plan *base, heddle_explanation *explanation) {
    const heddle_sequence_plan *plan = (const heddle_sequence_plan *)base;
    hd_explain_headline(explanation,
                        "Problem:   sequence, inputs %" PRId64 ", values %" PRId64
                        ", outputs %" PRId64,
                        plan->input_count, plan->sequence->value_count, plan->output_count);
}

static int64_t count_steps(const heddle_sequence_plan *plan, const char *algorithm) {
    int64_t count = 0;
    for (const hd_step *step = plan->schedule.first; step; step = step->next)
        count += strcmp(step->description.algorithm, algorithm) == 0;
    return count;
}

static void explain_choice(const hd_plan *base, heddle_explanation *explanation) {
    const heddle_sequence_plan *plan = (const heddle_sequence_plan *)base;
    hd_explain_section(explanation, "steps");
    hd_explain_noted(explanation, "steps", plan->step_count,
                     "the cycles below count only their convolutions");
    hd_explain_noted(explanation, "chains", count_steps(plan, "chain"),
                     "steps that run several layers band by band");
    hd_explain_noted(explanation, "copies", count_steps(plan, "copy"), "steps that only move data");
    hd_explain_section(explanation, "memory");
    hd_explain_working_set(explanation, "arena_bytes", plan->arena_bytes, true);
}

const hd_operation hd_sequence_operation = {
    .name = "sequence",
    .layout = HD_PLAN_LAYOUT(heddle_sequence_plan),
    .release = release,
    .solvers = solvers,
    .propose = propose,
    .explain_problem = explain_problem,
    .explain_choice = explain_choice,
};
