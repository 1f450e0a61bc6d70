/* Planning and explaining: each of the device's solvers proposes, and the cheapest wins. */
#include "rows/plan.h"

#include "plan/choice.h"
#include "rows/problem.h"

static const hd_rows_solver *const cpu_solvers[HD_ROWS_MAX_SOLVERS + 1] = {
    &hd_rows_cpu_whole, &hd_rows_cpu_split, &hd_rows_cpu_strided};
static const hd_rows_solver *const gpu_solvers[HD_ROWS_MAX_SOLVERS + 1] = {
    &hd_rows_gpu_warp, &hd_rows_gpu_block, &hd_rows_gpu_cluster, &hd_rows_gpu_split,
    &hd_rows_gpu_strided};

const hd_rows_solver *hd_rows_solver_at(const hd_device *device, size_t index) {
    return (device->on_gpu ? gpu_solvers : cpu_solvers)[index];
}

heddle_rows_problem hd_rows_planned_problem(const heddle_rows_plan *plan) {
    heddle_rows_problem problem = plan->request.problem;
    if (!hd_rows_tensor_bytes(&problem)) /* it is planned, but never run */
        problem.outer = problem.width = problem.inner = 1;
    return problem;
}

heddle_status hd_rows_make_plan(hd_plan *base) {
    heddle_rows_plan *plan = (heddle_rows_plan *)base;
    const hd_device *device = &plan->request.device;
    const heddle_rows_problem problem = hd_rows_planned_problem(plan);
    const hd_rows_solver *solver = NULL;
    hd_rows_candidate candidates[HD_ROWS_MAX_SOLVERS] = {0};
    for (size_t i = 0; (solver = hd_rows_solver_at(device, i)); i++) {
        heddle_rival *rival = &plan->rivals[plan->rival_count++];
        rival->algorithm = solver->name;
        rival->declined = solver->propose(&problem, device, &candidates[i]);
        rival->cycles = candidates[i].cycles;
        rival->workspace_bytes = hd_workspace_bytes(candidates[i].scratch_bytes);
    }
    size_t chosen = 0;
    HD_TRY(hd_choose(&device->target, plan->rivals, plan->rival_count, &chosen));
    plan->solver = hd_rows_solver_at(device, chosen);
    plan->chosen = candidates[chosen];
    return HEDDLE_OK;
}

heddle_status heddle_rows_plan_create(const heddle_rows_problem *problem,
                                      const heddle_plan_options *options, heddle_rows_plan **plan) {
    HD_REQUIRE(plan);
    heddle_status status = HEDDLE_OK;
    *plan = hd_plan_create(&hd_rows_operation, problem, options, &status);
    return status;
}

void heddle_rows_plan_free(heddle_rows_plan *plan) {
    hd_cache_release((hd_cached *)plan);
}

const char *heddle_rows_plan_algorithm(const heddle_rows_plan *plan) {
    return plan ? plan->solver->name : NULL;
}

size_t heddle_rows_plan_workspace_bytes(const heddle_rows_plan *plan) {
    return plan ? hd_workspace_bytes(plan->chosen.scratch_bytes) : 0;
}

heddle_status heddle_rows_plan_explain(const heddle_rows_plan *plan,
                                       heddle_explanation **explanation) {
    HD_REQUIRE(plan);
    HD_REQUIRE(explanation);
    const heddle_rows_problem *p = &plan->request.problem;
    const hd_device *device = &plan->request.device;
    HD_TRY(hd_explain_begin(&device->target, explanation));
    hd_explain_headline(
        *explanation, "Problem:   %s %s, %s, outer %" PRId64 ", width %" PRId64 ", inner %" PRId64,
        heddle_rows_operation_name(p->operation), hd_is_backward(p) ? "backward" : "forward",
        heddle_dtype_name(p->dtype), p->outer, p->width, p->inner);
    hd_explain_device(*explanation, device);
    hd_explain_headline(*explanation, "Algorithm: %s", plan->solver->name);
    plan->solver->explain(p, device, &plan->chosen, *explanation);
    hd_explain_section(*explanation, "memory");
    hd_explain_value(*explanation, "least_traffic_bytes", hd_rows_traffic(p, 1));
    hd_explain_value(*explanation, "workspace_bytes",
                     (int64_t)heddle_rows_plan_workspace_bytes(plan));
    hd_explain_tuning(*explanation, &plan->base);
    hd_explain_finish(*explanation, plan->rivals, plan->rival_count);
    return HEDDLE_OK;
}
