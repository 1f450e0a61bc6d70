/* The GPU's solvers. They differ in what takes a group of channels through both sweeps: one block,
 * or a team from a grid that is resident as a whole. See cuda/parameters.h. */
#include "batch_norm/strips.h"

/* What a round may have beyond the rings, for each SM. */
static const int64_t overflows[] = {0, 128 << 10, 256 << 10};

static const char *keep_if_cheaper(const hd_strip_brief *b, hd_batch_norm_launch *best) {
    hd_batch_norm_launch l;
    const char *declined = hd_lay_out_strips(b, &l);
    if (declined)
        return declined;
    hd_estimate_strips(b, &l);
    if (!best->cycles || l.cycles < best->cycles)
        *best = l;
    return NULL;
}

/* Tries all that is left open by a brief's threads and runs. Half-full SMs have the larger rings,
 * and so come first. */
static const char *try_launches(hd_strip_brief b, hd_batch_norm_launch *best) {
    const char *declined = NULL;
    for (int full = 0; full <= 1; full++) {
        for (int ragged = 0; ragged <= b.aligned; ragged++) {
            for (size_t i = 0; i < (b.in_teams ? HD_COUNT(overflows) : 1); i++) {
                b.half_full = !full;
                b.ragged = ragged;
                b.overflow_bytes = overflows[i];
                declined = keep_if_cheaper(&b, best);
            }
        }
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
    return hd_sweeps_of(p->pass).sums
               ? propose(true, p, device, c)
               : "this pass sums nothing up, so its blocks need not work together";
}

static void explain(const heddle_batch_norm_problem *p, const hd_device *device,
                    const hd_batch_norm_candidate *plan, heddle_explanation *explanation) {
    const hd_strips *s = &plan->launch.strips;
    const int64_t load_bytes = (int64_t)s->length * hd_dtype_bytes(p->dtype);
    hd_explain_noted(explanation, "load_bytes", load_bytes, "if the tensors are aligned%s",
                     s->form == HD_STRIP_RAGGED ? "; runs end within vectors" : "");
    hd_explain_section(explanation, "blocking");
    hd_explain_value(explanation, "channels_per_group", s->group_channels);
    hd_explain_value(explanation, "groups", s->groups);
    hd_explain_value(explanation, "run_bytes", hd_run_bytes(p, s));
    hd_explain_value(explanation, "rounds", hd_divide_up(s->groups, s->teams));
    hd_explain_value(explanation, "blocks_per_group", s->team_blocks);
    hd_explain_noted(explanation, "loads_per_thread", s->steps, "%d of them stay in shared memory",
                     (int)hd_min(s->slots, s->steps));
    hd_explain_launch(explanation, &device->gpu, &plan->launch.launch);
}

const hd_batch_norm_method hd_batch_norm_block = {propose_block, hd_batch_norm_run_strips, explain};
const hd_batch_norm_method hd_batch_norm_grid = {propose_grid, hd_batch_norm_run_strips, explain};
