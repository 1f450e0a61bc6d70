/* Each thread takes whole rounds, which stay in its own cache; or all share each sample. */
#include "group_norm/solver.h"
#include "plan/cost.h"

enum {
    LEAST_PERIOD = 256, /* of the coefficients along pixels */
};

/* ---- Costs ---- */

/* Of all threads together, if each holds so many bytes between its sweeps. */
static double sweep_cycles(const heddle_group_norm_problem *p, const hd_target *target,
                           double held_bytes) {
    const double per_vector = 3.0 * hd_group_norm_inputs(p) + 8.0 * (double)p->post_op_count;
    const double per_channel = p->layout == HEDDLE_NCHW ? 60 : 20;
    const double arithmetic = (double)(p->batch * p->channels) *
                              ((double)p->space / target->simd.lanes * per_vector + per_channel);
    const double once = (double)hd_group_norm_least_traffic(p);
    const double again = (double)(hd_group_norm_inputs(p) * hd_group_norm_tensor_bytes(p));
    return hd_overlapped_cycles(arithmetic,
                                once * hd_private_byte_cycles(target, once / target->threads) +
                                    again * hd_private_byte_cycles(target, held_bytes));
}

/* ---- Candidates ---- */

static int64_t group_bytes(const heddle_group_norm_problem *p) {
    return hd_group_norm_inputs(p) * hd_group_channels(p) * p->space * hd_dtype_bytes(p->dtype);
}

/* Sets all that does not depend on the rounds. */
static void begin(const heddle_group_norm_problem *p, const hd_target *target,
                  hd_group_norm_candidate *c) {
    const bool by_groups = p->layout == HEDDLE_NCHW && !hd_group_norm_is_backward(p);
    c->summed = by_groups ? p->groups : p->channels;
    c->slabs =
        hd_cut_slabs(&(heddle_batch_norm_problem){.layout = p->layout,
                                                  .batch = 1,
                                                  .channels = c->summed,
                                                  .space = p->channels / c->summed * p->space});
    c->workers = hd_useful_threads(target, sweep_cycles(p, target, 0));
    c->sample_rounds = 1;
    c->stream = p->dtype == HEDDLE_FLOAT32 &&
                hd_outgrows_caches(target, (double)hd_group_norm_tensor_bytes(p));
}

static void lay_out_workspace(const heddle_group_norm_problem *p, hd_group_norm_candidate *c) {
    const hd_slabs *s = &c->slabs;
    const int64_t columns = s->planar ? c->summed : s->row_length;
    /* An odd number of lines, so that the slabs' sums fall into different sets. */
    c->partial_columns = hd_round_up(columns, HD_LINE_FLOATS) | HD_LINE_FLOATS;
    c->period = s->planar ? p->channels : hd_round_up(LEAST_PERIOD, s->row_length);
    c->coefficient_floats = hd_round_up(c->period + HD_LINE_FLOATS, HD_LINE_FLOATS);
    c->partials_at = hd_reserve(&c->kept_bytes, s->row_slabs * s->plane_slabs * 3,
                                c->partial_columns * (int64_t)sizeof(float));
    c->totals_at = hd_reserve(&c->kept_bytes, 2 * c->summed, sizeof(double));
    c->coefficients_at = hd_reserve(&c->kept_bytes, 4 * c->coefficient_floats, sizeof(float));
    hd_reserve(&c->scratch_bytes, c->private_rounds ? c->workers : 1, c->kept_bytes);
    if (hd_group_norm_is_backward(p))
        c->shares_at = hd_reserve(&c->scratch_bytes, 2 * p->batch * p->channels, sizeof(float));
    c->workspace_bytes = (int64_t)hd_workspace_bytes(c->scratch_bytes);
}

static void propose_private(const heddle_group_norm_problem *p, const hd_target *target,
                            hd_group_norm_candidate *c) {
    begin(p, target, c);
    c->private_rounds = true;
    if (c->slabs.planar) {
        const int64_t cached = hd_divide_up(p->groups * group_bytes(p), hd_max(target->l2 / 4, 1));
        c->sample_rounds =
            hd_min(hd_round_up(cached, hd_divide_up(c->workers, p->batch)), p->groups);
    }
    const int64_t rounds = p->batch * c->sample_rounds;
    c->workers = (int)hd_min(c->workers, rounds);
    c->round_bytes = hd_divide_up(p->groups, c->sample_rounds) * group_bytes(p);
    c->cycles =
        hd_parallel_cycles(sweep_cycles(p, target, (double)c->round_bytes), rounds, c->workers);
    lay_out_workspace(p, c);
}

static void propose_shared(const heddle_group_norm_problem *p, const hd_target *target,
                           hd_group_norm_candidate *c) {
    begin(p, target, c);
    const hd_slabs *s = &c->slabs;
    c->workers = (int)hd_min(c->workers, s->planar ? c->summed * s->plane_slabs : s->row_slabs);
    c->round_bytes = p->groups * group_bytes(p);
    const double loops = 2.0 * (double)p->batch; /* each step after a round's first counts half */
    const double cycles = sweep_cycles(p, target, (double)c->round_bytes / c->workers);
    c->cycles = loops * hd_parallel_cycles(cycles / loops, c->workers, c->workers);
    lay_out_workspace(p, c);
}

const hd_group_norm_method hd_group_norm_private = {propose_private};
const hd_group_norm_method hd_group_norm_shared = {propose_shared};

hd_group_norm_candidate hd_group_norm_cheapest(const heddle_group_norm_problem *problem,
                                               const hd_target *target) {
    hd_group_norm_candidate own = {0}, shared = {0};
    propose_private(problem, target, &own);
    propose_shared(problem, target, &shared);
    return own.cycles <= shared.cycles ? own : shared;
}
