#include "batch_norm/strips.h"

#include <math.h>
#include <stdio.h>

enum {
    WARP = HEDDLE_WARP_THREADS,
    MASKED_ELEMENTS = 8,  /* with a mask, a strip starts on one of its bytes */
    LEAST_STEPS = 4,      /* for which a team gets another block */
    MOST_STEPS = 1 << 14, /* for a thread's float32 sums, where a larger team is to be had */
    UNSUMMED_STEPS = 32,  /* of a block in a pass without sums, at most */
};

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

static hd_divider divider_of(int64_t divisor) {
    hd_divider d = {0, 0};
    while (INT64_C(1) << d.shift < divisor)
        d.shift++;
    d.multiplier = (uint32_t)((INT64_C(1) << (31 + d.shift)) / hd_max(divisor, 1) + 1);
    return d;
}

/* ---- Strips ---- */

/* Cuts the matrix into groups of vectors of `length`, or returns false if those do not fit it. */
static bool cut_groups(const hd_strip_brief *b, int length, hd_strips *s) {
    const heddle_batch_norm_problem *p = b->problem;
    const bool planar = p->layout == HEDDLE_NCHW && p->space > 0;
    const int64_t plane = planar ? p->space : 1,
                  unit = p->relu && length > 1 ? MASKED_ELEMENTS : length;
    const int64_t least = unit / common_divisor(unit, plane), least_width = least * plane / length;
    if (p->channels % least || (least > 1 && least_width > HD_STRIP_THREADS) ||
        (length > 1 && hd_batch_norm_elements(p) / length > UINT32_MAX))
        return false;
    const int64_t wanted = hd_divide_up(b->run_bytes, least * plane * hd_dtype_bytes(p->dtype));
    const int64_t fitting = b->threads / hd_max(least, least_width);
    const int64_t channels = hd_min(least * hd_clamp(wanted, 1, fitting), p->channels);
    *s = (hd_strips){.length = length,
                     .rows = planar ? p->batch : hd_channel_values(p),
                     .row_vectors = p->channels * plane / length,
                     .group_channels = (int)channels,
                     .groups = hd_divide_up(p->channels, channels),
                     .width = channels * plane / length,
                     .plane = channels == 1 ? length : (int)plane};
    s->columns = channels == 1 ? 1 : (int)s->width;
    s->depth = (int)hd_max(b->threads / s->columns, 1);
    s->step_vectors = s->depth * s->columns;
    s->wrap = (int)hd_min(s->width, HD_STRIP_MOST_VECTORS);
    s->by_wrap = divider_of(s->wrap);
    s->by_columns = divider_of(s->columns);
    s->by_plane = divider_of(s->plane);
    return true;
}

static int64_t group_steps(const hd_strips *s) {
    return hd_max(hd_divide_up(s->rows * s->width, s->step_vectors), 1);
}

static int step_bytes(const hd_strip_brief *b, const hd_batch_norm_launch *l) {
    return l->launch.threads * l->strips.length * hd_dtype_bytes(b->problem->dtype) *
           hd_swept_tensors(b->problem);
}

/* ---- Blocks ---- */

static int least_slots(const hd_strip_brief *b, const hd_strips *s) {
    return s->length > 1 ? HD_STRIP_LOADS / hd_swept_tensors(b->problem) : 0;
}

static void lay_out_shared(const hd_strip_brief *b, hd_batch_norm_launch *l) {
    hd_strips *s = &l->strips;
    s->slot_bytes = step_bytes(b, l);
    s->ring_bytes = s->slots * s->slot_bytes;
    s->terms_at = s->ring_bytes + s->group_channels * 4 * (int)sizeof(float);
    s->terms_stride = s->group_channels > 1 ? s->columns * s->length | 1 : 0;
    l->launch.shared_bytes = s->terms_at + s->depth * s->terms_stride * (int)sizeof(float);
}

/* Sets the block's shape, with as large a ring as leaves its occupancy to the registers. Returns
 * how many blocks the GPU holds. */
static int64_t shape_block(const hd_strip_brief *b, hd_batch_norm_launch *l) {
    const heddle_gpu *gpu = b->gpu;
    const hd_sweeps sweeps = hd_sweeps_of(b->problem->pass);
    hd_strips *s = &l->strips;
    l->launch =
        (hd_launch){"batch_norm/cuda/batch_norm.cu",
                    .registers = s->length > 1 ? HD_STRIP_REGISTERS : HD_STRIP_SINGLE_REGISTERS,
                    .static_shared_bytes = HD_STRIP_STATIC_SHARED_BYTES,
                    .threads = (int)hd_round_up(hd_max(s->step_vectors, s->group_channels), WARP)};
    snprintf(l->launch.kernel, sizeof l->launch.kernel, "batch_norm_%s_%s%s",
             sweeps.backward ? "backward" : "forward", heddle_dtype_name(b->problem->dtype),
             s->length > 1 ? "" : "_single");
    while (s->group_channels << (s->lane_bits + 1) <= l->launch.threads)
        s->lane_bits++;
    s->slots = least_slots(b, s);
    lay_out_shared(b, l);
    const int blocks = hd_launch_occupancy(gpu, &l->launch).blocks_per_sm;
    if (blocks && s->slots && sweeps.sums && sweeps.writes) {
        const int64_t share =
            hd_round_down(gpu->shared_bytes_per_sm / blocks, gpu->shared_unit_bytes);
        const int64_t room =
            hd_min(share - gpu->reserved_shared_bytes, gpu->shared_bytes_per_block);
        s->slots += (int)(hd_max(room - l->launch.shared_bytes - HD_STRIP_STATIC_SHARED_BYTES, 0) /
                          step_bytes(b, l));
    }
    return (int64_t)blocks * gpu->sm_count;
}

