/* Planning and explaining: each of the device's solvers proposes, and the cheapest wins. */
#include "batch_norm/plan.h"

#include "plan/choice.h"

static const hd_batch_norm_solver *const solvers[2][HD_BATCH_NORM_MAX_SOLVERS + 1] = {
    {&hd_batch_norm_private, &hd_batch_norm_shared, &hd_batch_norm_unbalanced},
    {&hd_batch_norm_block, &hd_batch_norm_grid},
};

const hd_batch_norm_solver *hd_batch_norm_solver_at(const hd_device *device, size_t index) {
    return solvers[device->on_gpu][index];
}

heddle_batch_norm_problem hd_batch_norm_planned_problem(const heddle_batch_norm_plan *plan) {
    heddle_batch_norm_problem problem = plan->request.problem;
    problem.channels = hd_max(problem.channels, 1); /* it is planned, but never run */
    return problem;
}

heddle_status hd_batch_norm_make_plan(hd_plan *base) {
    heddle_batch_norm_plan *plan = (heddle_batch_norm_plan *)base;
    const hd_device *device = &plan->request.device;
    const heddle_batch_norm_problem problem = hd_batch_norm_planned_problem(plan);
    hd_batch_norm_candidate candidates[HD_BATCH_NORM_MAX_SOLVERS] = {0};
    const hd_batch_norm_solver *solver = NULL;
    for (size_t i = 0; (solver = hd_batch_norm_solver_at(device, i)); i++) {
        heddle_rival *rival = &plan->rivals[plan->rival_count++];
        rival->algorithm = solver->name;
        rival->declined = solver->propose(&problem, device, &candidates[i]);
        rival->cycles = candidates[i].cycles;
        rival->workspace_bytes = hd_workspace_bytes(candidates[i].scratch_bytes);
    }
    size_t chosen = 0;
    HD_TRY(hd_choose(&device->target, plan->rivals, plan->rival_count, &chosen));
    plan->solver = hd_batch_norm_solver_at(device, chosen);
    plan->chosen = candidates[chosen];
    return HEDDLE_OK;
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
    const heddle_batch_norm_problem planned = hd_batch_norm_planned_problem(plan);
    const hd_device *device = &plan->request.device;
    HD_TRY(hd_explain_begin(&device->target, explanation));
    hd_explain_headline(*explanation,
                        "Problem:   batch_norm %s%s, %s, %s, batch %" PRId64 ", channels %" PRId64
                        ", space %" PRId64,
                        heddle_batch_norm_pass_name(p->pass), p->relu ? " with ReLU" : "",
                        heddle_dtype_name(p->dtype), p->layout == HEDDLE_NCHW ? "NCHW" : "NHWC",
                        p->batch, p->channels, p->space);
    hd_explain_device(*explanation, device);
    hd_explain_headline(*explanation, "Algorithm: %s", plan->solver->name);
    explain_sweeps(hd_sweeps_of(p->pass), *explanation);
    plan->solver->explain(&planned, device, &plan->chosen, *explanation);
    hd_explain_section(*explanation, "memory");
    hd_explain_noted(*explanation, "least_traffic_bytes", hd_batch_norm_traffic(p, 1),
                     "each tensor once");
    hd_explain_value(*explanation, "expected_traffic_bytes",
                     hd_batch_norm_traffic(p, plan->chosen.kept));
    hd_explain_value(*explanation, "workspace_bytes",
                     (int64_t)heddle_batch_norm_plan_workspace_bytes(plan));
    hd_explain_tuning(*explanation, &plan->base);
    hd_explain_finish(*explanation, plan->rivals, plan->rival_count);
    return HEDDLE_OK;
}
