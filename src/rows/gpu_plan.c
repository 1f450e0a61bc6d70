/* The GPU's solvers for contiguous rows. They differ in the size of the team that holds a row: part
 * of a warp, a block, a cluster, or blocks that meet in the workspace. The constants are from
 * sweeps on an H100, over widths from 33 to 262144. */
#include "rows/gpu_teams.h"

enum {
    WARP = HEDDLE_WARP_THREADS,
    SMALL_BLOCK_THREADS = 128, /* of a block that has several rows, or part of one */
    LARGE_BLOCK_THREADS =
        256,               /* the same, where each block has much to set up or to leave behind */
    BUSY_SM_THREADS = 256, /* with fewer, more threads beat more loads for each */

    /* Up to these, ragged rows are faster in tiles. */
    TILED_LOADS = 64,
    TILED_SUMMING_WIDTH = 100,
};

/* What it adds to a launch, in cycles, that the blocks of a cluster or a grid trade their
 * summaries. A grid's includes the clearing of their places. */
static const double cluster_cycles = 1500, grid_cycles = 4000;

/* Factors on a launch's time. A grid waits for L2 at each row. Blocks that have an SM each are
 * already charged for waiting, and lose only a little more in a grid, or in a forward pass's
 * clusters, which leave some SMs idle. */
static const double grid_slowdown = 1.3, lone_slowdown = 1.1;

/* A row that fills a warp's registers is a little faster in two warps. */
static const double full_warp_slowdown = 1.03;

static int block_threads(const hd_rows_brief *b, int usual) {
    return b->wishes.block_threads ? b->wishes.block_threads : usual;
}

static int64_t most_threads(const hd_rows_brief *b) {
    const heddle_gpu *gpu = &b->device->gpu;
    return hd_min(gpu->threads_per_block,
                  hd_round_down(gpu->registers_per_block / hd_rows_brief_budget(b).registers,
                                (int64_t)WARP * gpu->warp_unit));
}

/* The threads that a row should have: as few as hold it with so many vectors each, unless SMs would
 * then stay idle. */
static int64_t wanted_threads(const hd_rows_brief *b, int most_vectors) {
    if (b->wishes.loads_per_thread)
        return hd_divide_up(b->loads,
                            hd_min(b->wishes.loads_per_thread, hd_rows_brief_budget(b).vectors));
    const int64_t busy = (int64_t)BUSY_SM_THREADS * b->device->gpu.sm_count;
    return hd_divide_up(b->loads, hd_clamp(b->problem->outer * b->loads / busy, 2, most_vectors));
}

/* A backward pass holds more than 4 only if a row would not fit otherwise. */
static int full_vectors(const hd_rows_brief *b) {
    return (int)hd_min(hd_rows_brief_budget(b).vectors, hd_is_backward(b->problem) ? 4 : 8);
}

static int loose_vectors(const hd_rows_brief *b) {
    return full_vectors(b) * 3 / 4;
}

static int64_t fewest_threads(const hd_rows_brief *b) {
    return wanted_threads(b, full_vectors(b));
}

/* ---- The sizes of teams ---- */

static hd_rows_form form_within_warp(hd_rows_brief b) {
    const hd_rows_form wide = b.form;
    const bool is_short = hd_sums_columns(b.problem) ? b.problem->width <= TILED_SUMMING_WIDTH
                                                     : b.loads <= TILED_LOADS;
    b.form &= ~HD_ROWS_WIDE;
    if (b.form & HD_ROWS_RAGGED && is_short)
        b.form |= HD_ROWS_TILED;
    return b.loads <= (int64_t)WARP * hd_rows_brief_budget(&b).vectors ? b.form : wide;
}

/* A ragged row needs threads enough for its edges. Two threads fill a memory sector. */
static int smallest_team(const hd_rows_brief *b) {
    return b->form & HD_ROWS_WIDE     ? WARP
           : b->form & HD_ROWS_TILED  ? hd_rows_vector_length(b) / 2
           : b->form & HD_ROWS_RAGGED ? hd_rows_vector_length(b)
                                      : (int)hd_min(2, b->loads);
}