/* ---- Teams ---- */

double hd_held_steps(const hd_strip_brief *b, const hd_batch_norm_launch *l, int64_t blocks,
                     int64_t bytes_per_sm) {
    return l->strips.slots +
           (double)(bytes_per_sm * b->gpu->sm_count) / (double)(blocks * step_bytes(b, l));
}

/* Sets how many teams there are, and returns the blocks that each may have. */
static int64_t form_teams(const hd_strip_brief *b, int64_t resident, hd_batch_norm_launch *l) {
    hd_strips *s = &l->strips;
    const hd_sweeps sweeps = hd_sweeps_of(b->problem->pass);
    const int64_t steps = group_steps(s);
    s->teams = s->groups;
    if (!sweeps.sums)
        return hd_max(hd_divide_up(steps, UNSUMMED_STEPS),
                      hd_min(resident / s->groups, hd_divide_up(steps, LEAST_STEPS)));
    if (!b->in_teams)
        return 1;
    /* Rounds are worth their meetings only if they keep much of a group. */
    const int64_t held = hd_max((int64_t)hd_held_steps(b, l, resident, b->overflow_bytes), 1);
    const int64_t holding = sweeps.writes ? hd_divide_up(steps, held) : 1;
    const int64_t most_teams = holding > 2 * resident ? resident : hd_max(resident / holding, 1);
    s->teams = hd_divide_up(s->groups, hd_divide_up(s->groups, most_teams));
    return hd_min(resident / s->teams, hd_divide_up(steps, LEAST_STEPS));
}

static hd_stride stride_of(const hd_strips *s, int64_t steps) {
    const int64_t vectors = steps * s->team_blocks * s->step_vectors;
    return (hd_stride){(int)(vectors % s->wrap),
                       vectors + vectors / s->wrap * (s->row_vectors - s->width)};
}

static void share_steps(const hd_strip_brief *b, int64_t steps, hd_batch_norm_launch *l) {
    hd_strips *s = &l->strips;
    s->steps = (int)steps;
    s->team_blocks = (int)hd_divide_up(group_steps(s), steps);
    s->by_team_blocks = divider_of(s->team_blocks);
    s->last_vectors = (int)(s->rows * s->width - (steps - 1) * s->team_blocks * s->step_vectors);
    const int lead = least_slots(b, s);
    s->to_next = stride_of(s, 1);
    s->to_last = stride_of(s, steps - 1);
    s->to_last_lead = stride_of(s, hd_max(steps - 1 - lead, 0));

    s->slots = (int)hd_clamp(steps, lead, s->slots);
    lay_out_shared(b, l);
    if (s->slots) {
        s->last_slot_at = (s->steps - 1) % s->slots * s->slot_bytes;
        s->last_lead_at = (s->steps - 1 + s->slots - lead) % s->slots * s->slot_bytes;
    }

    s->edge = s->last_vectors / s->step_vectors;
    const int last_step[] = {s->step_vectors, s->last_vectors % s->step_vectors, 0};
    for (size_t i = 0; i < HD_COUNT(last_step); i++)
        s->counts[i] = (double)(((steps - 1) * s->step_vectors + last_step[i]) * s->length) /
                       s->group_channels;
    s->total_count = (double)hd_channel_values(b->problem);
    s->inverse_total_count = 1 / fmax(s->total_count, 1);
}

const char *hd_lay_out_strips(const hd_strip_brief *b, hd_batch_norm_launch *l) {
    hd_strips *s = &l->strips;
    *s = (hd_strips){.length = 1};
    if (!b->aligned || !cut_groups(b, HD_VECTOR_BYTES / hd_dtype_bytes(b->problem->dtype), s))
        cut_groups(b, 1, s);
    if (s->width > HD_STRIP_MOST_VECTORS && s->groups > 1)
        return "space is more than 2^30";
    const int64_t resident = shape_block(b, l);
    if (!resident)
        return "the GPU cannot hold a block";
    const int64_t steps = hd_divide_up(group_steps(s), form_teams(b, resident, l));
    if (steps > INT32_MAX / 2 || group_steps(s) / steps * s->step_vectors > HD_STRIP_MOST_VECTORS ||
        (!b->in_teams && b->aligned && steps > MOST_STEPS))
        return "a channel has too many values";
    if (s->teams * hd_divide_up(group_steps(s), steps) > b->gpu->blocks_per_grid)
        return "it needs too many blocks";
    share_steps(b, steps, l);
    l->launch.blocks = s->teams * s->team_blocks;
    l->launch.cooperative = b->in_teams && s->team_blocks > 1;
    l->resident = hd_launch_fit(b->gpu, &l->launch);
    return NULL;
}
