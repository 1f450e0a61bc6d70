/* The GPU's solvers for contiguous rows. They differ in the size of the team that holds a row: part
 * of a warp, a block, a cluster, or blocks that meet in the workspace. The constants were tuned on
 * an H100. */
#include "rows/problem.h"
#include "rows/solver.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

enum {
    WARP = HEDDLE_WARP_THREADS,
    SHARED_BLOCK_THREADS = 128, /* of a block that several teams share */
    PART_THREADS = 128,         /* of a block that has part of a row */
    SUMMING_THREADS = 256,      /* of either, if each block or cluster leaves column sums behind */
    BUSY_SM_THREADS = 256,      /* with fewer, more threads beat more loads for each */
    STAGED_CLUSTER_VECTORS = 6, /* with more, the stages leave too little of L1 for the loads */
    MOST_WAVES = 3,
};

/* What each wave of resident teams adds to their time, as a share of it. */
static const double wave_cost = 0.04;

/* What a cluster's trade of summaries adds to a launch. */
static const double trade_cycles = 1500;

typedef struct {
    const heddle_rows_problem *problem;
    const heddle_gpu *gpu;
    hd_rows_form form;
    int64_t loads;    /* whole vectors in a row; at least 1 */
    int most_vectors; /* that a thread should have, if it can hold more */
    hd_rows_wishes wishes;
} situation;

static int block_threads(const situation *s, int usual) {
    return s->wishes.block_threads       ? s->wishes.block_threads
           : hd_sums_columns(s->problem) ? SUMMING_THREADS
                                         : usual;
}

static int vector_length(const situation *s) {
    return (int)(HD_VECTOR_BYTES / hd_element_bytes(s->problem));
}

static hd_rows_budget budget_of(const situation *s) {
    return hd_rows_budget_of(hd_is_norm(s->problem), hd_is_backward(s->problem), s->form,
                             (int)hd_element_bytes(s->problem));
}

static int64_t most_threads(const situation *s) {
    return hd_min(s->gpu->threads_per_block,
                  hd_round_down(s->gpu->registers_per_block / budget_of(s).registers,
                                (int64_t)WARP * s->gpu->warp_unit));
}

/* The threads that a row should have: as few as can hold it, unless SMs would then stay idle. */
static int64_t wanted_threads(const situation *s) {
    if (s->wishes.loads_per_thread)
        return hd_divide_up(s->loads, hd_min(s->wishes.loads_per_thread, budget_of(s).vectors));
    const int64_t busy = (int64_t)BUSY_SM_THREADS * s->gpu->sm_count;
    const int64_t most = hd_min(budget_of(s).vectors, s->most_vectors);
    return hd_divide_up(s->loads, hd_clamp(s->problem->outer * s->loads / busy, 2, most));
}

/* Room for each thread's columns of the parameters. A norm's backward pass adds two rows each of x
 * and dy, and later lays its table of column sums over it all. */
static int64_t stage_bytes(const situation *s, const hd_rows_teams *t) {
    const heddle_rows_problem *p = s->problem;
    const int parts = p->operation == HEDDLE_LAYER_NORM && !hd_is_backward(p) ? 2 : 1;
    const int64_t vectors = (int64_t)t->launch.threads * t->vectors;
    const int64_t parameters = parts * vectors * vector_length(s) * (int64_t)sizeof(float);
    const int64_t inboxes = hd_is_backward(p) ? 4 * vectors * HD_VECTOR_BYTES : 0;
    return t->staged ? parameters + inboxes : 0;
}

/* One full wave is best, as each group stages its parameters, and may leave sums behind. But if the
 * count must be a multiple of something, a few waves may be fuller. */
void hd_rows_fill_waves(hd_rows_teams *t, int64_t resident) {
    double least = INFINITY;
    for (int64_t waves = 1; waves <= MOST_WAVES; waves++) {
        const int64_t fitting =
            hd_max(hd_round_down(waves * resident, t->group_unit), t->group_unit);
        const int64_t groups = hd_min(fitting, t->most_groups);
        const double rounds = (double)hd_divide_up(groups, resident);
        const double time = rounds / (double)groups * (1 + wave_cost * rounds);
        if (time < least) {
            least = time;
            t->groups = groups;
        }
    }
    t->launch.blocks = t->groups * t->team_blocks;
}

/* A team that takes several rows prefetches the next one and sets up only once, but the GPU
 * balances short-lived blocks better. */
static int64_t rows_in_turn(const situation *s, const hd_rows_teams *t) {
    if (s->wishes.rows_in_turn)
        return s->wishes.rows_in_turn;
    return t->exchange == HD_ROWS_CLUSTER && hd_element_bytes(s->problem) == 2 ? 4
           : t->staged                                                         ? 2
                                                                               : 1;
}

