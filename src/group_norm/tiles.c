#include "group_norm/tiles.h"

#include <stdio.h>

enum {
    WARP = HEDDLE_WARP_THREADS,
    LEAST_THREADS = 128,
    LINE_VECTORS = 8,          /* in 128 bytes */
    MOST_TILE_CHANNELS = 1024, /* whose sums take shared memory */

    /* Of each channel, for a thread. Smaller teams leave longer sums to a grid, which rounds less.
     */
    MOST_LOADS = 1 << 12,
    MOST_GRID_LOADS = 1 << 18,
};

typedef struct {
    const heddle_group_norm_problem *problem;
    const hd_device *device;
    hd_tiles_visitor *visit;
    void *visitor;
} search;

/* ---- A block ---- */

static int least_slots(const heddle_group_norm_problem *p, const hd_tiles *s) {
    return s->form == HD_TILE_SINGLES ? 0 : HD_TILE_LOADS / hd_group_norm_inputs(p);
}

static void lay_out_shared(const heddle_group_norm_problem *p, hd_group_norm_launch *l) {
    hd_tiles *s = &l->tiles;
    const int sums_bytes = HD_TILE_SUMS_BYTES / hd_group_norm_inputs(p);
    const int term_bytes = hd_own_channels(p, s) == 8 ? 2 * (int)sizeof(float) : sums_bytes;
    s->slot_bytes = hd_group_norm_inputs(p) * l->launch.threads * HD_VECTOR_BYTES;
    s->ring_bytes = s->slots * s->slot_bytes;
    s->terms_pitch = (s->channels + (s->form == HD_TILE_CHANNELS ? 2 : 0)) | 1;
    s->channels_at = s->ring_bytes +
                     (int)hd_round_up((int64_t)s->depth * s->terms_pitch * term_bytes, sums_bytes);
    s->groups_at = s->channels_at + s->channels * sums_bytes;
    s->totals_at = s->groups_at + s->slice_groups * sums_bytes;
    l->launch.shared_bytes = s->totals_at + s->slice_groups * sums_bytes;
}

/* Gives the ring all the room that costs the SM no block. Returns the blocks that the GPU holds. */
static int64_t shape_block(const search *h, int threads, hd_group_norm_launch *l) {
    const heddle_group_norm_problem *p = h->problem;
    const heddle_gpu *gpu = &h->device->gpu;
    hd_tiles *s = &l->tiles;
    const int own = hd_own_channels(p, s);
    const int64_t columns = (int64_t)s->slice_groups * s->group_channels / own;
    s->channel_parts = (int)hd_divide_up(columns, hd_min(threads, MOST_TILE_CHANNELS / own));
    s->columns = (int)hd_divide_up(columns, s->channel_parts);
    s->channels = s->columns * own;
    s->depth = threads / s->columns;
    if (p->layout == HEDDLE_NCHW && s->depth > LINE_VECTORS)
        s->depth = (int)hd_round_down(s->depth, LINE_VECTORS);
    s->depth = (int)hd_min(s->depth, p->space / hd_load_pixels(p, s));
    l->launch.threads = (int)hd_round_up((int64_t)s->columns * s->depth, WARP);

    s->slots = least_slots(p, s);
    lay_out_shared(p, l);
    const int blocks = hd_launch_occupancy(gpu, &l->launch).blocks_per_sm;
    if (blocks && s->slots) {
        const int64_t share =
            hd_round_down(gpu->shared_bytes_per_sm / blocks, gpu->shared_unit_bytes);
        const int64_t room =
            hd_min(share - gpu->reserved_shared_bytes, gpu->shared_bytes_per_block);
        s->slots += (int)(hd_max(room - l->launch.shared_bytes, 0) / s->slot_bytes);
    }
    return (int64_t)blocks * gpu->sm_count;
}

/* ---- Teams ---- */

