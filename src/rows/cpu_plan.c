/* The CPU's solvers for contiguous rows: tasks of whole rows, or of their segments. */
#include "plan/cost.h"
#include "rows/problem.h"
#include "rows/solver.h"
#include "rows/tile.h"

enum {
    TILE_FLOATS = 1024,       /* short rows are taken so many elements at a time */
    SEGMENT_FLOATS = 8192,    /* at most */
    LONGEST_ROW = 1 << 18,    /* that one float's sums serve, and a private copy is kept of */
    TASK_FLOATS = 1 << 15,    /* tasks are about this large, if there is enough for all threads */
    PARTIAL_FLOATS = 1 << 19, /* in the groups' column sums, unless each thread needs more */
    OVERLAPPED_ROWS = 16,     /* in a task, whose first and last passes have nothing beside them */
    NOMINAL_WORKERS = 16,     /* that reproducible sums are cut for, whatever the threads */
    NOMINAL_ROWS = 4,         /* ... and the fewest rows that each is given */
};

double hd_rows_cycles(const heddle_rows_problem *problem, const hd_target *target, int reads) {
    const double vectors =
        (double)(problem->outer * problem->width * problem->inner) / target->simd.lanes;
    const double cycles_per_vector = hd_is_norm(problem) && !hd_is_backward(problem) ? 4 : 8;
    const double cycles_per_row = problem->inner == 1 ? 20 : 0;
    const double bytes = (double)hd_rows_traffic(problem, 1);
    return hd_overlapped_cycles(vectors * cycles_per_vector * (1 + reads) / 2 +
                                    cycles_per_row * (double)problem->outer,
                                (double)hd_rows_traffic(problem, reads) *
                                    hd_private_byte_cycles(target, bytes / target->threads));
}

/* Groups of rows decide the order of the sums over the rows, and of nothing else. */
static void count_groups(const heddle_rows_problem *problem, const hd_target *target,
                         hd_rows_tasks *t) {
    const int64_t worth = hd_min(problem->outer / NOMINAL_ROWS * t->segments,
                                 problem->outer * problem->width / SEGMENT_FLOATS);
    const int64_t workers = target->reproducible && hd_sums_columns(problem)
                                ? hd_clamp(worth, 1, NOMINAL_WORKERS)
                                : t->workers;
    const int64_t for_threads = hd_divide_up(workers, t->segments);
    int64_t groups = problem->outer * t->segment_width / TASK_FLOATS;
    if (t->overlap)
        groups = hd_min(groups, problem->outer / OVERLAPPED_ROWS);
    if (hd_sums_columns(problem))
        groups = hd_min(groups / 4, PARTIAL_FLOATS / (2 * problem->width));
    t->groups = hd_min(problem->outer, hd_round_up(hd_max(groups, 1), for_threads));
}

bool hd_rows_can_stream(const heddle_rows_problem *problem) {
    return problem->dtype == HEDDLE_FLOAT32 && problem->inner == 1;
}

/* Completes a candidate whose workers and segments are set. */
static void complete(const heddle_rows_problem *problem, const hd_target *target, double cycles,
                     hd_rows_candidate *c) {
    hd_rows_tasks *t = &c->tasks;
    t->overlap = problem->dtype == HEDDLE_FLOAT32 && t->segments == 1 && !hd_is_backward(problem);
    count_groups(problem, target, t);
    t->workers = (int)hd_min(t->workers, t->groups * t->segments);
    t->tile_rows =
        t->segments > 1 ? 1 : hd_clamp(TILE_FLOATS / problem->width, 1, HD_MAX_TILE_ROWS);
    t->stream = hd_rows_can_stream(problem) &&
                hd_outgrows_caches(target, (double)hd_rows_tensor_bytes(problem));

    /* Float32 needs a tile only for a softmax's exponentials, or for x + residual. */
    const int tiles = problem->dtype == HEDDLE_FLOAT32 ? !hd_is_backward(problem)
                      : hd_is_backward(problem)        ? 2 + hd_is_norm(problem)
                                                       : 1;
    hd_reserve(&t->tile_bytes, t->tile_rows * t->segment_width, sizeof(float));
    t->worker_bytes = tiles * t->tile_bytes;
    t->tiles_at = hd_reserve(&c->scratch_bytes, t->workers, t->worker_bytes);
    const int64_t two_rows =
        2 * hd_round_up(problem->width, HD_LINE_FLOATS) * (int64_t)sizeof(float);
    if (hd_is_norm(problem) && !problem->float32_parameters)
        t->parameters_at = hd_reserve(&c->scratch_bytes, 1, two_rows);
    if (hd_sums_columns(problem))
        c->partial_sums_at = hd_reserve(&c->scratch_bytes, t->groups, two_rows);
    if (t->segments > 1)
        c->summaries_at =
            hd_reserve(&c->scratch_bytes, problem->outer * t->segments, sizeof(hd_summary));
    const int passes = t->segments > 1 ? 2 : 1;
    c->cycles = passes * hd_parallel_cycles(cycles / passes, t->groups * t->segments, t->workers);
}