static const char *within_warp(hd_rows_brief b, hd_rows_teams *t) {
    b.form = form_within_warp(b);
    const bool is_tiled = b.form & HD_ROWS_TILED;
    t->team_threads = smallest_team(&b);
    while (t->team_threads < hd_min(fewest_threads(&b), WARP))
        t->team_threads *= 2;
    t->team_blocks = 1;

    /* A tile's teams keep their columns if their rows together are whole vectors. */
    const int least = is_tiled ? t->team_threads * hd_rows_vector_length(&b) : WARP;
    const int usual =
        hd_sums_columns(b.problem) && !is_tiled ? LARGE_BLOCK_THREADS : SMALL_BLOCK_THREADS;
    t->launch.threads = (int)hd_max(hd_min(block_threads(&b, usual), most_threads(&b)), least);
    return hd_rows_lay_out_teams(&b, t);
}

/* Threads that are not quite full are a little faster, as long as an SM still holds two blocks. */
static const char *whole_blocks(const hd_rows_brief *b, int64_t blocks, bool loose,
                                hd_rows_teams *t) {
    int64_t threads = hd_divide_up(fewest_threads(b), blocks);
    if (loose) {
        const int64_t more = wanted_threads(b, loose_vectors(b));
        threads = hd_max(threads, hd_min(hd_divide_up(more, blocks), most_threads(b) / 2));
    }
    t->team_threads = t->launch.threads =
        (int)hd_clamp(hd_round_up(threads, WARP), 2 * (int64_t)WARP, most_threads(b));
    t->team_blocks = (int)blocks;
    return hd_rows_lay_out_teams(b, t);
}

static const char *one_block(hd_rows_brief b, hd_rows_teams *t) {
    if (b.loads <= WARP)
        return "a row is too short for a block";
    const bool is_staged = hd_rows_choose_staging(&b, HD_ROWS_ALONE) != HD_ROWS_UNSTAGED;
    return whole_blocks(&b, 1, !is_staged || hd_is_backward(b.problem), t);
}

static const char *one_cluster(hd_rows_brief b, hd_rows_teams *t) {
    if (b.device->cluster_blocks == 1)
        return "clusters need compute capability 9.0";
    t->exchange = HD_ROWS_CLUSTER;
    const bool loose =
        hd_is_norm(b.problem) && !hd_is_backward(b.problem) && !(b.form & HD_ROWS_RAGGED);
    const int usual =
        loose || hd_sums_columns(b.problem) ? LARGE_BLOCK_THREADS : SMALL_BLOCK_THREADS;
    const int64_t threads = wanted_threads(&b, loose ? loose_vectors(&b) : full_vectors(&b));
    const int64_t blocks = hd_divide_up(threads, block_threads(&b, usual));
    return whole_blocks(&b, hd_clamp(blocks, 2, b.device->cluster_blocks), loose, t);
}

/* The rows that fit on the GPU at once are then spread over all its SMs. */
static const char *resident_blocks(hd_rows_brief b, hd_rows_teams *t) {
    t->exchange = HD_ROWS_GRID;
    const int threads = block_threads(&b, hd_sums_columns(b.problem) ? 2 * LARGE_BLOCK_THREADS
                                                                     : LARGE_BLOCK_THREADS);
    const char *declined = whole_blocks(&b, hd_divide_up(fewest_threads(&b), threads), false, t);
    if (declined || t->groups == b.problem->outer)
        return declined;
    hd_rows_teams spread = *t;
    const int64_t blocks = hd_resident_blocks(&b.device->gpu, &t->launch) / t->groups;
    if (!whole_blocks(&b, blocks, false, &spread) && spread.groups >= t->groups)
        *t = spread;
    return NULL;
}

static const char *many_blocks(hd_rows_brief b, hd_rows_teams *t) {
    t->exchange = HD_ROWS_COLLECT;
    const int usual = hd_sums_columns(b.problem) ? LARGE_BLOCK_THREADS : SMALL_BLOCK_THREADS;
    return whole_blocks(&b, hd_divide_up(fewest_threads(&b), block_threads(&b, usual)), false, t);
}

