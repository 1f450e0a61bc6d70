/* Planning and explaining: each of the device's solvers proposes, and the cheapest wins. */
#include "batch_norm/plan.h"

#include "tune/solvers.h"

static const hd_batch_norm_solver *const solvers[2][HD_BATCH_NORM_MAX_SOLVERS + 1] = {
    {&hd_batch_norm_private, &hd_batch_norm_shared, &hd_batch_norm_unbalanced},
    {&hd_batch_norm_block, &hd_batch_norm_grid},
};

/* An empty problem is never run, and solvers are given one that is not. */
static heddle_batch_norm_problem planned_problem(const heddle_batch_norm_plan *plan) {
    heddle_batch_norm_problem problem = plan->request.problem;
    problem.channels = hd_max(problem.channels, 1);
    return problem;
}

bool hd_batch_norm_propose(hd_plan *base, const hd_device *device, size_t index, const void *wishes,
                           heddle_rival *rival) {
    heddle_batch_norm_plan *plan = (heddle_batch_norm_plan *)base;
    const heddle_batch_norm_problem problem = planned_problem(plan);
    hd_batch_norm_candidate *c = memset(&plan->chosen, 0, sizeof *c);
    plan->solver = solvers[device->on_gpu][index];
    if (!plan->solver)
        return false;
    if (wishes)
        c->wishes = *(const hd_batch_norm_wishes *)wishes;
    const char *declined = plan->solver->propose(&problem, device, c);
    *rival = (heddle_rival){plan->solver->name, declined, .cycles = c->cycles,
                            .workspace_bytes = hd_workspace_bytes(c->scratch_bytes)};
    return true;
}

heddle_status heddle_batch_norm_plan_create(const heddle_batch_norm_problem *problem,
                                            const heddle_plan_options *options,
                                            heddle_batch_norm_plan **plan) {
    HD_REQUIRE(plan);
    heddle_status status = HEDDLE_OK;
    *plan = hd_plan_create(&hd_batch_norm_operation, problem, options, &status);
    return status;
}

void heddle_batch_norm_plan_free(heddle_batch_norm_plan *plan) {
    hd_cache_release((hd_cached *)plan);
}

const char *heddle_batch_norm_plan_algorithm(const heddle_batch_norm_plan *plan) {
    return plan ? plan->solver->name : NULL;
}

size_t heddle_batch_norm_plan_workspace_bytes(const heddle_batch_norm_plan *plan) {
    return plan ? hd_workspace_bytes(plan->chosen.scratch_bytes) : 0;
}

static void explain_sweeps(hd_sweeps sweeps, heddle_explanation *explanation) {
    hd_explain_section(explanation, "passes");
    hd_explain_noted(explanation, "passes", sweeps.sums + sweeps.writes, "%s%s%s",
                     !sweeps.sums      ? ""
                     : sweeps.backward ? "sum the gradients"
                                       : "take the statistics",
                     sweeps.sums && sweeps.writes ? ", then " : "",
                     !sweeps.writes    ? ""
                     : sweeps.backward ? "write dx"
                                       : "normalise");
}

heddle_status heddle_batch_norm_plan_explain(const heddle_batch_norm_plan *plan,
                                             heddle_explanation **explanation) {
    HD_REQUIRE(plan);
    HD_REQUIRE(explanation);
    const heddle_batch_norm_problem *p = &plan->request.problem;
    const heddle_batch_norm_problem planned = planned_problem(plan);
    const hd_device *device = &plan->request.device;
    HD_TRY(hd_explain_begin(&device->target, explanation));
    hd_explain_headline(*explanation,
                        "Problem:   batch_norm %s%s, %s, %s, batch %" PRId64 ", channels %" PRId64
                        ", space %" PRId64,
                        heddle_batch_norm_pass_name(p->pass), p->relu ? " with ReLU" : "",
                        heddle_dtype_name(p->dtype), p->layout == HEDDLE_NCHW ? "NCHW" : "NHWC",
                        p->batch, p->channels, p->space);
    hd_explain_choice(*explanation, &plan->base);
    explain_sweeps(hd_sweeps_of(p->pass), *explanation);
    plan->solver->explain(&planned, device, &plan->chosen, *explanation);
    hd_explain_section(*explanation, "memory");
    hd_explain_noted(*explanation, "least_traffic_bytes", hd_batch_norm_traffic(p, 1),
                     "each tensor once");
    hd_explain_value(*explanation, "expected_traffic_bytes",
                     hd_batch_norm_traffic(p, plan->chosen.kept));
    hd_explain_value(*explanation, "workspace_bytes",
                     (int64_t)heddle_batch_norm_plan_workspace_bytes(plan));
    hd_explain_rivals(*explanation, &plan->base);
    return HEDDLE_OK;
}
