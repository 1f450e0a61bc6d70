/* What a launch of the GPU's kernels costs, in cycles. The constants are fitted to some 8,000
 * launches on an H100, among which the model's choice is on average 1.4% slower than the best. */
#include "batch_norm/strips.h"

#include <math.h>

enum {
    SECTOR_BYTES = 32,

    /* Beside the streams that pass through it, L2 keeps far less for the second sweep than its
     * size. */
    L2_BYTES_PER_SM = 68 << 10,
};

/* Memory. Runs of `narrow_run_bytes` take twice as long as wide ones. A run costs more if it ends
 * within a vector or a sector, or if its bits of a mask do not fill a sector. */
static const double bytes_per_sm_cycle = 14.1, narrow_run_bytes = 24.5;
static const double per_ragged_run = 17, per_split_run = 2.6, per_masked_run = 2.1;

/* The sweeps: what a load takes of an SM's time and of its thread's, and factors for both. */
static const double per_warp_load = 23.6, per_own_load = 260, per_step = 37, per_first_step = 255;
static const double form_factors[] = {1, 1.53, 0.5}, relu_factor = 1.7;

/* Before the sweeps and between them. */
static const double per_launch = 4500, per_turn = 3600, per_summing_warp = 280, lone_factor = 0.54;
static const double per_meeting = 4000, per_squad_meeting = 3100, per_partial = 265;

static double run_cycles(const heddle_batch_norm_problem *p, const hd_strips *s) {
    const int64_t run = hd_run_bytes(p, s);
    const int64_t ends = run | run / s->run_places * s->row_places;
    const bool splits_mask = p->relu && run / hd_dtype_bytes(p->dtype) / 8 < SECTOR_BYTES;
    return (ends % HD_VECTOR_BYTES ? per_ragged_run
            : ends % SECTOR_BYTES  ? per_split_run
                                   : 0) +
           (splits_mask ? per_masked_run : 0);
}

static double memory_cycles(const hd_strip_brief *b, const hd_batch_norm_launch *l) {
    const hd_strips *s = &l->strips;
    const double wide = (double)hd_batch_norm_traffic(b->problem, l->kept) /
                        (bytes_per_sm_cycle * b->gpu->sm_count);
    if (s->groups == 1)
        return wide;
    const double run = (double)hd_run_bytes(b->problem, s);
    const double runs_per_sm = (double)hd_batch_norm_tensor_bytes(b->problem) / run /
                               (double)hd_min(l->launch.blocks, b->gpu->sm_count);
    return wide * (1 + pow(narrow_run_bytes / run, 2)) + runs_per_sm * run_cycles(b->problem, s);
}

/* Between the sweeps, with so many warps on an SM. */
static double summing_cycles(const hd_strips *s, int64_t warps) {
    const double block = (double)warps * per_summing_warp * sqrt(s->length / 8.0) *
                         (s->group_channels > 1 ? 1 : lone_factor);
    if (s->team_blocks == 1)
        return block;
    const double partials =
        s->has_squads ? HD_STRIP_SQUAD_BLOCKS + (double)s->team_blocks / HD_STRIP_SQUAD_BLOCKS
                      : s->team_blocks;
    return block + per_meeting + (s->has_squads ? per_squad_meeting : 0) +
           partials / (1 << s->lane_bits) * per_partial;
}

/* Memory, the issue of instructions and a thread's own waiting overlap, but not wholly. */
void hd_estimate_strips(const hd_strip_brief *b, hd_batch_norm_launch *l) {
    const hd_strips *s = &l->strips;
    const int64_t sms = b->gpu->sm_count, warps = l->launch.threads / HEDDLE_WARP_THREADS;
    const int64_t blocks = l->launch.blocks, resident = hd_resident_blocks(b->gpu, &l->launch);
    const int64_t at_once = hd_min(blocks, resident), rounds = hd_divide_up(s->groups, s->teams);
    const double turns = (double)(hd_divide_up(blocks, resident) * rounds);
    l->kept = fmin(hd_held_steps(b, l, at_once, L2_BYTES_PER_SM) / s->steps, 1);

    const double loads = (double)s->steps * hd_swept_tensors(b->problem) * form_factors[s->form] *
                         (b->problem->relu || b->problem->post_op_count ? relu_factor : 1);
    const double issue =
        (double)(hd_divide_up(blocks, sms) * rounds * warps) * loads * per_warp_load;
    const double waiting = turns * loads * per_own_load;
    const double summing = hd_sweeps_of(b->problem->pass).sums
                               ? summing_cycles(s, hd_divide_up(at_once, sms) * warps)
                               : 0;
    l->cycles = per_launch +
                fmin(s->steps, HD_STRIP_LOADS) * per_first_step * form_factors[s->form] +
                cbrt(pow(memory_cycles(b, l), 3) + pow(issue, 3) + pow(waiting, 3)) +
                turns * (per_turn + s->steps * per_step + summing);
}