/* ---- Candidates ---- */

static double cycles_of(const hd_rows_brief *b, const hd_rows_teams *t) {
    const heddle_gpu *gpu = &b->device->gpu;
    const double once = (double)hd_rows_traffic(b->problem, 1);
    const double cycles = hd_launch_cycles(gpu, &t->launch, once);
    const bool is_lone = hd_launch_occupancy(gpu, &t->launch).blocks_per_sm == 1;
    switch (t->exchange) {
    case HD_ROWS_ALONE:
        if (t->form & HD_ROWS_WIDE && t->team_threads == WARP &&
            t->vectors > hd_max(loose_vectors(b), 4))
            return cycles * full_warp_slowdown;
        break;
    case HD_ROWS_CLUSTER:
        return cluster_cycles +
               cycles * (is_lone && !hd_is_backward(b->problem) ? lone_slowdown : 1);
    case HD_ROWS_GRID:
        return grid_cycles + cycles * (is_lone ? lone_slowdown : grid_slowdown);
    case HD_ROWS_PUBLISH:
    case HD_ROWS_COLLECT:
        return cycles +
               hd_launch_cycles(gpu, &t->launch, (double)hd_rows_traffic(b->problem, 2) - once);
    }
    return cycles;
}

/* Stints add groups to those that are resident. */
static int64_t most_groups(const hd_rows_teams *t) {
    return t->groups + (t->exchange == HD_ROWS_CLUSTER ? t->group_unit - 1 : 0);
}

static const char *propose(const char *(*size_teams)(hd_rows_brief, hd_rows_teams *),
                           const heddle_rows_problem *problem, const hd_device *device,
                           hd_rows_candidate *c) {
    if (problem->inner > 1)
        return "rows are not contiguous";
    const int64_t row_bytes = problem->width * hd_element_bytes(problem);
    hd_rows_brief b = {problem, device, c->wishes, HD_ROWS_WIDE | HD_ROWS_RAGGED,
                       hd_max(row_bytes / HD_VECTOR_BYTES, 1)};
    const char *declined = size_teams(b, &c->ragged_teams);
    if (row_bytes % HD_VECTOR_BYTES == 0)
        b.form = HD_ROWS_WIDE;
    if (declined || (declined = size_teams(b, &c->teams)))
        return declined;

    c->cycles = cycles_of(&b, &c->teams);
    const int64_t blocks = hd_max(c->teams.team_blocks, c->ragged_teams.team_blocks);
    if (c->teams.exchange == HD_ROWS_COLLECT || c->teams.exchange == HD_ROWS_GRID)
        c->summaries_at =
            hd_reserve(&c->scratch_bytes, problem->outer * blocks, HD_ROWS_SUMMARY_BYTES);
    if (hd_sums_columns(problem))
        c->partial_sums_at = hd_reserve(
            &c->scratch_bytes, hd_max(most_groups(&c->teams), most_groups(&c->ragged_teams)),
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

static const char *propose_grid(const heddle_rows_problem *problem, const hd_device *device,
                                hd_rows_candidate *candidate) {
    return propose(resident_blocks, problem, device, candidate);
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
                     t->form & HD_ROWS_TILED    ? "through a tile of rows in shared memory"
                     : t->form & HD_ROWS_RAGGED ? "and single elements at a row's two ends"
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

const hd_rows_method hd_rows_gpu_warp = {propose_warp, hd_rows_run_teams, explain};
const hd_rows_method hd_rows_gpu_block = {propose_block, hd_rows_run_teams, explain};
const hd_rows_method hd_rows_gpu_cluster = {propose_cluster, hd_rows_run_teams, explain};
const hd_rows_method hd_rows_gpu_grid = {propose_grid, hd_rows_run_teams, explain};
const hd_rows_method hd_rows_gpu_split = {propose_split, hd_rows_run_teams, explain};
