/* What a launch of the GPU's kernels costs, in cycles. The constants are fitted to some 4,000
 * launches with a SiLU on an H100, among which the model's choice is on average 2% slower than the
 * best. */
#include "group_norm/tiles.h"

#include <math.h>

enum {
    WARP = HEDDLE_WARP_THREADS,
    SECTOR_BYTES = 32,
    L2_BYTES_PER_SM = 110 << 10, /* that it keeps for the second sweep */

    /* A cluster lies within one processing cluster of the chip, and some of those lack SMs. So of
     * every 18, only 16 can be counted on. Pairs of blocks fit anywhere. */
    GROUPED_SMS = 18,
    SURE_SMS = 16,
};

/* Memory. Runs of `narrow_run_bytes` take twice as long as wide ones, and one that ends within a
 * sector costs as much as `split_run_bytes` more. */
static const double bytes_per_sm_cycle = 15.9, narrow_run_bytes = 31.6, split_run_bytes = 18;

/* The sweeps: what a warp's load takes of an SM's time, and a load of its thread's. */
static const double per_value = 4.6, per_single_value = 13.2, per_own_load = 212;

/* Before the sweeps, between them and after them. */
static const double per_launch = 9100, per_grid = 1260, per_gradient_launch = 4330;
static const double per_turn = 1500, per_root_of_loads = 513, per_warp_term = 29;
static const double per_cluster_meeting = 2190, per_grid_meeting = 2800, per_post = 980;

static double memory_cycles(const heddle_group_norm_problem *p, const heddle_gpu *gpu,
                            const hd_tiles *s, int64_t at_once) {
    const int element = hd_dtype_bytes(p->dtype);
    const int step_bytes =
        s->form == HD_TILE_SINGLES ? s->slot_bytes / HD_VECTOR_BYTES * element : s->slot_bytes;
    const double cached = (double)L2_BYTES_PER_SM * gpu->sm_count / (double)(at_once * step_bytes);
    const double kept = fmin((s->slots + cached) / (double)hd_thread_loads(p, s), 1);
    const double wide = (double)hd_group_norm_tensor_bytes(p) *
                        (1 + hd_group_norm_inputs(p) * (2 - kept)) /
                        (bytes_per_sm_cycle * gpu->sm_count);
    if (p->layout == HEDDLE_NCHW || s->channels == p->channels)
        return wide;
    const int run = s->channels * element;
    return wide *
           (1 + pow(narrow_run_bytes / run, 2) + (run % SECTOR_BYTES ? split_run_bytes / run : 0));
}

static double meeting_cycles(const hd_group_norm_launch *l) {
    const hd_tiles *s = &l->tiles;
    if (s->team_kind != HD_TEAM_GRID)
        return s->team_kind == HD_TEAM_CLUSTER ? per_cluster_meeting : 0;
    const double lanes = fmax(fmin(WARP, (double)l->launch.threads / s->slice_groups), 1);
    return per_grid_meeting + per_post * s->team_blocks / lanes;
}

/* Memory, the issue of instructions and a thread's own waiting overlap, but not wholly. */
double hd_estimate_tiles(const heddle_group_norm_problem *p, const heddle_gpu *gpu,
                         const hd_group_norm_launch *l) {
    const hd_tiles *s = &l->tiles;
    const int64_t per_sm = hd_launch_occupancy(gpu, &l->launch).blocks_per_sm;
    int64_t sms = gpu->sm_count, resident = sms * per_sm;
    if (l->launch.cluster_blocks > 2) {
        const int64_t groups = hd_max(sms / GROUPED_SMS, 1), each = hd_min(SURE_SMS, sms);
        sms = groups * each;
        resident = groups * hd_max(each * per_sm / s->team_blocks, 1) * s->team_blocks;
    }
    const int64_t tiles = s->slices * s->team_blocks, at_once = hd_min(l->launch.blocks, resident);
    const double turns = (double)hd_divide_up(tiles, at_once);
    const double warps = (double)hd_divide_up(tiles, sms) * l->launch.threads / WARP;
    const double steps = (double)hd_thread_loads(p, s), loads = steps * hd_group_norm_inputs(p);

    const bool singles = s->form == HD_TILE_SINGLES;
    const double issue =
        warps * loads *
        (singles ? per_single_value : per_value * hd_own_channels(p, s) * hd_load_pixels(p, s));
    const double waiting = turns * loads * per_own_load / (singles ? 2 : 1);
    return per_launch + (s->team_kind == HD_TEAM_GRID ? per_grid : 0) +
           (hd_group_norm_is_backward(p) ? per_gradient_launch : 0) +
           hypot(memory_cycles(p, gpu, s, at_once), hypot(issue, waiting)) +
           turns * (per_turn + per_root_of_loads * sqrt(steps) + meeting_cycles(l)) +
           warps * hd_own_channels(p, s) * per_warp_term;
}