static void count_groups(const situation *s, int64_t wave, hd_rows_teams *t) {
    const heddle_rows_problem *p = s->problem;
    const int64_t teams = t->launch.threads / t->team_threads,
                  needed = hd_divide_up(p->outer, teams);
    const int64_t group_bytes = teams * p->width * hd_element_bytes(p);
    const int64_t resident = hd_max(wave / t->team_blocks, 1);
    const int unit = HD_VECTOR_BYTES >> __builtin_ctzll((uint64_t)group_bytes | HD_VECTOR_BYTES);
    t->group_unit = unit;
    t->resident = hd_sums_columns(p) || (t->staged && t->exchange == HD_ROWS_CLUSTER);
    if (t->resident) {
        const int64_t waves = unit > 1 && t->team_blocks > 1 ? MOST_WAVES : 1;
        t->most_groups = hd_min(needed, hd_max(hd_round_down(waves * resident, unit), unit));
        hd_rows_fill_waves(t, resident);
    } else {
        const int64_t most = hd_max(s->gpu->blocks_per_grid / t->team_blocks - unit, 1);
        t->groups = hd_min(
            needed, hd_round_up(hd_min(hd_max(needed / rows_in_turn(s, t), resident), most), unit));
        t->launch.blocks = t->groups * t->team_blocks;
    }
}

/* Completes teams whose exchange, threads and blocks are set. */
static const char *complete(const situation *s, hd_rows_teams *t) {
    static const char *const forms[] = {"narrow", "wide", "narrow_ragged", "wide_ragged"};
    const heddle_rows_problem *p = s->problem;
    t->form = s->form;
    t->vectors = (int)hd_divide_up(s->loads, (int64_t)t->team_threads * t->team_blocks);
    if (t->vectors > budget_of(s).vectors)
        return "a row does not fit in its threads' registers";
    t->team_blocks = (int)hd_divide_up(s->loads, (int64_t)t->team_threads * t->vectors);
    if (t->exchange == HD_ROWS_CLUSTER && t->team_blocks == 1)
        return "a row is too short to share";
    t->staged = hd_is_norm(p) && (hd_is_backward(p) || t->exchange == HD_ROWS_CLUSTER ||
                                  s->form & HD_ROWS_RAGGED || hd_parameter_dtype(p) != p->dtype);

    hd_launch *launch = &t->launch;
    launch->module = !hd_is_norm(p)      ? "rows/cuda/softmax.cu"
                     : hd_is_backward(p) ? "rows/cuda/norm_backward.cu"
                                         : "rows/cuda/norm_forward.cu";
    snprintf(launch->kernel, sizeof launch->kernel, "%s_%s_%s_%s",
             hd_is_norm(p) ? "norm" : "softmax", hd_is_backward(p) ? "backward" : "forward",
             heddle_dtype_name(p->dtype), forms[s->form]);
    launch->registers = budget_of(s).registers;
    launch->static_shared_bytes = s->form & HD_ROWS_WIDE ? HD_ROWS_STATIC_SHARED_BYTES : 0;
    launch->shared_bytes = (int)stage_bytes(s, t);
    launch->cluster_blocks = t->exchange == HD_ROWS_CLUSTER ? t->team_blocks : 1;
    const int64_t wave = hd_resident_blocks(s->gpu, launch);
    if (!wave)
        return "its block does not fit on an SM";
    count_groups(s, wave, t);
    return launch->blocks > s->gpu->blocks_per_grid ? "it needs too many blocks" : NULL;
}

/* ---- The sizes of teams ---- */

static const char *within_warp(situation s, hd_rows_teams *t) {
    situation narrow = s;
    narrow.form &= ~HD_ROWS_WIDE;
    if (s.loads <= (int64_t)WARP * budget_of(&narrow).vectors)
        s = narrow;
    /* A ragged row needs a thread for each element of its head. Two threads fill a memory sector.
     */
    t->team_threads = s.form & HD_ROWS_WIDE     ? WARP
                      : s.form & HD_ROWS_RAGGED ? vector_length(&s)
                                                : (int)hd_min(2, s.loads);
    while (t->team_threads < hd_min(wanted_threads(&s), WARP))
        t->team_threads *= 2;
    t->team_blocks = 1;
    t->launch.threads = (int)hd_min(block_threads(&s, SHARED_BLOCK_THREADS), most_threads(&s));
    return complete(&s, t);
}

static const char *whole_blocks(const situation *s, int64_t blocks, hd_rows_teams *t) {
    const int64_t threads = hd_round_up(hd_divide_up(wanted_threads(s), blocks), WARP);
    t->team_threads = t->launch.threads =
        (int)hd_clamp(threads, 2 * (int64_t)WARP, most_threads(s));
    t->team_blocks = (int)blocks;
    return complete(s, t);
}

static const char *one_block(situation s, hd_rows_teams *t) {
    return s.loads <= WARP ? "a row is too short for a block" : whole_blocks(&s, 1, t);
}

static const char *one_cluster(situation s, hd_rows_teams *t) {
    if (hd_max_cluster_blocks(s.gpu) == 1)
        return "clusters need compute capability 9.0";
    t->exchange = HD_ROWS_CLUSTER;
    if (hd_is_norm(s.problem))
        s.most_vectors = STAGED_CLUSTER_VECTORS;
    const int64_t blocks = hd_divide_up(wanted_threads(&s), block_threads(&s, PART_THREADS));
    return whole_blocks(&s, hd_clamp(blocks, 2, hd_max_cluster_blocks(s.gpu)), t);
}

