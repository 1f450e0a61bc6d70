/* The constants are from sweeps on an H100, over widths from 33 to 262144. */
#include "rows/gpu_teams.h"

#include <limits.h>
#include <stdio.h>

enum {
    TILE_BYTES = 16 << 10,      /* of all inputs together */
    LEAST_TILES_PER_SM = 4,     /* with fewer, they get smaller */
    BUSY_SM_BYTES = 30 << 10,   /* with less in an SM's rows, its loads leave memory idle */
    FULL_SM_BYTES = 90 << 10,   /* with more, prefetching for other groups does harm */
    STAGED_16_BIT_VECTORS = 16, /* that a thread should go through to repay its staging */
    ALL_ROWS = INT_MAX,         /* in turn: the groups are resident */
};

static bool is_16_bit(const hd_rows_brief *b) {
    return hd_element_bytes(b->problem) == 2;
}

static int64_t row_bytes(const hd_rows_brief *b) {
    return b->problem->width * hd_element_bytes(b->problem);
}

static int inputs(const hd_rows_brief *b) {
    return hd_is_backward(b->problem) ? 2 : 1;
}

static int64_t teams_in_block(const hd_rows_teams *t) {
    return t->launch.threads / t->team_threads;
}

/* ---- Shared memory ---- */

/* Aligned parameters are best left in L1, unless a row spans several SMs. Floats spare each row the
 * widening, but would take too much room from wide threads. */
hd_rows_staging hd_rows_choose_staging(const hd_rows_brief *b, hd_rows_exchange exchange) {
    const heddle_rows_problem *p = b->problem;
    if (!hd_is_norm(p))
        return HD_ROWS_UNSTAGED;
    if (hd_is_backward(p) || hd_parameter_dtype(p) != p->dtype)
        return HD_ROWS_STAGED_AS_FLOATS;
    if (!(b->form & HD_ROWS_RAGGED) && exchange != HD_ROWS_CLUSTER && exchange != HD_ROWS_GRID)
        return HD_ROWS_UNSTAGED;
    return is_16_bit(b) && b->form & HD_ROWS_WIDE ? HD_ROWS_STAGED_AS_THEY_ARE
                                                  : HD_ROWS_STAGED_AS_FLOATS;
}

/* Beside many vectors of staged floats, a tile is half as large. */
static void size_tiles(const hd_rows_brief *b, hd_rows_teams *t) {
    const bool is_crowded = t->staging && is_16_bit(b) && t->vectors > 2;
    const int64_t bytes = is_crowded || inputs(b) == 2 ? TILE_BYTES / 2 : TILE_BYTES;
    const int64_t teams = teams_in_block(t), round_bytes = teams * row_bytes(b);
    const int64_t spare = b->problem->outer / teams / LEAST_TILES_PER_SM / b->device->gpu.sm_count;
    const int64_t rounds = hd_min((bytes + round_bytes / 2) / round_bytes, spare);
    t->tile_rows = (int)(teams * hd_max(rounds, 1));
    t->tile_vectors = (int)(t->tile_rows * row_bytes(b) / HD_VECTOR_BYTES + 1);
}

/* A norm's backward pass later lays its table of column sums over its tiles or its inbox. */
static void lay_out_stage(const hd_rows_brief *b, hd_rows_teams *t) {
    const heddle_rows_problem *p = b->problem;
    const int held = t->launch.threads * t->vectors;
    if (t->form & HD_ROWS_TILED)
        size_tiles(b, t);
    t->parameters_at = inputs(b) * (t->form & HD_ROWS_TILED ? t->tile_vectors
                                    : hd_sums_columns(p)    ? 2 * held
                                                            : 0);
    const int parts = p->operation == HEDDLE_LAYER_NORM && !hd_is_backward(p) ? 2 : 1;
    const int size = t->staging == HD_ROWS_UNSTAGED             ? 0
                     : t->staging == HD_ROWS_STAGED_AS_THEY_ARE ? 1
                                                                : hd_rows_vector_length(b) / 4;
    t->launch.shared_bytes = (t->parameters_at + parts * held * size) * HD_VECTOR_BYTES;
}

/* ---- Groups ---- */

/* Of the inputs. */
static int64_t block_bytes(const hd_rows_brief *b, const hd_rows_teams *t) {
    return teams_in_block(t) * inputs(b) * row_bytes(b) / t->team_blocks;
}

/* A team that takes several rows prefetches the next one and sets up only once, but the GPU
 * balances short-lived blocks better. */
static int64_t rows_in_turn(const hd_rows_brief *b, const hd_rows_teams *t, int64_t blocks_per_sm) {
    if (hd_sums_columns(b->problem) || t->exchange == HD_ROWS_GRID)
        return ALL_ROWS;
    if (b->wishes.rows_in_turn)
        return b->wishes.rows_in_turn;
    if (t->form & HD_ROWS_TILED)
        return t->staging && is_16_bit(b) ? ALL_ROWS : 1;
    const bool is_cluster = t->exchange == HD_ROWS_CLUSTER;
    if (t->staging)
        return is_cluster || blocks_per_sm == 1 ? ALL_ROWS
               : is_16_bit(b)                   ? hd_divide_up(STAGED_16_BIT_VECTORS, t->vectors)
                                                : 2;
    if (is_cluster)
        return blocks_per_sm == 1 || (is_16_bit(b) && inputs(b) == 2) ? 4 : 1;
    return blocks_per_sm * block_bytes(b, t) < BUSY_SM_BYTES ? 2 : 1;
}

