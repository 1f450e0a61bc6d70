/* The GPU's solvers. They differ in what takes a group of channels through both sweeps: a block, a
 * cluster, or a team of a grid that is resident as a whole. See cuda/parameters.h. */
#include "batch_norm/solver.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#define KNOB(name, value) (getenv(name) ? atof(getenv(name)) : (value))

enum {
    WARP = HEDDLE_WARP_THREADS,
    MASKED_ELEMENTS = 8,         /* with a mask, a strip starts on one of its bytes */
    LEAST_STEPS = 4,             /* for which a team gets another block */
    MOST_STEPS = 1 << 14,        /* for a thread's float32 sums, where a larger team is to be had */
    L2_BYTES_PER_SM = 128 << 10, /* that a second sweep can count on */
};

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

/* ---- Strips ---- */

/* Cuts the matrix into groups of vectors of `length`, or returns false if those do not fit it. */
static bool cut_groups(const heddle_batch_norm_problem *p, hd_batch_norm_wishes wishes, int length,
                       hd_strips *s) {
    const bool planar = p->layout == HEDDLE_NCHW && p->space > 0;
    const int64_t plane = planar ? p->space : 1,
                  unit = p->relu && length > 1 ? MASKED_ELEMENTS : length;
    const int64_t least = unit / common_divisor(unit, plane), least_width = least * plane / length;
    if (p->channels % least || (least > 1 && least_width > HD_STRIP_THREADS))
        return false;
    const int64_t wanted = hd_divide_up(wishes.run_bytes, least * plane * hd_dtype_bytes(p->dtype));
    const int64_t fitting = wishes.threads / hd_max(least, least_width);
    const int64_t channels = hd_min(least * hd_clamp(wanted, 1, fitting), p->channels);
    *s = (hd_strips){.length = length,
                     .rows = planar ? p->batch : hd_channel_values(p),
                     .row_vectors = p->channels * plane / length,
                     .plane = plane,
                     .group_channels = (int)channels,
                     .groups = hd_divide_up(p->channels, channels),
                     .width = channels * plane / length};
    s->step_vectors = channels == 1
                          ? wishes.threads
                          : (int)hd_max(hd_round_down(wishes.threads, s->width), s->width);
    return true;
}

static int64_t group_steps(const hd_strips *s) {
    return hd_max(hd_divide_up(s->rows * s->width, s->step_vectors), 1);
}

static int step_bytes(const heddle_batch_norm_problem *p, const hd_batch_norm_launch *l) {
    return l->launch.threads * l->strips.length * hd_dtype_bytes(p->dtype) * hd_swept_tensors(p);
}

static void lay_out_shared(const heddle_batch_norm_problem *p, hd_batch_norm_launch *l) {
    hd_strips *s = &l->strips;
    const int terms = l->launch.threads * s->length;
    s->coefficients_at = s->kept_steps * step_bytes(p, l);
    s->terms_at = s->coefficients_at + s->group_channels * 4 * (int)sizeof(float);
    l->launch.shared_bytes = s->terms_at + (terms + terms / WARP) * (int)sizeof(float);
}

/* Sets the block's shape, with as many kept steps as leave its occupancy to the registers. Returns
 * how many blocks the GPU holds. */
static int64_t shape_block(const heddle_batch_norm_problem *p, const heddle_gpu *gpu,
                           hd_batch_norm_launch *l) {
    const hd_sweeps sweeps = hd_sweeps_of(p->pass);
    hd_strips *s = &l->strips;
    l->launch =
        (hd_launch){"batch_norm/cuda/batch_norm.cu", .registers = HD_STRIP_REGISTERS,
                    .static_shared_bytes = HD_STRIP_STATIC_SHARED_BYTES,
                    .threads = (int)hd_round_up(hd_max(s->step_vectors, s->group_channels), WARP)};
    snprintf(l->launch.kernel, sizeof l->launch.kernel, "batch_norm_%s_%s%s",
             sweeps.backward ? "backward" : "forward", heddle_dtype_name(p->dtype),
             s->length == 1 ? "_single" : "");
    lay_out_shared(p, l);
    const int blocks = hd_launch_occupancy(gpu, &l->launch).blocks_per_sm;
    if (blocks && sweeps.sums && sweeps.writes) {
        const int64_t room =
            hd_min(hd_round_down(gpu->shared_bytes_per_sm / blocks, gpu->shared_unit_bytes) -
                       gpu->reserved_shared_bytes,
                   gpu->shared_bytes_per_block);
        s->kept_steps = (int)(hd_max(room * KNOB("ROOM", 1) - l->launch.shared_bytes -
                                         HD_STRIP_STATIC_SHARED_BYTES,
                                     0) /
                              step_bytes(p, l));
    }
    return (int64_t)blocks * gpu->sm_count;
}

