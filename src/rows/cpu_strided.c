/* The CPU's solver for rows that are not contiguous. A segment is a run of neighbouring rows, and a
 * group takes it at some of the outer indices. */
#include "base/parallel.h"
#include "epilogue/activate_all.h"
#include "plan/cost.h"
#include "rows/problem.h"
#include "rows/solver.h"
#include "rows/strided.h"

static const char *propose(const heddle_rows_problem *problem, const hd_device *device,
                           hd_rows_candidate *c) {
    if (problem->inner == 1)
        return "rows are contiguous";
    const double cycles = hd_rows_cycles(problem, &device->target, 3);
    hd_rows_tasks *t = &c->tasks;
    t->workers = hd_useful_threads(&device->target, cycles);
    const int64_t cached = device->target.l2 / 2 / (problem->width * hd_element_bytes(problem));
    const int64_t shared = problem->outer * problem->inner / t->workers;
    t->segment_width = hd_clamp(hd_round_down(hd_min(cached, shared), HD_LINE_FLOATS),
                                HD_LINE_FLOATS, HD_STRIDED_ROWS);
    t->segments = hd_max(hd_divide_up(problem->inner, t->segment_width), 1);
    t->groups = hd_min(problem->outer, hd_divide_up(8 * (int64_t)t->workers, t->segments));
    c->cycles = hd_parallel_cycles(cycles, t->groups * t->segments, t->workers);
    return NULL;
}

static void run_task(const void *argument, int64_t index, int worker) {
    (void)worker;
    const hd_rows_job *job = argument;
    const heddle_rows_problem *p = job->problem;
    const hd_rows_tasks *t = &job->plan->tasks;
    const heddle_range outer = heddle_split_evenly(p->outer, t->groups, index / t->segments);
    const int64_t first = index % t->segments * t->segment_width;
    const int64_t rows = hd_min(t->segment_width, p->inner - first);
    const heddle_isa isa = job->device->target.cpu.isa;
    for (int64_t i = outer.first; i < outer.first + outer.count; i++) {
        const int64_t start = i * p->width * p->inner + first;
        HD_KERNELS_FOR(hd_strided, isa)->run(p, &job->tensors, start, rows);
        for (int64_t column = 0; column < p->width && job->activation_count; column++) {
            float *y = (float *)job->tensors.result + start + column * p->inner;
            hd_activate_all(isa, job->activations, job->activation_count, y, y, rows);
        }
    }
}

static heddle_status run(const hd_rows_job *job) {
    const hd_rows_tasks *t = &job->plan->tasks;
    hd_parallel_for(job->context, t->workers, t->groups * t->segments, run_task, job);
    return HEDDLE_OK;
}

static void explain(const heddle_rows_problem *problem, const hd_device *device,
                    const hd_rows_candidate *plan, heddle_explanation *explanation) {
    const int64_t rows = hd_min(plan->tasks.segment_width, problem->inner);
    hd_explain_section(explanation, "rows");
    hd_explain_noted(explanation, "load_bytes",
                     device->target.simd.lanes * hd_element_bytes(problem), "across rows");
    hd_explain_value(explanation, "rows_per_tile", rows);
    hd_explain_working_set(explanation, "tile_bytes",
                           rows * problem->width * hd_element_bytes(problem), false);
    hd_rows_explain_threads(&plan->tasks, explanation);
}

const hd_rows_method hd_rows_cpu_strided = {propose, run, explain};
