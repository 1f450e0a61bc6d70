/* Planning and explaining: each of the device's solvers proposes, and the cheapest wins. */
#include "rows/plan.h"

#include "rows/problem.h"
#include "tune/solvers.h"

#include <string.h>

static const hd_rows_solver *const solvers[2][HD_ROWS_MAX_SOLVERS + 1] = {
    {&hd_rows_cpu_whole, &hd_rows_cpu_split, &hd_rows_cpu_strided},
    {&hd_rows_gpu_warp, &hd_rows_gpu_block, &hd_rows_gpu_cluster, &hd_rows_gpu_split,
     &hd_rows_gpu_strided},
};

/* An empty problem is never run, and solvers are given one that is not. */
static heddle_rows_problem planned_problem(const heddle_rows_plan *plan) {
    heddle_rows_problem problem = plan->request.problem;
    if (!hd_rows_tensor_bytes(&problem))
        problem.outer = problem.width = problem.inner = 1;
    return problem;
}

bool hd_rows_propose(hd_plan *base, const hd_device *device, size_t index, const void *wishes,
                     heddle_rival *rival) {
    heddle_rows_plan *plan = (heddle_rows_plan *)base;
    const heddle_rows_problem problem = planned_problem(plan);
    hd_rows_candidate *c = memset(&plan->chosen, 0, sizeof *c);
    plan->solver = solvers[device->on_gpu][index];
    if (!plan->solver)
        return false;
    if (wishes)
        c->wishes = *(const hd_rows_wishes *)wishes;
    const char *declined = plan->solver->propose(&problem, device, c);
    *rival = (heddle_rival){plan->solver->name, declined, .cycles = c->cycles,
                            .workspace_bytes = hd_workspace_bytes(c->scratch_bytes)};
    return true;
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
    hd_explain_choice(*explanation, &plan->base);
    plan->solver->explain(p, device, &plan->chosen, *explanation);
    hd_explain_section(*explanation, "memory");
    hd_explain_value(*explanation, "least_traffic_bytes", hd_rows_traffic(p, 1));
    hd_explain_value(*explanation, "workspace_bytes",
                     (int64_t)heddle_rows_plan_workspace_bytes(plan));
    hd_explain_rivals(*explanation, &plan->base);
    return HEDDLE_OK;
}