static const char *propose_whole(const heddle_rows_problem *problem, const hd_device *device,
                                 hd_rows_candidate *c) {
    if (problem->inner > 1)
        return "rows are not contiguous";
    if (problem->width > LONGEST_ROW)
        return "a row would not stay in the cache between its passes";
    const double cycles = hd_rows_cycles(problem, &device->target, 1);
    c->tasks = (hd_rows_tasks){.workers = hd_useful_threads(&device->target, cycles),
                               .segments = 1,
                               .segment_width = problem->width};
    complete(problem, &device->target, cycles, c);
    return NULL;
}

static const char *propose_split(const heddle_rows_problem *problem, const hd_device *device,
                                 hd_rows_candidate *c) {
    if (problem->inner > 1)
        return "rows are not contiguous";
    if (problem->width <= HD_LINE_FLOATS)
        return "a row is too short to split among threads";
    const hd_target *target = &device->target;
    if (target->reproducible && !*target->algorithm && problem->width <= LONGEST_ROW)
        return "a reproducible plan splits only rows that are too long to take whole";
    const double cycles = hd_rows_cycles(problem, target, 2);
    hd_rows_tasks *t = &c->tasks;
    t->workers = hd_useful_threads(target, cycles / 2);
    const int64_t sharers = target->reproducible ? 1 : hd_divide_up(t->workers, problem->outer);
    const int64_t segments =
        hd_round_up(hd_divide_up(problem->width, SEGMENT_FLOATS), hd_max(sharers, 2));
    t->segment_width = hd_round_up(hd_divide_up(problem->width, segments), HD_LINE_FLOATS);
    t->segments = hd_divide_up(problem->width, t->segment_width);
    complete(problem, &device->target, cycles, c);
    return NULL;
}

void hd_rows_explain_threads(const hd_rows_tasks *tasks, heddle_explanation *explanation) {
    hd_explain_section(explanation, "threads");
    hd_explain_value(explanation, "workers", tasks->workers);
    hd_explain_value(explanation, "tasks", tasks->groups * tasks->segments);
}

static void explain_contiguous(const heddle_rows_problem *problem, const hd_device *device,
                               const hd_rows_candidate *plan, heddle_explanation *explanation) {
    const hd_rows_tasks *t = &plan->tasks;
    hd_explain_section(explanation, "rows");
    hd_explain_value(explanation, "load_bytes",
                     device->target.simd.lanes * hd_element_bytes(problem));
    hd_explain_value(explanation, "rows_per_tile", t->tile_rows);
    hd_explain_value(explanation, "segments_per_row", t->segments);
    hd_explain_working_set(explanation, "tile_bytes", t->tile_bytes, false);
    hd_explain_value(explanation, "streaming_stores", t->stream);
    hd_explain_value(explanation, "passes_overlap", t->overlap);
    hd_rows_explain_threads(t, explanation);
}

const hd_rows_method hd_rows_cpu_whole = {propose_whole, hd_rows_run_tasks, explain_contiguous};
const hd_rows_method hd_rows_cpu_split = {propose_split, hd_rows_run_tasks, explain_contiguous};
