/* Planning and explaining: each of the device's solvers proposes, and the cheapest wins. */
#include "batch_norm/plan.h"

#include "plan/choice.h"

static const hd_batch_norm_solver *const cpu_solvers[HD_BATCH_NORM_MAX_SOLVERS + 1] = {
    &hd_batch_norm_private, &hd_batch_norm_shared, &hd_batch_norm_unbalanced};

/* A problem without channels is planned, but never run. */
static heddle_batch_norm_problem with_channels(heddle_batch_norm_problem problem) {
    problem.channels = hd_max(problem.channels, 1);
    return problem;
}

static heddle_status make_plan(hd_cached *memory) {
    heddle_batch_norm_plan *plan = (heddle_batch_norm_plan *)memory;
    const hd_device *device = &plan->request.device;
    const heddle_batch_norm_problem problem = with_channels(plan->request.problem);
    if (device->on_gpu)
        return HD_FAIL(HEDDLE_UNSUPPORTED, "options.gpu is set, but batch norm is for CPUs only");

    const hd_batch_norm_solver *const *solvers = cpu_solvers;
    hd_batch_norm_candidate candidates[HD_BATCH_NORM_MAX_SOLVERS] = {0};
    for (size_t i = 0; solvers[i]; i++) {
        heddle_rival *rival = &plan->rivals[plan->rival_count++];
        rival->algorithm = solvers[i]->name;
        rival->declined = solvers[i]->propose(&problem, device, &candidates[i]);
        rival->cycles = candidates[i].cycles;
        rival->workspace_bytes = hd_workspace_bytes(candidates[i].scratch_bytes);
    }
    size_t chosen = 0;
    HD_TRY(hd_choose(&device->target, plan->rivals, plan->rival_count, &chosen));
    plan->solver = solvers[chosen];
    plan->chosen = candidates[chosen];
    return HEDDLE_OK;
}

heddle_status heddle_batch_norm_plan_create(const heddle_batch_norm_problem *problem,
                                            const heddle_plan_options *options,
                                            heddle_batch_norm_plan **plan) {
    HD_REQUIRE(plan);
    *plan = NULL;
    hd_batch_norm_request request = {.operation = "batch_norm"};
    HD_TRY(hd_batch_norm_import_problem(problem, &request.problem));
    HD_TRY(hd_device_from_options(options, &request.device));
    hd_cached *obtained = NULL;
    HD_TRY(hd_cache_obtain(&request, sizeof request, offsetof(heddle_batch_norm_plan, request),
                           sizeof **plan, make_plan, &obtained));
    *plan = (heddle_batch_norm_plan *)obtained;
    return HEDDLE_OK;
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
    const heddle_batch_norm_problem *p = &plan->request.problem, planned = with_channels(*p);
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
    hd_explain_finish(*explanation, plan->rivals, plan->rival_count);
    return HEDDLE_OK;
}
