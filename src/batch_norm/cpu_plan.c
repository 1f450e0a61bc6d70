/* The CPU's solvers. They differ in how many channels go through both sweeps at a time: what fits a
 * thread's own cache, what fits the last cache, or all. */
#include "batch_norm/solver.h"
#include "plan/cost.h"

#include <math.h>

enum {
    RUN_BYTES = 4096,   /* that a block has in each row: channels last, 256 take twice as long */
    LEAST_PERIOD = 256, /* of the coefficients along whole rows */
};

/* ---- Costs ---- */

static double arithmetic_cycles(const heddle_batch_norm_problem *p, const hd_target *target) {
    const hd_sweeps sweeps = hd_sweeps_of(p->pass);
    const double per_vector = p->dtype == HEDDLE_FLOAT32 && !p->relu ? 1.5 : 4, per_channel = 60;
    return (double)hd_batch_norm_elements(p) / target->simd.lanes * per_vector *
               (sweeps.sums + sweeps.writes) +
           per_channel * (double)p->channels;
}

/* Of all threads together, if each reads runs of `run_bytes`, and `held_bytes` between its sweeps.
 * Memory and the prefetchers take a while to get going on each run. */
static double sweep_cycles(const heddle_batch_norm_problem *p, const hd_target *target,
                           double run_bytes, double held_bytes) {
    const double once = (double)hd_batch_norm_traffic(p, 1);
    const double again = (double)hd_batch_norm_traffic(p, 0) - once;
    const double start_bytes = 512;
    const double transfers = once * hd_private_byte_cycles(target, once / target->threads) +
                             again * hd_private_byte_cycles(target, held_bytes);
    return hd_overlapped_cycles(arithmetic_cycles(p, target), transfers) *
           (1 + start_bytes / run_bytes);
}

/* What a shared round's steps cost, in parallel-fors: each after the first counts half. */
static double shared_loops(const heddle_batch_norm_problem *p) {
    const hd_sweeps sweeps = hd_sweeps_of(p->pass);
    return 1 + (sweeps.sums + sweeps.writes) / 2.0;
}

/* ---- Candidates ---- */

static int64_t channel_bytes(const heddle_batch_norm_problem *p) {
    return hd_channel_values(p) * hd_dtype_bytes(p->dtype);
}

/* A block gives each row a run of about `run_bytes`, or else of a length that suits the kernels. */
static int64_t block_channels(const heddle_batch_norm_problem *p, const hd_slabs *s,
                              int run_bytes) {
    if (s->fold > 1)
        return p->channels;
    if (s->planar && s->plane <= HD_LONGEST_JOINED_PLANE && !run_bytes)
        return hd_joined_planes(s->plane);
    const int64_t wanted =
        hd_divide_up(run_bytes ? run_bytes : RUN_BYTES, s->plane * hd_dtype_bytes(p->dtype));
    const int64_t even = hd_divide_up(p->channels, hd_max(p->channels / wanted, 1));
    return s->planar ? wanted : hd_round_up(even, HD_LINE_FLOATS);
}

/* Sets all that does not depend on the rounds, for a run that costs so many parallel-fors. */
static hd_batch_norm_rounds *begin(const heddle_batch_norm_problem *p, const hd_target *target,
                                   double loops, hd_batch_norm_candidate *c) {
    hd_batch_norm_rounds *r = &c->rounds;
    const double cycles = sweep_cycles(p, target, INFINITY, 0);
    const int most = hd_most_workers(target, cycles);
    r->workers = loops * hd_parallel_cycles(cycles / loops, most, most) < cycles ? most : 1;
    r->slabs = hd_cut_slabs(p);
    r->block_channels = hd_min(block_channels(p, &r->slabs, c->wishes.run_bytes), p->channels);
    r->blocks = hd_divide_up(p->channels, r->block_channels);
    return r;
}

/* The fewest rounds whose inputs each fit a cache. */
static int64_t count_rounds(const heddle_batch_norm_problem *p, const hd_batch_norm_rounds *r,
                            int64_t cache_bytes) {
    return hd_divide_up(r->blocks,
                        heddle_balance_cache(r->blocks, r->block_channels * channel_bytes(p),
                                             hd_swept_tensors(p), cache_bytes));
}

