#include "batch_norm/strips.h"

#include <stdio.h>

enum {
    WARP = HEDDLE_WARP_THREADS,
    MASKED_ELEMENTS = 8,  /* with a mask, a strip starts on one of its bytes */
    LEAST_STEPS = 4,      /* for which a team gets another block */
    MOST_STEPS = 1 << 14, /* for a thread's float32 sums, where a larger team is to be had */
    UNSUMMED_STEPS = 32,  /* of a block in a pass without sums, at most */
    MOST_PARTIALS = 16,   /* for each thread, in a team without squads */
    MOST_RAGGED_ELEMENTS = INT32_MAX - (1 << 16),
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

/* The elements that a channel has in a row. */
static int64_t plane_of(const heddle_batch_norm_problem *p) {
    return p->layout == HEDDLE_NCHW && p->space > 0 ? p->space : 1;
}

static int64_t wanted_channels(const hd_strip_brief *b) {
    const heddle_batch_norm_problem *p = b->problem;
    return hd_min(hd_divide_up(b->run_bytes, plane_of(p) * hd_dtype_bytes(p->dtype)), p->channels);
}

/* Completes strips whose form, length, channels and joining are set. A step's rows must be a
 * multiple of `period`. */
static void cut_groups(const hd_strip_brief *b, int64_t period, hd_strips *s) {
    const heddle_batch_norm_problem *p = b->problem;
    const bool ragged = s->form == HD_STRIP_RAGGED, lone = s->group_channels == 1;
    const int64_t plane = plane_of(p), place = ragged ? 1 : s->length;
    const int64_t row = plane * p->channels * s->joined;
    const int64_t run = plane * s->group_channels * s->joined;
    const int64_t most_skew = s->length - common_divisor(s->length, common_divisor(row, run));
    s->groups = (int)hd_divide_up(p->channels, s->group_channels);
    s->rows = hd_divide_up(hd_channel_values(p) / plane, s->joined);
    s->places = hd_batch_norm_elements(p) / place;
    s->row_places = row / place;
    s->run_places = run / place;
    s->width = hd_divide_up(most_skew + run, s->length);
    s->gap = (row - s->width * s->length) / place;
    s->wrap = (int)hd_min(s->width, HD_STRIP_MOST_VECTORS);
    s->columns = lone ? 1 : s->wrap;
    s->depth = (int)hd_round_down(hd_max(b->threads / s->columns, 1), lone ? 1 : period);
    s->step_vectors = s->depth * s->columns;
    s->plane = lone ? s->length : (int)plane;
    s->by_wrap = divider_of(s->wrap);
    s->by_plane = divider_of(s->plane);
    s->by_group_channels = divider_of(s->group_channels);
}

/* Returns false if no group that a block can span fills whole vectors of `length`. */
static bool cut_whole(const hd_strip_brief *b, int length, hd_strips *s) {
    const heddle_batch_norm_problem *p = b->problem;
    const int64_t unit = p->relu && length > 1 ? MASKED_ELEMENTS : length;
    const int64_t least = unit / common_divisor(unit, plane_of(p));
    const int64_t least_width = least * plane_of(p) / length;
    if (p->channels % least || (least > 1 && least_width > HD_STRIP_THREADS) ||
        (length > 1 && hd_batch_norm_elements(p) / length > UINT32_MAX))
        return false;
    const int64_t fitting = b->threads / hd_max(least, least_width);
    const int64_t multiple = hd_clamp(hd_divide_up(wanted_channels(b), least), 1, fitting);
    *s = (hd_strips){length > 1 ? HD_STRIP_WHOLE : HD_STRIP_SINGLE, length,
                     .group_channels = (int)(least * multiple), .joined = 1};
    cut_groups(b, 1, s);
    return true;
}

/* Rows that lie a period apart begin equally far into a vector. Returns false if the tensor's
 * elements are too many to count in an int. */
static bool cut_ragged(const hd_strip_brief *b, int length, hd_strips *s) {
    const heddle_batch_norm_problem *p = b->problem;
    const int64_t plane = plane_of(p), row = p->channels * plane;
    if (hd_max(hd_batch_norm_elements(p), row) > MOST_RAGGED_ELEMENTS)
        return false;
    const int64_t period = length / common_divisor(length, row);
    const int64_t wanted = hd_min(wanted_channels(b), b->threads);
    const bool joins = wanted == p->channels && wanted > 1 && period * row / length <= b->threads;
    const int64_t fitting = ((b->threads / period - 1) * length + 1) / plane;
    const int64_t most = joins ? wanted : hd_clamp(wanted, 1, fitting);
    const int64_t groups = hd_max(hd_divide_up(p->channels, most), 1);
    const int64_t channels = hd_max(hd_divide_up(p->channels, groups), 1);
    *s = (hd_strips){HD_STRIP_RAGGED, length, .group_channels = (int)channels,
                     .joined = joins ? (int)period : 1};
    cut_groups(b, joins ? 1 : period, s);
    return true;
}

/* Single elements serve what ragged runs cannot. */
static bool cut(const hd_strip_brief *b, hd_strips *s) {
    const int length = HD_VECTOR_BYTES / hd_dtype_bytes(b->problem->dtype);
    if (b->aligned && !b->ragged)
        return cut_whole(b, length, s);
    return (b->aligned && cut_ragged(b, length, s)) || cut_whole(b, 1, s);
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

/* The bytes of so many things, with a spare place after each line of them. */
static int spaced_bytes(int count, int line, int bytes) {
    return (count + count / line) * bytes;
}

static void lay_out_shared(const hd_strip_brief *b, hd_batch_norm_launch *l) {
    hd_strips *s = &l->strips;
    const bool has_terms = s->group_channels > 1 && hd_sweeps_of(b->problem->pass).sums;
    s->slot_bytes = step_bytes(b, l);
    s->ring_bytes = s->slots * s->slot_bytes;
    s->terms_at = s->ring_bytes +
                  spaced_bytes(s->group_channels, HD_STRIP_COEFFICIENT_LINE, 4 * sizeof(float));
    l->launch.shared_bytes =
        s->terms_at + spaced_bytes(has_terms ? l->launch.threads * s->length : 0,
                                   HD_STRIP_TERM_LINE, 2 * sizeof(float));
}

/* Sets the block's shape, with as large a ring as its share of an SM holds. Returns how many
 * blocks the GPU is to hold. */
static int64_t shape_block(const hd_strip_brief *b, hd_batch_norm_launch *l) {
    static const char *const forms[] = {"whole", "ragged", "single"};
    const heddle_gpu *gpu = b->gpu;
    const hd_sweeps sweeps = hd_sweeps_of(b->problem->pass);
    hd_strips *s = &l->strips;
    l->launch =
        (hd_launch){b->problem->post_op_count ? "batch_norm/cuda/activated.cu"
                                              : "batch_norm/cuda/batch_norm.cu",
                    .registers = s->length > 1 ? HD_STRIP_REGISTERS : HD_STRIP_SINGLE_REGISTERS,
                    .static_shared_bytes = HD_STRIP_STATIC_SHARED_BYTES,
                    .threads = (int)hd_round_up(hd_max(s->step_vectors, s->group_channels), WARP)};
    snprintf(l->launch.kernel, sizeof l->launch.kernel, "batch_norm_%s_%s_%s",
             sweeps.backward ? "backward" : "forward", heddle_dtype_name(b->problem->dtype),
             forms[s->form]);
    while (s->group_channels << (s->lane_bits + 1) <= l->launch.threads)
        s->lane_bits++;
    s->slots = least_slots(b, s);
    lay_out_shared(b, l);
    const int blocks = hd_launch_occupancy(gpu, &l->launch).blocks_per_sm / (b->half_full ? 2 : 1);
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
    s->teams = (int)hd_divide_up(s->groups, hd_divide_up(s->groups, most_teams));
    return hd_min(resident / s->teams, hd_divide_up(steps, LEAST_STEPS));
}

static hd_stride stride_of(const hd_strips *s, int64_t steps) {
    const int64_t vectors = steps * s->team_blocks * s->step_vectors;
    const int64_t places = s->form == HD_STRIP_RAGGED ? vectors * s->length : vectors;
    return (hd_stride){(int)(vectors % s->wrap), places + vectors / s->wrap * s->gap};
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
}

static void count_terms(const heddle_batch_norm_problem *p, hd_strips *s) {
    s->terms = s->depth * s->joined * s->plane;
    s->terms_pitch = s->columns * s->length / s->joined;
    s->last_terms =
        (int)(hd_channel_values(p) - (s->steps - INT64_C(1)) * s->team_blocks * s->terms);
    s->has_squads = hd_sweeps_of(p->pass).sums &&
                    s->team_blocks > hd_max(MOST_PARTIALS << s->lane_bits, HD_STRIP_SQUAD_BLOCKS);
    s->channel_values = (double)hd_channel_values(p);
}

const char *hd_lay_out_strips(const hd_strip_brief *b, hd_batch_norm_launch *l) {
    hd_strips *s = &l->strips;
    if (!cut(b, s))
        return "its channels cannot be cut into runs of whole 16-byte vectors";
    if (s->width > HD_STRIP_MOST_VECTORS && s->groups > 1)
        return "a channel has more than 2^30 positions in one image";
    const int64_t resident = shape_block(b, l);
    if (!resident)
        return "its block does not fit on an SM";
    const int64_t most_blocks =
        hd_min(form_teams(b, resident, l), HD_STRIP_MOST_VECTORS / s->step_vectors);
    const int64_t steps = hd_divide_up(group_steps(s), most_blocks);
    if (steps > INT32_MAX / 2 || (!b->in_teams && b->aligned && steps > MOST_STEPS))
        return "a channel has too many values for the blocks that would share it";
    if (s->teams * hd_divide_up(group_steps(s), steps) > b->gpu->blocks_per_grid)
        return "it needs too many blocks";
    share_steps(b, steps, l);
    count_terms(b->problem, s);
    l->launch.blocks = (int64_t)s->teams * s->team_blocks;
    l->launch.cooperative = b->in_teams && s->team_blocks > 1;
    return NULL;
}
