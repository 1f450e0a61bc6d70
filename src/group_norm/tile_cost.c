/* What a launch of the GPU's kernels costs, in cycles. */
#include "group_norm/tiles.h"

#include <math.h>

double hd_estimate_tiles(const heddle_group_norm_problem *p, const heddle_gpu *gpu,
                         const hd_group_norm_launch *l) {
    const hd_tiles *s = &l->tiles;
    const int inputs = hd_group_norm_inputs(p);
    const int64_t tiles = s->slices * s->team_blocks;
    const int64_t at_once = hd_min(l->launch.blocks, hd_resident_blocks(gpu, &l->launch));
    const double turns = (double)hd_divide_up(tiles, at_once),
                 loads = (double)hd_thread_loads(p, s);
    const double bytes = (double)hd_group_norm_tensor_bytes(p);
    const double run = p->layout == HEDDLE_NHWC ? s->channels * hd_dtype_bytes(p->dtype) : 1e4;
    const double kept = fmin((s->slots + 9e6 / (double)(at_once * s->slot_bytes)) / loads, 1);
    const double memory = bytes * (1 + inputs * (2 - kept)) / (14.0 * gpu->sm_count) *
                          (1 + pow(30 / run, 2) + (fmod(run, 32) ? 32 / run : 0));
    const double issue = (double)hd_divide_up(tiles, gpu->sm_count) * l->launch.threads / 32 *
                         (loads * 45 * inputs + 200);
    const double waiting = turns * loads * 350 * inputs;
    const double meeting = s->team_kind == HD_TEAM_BLOCK     ? 0
                           : s->team_kind == HD_TEAM_CLUSTER ? 1000
                                                             : 2500 + 15 * s->team_blocks;
    return 4000 + (s->team_kind == HD_TEAM_GRID ? 3000 : 0) +
           cbrt(pow(memory, 3) + pow(issue, 3) + pow(waiting, 3)) + turns * (3000 + meeting);
}