/* ---- Teams ---- */

/* The steps that a block can take and find again on the chip or in L2. */
static int64_t held_steps(const heddle_batch_norm_problem *p, const heddle_gpu *gpu,
                          const hd_batch_norm_launch *l, int64_t resident, int l2_percent) {
    const int64_t l2_bytes = (int64_t)L2_BYTES_PER_SM * gpu->sm_count / resident * l2_percent / 100;
    return hd_max(l->strips.kept_steps + l2_bytes / step_bytes(p, l), 1);
}

static int64_t team_blocks(hd_strip_meeting meeting, const heddle_batch_norm_problem *p,
                           const heddle_gpu *gpu, hd_batch_norm_wishes wishes, int64_t resident,
                           hd_batch_norm_launch *l) {
    hd_strips *s = &l->strips;
    const hd_sweeps sweeps = hd_sweeps_of(p->pass);
    const int64_t steps = group_steps(s), useful = hd_divide_up(steps, LEAST_STEPS);
    const int64_t filling = hd_clamp(resident / s->groups, 1, useful);
    const int64_t holding =
        sweeps.writes ? hd_divide_up(steps, held_steps(p, gpu, l, resident, wishes.l2_percent)) : 1;
    s->teams = s->groups;
    if (!sweeps.sums)
        return hd_divide_up(steps, (int64_t)KNOB("STEPS", 16));
    if (meeting == HD_STRIP_ALONE)
        return 1;
    if (meeting == HD_STRIP_CLUSTER)
        return hd_min(hd_max(filling, holding), hd_max_cluster_blocks(gpu));
    /* Rounds are worth their meetings only if they keep much of a group. */
    const int64_t most_teams = holding > 2 * resident ? resident : hd_max(resident / holding, 1);
    s->teams = hd_divide_up(s->groups, hd_divide_up(s->groups, most_teams));
    return hd_min(resident / s->teams, useful);
}

/* ---- Costs ---- */

static double kept_share(const heddle_batch_norm_problem *p, const heddle_gpu *gpu,
                         const hd_batch_norm_launch *l, int64_t resident) {
    const int64_t held = held_steps(p, gpu, l, hd_min(resident, l->launch.blocks), 100);
    return fmin((double)held / l->strips.steps, 1);
}

static double cycles_of(const heddle_batch_norm_problem *p, const heddle_gpu *gpu,
                        const hd_batch_norm_launch *l, int64_t resident) {
    const hd_strips *s = &l->strips;
    const double meeting[] = {
        [HD_STRIP_ALONE] = 2000, [HD_STRIP_CLUSTER] = 3500, [HD_STRIP_GRID] = 5000};
    const double turns =
        ceil((double)(s->groups * s->team_blocks) / (double)hd_min(resident, l->launch.blocks));
    const double bytes = (double)hd_batch_norm_traffic(p, kept_share(p, gpu, l, resident));
    const double run_bytes = (double)(s->width * s->length * hd_dtype_bytes(p->dtype));
    return hd_launch_cycles(gpu, &l->launch, bytes * (1 + 16 / run_bytes)) +
           turns * meeting[s->meeting];
}

/* ---- Candidates ---- */

