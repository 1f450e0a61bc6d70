/* The row operations' solvers, the variants of them that tuning tries, and their explanations. */
#include "rows/plan.h"

#include "rows/problem.h"

#include <string.h>

#define ACCURACY .error_bound = 1e-6

static const hd_solver cpu_solvers[] = {
    {"whole", &hd_rows_cpu_whole, ACCURACY},
    {"split", &hd_rows_cpu_split, ACCURACY},
    {"strided", &hd_rows_cpu_strided, ACCURACY},
};

static const hd_solver gpu_solvers[] = {
    {"warp", &hd_rows_gpu_warp, ACCURACY},       {"block", &hd_rows_gpu_block, ACCURACY},
    {"cluster", &hd_rows_gpu_cluster, ACCURACY}, {"grid", &hd_rows_gpu_grid, ACCURACY},
    {"split", &hd_rows_gpu_split, ACCURACY},     {"strided", &hd_rows_gpu_strided, ACCURACY},
};

hd_solvers hd_rows_solvers(const hd_plan *base) {
    return hd_gpu_of(base) ? HD_SOLVERS(gpu_solvers) : HD_SOLVERS(cpu_solvers);
}

/* ---- Candidates ---- */

/* The model's costs hardly tell a GPU's launch shapes apart, so the nearer ones come first. */
static const hd_rows_wishes shapes[] = {
    {0, 0, 0},   {4, 0, 0},   {2, 0, 0},   {8, 0, 0},  {0, 256, 0}, {0, 0, 1},   {0, 0, 2},
    {0, 0, 4},   {3, 0, 0},   {6, 0, 0},   {0, 64, 0}, {1, 0, 0},   {0, 512, 0}, {4, 256, 0},
    {2, 256, 0}, {8, 256, 0}, {4, 512, 0}, {4, 0, 2},  {2, 0, 2},   {0, 0, 8},
};

heddle_rows_problem hd_rows_planned_problem(const hd_plan *base) {
    heddle_rows_problem problem = *(const heddle_rows_problem *)hd_problem_of(base);
    if (!hd_rows_tensor_bytes(&problem))
        problem.outer = problem.width = problem.inner = 1;
    return problem;
}

static const char *propose_as(const hd_search *search, hd_rows_wishes wishes, bool *over_cap) {
    const heddle_rows_problem problem = hd_rows_planned_problem(search->plan);
    hd_rows_candidate c;
    memset(&c, 0, sizeof c);
    c.wishes = wishes;
    const char *declined = hd_rows_method_of(search->solver)->propose(&problem, search->device, &c);
    if (declined)
        return declined;
    c.workspace_bytes = (int64_t)hd_workspace_bytes(c.scratch_bytes);
    *over_cap |= (size_t)c.workspace_bytes > search->device->target.max_workspace_bytes;
    hd_offer(search, &c.base);
    if (search->thorough && !search->device->on_gpu && hd_rows_can_stream(&problem)) {
        c.tasks.stream = !c.tasks.stream;
        hd_offer(search, &c.base);
    }
    return NULL;
}

/* Larger blocks leave fewer sums in the workspace, so another shape may get under a cap. */
const char *hd_rows_propose(hd_search *search) {
    bool over_cap = false;
    const char *declined = propose_as(search, shapes[0], &over_cap);
    if (search->device->on_gpu && (search->thorough || over_cap))
        for (size_t i = 1; i < HD_COUNT(shapes); i++)
            propose_as(search, shapes[i], &over_cap);
    return declined;
}

hd_rows_candidate hd_rows_cheapest_on_cpu(const heddle_rows_problem *problem,
                                          const hd_device *device) {
    hd_rows_candidate best = {0};
    for (const hd_solver *solver = cpu_solvers; solver < cpu_solvers + HD_COUNT(cpu_solvers);
         solver++) {
        hd_rows_candidate c;
        memset(&c, 0, sizeof c);
        c.solver = solver;
        if (!hd_rows_method_of(solver)->propose(problem, device, &c) &&
            (!best.solver || c.cycles < best.cycles))
            best = c;
    }
    return best;
}

/* ---- Explanations ---- */

void hd_rows_explain_problem(const hd_plan *base, heddle_explanation *explanation) {
    const heddle_rows_problem *p = hd_problem_of(base);
    hd_explain_headline(
        explanation, "Problem:   %s %s, %s, outer %" PRId64 ", width %" PRId64 ", inner %" PRId64,
        heddle_rows_operation_name(p->operation), hd_is_backward(p) ? "backward" : "forward",
        heddle_dtype_name(p->dtype), p->outer, p->width, p->inner);
}

void hd_rows_explain_choice(const hd_plan *base, heddle_explanation *explanation) {
    const hd_rows_candidate *chosen = &((const heddle_rows_plan *)base)->chosen;
    const heddle_rows_problem *p = hd_problem_of(base);
    hd_rows_method_of(chosen->solver)->explain(p, hd_device_of(base), chosen, explanation);
    hd_explain_section(explanation, "memory");
    hd_explain_value(explanation, "least_traffic_bytes", hd_rows_traffic(p, 1));
}

/* ---- The public calls ---- */

heddle_status heddle_rows_plan_create(const heddle_rows_problem *problem,
                                      const heddle_plan_options *options, heddle_rows_plan **plan) {
    return hd_plan_create(&hd_rows_operation, problem, options, plan);
}

void heddle_rows_plan_free(heddle_rows_plan *plan) {
    hd_plan_release((hd_plan *)plan);
}

const char *heddle_rows_plan_algorithm(const heddle_rows_plan *plan) {
    return hd_plan_algorithm((const hd_plan *)plan);
}

size_t heddle_rows_plan_workspace_bytes(const heddle_rows_plan *plan) {
    return hd_plan_workspace_bytes((const hd_plan *)plan);
}

heddle_status heddle_rows_plan_explain(const heddle_rows_plan *plan,
                                       heddle_explanation **explanation) {
    return hd_plan_explain((const hd_plan *)plan, explanation);
}