/* With so many teams, and at most so many blocks in each. */
static void try_teams(const search *h, hd_group_norm_launch l, int64_t teams, int64_t blocks) {
    const heddle_group_norm_problem *p = h->problem;
    hd_tiles *s = &l.tiles;
    if (blocks < s->channel_parts)
        return;
    const int64_t step_pixels = (int64_t)s->depth * hd_load_pixels(p, s);
    const int64_t loads = hd_divide_up(p->space, step_pixels * (blocks / s->channel_parts));
    if (loads > (s->team_kind == HD_TEAM_GRID ? MOST_GRID_LOADS : MOST_LOADS))
        return;
    s->pixels = (int)(loads * step_pixels);
    s->pixel_parts = (int)hd_divide_up(p->space, s->pixels);
    s->team_blocks = s->channel_parts * s->pixel_parts;
    if (s->team_blocks == 1 && s->team_kind != HD_TEAM_BLOCK)
        return;
    s->teams = (int)hd_min(teams, h->device->gpu.blocks_per_grid / s->team_blocks);
    s->slots = (int)hd_min(s->slots, loads);
    lay_out_shared(p, &l);
    l.launch.blocks = (int64_t)s->teams * s->team_blocks;
    l.launch.cluster_blocks = s->team_kind == HD_TEAM_CLUSTER ? s->team_blocks : 0;
    l.launch.cooperative = s->team_kind == HD_TEAM_GRID;
    l.cycles = hd_estimate_tiles(p, &h->device->gpu, &l);
    h->visit(h->visitor, &l);
}

static void try_block(const search *h, hd_group_norm_launch l, int threads) {
    const int64_t resident = shape_block(h, threads, &l), slices = l.tiles.slices;
    if (!resident)
        return;
    switch (l.tiles.team_kind) {
    case HD_TEAM_BLOCK:
        try_teams(h, l, slices, 1);
        break;
    case HD_TEAM_CLUSTER:
        for (int blocks = 2; blocks <= h->device->cluster_blocks; blocks *= 2)
            try_teams(h, l, slices, blocks);
        break;
    case HD_TEAM_GRID:
        for (int64_t teams = hd_min(slices, resident / 2); teams > 0; teams = teams * 2 / 3) {
            teams = hd_divide_up(slices, hd_divide_up(slices, teams));
            try_teams(h, l, teams, resident / teams);
        }
        /* Fewer blocks have fewer sums to share. */
        for (int64_t blocks = resident / 2; blocks >= hd_max(h->device->gpu.sm_count / 2, slices);
             blocks /= 2)
            try_teams(h, l, slices, blocks / slices);
        break;
    }
}

/* ---- Slices ---- */

static hd_tile_form form_of(const heddle_group_norm_problem *p, bool aligned) {
    const int64_t row = p->layout == HEDDLE_NHWC ? p->channels : p->space;
    if (!aligned || row * hd_dtype_bytes(p->dtype) % HD_VECTOR_BYTES)
        return HD_TILE_SINGLES;
    return p->layout == HEDDLE_NHWC ? HD_TILE_CHANNELS : HD_TILE_PIXELS;
}

void hd_visit_tiles(const heddle_group_norm_problem *p, const hd_device *device, hd_team_kind kind,
                    bool aligned, hd_tiles_visitor *visit, void *visitor) {
    static const char *const forms[] = {"channels", "pixels", "singles"};
    const search h = {p, device, visit, visitor};
    hd_group_norm_launch l = {
        {.module = "group_norm/cuda/group_norm.cu"},
        .tiles = {form_of(p, aligned), kind, .group_channels = (int)hd_group_channels(p)}};
    hd_tiles *s = &l.tiles;
    l.launch.registers = s->form == HD_TILE_CHANNELS ? HD_TILE_WIDE_REGISTERS : HD_TILE_REGISTERS;
    snprintf(l.launch.kernel, sizeof l.launch.kernel, "group_norm_%s_%s_%s",
             hd_group_norm_is_backward(p) ? "backward" : "forward", heddle_dtype_name(p->dtype),
             forms[s->form]);

    int64_t groups = 1; /* the fewest that fill whole vectors */
    while (groups * s->group_channels % hd_own_channels(p, s))
        groups *= 2;
    for (;; groups *= 2) {
        s->slice_groups = (int)hd_min(groups, p->groups);
        s->sample_slices = (int)hd_divide_up(p->groups, groups);
        s->slices = p->batch * s->sample_slices;
        for (int threads = HD_TILE_THREADS; threads >= LEAST_THREADS; threads /= 2)
            try_block(&h, l, threads);
        /* With channels first, more groups serve only to fill a block. */
        const int64_t channels = groups * s->group_channels;
        const bool fills = p->layout == HEDDLE_NCHW && channels * p->space > 1 << 14;
        if (groups >= p->groups || 2 * channels > MOST_TILE_CHANNELS || fills)
            return;
    }
}