/* Whether a block prefetches for the one that will take its place. Chips before 9.0 may have too
 * little L2 for a whole wave's rows. */
static bool leads(const hd_rows_brief *b, const hd_rows_teams *t, int64_t blocks_per_sm) {
    return b->device->gpu.major >= 9 && t->exchange == HD_ROWS_ALONE && !t->staging &&
           !t->tile_rows && blocks_per_sm * block_bytes(b, t) < FULL_SM_BYTES;
}

/* `wave` blocks are resident at once. */
static void count_groups(const hd_rows_brief *b, int64_t wave, hd_rows_teams *t) {
    const heddle_gpu *gpu = &b->device->gpu;
    const int64_t rows = hd_max(teams_in_block(t), t->tile_rows);
    const int64_t needed = hd_divide_up(b->problem->outer, rows);
    const int64_t fitting = wave / t->team_blocks, resident = hd_max(fitting, 1);
    const int unit =
        HD_VECTOR_BYTES >> __builtin_ctzll((uint64_t)(rows * row_bytes(b)) | HD_VECTOR_BYTES);
    const int64_t blocks_per_sm = wave / gpu->sm_count, in_turn = rows_in_turn(b, t, blocks_per_sm);
    t->group_unit = unit;
    t->resident = in_turn == ALL_ROWS;
    if (t->exchange == HD_ROWS_GRID) {
        t->groups = needed <= fitting ? needed : hd_round_down(fitting, unit);
    } else if (t->resident) { /* clusters are fitted at each run, and their stints need no unit */
        const int64_t whole_units = hd_max(hd_round_down(resident, unit), unit);
        t->groups = hd_min(needed, t->exchange == HD_ROWS_CLUSTER ? resident : whole_units);
    } else {
        const int64_t most = hd_max(gpu->blocks_per_grid / t->team_blocks - unit, 1);
        const int64_t wanted = hd_min(hd_max(needed / in_turn, resident), most);
        t->groups = hd_min(needed, hd_round_up(wanted, unit));
        if (leads(b, t, blocks_per_sm))
            t->lead_groups = resident;
    }
    t->launch.blocks = t->groups * t->team_blocks;
}

/* ---- The launch ---- */

static void name_kernel(const hd_rows_brief *b, hd_launch *launch) {
    static const char *const forms[] = {"narrow", "wide", "narrow_ragged", "wide_ragged", "tiled"};
    const heddle_rows_problem *p = b->problem;
    launch->module = !hd_is_norm(p)      ? "rows/cuda/softmax.cu"
                     : hd_is_backward(p) ? "rows/cuda/norm_backward.cu"
                                         : "rows/cuda/norm_forward.cu";
    snprintf(launch->kernel, sizeof launch->kernel, "%s_%s_%s_%s",
             hd_is_norm(p) ? "norm" : "softmax", hd_is_backward(p) ? "backward" : "forward",
             heddle_dtype_name(p->dtype), forms[hd_rows_form_index(b->form)]);
    launch->registers = hd_rows_brief_budget(b).registers;
    launch->static_shared_bytes = b->form & HD_ROWS_WIDE ? HD_ROWS_STATIC_SHARED_BYTES : 0;
}

const char *hd_rows_lay_out_teams(const hd_rows_brief *b, hd_rows_teams *t) {
    const bool is_cluster = t->exchange == HD_ROWS_CLUSTER, is_grid = t->exchange == HD_ROWS_GRID;
    const int64_t vectors = hd_divide_up(b->loads, (int64_t)t->team_threads * t->team_blocks);
    if (vectors > hd_rows_brief_budget(b).vectors)
        return "a row does not fit in its threads' registers";
    t->form = b->form;
    t->vectors = (int)vectors;
    t->team_blocks = (int)hd_divide_up(b->loads, t->team_threads * vectors);
    if ((is_cluster || is_grid) && t->team_blocks == 1)
        return "a row is too short to share";
    if (is_grid && t->team_blocks > t->team_threads)
        return "a row has more blocks than a block has threads to collect their sums";
    t->staging = hd_rows_choose_staging(b, t->exchange);
    lay_out_stage(b, t);

    hd_launch *launch = &t->launch;
    name_kernel(b, launch);
    launch->cluster_blocks = is_cluster ? t->team_blocks : 1;
    launch->cooperative = is_grid;
    const int64_t wave = hd_resident_blocks(&b->device->gpu, launch);
    if (!wave)
        return "its block does not fit on an SM";
    count_groups(b, wave, t);
    if (!t->groups)
        return "the GPU holds too few rows at once";
    if (b->problem->outer / t->groups / teams_in_block(t) >= INT_MAX)
        return "a team would have too many rows";
    return launch->blocks > b->device->gpu.blocks_per_grid ? "it needs too many blocks" : NULL;
}
