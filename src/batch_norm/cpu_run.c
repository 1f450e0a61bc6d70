/* Taking rounds of channels through the CPU's kernels: sum the slabs, merge them, write. */
#include "base/parallel.h"
#include "batch_norm/channel.h"
#include "batch_norm/solver.h"

enum {
    MERGED_CHANNELS = 64, /* at a time */
};

typedef struct {
    const hd_batch_norm_job *job;
    const hd_batch_norm_rounds *plan;
    const hd_slabs *slabs;
    hd_sweep summing, writing;
    heddle_range blocks; /* of the round that is under way */
    float *partials;     /* of that round's channels */
} run_state;

/* A task's channels, and its slabs along each axis. */
typedef struct {
    heddle_range channels, rows, pieces;
} region;

/* Units of `size` out of `total` items, as items. */
static heddle_range items_of(heddle_range units, int64_t size, int64_t total) {
    const int64_t first = units.first * size;
    return (heddle_range){first, hd_min(units.count * size, total - first)};
}

static heddle_range channels_of(const run_state *r, heddle_range blocks) {
    return items_of(blocks, r->plan->block_channels, r->job->problem->channels);
}

static hd_patch patch_of(const hd_slabs *s, region g) {
    const heddle_range rows = items_of(g.rows, s->slab_rows, s->rows);
    const heddle_range piece = items_of(g.pieces, s->slab_length, s->plane);
    return (hd_patch){rows.first * s->row_length + g.channels.first * s->plane + piece.first,
                      rows.count,
                      s->planar ? piece.count : g.channels.count * s->fold,
                      s->row_length,
                      g.channels.count,
                      s->plane};
}

static hd_partials partials_of(const run_state *r, int64_t row, int64_t piece, int64_t channel) {
    const int64_t columns = r->plan->partial_columns;
    float *anchor = r->partials + (row * r->slabs->plane_slabs + piece) * 3 * columns +
                    (channel - r->blocks.first * r->plan->block_channels);
    return (hd_partials){anchor, anchor + columns, anchor + 2 * columns};
}

static hd_coefficient_arrays coefficients_of(const run_state *r, int64_t channel) {
    float *center = (float *)(r->job->workspace + r->plan->coefficients_at) + channel;
    const int64_t floats = r->plan->coefficient_floats;
    return (hd_coefficient_arrays){center, center + floats, center + 2 * floats,
                                   center + 3 * floats, r->plan->period};
}

/* ---- The first sweep ---- */

static void sum_slab(const run_state *r, heddle_range channels, int64_t row, int64_t piece) {
    const hd_batch_norm_job *job = r->job;
    const hd_summing_kernels *sum = HD_KERNELS_FOR(hd_batch_norm_sum, job->device->target.cpu.isa);
    const hd_patch patch = patch_of(r->slabs, (region){channels, {row, 1}, {piece, 1}});
    hd_partials sums = partials_of(r, row, piece, channels.first);
    if (job->sweeps.backward && r->slabs->fold == 1)
        sums.anchor = job->args->mean + channels.first;
    else if (job->sweeps.backward)
        for (int64_t i = 0; i < r->slabs->fold; i++)
            memcpy(sums.anchor + i * channels.count, job->args->mean,
                   (size_t)channels.count * sizeof(float));
    (r->slabs->planar ? sum->planes : sum->columns)(&r->summing, &patch, &sums);
}

static void sum_region(const run_state *r, region g) {
    /* Planes of several pieces are taken one at a time, which is their order in memory. */
    const int64_t step = g.pieces.count > 1 ? 1 : g.channels.count;
    for (int64_t row = g.rows.first; row < g.rows.first + g.rows.count; row++)
        for (int64_t c = g.channels.first; c < g.channels.first + g.channels.count; c += step)
            for (int64_t piece = g.pieces.first; piece < g.pieces.first + g.pieces.count; piece++)
                sum_slab(r, (heddle_range){c, step}, row, piece);
}

/* ---- Between the sweeps ---- */

static void finish_channel(const run_state *r, int64_t index, hd_totals found) {
    const hd_batch_norm_job *job = r->job;
    hd_channel channel = {job->problem, job->args, index, .publishes = true};
    hd_read_channel(&channel, job->sweeps.backward);
    const hd_coefficients k = job->sweeps.backward ? hd_finish_backward(channel, found)
                                                   : hd_finish_forward(channel, found);
    const hd_coefficient_arrays arrays = coefficients_of(r, 0);
    for (int64_t i = index; i < r->plan->coefficient_floats; i += job->problem->channels) {
        arrays.center[i] = k.center;
        arrays.scale[i] = k.scale;
        arrays.shift[i] = k.shift;
        arrays.slope[i] = k.slope;
    }
}

static void finish_channels(const run_state *r, heddle_range all) {
    const hd_batch_norm_job *job = r->job;
    const int64_t count = hd_channel_values(job->problem);
    double first[MERGED_CHANNELS] = {0}, second[MERGED_CHANNELS] = {0};
    for (int64_t done = 0; done < all.count; done += MERGED_CHANNELS) {
        const heddle_range channels = {all.first + done, hd_min(MERGED_CHANNELS, all.count - done)};
        if (job->sweeps.sums && count)
            HD_KERNELS_FOR(hd_batch_norm_merge, job->device->target.cpu.isa)
                ->merge(r->slabs, job->sweeps.backward, partials_of(r, 0, 0, channels.first),
                        channels.count, first, second);
        for (int64_t i = 0; i < channels.count; i++)
            finish_channel(r, channels.first + i, (hd_totals){(double)count, first[i], second[i]});
    }
}

/* ---- The second sweep ---- */