static int64_t round_blocks(const hd_batch_norm_rounds *r) {
    return hd_divide_up(r->blocks, r->rounds);
}

/* A result that would push the inputs out of the cache is streamed. While a private round is
 * written, the next one's inputs are fetched if there is room for both. */
static void plan_memory(const heddle_batch_norm_problem *p, const hd_target *target,
                        hd_batch_norm_rounds *r) {
    if (!hd_outgrows_caches(target, (double)hd_batch_norm_traffic(p, 1)))
        return;
    r->stream = p->dtype == HEDDLE_FLOAT32;
    const bool reads_again = r->private_rounds && hd_sweeps_of(p->pass).sums;
    r->interleaved = !reads_again;
    if (reads_again && r->slabs.plane > HD_LONGEST_JOINED_PLANE &&
        !hd_outgrows_caches(target, 2.0 * (double)r->round_bytes * target->threads))
        r->ahead = round_blocks(r) * r->block_channels * r->slabs.plane;
}

static void lay_out_workspace(const heddle_batch_norm_problem *p, int64_t round_channels,
                              hd_batch_norm_candidate *c) {
    hd_batch_norm_rounds *r = &c->rounds;
    const hd_slabs *s = &r->slabs;
    /* Columns take an odd number of lines, so that their slabs' sums fall into different sets. */
    r->partial_columns =
        s->planar ? round_channels
                  : hd_round_up(round_channels * s->fold, HD_LINE_FLOATS) | HD_LINE_FLOATS;
    if (hd_sweeps_of(p->pass).sums)
        r->partial_floats =
            hd_round_up(s->row_slabs * s->plane_slabs * 3 * r->partial_columns, HD_LINE_FLOATS);
    r->partials_at = hd_reserve(&c->scratch_bytes, r->private_rounds ? r->workers : 1,
                                r->partial_floats * (int64_t)sizeof(float));
    r->period = hd_round_up(s->planar ? 1 : LEAST_PERIOD, p->channels);
    r->coefficient_floats = hd_round_up(r->period + HD_LINE_FLOATS, HD_LINE_FLOATS);
    r->coefficients_at = hd_reserve(&c->scratch_bytes, 4 * r->coefficient_floats, sizeof(float));
}

/* Completes a candidate whose rounds and parts are set, and gives the cycles of all its sweeps. */
static double complete(const heddle_batch_norm_problem *p, const hd_target *target,
                       hd_batch_norm_candidate *c) {
    hd_batch_norm_rounds *r = &c->rounds;
    const int64_t channels = hd_min(round_blocks(r) * r->block_channels, p->channels);
    const int64_t sharers = r->private_rounds ? 1 : r->workers;
    r->round_bytes = channels * channel_bytes(p) * hd_swept_tensors(p);
    const double held = (double)r->round_bytes / (double)sharers;
    plan_memory(p, target, r);
    lay_out_workspace(p, channels, c);
    c->kept = fmin(1, (double)target->l3 / fmax(held, 1));

    const int64_t task_channels = hd_divide_up(channels, hd_max(r->parts.blocks, 1));
    const double run_bytes =
        task_channels == p->channels && r->parts.space <= 1
            ? INFINITY
            : (double)(task_channels * r->slabs.plane * hd_dtype_bytes(p->dtype)) /
                  (double)hd_max(r->parts.space, 1);
    return sweep_cycles(p, target, run_bytes, held);
}

static const char *propose_private(const heddle_batch_norm_problem *p, const hd_device *device,
                                   hd_batch_norm_candidate *c) {
    const hd_target *target = &device->target;
    hd_batch_norm_rounds *r = begin(p, target, 1, c);
    r->private_rounds = true;
    r->rounds = hd_min(hd_round_up(count_rounds(p, r, target->l2 / 4), r->workers), r->blocks);
    r->workers = (int)hd_min(r->workers, r->rounds);
    r->parts = (heddle_extent){1, 1, 1};
    c->cycles = hd_parallel_cycles(complete(p, target, c), r->rounds, r->workers);
    return NULL;
}

