/* The GPU's solvers. They differ in what takes a group of channels through both sweeps: one block,
 * or a team from a grid that is resident as a whole. See cuda/parameters.h. */
#include "batch_norm/strips.h"

#include <math.h>

/* ---- Costs ---- */

/* In cycles, and fitted to some 1,500 launches on an H100. Beside the streams that pass through it,
 * L2 keeps far less for the second sweep than its size. */
static const double start_cycles = 8200, bytes_per_sm_cycle = 16, run_start_bytes = 20;
static const double per_warp_load = 26, per_step = 125;
static const double per_turn = 3500, per_warp_turn = 140, per_meeting = 3500, per_partial = 440;
static const int64_t l2_bytes_per_sm = 100 << 10;

/* Narrow strips cost less if blocks that need not meet read all of them at once. */
static double memory_cycles(const hd_strip_brief *b, const hd_batch_norm_launch *l, int64_t turns) {
    const hd_strips *s = &l->strips;
    const double run_bytes = (double)(s->width * s->length * hd_dtype_bytes(b->problem->dtype));
    const double start_bytes = run_start_bytes / (l->launch.cooperative || turns > 1 ? 1 : 4);
    return (double)hd_batch_norm_traffic(b->problem, l->kept) *
           (1 + (s->groups > 1 ? start_bytes / run_bytes : 0)) /
           (bytes_per_sm_cycle * b->gpu->sm_count);
}

/* Between the sweeps, with so many warps on an SM. */
static double pause_cycles(const hd_strip_brief *b, const hd_batch_norm_launch *l, int64_t warps) {
    const hd_strips *s = &l->strips;
    const double sums = hd_sweeps_of(b->problem->pass).backward ? 1 : 1.5;
    const double columns = sqrt(s->length / 8.0) * (s->group_channels > 1 ? 1 : 0.4);
    const double partials = (double)s->team_blocks * s->group_channels / l->launch.threads;
    return per_turn + (double)warps * per_warp_turn * sums * columns +
           (l->launch.cooperative ? per_meeting + partials * per_partial : 0);
}

static void estimate(const hd_strip_brief *b, hd_batch_norm_launch *l) {
    const hd_strips *s = &l->strips;
    const int64_t blocks = l->launch.blocks, at_once = hd_min(blocks, l->resident);
    const int64_t rounds = hd_divide_up(s->groups, s->teams),
                  turns = hd_divide_up(blocks, l->resident) * rounds;
    const int64_t sms = b->gpu->sm_count, warps = l->launch.threads / HEDDLE_WARP_THREADS;
    l->kept = fmin(hd_held_steps(b, l, at_once, l2_bytes_per_sm) / s->steps, 1);

    const double warp_loads = (double)(hd_divide_up(blocks, sms) * rounds * warps) * s->steps *
                              hd_swept_tensors(b->problem);
    const double issue = warp_loads * per_warp_load * (double[]){1, 1.5, 0.5}[s->form];
    const double turn =
        s->steps * per_step + pause_cycles(b, l, hd_divide_up(at_once, sms) * warps);
    l->cycles = start_cycles + cbrt(pow(memory_cycles(b, l, turns), 3) + pow(issue, 3)) +
                (double)turns * turn;
}

/* ---- Candidates ---- */

/* Keeps the cheapest launch with a brief's threads and runs. */
static const char *try_launches(hd_strip_brief b, hd_batch_norm_launch *best) {
    const int overflows = b.in_teams ? 3 : 1, forms = b.aligned ? 2 : 1;
    const char *declined = NULL;
    for (int i = 0; i < overflows * forms * 2; i++) {
        b.overflow_bytes = i % overflows * (INT64_C(128) << 10);
        b.ragged = i / overflows % forms;
        b.half_full = i < overflows * forms;
        hd_batch_norm_launch l;
        declined = hd_lay_out_strips(&b, &l);
        if (declined)
            continue;
        estimate(&b, &l);
        if (!best->cycles || l.cycles < best->cycles)
            *best = l;
    }
    return declined;
}

/* The cheapest launch of those that the wishes leave. */
static const char *choose_launch(hd_strip_brief b, hd_batch_norm_wishes wishes,
                                 hd_batch_norm_launch *best) {
    const char *declined = NULL;
    for (b.threads = HD_STRIP_THREADS; b.threads >= HD_STRIP_LEAST_THREADS; b.threads /= 2)
        for (b.run_bytes = HD_STRIP_SHORTEST_RUN; b.run_bytes <= HD_STRIP_LONGEST_RUN;
             b.run_bytes *= 2)
            if (!wishes.threads || (b.threads == wishes.threads && b.run_bytes == wishes.run_bytes))
                declined = try_launches(b, best);
    return best->cycles ? NULL : declined;
}

static const char *propose(bool in_teams, const heddle_batch_norm_problem *p,
                           const hd_device *device, hd_batch_norm_candidate *c) {
    hd_strip_brief b = {p, &device->gpu, in_teams, .aligned = true};
    const char *declined = choose_launch(b, c->wishes, &c->launch);
    b.aligned = false;
    if (!declined)
        declined = choose_launch(b, c->wishes, &c->misaligned_launch);
    c->cycles = c->launch.cycles;
    c->kept = c->launch.kept;
    if (in_teams)
        hd_reserve(&c->scratch_bytes,
                   p->channels * hd_max(c->launch.strips.team_blocks,
                                        c->misaligned_launch.strips.team_blocks),
                   HD_STRIP_PARTIAL_BYTES);
    return declined;
}

static const char *propose_block(const heddle_batch_norm_problem *p, const hd_device *device,
                                 hd_batch_norm_candidate *c) {
    return propose(false, p, device, c);
}

static const char *propose_grid(const heddle_batch_norm_problem *p, const hd_device *device,
                                hd_batch_norm_candidate *c) {
    return hd_sweeps_of(p->pass).sums ? propose(true, p, device, c)
                                      : "the pass has no sums to share";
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
                     (int)hd_min(s->slots, s->steps));
    hd_explain_launch(explanation, &device->gpu, &plan->launch.launch);
}

const hd_batch_norm_solver hd_batch_norm_block = {"block", propose_block, hd_batch_norm_run_strips,
                                                  explain};
const hd_batch_norm_solver hd_batch_norm_grid = {"grid", propose_grid, hd_batch_norm_run_strips,
                                                 explain};