static const char *many_blocks(situation s, hd_rows_teams *t) {
    t->exchange = HD_ROWS_COLLECT;
    return whole_blocks(&s, hd_divide_up(wanted_threads(&s), block_threads(&s, PART_THREADS)), t);
}

/* ---- Candidates ---- */

static double cycles_of(const situation *s, const hd_rows_teams *t) {
    const double once = (double)hd_rows_traffic(s->problem, 1);
    const double cycles = hd_launch_cycles(s->gpu, &t->launch, once);
    if (t->exchange == HD_ROWS_COLLECT)
        return cycles +
               hd_launch_cycles(s->gpu, &t->launch, (double)hd_rows_traffic(s->problem, 2) - once);
    return t->exchange == HD_ROWS_CLUSTER ? cycles + trade_cycles : cycles;
}

static const char *propose(const char *(*size_teams)(situation, hd_rows_teams *),
                           const heddle_rows_problem *problem, const hd_device *device,
                           hd_rows_candidate *c) {
    if (problem->inner > 1)
        return "rows are not contiguous";
    const int64_t row_bytes = problem->width * hd_element_bytes(problem);
    situation s = {problem,
                   &device->gpu,
                   HD_ROWS_WIDE | HD_ROWS_RAGGED,
                   hd_max(row_bytes / HD_VECTOR_BYTES, 1),
                   INT_MAX,
                   c->wishes};
    const char *declined = size_teams(s, &c->ragged_teams);
    if (row_bytes % HD_VECTOR_BYTES == 0)
        s.form = HD_ROWS_WIDE;
    if (declined || (declined = size_teams(s, &c->teams)))
        return declined;

    c->cycles = cycles_of(&s, &c->teams);
    if (c->teams.exchange == HD_ROWS_COLLECT)
        c->summaries_at = hd_reserve(&c->scratch_bytes, problem->outer * c->teams.team_blocks,
                                     HD_ROWS_SUMMARY_BYTES);
    if (hd_sums_columns(problem))
        c->partial_sums_at =
            hd_reserve(&c->scratch_bytes, hd_max(c->teams.most_groups, c->ragged_teams.most_groups),
                       2 * problem->width * (int64_t)sizeof(float));
    return NULL;
}

static const char *propose_warp(const heddle_rows_problem *problem, const hd_device *device,
                                hd_rows_candidate *candidate) {
    return propose(within_warp, problem, device, candidate);
}

static const char *propose_block(const heddle_rows_problem *problem, const hd_device *device,
                                 hd_rows_candidate *candidate) {
    return propose(one_block, problem, device, candidate);
}

static const char *propose_cluster(const heddle_rows_problem *problem, const hd_device *device,
                                   hd_rows_candidate *candidate) {
    return propose(one_cluster, problem, device, candidate);
}

static const char *propose_split(const heddle_rows_problem *problem, const hd_device *device,
                                 hd_rows_candidate *candidate) {
    return propose(many_blocks, problem, device, candidate);
}

static void explain(const heddle_rows_problem *problem, const hd_device *device,
                    const hd_rows_candidate *plan, heddle_explanation *explanation) {
    const hd_rows_teams *t = &plan->teams;
    hd_explain_section(explanation, "rows");
    hd_explain_noted(explanation, "load_bytes", HD_VECTOR_BYTES,
                     t->form & HD_ROWS_RAGGED ? "and single elements at a row's two ends"
                                              : "also if the pointers are misaligned");
    hd_explain_value(explanation, "loads_per_thread", t->vectors);
    hd_explain_value(explanation, "threads_per_row", (int64_t)t->team_threads * t->team_blocks);
    hd_explain_value(explanation, "rows_per_block", t->launch.threads / t->team_threads);
    hd_explain_value(explanation, "blocks_per_row", t->team_blocks);
    hd_explain_value(
        explanation, "rows_in_turn",
        hd_divide_up(problem->outer, t->groups * (t->launch.threads / t->team_threads)));
    hd_explain_noted(explanation, "reads_of_the_input", t->exchange == HD_ROWS_COLLECT ? 2 : 1,
                     t->exchange == HD_ROWS_COLLECT ? "one launch sums up, and another writes"
                                                    : "a row stays on the chip");
    hd_explain_launch(explanation, &device->gpu, &t->launch);
}

const hd_rows_solver hd_rows_gpu_warp = {"warp", propose_warp, hd_rows_run_teams, explain};
const hd_rows_solver hd_rows_gpu_block = {"block", propose_block, hd_rows_run_teams, explain};
const hd_rows_solver hd_rows_gpu_cluster = {"cluster", propose_cluster, hd_rows_run_teams, explain};
const hd_rows_solver hd_rows_gpu_split = {"split", propose_split, hd_rows_run_teams, explain};