static void share_rounds(const heddle_batch_norm_problem *p, const hd_target *target,
                         hd_batch_norm_candidate *c) {
    hd_batch_norm_rounds *r = &c->rounds;
    const hd_slabs *s = &r->slabs;
    /* Channels last, threads keep whole rows as long as there are enough of those. */
    const bool whole_rows = !s->planar && s->row_slabs >= r->workers;
    const heddle_extent work = {round_blocks(r), s->row_slabs, s->plane_slabs};
    r->parts = heddle_balance_threads(
        (heddle_extent){whole_rows ? 1 : work.blocks, work.batch, work.space}, r->workers);
    const heddle_task largest = heddle_balanced_task(work, r->parts, 0);
    const double share =
        (double)(largest.blocks.count * largest.batch.count * largest.space.count) /
        fmax((double)(work.blocks * work.batch * work.space), 1);
    const int64_t tasks = r->parts.blocks * r->parts.batch * r->parts.space;
    r->workers = (int)hd_max(tasks, 1);

    const double loops = (double)r->rounds * shared_loops(p);
    const double cycles = complete(p, target, c) * (tasks ? share * (double)tasks : 1);
    c->cycles = loops * hd_parallel_cycles(cycles / loops, tasks, r->workers);
}

static const char *propose_shared(const heddle_batch_norm_problem *p, const hd_device *device,
                                  hd_batch_norm_candidate *c) {
    const hd_target *target = &device->target;
    const hd_sweeps sweeps = hd_sweeps_of(p->pass);
    if (!sweeps.sums || !sweeps.writes)
        return "this pass reads its tensors only once, so rounds would save nothing";
    hd_batch_norm_rounds *r = begin(p, target, shared_loops(p), c);
    r->rounds = count_rounds(p, r, target->l3 * r->workers / 2);
    share_rounds(p, target, c);
    return NULL;
}

static const char *propose_unbalanced(const heddle_batch_norm_problem *p, const hd_device *device,
                                      hd_batch_norm_candidate *c) {
    begin(p, &device->target, shared_loops(p), c)->rounds = 1;
    share_rounds(p, &device->target, c);
    return NULL;
}

static void explain(const heddle_batch_norm_problem *problem, const hd_device *device,
                    const hd_batch_norm_candidate *plan, heddle_explanation *explanation) {
    (void)problem, (void)device;
    const hd_batch_norm_rounds *r = &plan->rounds;
    hd_explain_value(explanation, "slabs_per_channel",
                     r->slabs.row_slabs * r->slabs.plane_slabs * r->slabs.fold);
    hd_explain_value(explanation, "streaming_stores", r->stream);
    hd_explain_section(explanation, "blocking");
    hd_explain_value(explanation, "channels_per_block", r->block_channels);
    hd_explain_value(explanation, "blocks", r->blocks);
    hd_explain_value(explanation, "blocks_per_round", round_blocks(r));
    hd_explain_noted(explanation, "rounds", r->rounds, "%s",
                     r->private_rounds ? "each on one thread" : "each on all threads");
    hd_explain_working_set(explanation, "round_bytes", r->round_bytes, !r->private_rounds);
    hd_explain_section(explanation, "threads");
    hd_explain_value(explanation, "workers", r->workers);
    hd_explain_value(explanation, "channel_parts", r->private_rounds ? r->rounds : r->parts.blocks);
    hd_explain_noted(explanation, "batch_parts", r->parts.batch, "%s",
                     r->slabs.planar ? "" : "of batch and space as one");
    hd_explain_value(explanation, "space_parts", r->parts.space);
}

const hd_batch_norm_method hd_batch_norm_private = {propose_private, hd_batch_norm_run_rounds,
                                                    explain};
const hd_batch_norm_method hd_batch_norm_shared = {propose_shared, hd_batch_norm_run_rounds,
                                                   explain};
const hd_batch_norm_method hd_batch_norm_unbalanced = {propose_unbalanced, hd_batch_norm_run_rounds,
                                                       explain};