static const char *plan_launch(hd_strip_meeting meeting, const heddle_batch_norm_problem *p,
                               const heddle_gpu *gpu, hd_batch_norm_wishes wishes, bool aligned,
                               hd_batch_norm_launch *l) {
    hd_strips *s = &l->strips;
    if (!aligned || !cut_groups(p, wishes, HD_VECTOR_BYTES / hd_dtype_bytes(p->dtype), s))
        cut_groups(p, wishes, 1, s);
    const int64_t resident = shape_block(p, gpu, l);
    if (!resident)
        return "the GPU cannot hold a block";
    const int64_t steps =
        hd_divide_up(group_steps(s), team_blocks(meeting, p, gpu, wishes, resident, l));
    if (steps > (meeting == HD_STRIP_GRID ? INT32_MAX / 2 : MOST_STEPS) && aligned)
        return "a channel has too many values";
    s->steps = (int)steps;
    s->team_blocks = (int)hd_divide_up(group_steps(s), steps);
    s->kept_steps = (int)hd_min(s->kept_steps, steps);
    s->meeting = s->team_blocks > 1 ? meeting : HD_STRIP_ALONE;
    s->ahead_steps = s->teams < s->groups ? (int)KNOB("AHEAD", 8) / hd_swept_tensors(p) : 0;
    s->hints = (int)KNOB("HINTS", 7);
    lay_out_shared(p, l);
    l->launch.blocks = s->teams * s->team_blocks;
    l->launch.cluster_blocks = s->meeting == HD_STRIP_CLUSTER ? s->team_blocks : 0;
    l->launch.cooperative = s->meeting == HD_STRIP_GRID;
    hd_launch_fit(gpu, &l->launch);
    l->kept = kept_share(p, gpu, l, resident);
    l->cycles = cycles_of(p, gpu, l, resident);
    return l->launch.blocks > gpu->blocks_per_grid ? "it needs too many blocks" : NULL;
}

static const char *propose(hd_strip_meeting meeting, const heddle_batch_norm_problem *p,
                           const hd_device *device, hd_batch_norm_candidate *c) {
    if (meeting != HD_STRIP_ALONE && !hd_sweeps_of(p->pass).sums)
        return "the pass has no sums to share";
    hd_batch_norm_wishes wishes = c->wishes;
    wishes.threads = (int)KNOB("THREADS", meeting == HD_STRIP_GRID ? 512 : 256);
    wishes.run_bytes = (int)KNOB("RUN", 128);
    wishes.l2_percent = (int)KNOB("L2", 50);
    const char *declined = plan_launch(meeting, p, &device->gpu, wishes, true, &c->launch);
    if (!declined)
        declined = plan_launch(meeting, p, &device->gpu, wishes, false, &c->misaligned_launch);
    c->cycles = c->launch.cycles;
    c->kept = c->launch.kept;
    if (meeting != HD_STRIP_ALONE)
        hd_reserve(&c->scratch_bytes,
                   p->channels * hd_max(c->launch.strips.team_blocks,
                                        c->misaligned_launch.strips.team_blocks),
                   2 * sizeof(float));
    return declined;
}

static const char *propose_block(const heddle_batch_norm_problem *p, const hd_device *device,
                                 hd_batch_norm_candidate *c) {
    return propose(HD_STRIP_ALONE, p, device, c);
}

static const char *propose_cluster(const heddle_batch_norm_problem *p, const hd_device *device,
                                   hd_batch_norm_candidate *c) {
    if (hd_max_cluster_blocks(&device->gpu) == 1)
        return "the GPU has no clusters";
    return propose(HD_STRIP_CLUSTER, p, device, c);
}

static const char *propose_grid(const heddle_batch_norm_problem *p, const hd_device *device,
                                hd_batch_norm_candidate *c) {
    return propose(HD_STRIP_GRID, p, device, c);
}

static void explain(const heddle_batch_norm_problem *p, const hd_device *device,
                    const hd_batch_norm_candidate *plan, heddle_explanation *explanation) {
    const hd_strips *s = &plan->launch.strips;
    const int64_t load_bytes = (int64_t)s->length * hd_dtype_bytes(p->dtype);
    hd_explain_noted(explanation, "load_bytes", load_bytes, "if the tensors are aligned");
    hd_explain_section(explanation, "blocking");
    hd_explain_value(explanation, "channels_per_group", s->group_channels);
    hd_explain_value(explanation, "groups", s->groups);
    hd_explain_value(explanation, "run_bytes", s->width * load_bytes);
    hd_explain_value(explanation, "rounds", hd_divide_up(s->groups, s->teams));
    hd_explain_value(explanation, "blocks_per_group", s->team_blocks);
    hd_explain_noted(explanation, "loads_per_thread", s->steps, "%d of them stay in shared memory",
                     s->kept_steps);
    hd_explain_launch(explanation, &device->gpu, &plan->launch.launch);
}

const hd_batch_norm_solver hd_batch_norm_block = {"block", propose_block, hd_batch_norm_run_strips,
                                                  explain};
const hd_batch_norm_solver hd_batch_norm_cluster = {"cluster", propose_cluster,
                                                    hd_batch_norm_run_strips, explain};
const hd_batch_norm_solver hd_batch_norm_grid = {"grid", propose_grid, hd_batch_norm_run_strips,
                                                 explain};