static void write_rows(const run_state *r, region g) {
    const hd_writing_kernels *write =
        HD_KERNELS_FOR(hd_batch_norm_write, r->job->device->target.cpu.isa);
    const hd_coefficient_arrays k = coefficients_of(r, g.channels.first);
    const hd_patch patch = patch_of(r->slabs, g);
    (r->slabs->planar ? write->planes : write->columns)(&r->writing, &patch, &k);
}

/* From the end, which the first sweep has read last. Wide rows that are cached go block by block,
 * whose coefficients stay in L1. */
static void write_region(const run_state *r, region g) {
    const int64_t step =
        r->slabs->planar || r->plan->interleaved ? g.channels.count : r->plan->block_channels;
    for (int64_t row = g.rows.first + g.rows.count - 1; row >= g.rows.first; row--) {
        for (int64_t done = 0; done < g.channels.count; done += step) {
            const heddle_range channels = {g.channels.first + done,
                                           hd_min(step, g.channels.count - done)};
            write_rows(r, (region){channels, {row, 1}, g.pieces});
        }
    }
}

/* ---- Rounds ---- */

static void private_round(const void *argument, int64_t index, int worker) {
    run_state r = *(const run_state *)argument;
    r.blocks = heddle_split_evenly(r.plan->blocks, r.plan->rounds, index);
    r.partials += worker * r.plan->partial_floats;
    const region g = {
        channels_of(&r, r.blocks), {0, r.slabs->row_slabs}, {0, r.slabs->plane_slabs}};
    if (r.job->sweeps.sums)
        sum_region(&r, g);
    finish_channels(&r, g.channels);
    if (r.job->sweeps.writes)
        write_region(&r, g);
}

static heddle_extent shared_work(const run_state *r) {
    return (heddle_extent){r->blocks.count, r->slabs->row_slabs, r->slabs->plane_slabs};
}

/* Both sweeps of a shared round cut it in this way. */
static region shared_region(const run_state *r, int64_t index) {
    heddle_task task = heddle_balanced_task(shared_work(r), r->plan->parts, index);
    task.blocks.first += r->blocks.first;
    const bool spare = !task.blocks.count;
    return spare ? (region){0} : (region){channels_of(r, task.blocks), task.batch, task.space};
}

static void sum_task(const void *argument, int64_t index, int worker) {
    (void)worker;
    sum_region(argument, shared_region(argument, index));
}

/* The channels are finished in whole cache lines of their coefficients. */
static int64_t round_lines(const run_state *r) {
    return hd_divide_up(channels_of(r, r->blocks).count, HD_LINE_FLOATS);
}

static void finish_task(const void *argument, int64_t index, int worker) {
    (void)worker;
    const run_state *r = argument;
    const heddle_range all = channels_of(r, r->blocks);
    const heddle_range lines = heddle_split_evenly(round_lines(r), r->plan->workers, index);
    heddle_range own = items_of(lines, HD_LINE_FLOATS, all.count);
    own.first += all.first;
    finish_channels(r, own);
}

static void write_task(const void *argument, int64_t index, int worker) {
    (void)worker;
    write_region(argument, shared_region(argument, index));
}

static void shared_round(const run_state *r) {
    const hd_batch_norm_job *job = r->job;
    const int workers = r->plan->workers; /* as many as the round has parts */
    const hd_parallel_step steps[] = {{workers, job->sweeps.sums ? workers : 0, sum_task},
                                      {workers, hd_min(workers, round_lines(r)), finish_task},
                                      {workers, job->sweeps.writes ? workers : 0, write_task}};
    hd_parallel_steps(job->context, steps, HD_COUNT(steps), r);
}

static hd_sweep summing_sweep(const hd_batch_norm_job *job) {
    const bool masked = job->sweeps.backward && job->problem->relu;
    return (hd_sweep){job->problem->dtype, job->args->x, .dy = job->args->dy,
                      .mask = masked ? job->args->mask : NULL, .relu = masked};
}

static hd_sweep writing_sweep(const hd_batch_norm_job *job) {
    const heddle_batch_norm_args *a = job->args;
    void *result = job->sweeps.backward ? a->dx : a->y;
    const bool in_place = result == a->x || result == a->dy || result == a->addend;
    const bool writes_mask = a->mask && !job->sweeps.backward; /* which takes bits in order */
    return (hd_sweep){.dtype = job->problem->dtype,
                      .x = job->problem->pass == HEDDLE_BATCH_NORM_BACKWARD_FROZEN ? NULL : a->x,
                      .addend = a->addend,
                      .dy = a->dy,
                      .result = result,
                      .daddend = a->daddend,
                      .mask = a->mask,
                      .relu = job->problem->relu,
                      .interleaved = job->plan->rounds.interleaved && !writes_mask,
                      .stream = job->plan->rounds.stream && !in_place,
                      .repeatable = !in_place && !a->daddend && !writes_mask,
                      .ahead = job->plan->rounds.ahead};
}

heddle_status hd_batch_norm_run_rounds(const hd_batch_norm_job *job) {
    const hd_batch_norm_rounds *plan = &job->plan->rounds;
    run_state r = {job, plan, &plan->slabs, summing_sweep(job), .writing = writing_sweep(job)};
    r.partials = (float *)(job->workspace + plan->partials_at);
    const int64_t elements = hd_batch_norm_elements(job->problem);
    if (job->args->mask && !job->sweeps.backward && elements % 32)
        job->args->mask[elements / 32] = 0; /* for its spare bits */

    if (plan->private_rounds) {
        hd_parallel_for(job->context, plan->workers, plan->rounds, private_round, &r);
        return HEDDLE_OK;
    }
    for (int64_t round = 0; round < plan->rounds; round++) {
        r.blocks = heddle_split_evenly(plan->blocks, plan->rounds, round);
        shared_round(&r);
    }
    return HEDDLE_OK;
}
