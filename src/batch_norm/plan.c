/* Batch norm's solvers, the variants of them that tuning tries, and its explanations. */
#include "batch_norm/plan.h"

#define ACCURACY .error_bound = 1e-6

static const hd_solver cpu_solvers[] = {
    {"balanced-private", &hd_batch_norm_private, ACCURACY},
    {"balanced-shared", &hd_batch_norm_shared, ACCURACY},
    {"unbalanced", &hd_batch_norm_unbalanced, ACCURACY},
};

static const hd_solver gpu_solvers[] = {
    {"block", &hd_batch_norm_block, ACCURACY},
    {"grid", &hd_batch_norm_grid, ACCURACY},
};

hd_solvers hd_batch_norm_solvers(const hd_plan *base) {
    return hd_gpu_of(base) ? HD_SOLVERS(gpu_solvers) : HD_SOLVERS(cpu_solvers);
}

/* ---- Candidates ---- */

/* An empty problem is never run, and solvers are given one that is not. */
static heddle_batch_norm_problem planned_problem(const hd_plan *base) {
    heddle_batch_norm_problem problem = *(const heddle_batch_norm_problem *)hd_problem_of(base);
    problem.channels = hd_max(problem.channels, 1);
    return problem;
}

const char *hd_batch_norm_propose_as(const hd_search *search, hd_batch_norm_wishes wishes) {
    const heddle_batch_norm_problem problem = planned_problem(search->plan);
    if (problem.post_op_count && !search->device->on_gpu)
        return "on a CPU, batch norm takes `relu` but no post-ops";
    hd_batch_norm_candidate c;
    memset(&c, 0, sizeof c);
    c.wishes = wishes;
    const char *declined =
        hd_batch_norm_method_of(search->solver)->propose(&problem, search->device, &c);
    if (declined)
        return declined;
    c.workspace_bytes = (int64_t)hd_workspace_bytes(c.scratch_bytes);
    hd_offer(search, &c.base);
    if (search->thorough && !search->device->on_gpu && problem.dtype == HEDDLE_FLOAT32) {
        c.rounds.stream = !c.rounds.stream;
        hd_offer(search, &c.base);
    }
    return NULL;
}

const char *hd_batch_norm_propose(hd_search *search) {
    const char *declined = hd_batch_norm_propose_as(search, (hd_batch_norm_wishes){0});
    if (search->thorough && search->device->on_gpu) {
        for (int threads = HD_STRIP_THREADS; threads >= HD_STRIP_LEAST_THREADS; threads /= 2)
            for (int run_bytes = HD_STRIP_SHORTEST_RUN; run_bytes <= HD_STRIP_LONGEST_RUN;
                 run_bytes *= 2)
                hd_batch_norm_propose_as(search, (hd_batch_norm_wishes){run_bytes, threads});
    } else if (search->thorough) {
        for (int run_bytes = 256; run_bytes <= 1024; run_bytes *= 4)
            hd_batch_norm_propose_as(search, (hd_batch_norm_wishes){.run_bytes = run_bytes});
    }
    return declined;
}

/* ---- Explanations ---- */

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

void hd_batch_norm_explain_problem(const hd_plan *base, heddle_explanation *explanation) {
    const heddle_batch_norm_problem *p = hd_problem_of(base);
    hd_explain_headline(explanation,
                        "Problem:   batch_norm %s%s%s, %s, %s, batch %" PRId64 ", channels %" PRId64
                        ", space %" PRId64,
                        heddle_batch_norm_pass_name(p->pass), p->relu ? " with ReLU" : "",
                        hd_norm_post_op_words(p->post_ops, p->post_op_count).text,
                        heddle_dtype_name(p->dtype), p->layout == HEDDLE_NCHW ? "NCHW" : "NHWC",
                        p->batch, p->channels, p->space);
}

void hd_batch_norm_explain_choice(const hd_plan *base, heddle_explanation *explanation) {
    const hd_batch_norm_candidate *chosen = &((const heddle_batch_norm_plan *)base)->chosen;
    const heddle_batch_norm_problem *p = hd_problem_of(base), planned = planned_problem(base);
    explain_sweeps(hd_sweeps_of(p->pass), explanation);
    hd_batch_norm_method_of(chosen->solver)
        ->explain(&planned, hd_device_of(base), chosen, explanation);
    hd_explain_section(explanation, "memory");
    hd_explain_noted(explanation, "least_traffic_bytes", hd_batch_norm_traffic(p, 1),
                     "if each tensor moves once");
    hd_explain_value(explanation, "expected_traffic_bytes", hd_batch_norm_traffic(p, chosen->kept));
}

/* ---- The public calls ---- */

heddle_status heddle_batch_norm_plan_create(const heddle_batch_norm_problem *problem,
                                            const heddle_plan_options *options,
                                            heddle_batch_norm_plan **plan) {
    return hd_plan_create(&hd_batch_norm_operation, problem, options, plan);
}

void heddle_batch_norm_plan_free(heddle_batch_norm_plan *plan) {
    hd_plan_release((hd_plan *)plan);
}

const char *heddle_batch_norm_plan_algorithm(const heddle_batch_norm_plan *plan) {
    return hd_plan_algorithm((const hd_plan *)plan);
}

size_t heddle_batch_norm_plan_workspace_bytes(const heddle_batch_norm_plan *plan) {
    return hd_plan_workspace_bytes((const hd_plan *)plan);
}

heddle_status heddle_batch_norm_plan_explain(const heddle_batch_norm_plan *plan,
                                             heddle_explanation **explanation) {
    return hd_plan_explain((const hd_plan *)plan, explanation);
}
