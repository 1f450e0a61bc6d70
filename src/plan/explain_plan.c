/* What the explanations of all plans say: the machine, the child plans, tuning, and the rivals. */
#include "plan/plan.h"

#include <string.h>

enum {
    ROLE_COLUMNS = 44
};

static size_t count_descendants(const hd_children *children) {
    size_t count = 0;
    for (; children; children = children->next)
        count += 1 + count_descendants(hd_chosen(children->child.plan)->children);
    return count;
}

static void explain_children(heddle_explanation *explanation, const hd_children *children,
                             int indent) {
    for (; children; children = children->next) {
        const hd_child *child = &children->child;
        const hd_candidate *chosen = hd_chosen(child->plan);
        hd_explain_headline(explanation, "%*s%-*s %-19s %6.3g %10.0f %10s", indent, "",
                            ROLE_COLUMNS - indent, child->role, chosen->solver->name, child->runs,
                            chosen->cycles, hd_size_in_words(chosen->workspace_bytes).text);
        explain_children(explanation, chosen->children, indent + 2);
    }
}

static void explain_tuning(heddle_explanation *explanation, const hd_plan *plan) {
    const hd_provenance *saved = &plan->saved;
    if (plan->origin == HD_MODELLED)
        return;
    hd_explain_section(explanation, "tuning");
    if (plan->origin == HD_ENTRY_REFUSED) {
        hd_explain_noted(explanation, "refused_line", saved->line,
                         "of the plan file: no solver offers the plan that it names");
        return;
    }
    hd_explain_noted(explanation, "measured_ns", saved->nanoseconds, "when it was tuned");
    hd_explain_noted(explanation, "model_ns", saved->model_nanoseconds,
                     "the cost model's choice took %.2fx as long",
                     (double)saved->model_nanoseconds / (double)saved->nanoseconds);
    if (saved->path)
        hd_explain_noted(explanation, "saved_line", saved->line, "of the plan file");
    if (saved->migrated)
        hd_explain_noted(explanation, "migrated", true, "to %s", hd_choice_of(plan).text);
}

/* Tuning may have chosen another candidate than its solver's best. */
static void explain_rivals(heddle_explanation *explanation, const hd_plan *plan) {
    const hd_solvers solvers = plan->operation->solvers(plan);
    const hd_candidate *chosen = hd_chosen(plan);
    heddle_rival rivals[HD_MAX_SOLVERS];
    memcpy(rivals, plan->rivals, sizeof rivals);
    rivals[chosen->solver - solvers.first] = (heddle_rival){
        chosen->solver->name, NULL, true, chosen->cycles, (size_t)chosen->workspace_bytes};
    hd_explain_finish(explanation, rivals, solvers.count);
}

heddle_status hd_plan_explain(const hd_plan *plan, heddle_explanation **explanation) {
    HD_REQUIRE(plan);
    HD_REQUIRE(explanation);
    const hd_candidate *chosen = hd_chosen(plan);
    const hd_children *twin = chosen->solver->exact ? NULL : plan->exact_twin;
    const hd_device device = hd_planned_device(plan);
    HD_TRY(hd_explain_begin(&device.target,
                            count_descendants(chosen->children) + count_descendants(twin),
                            explanation));

    heddle_explanation *e = *explanation;
    plan->operation->explain_problem(plan, e);
    hd_explain_device(e, &device);
    hd_explain_headline(e, "Algorithm: %s", chosen->solver->name);
    plan->operation->explain_choice(plan, e);
    hd_explain_value(e, "workspace_bytes", chosen->workspace_bytes);
    if (chosen->children || twin)
        hd_explain_headline(e, "\n%-*s %-19s %6s %10s %10s", ROLE_COLUMNS, "child plans",
                            "algorithm", "runs", "cycles", "workspace");
    explain_children(e, chosen->children, 2);
    explain_children(e, twin, 2);
    explain_tuning(e, plan);
    explain_rivals(e, plan);
    return HEDDLE_OK;
}
