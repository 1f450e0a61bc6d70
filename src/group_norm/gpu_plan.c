/* The GPU's solvers. They differ in what takes a slice through both sweeps: one block, a cluster,
 * or a team from a grid that is resident as a whole. */
#include "group_norm/tiles.h"

#include <string.h>

typedef struct {
    const hd_search *search;
    const heddle_group_norm_problem *problem;
    hd_group_norm_launch misaligned;
    bool has_offered;
} proposal;

static void keep_cheapest(void *visitor, const hd_group_norm_launch *l) {
    hd_group_norm_launch *best = visitor;
    if (!best->cycles || l->cycles < best->cycles)
        *best = *l;
}

/* Returns the bytes of both. */
static int64_t place_posts_and_shares(const heddle_group_norm_problem *p, hd_group_norm_launch *l) {
    const hd_tiles *s = &l->tiles;
    int64_t bytes = 0;
    if (s->team_kind == HD_TEAM_GRID)
        hd_reserve(&bytes, s->slices * s->slice_groups * s->team_blocks, HD_TILE_SUMS_BYTES);
    l->posts_bytes = bytes;
    if (hd_group_norm_is_backward(p))
        l->shares_at =
            hd_reserve(&bytes, p->channels * p->batch * s->pixel_parts, 2 * sizeof(float));
    return bytes;
}

static void offer(void *visitor, const hd_group_norm_launch *l) {
    proposal *h = visitor;
    hd_group_norm_choice choice;
    memset(&choice, 0, sizeof choice);
    hd_group_norm_gpu_candidate *c = &choice.gpu;
    c->launch = *l;
    c->misaligned_launch = l->tiles.form == HD_TILE_SINGLES ? *l : h->misaligned;
    c->cycles = l->cycles;
    c->workspace_bytes = (int64_t)hd_workspace_bytes(
        hd_max(place_posts_and_shares(h->problem, &c->launch),
               place_posts_and_shares(h->problem, &c->misaligned_launch)));
    hd_offer(h->search, &c->base);
    h->has_offered = true;
}

const char *hd_group_norm_propose_tiles(const hd_search *search,
                                        const heddle_group_norm_problem *problem) {
    const hd_team_kind kind = (hd_team_kind)search->solver->variant;
    if (kind == HD_TEAM_CLUSTER && search->device->cluster_blocks < 2)
        return "this GPU has no clusters";
    proposal h = {search, .problem = problem};
    for (hd_team_kind any = HD_TEAM_BLOCK; any <= HD_TEAM_GRID; any++)
        hd_visit_tiles(problem, search->device, any, false, keep_cheapest, &h.misaligned);
    if (!h.misaligned.cycles)
        return "a group has more channels than the GPU holds threads, or far more pixels";
    hd_visit_tiles(problem, search->device, kind, true, offer, &h);
    return h.has_offered           ? NULL
           : kind == HD_TEAM_BLOCK ? "a group is too large for one block"
                                   : "a group is too small or too large for such a team";
}

void hd_group_norm_explain_tiles(const heddle_group_norm_problem *p, const heddle_gpu *gpu,
                                 const hd_group_norm_launch *l, heddle_explanation *explanation) {
    const hd_tiles *s = &l->tiles;
    hd_explain_noted(explanation, "load_bytes",
                     s->form == HD_TILE_SINGLES ? hd_dtype_bytes(p->dtype) : HD_VECTOR_BYTES, "%s",
                     "if the tensors are aligned");
    hd_explain_section(explanation, "blocking");
    hd_explain_value(explanation, "groups_per_slice", s->slice_groups);
    hd_explain_value(explanation, "slices", s->slices);
    hd_explain_value(explanation, "rounds", hd_divide_up(s->slices, s->teams));
    hd_explain_noted(explanation, "blocks_per_slice", s->team_blocks,
                     "each with %d channels of %d pixels", s->channels,
                     (int)hd_min(s->pixels, p->space));
    hd_explain_noted(explanation, "loads_per_thread", hd_thread_loads(p, s),
                     "%d of them stay in shared memory", s->slots);
    hd_explain_launch(explanation, gpu, &l->launch);
}
