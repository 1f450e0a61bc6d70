/* A reduction's candidates: for each choice of slabs, one in each form of the weights. */
#include "base/memory.h"
#include "conv/cpu/band.h"
#include "conv/cpu/split/split.h"
#include "conv/parameters.h"
#include "conv/reductions/draft.h"
#include "conv/reductions/slabs.h"

#include <string.h>

enum {
    LEAST_CHANNELS = 8,     /* per group, below which Winograd's transforms cannot pay */
    MOST_CLASSES = 1 << 10, /* and taps, along an axis: planning looks at each pair */
    MOST_ADDITIONS = 1024,
    MOST_SHRINKING = 1 << 12,
};

/* A first estimate may be too high by so much. */
static const double margin = 1.15;

const char hd_clearly_slower[] = "would clearly be slower than an algorithm above";

const char *hd_reduction_declines(const hd_conv_search *search) {
    const hd_conv *conv = search->conv;
    if (!conv->channels_last)
        return "needs channels last";
    for (const hd_axis *axis = conv->axes; axis < conv->axes + HD_MAX_RANK; axis++)
        if (!search->solver->exact &&
            hd_max(hd_min(axis->dilation * axis->phases, axis->destination), axis->kernel) >
                MOST_CLASSES)
            return "needs at most 1,024 taps, and as many sub-images and phases, along an axis";
    return NULL;
}

/* ---- One choice of slabs ---- */

static bool is_gradient(const hd_conv *conv) {
    return conv->pass == HEDDLE_CONV_BACKWARD_WEIGHTS;
}

static void reserve_scratch(hd_draft *draft) {
    const hd_conv *conv = draft->search->conv;
    hd_reduction_blocking *blocking = &draft->reduction.blocking;
    int64_t source_bytes = 0, bytes = 0;
    for (int shape = 0; blocking->copied && shape < draft->shapes.count; shape++) {
        hd_conv term;
        hd_shape_at(&draft->shapes, shape, &term);
        source_bytes = hd_max(source_bytes, hd_source_bytes(&term));
    }
    const int64_t channels = conv->groups * conv->destination_channels;
    const int64_t sums = hd_slab_pixels(blocking) * channels + HD_LINE_FLOATS;
    blocking->source_at = hd_reserve(&bytes, source_bytes, 1);
    blocking->sums_at = hd_reserve(&bytes, blocking->summed ? sums : 0, sizeof(float));
    blocking->totals_at = hd_reserve(&bytes, is_gradient(conv) ? channels : 0, sizeof(double));
    blocking->child_at = bytes;
}

/* Returns false if the terms have too many shapes. */
static bool lay_out(hd_draft *draft, hd_reduction_blocking blocking) {
    const hd_conv *conv = draft->search->conv;
    const int threads = draft->search->target->threads;
    hd_set_slabs(&draft->reduction, &blocking);
    if (!hd_list_shapes(&draft->reduction, &draft->shapes)) {
        blocking.cells[HD_DEPTH] = 1;
        hd_set_slabs(&draft->reduction, &blocking);
        if (!hd_list_shapes(&draft->reduction, &draft->shapes))
            return false;
    }
    draft->reduction.blocking.summed =
        blocking.copied || !(draft->shapes.single_terms || is_gradient(conv));
    draft->slabs = hd_slab_count(&draft->reduction);
    draft->sharers = blocking.apart ? (int)hd_min(threads, draft->slabs) : 1;
    reserve_scratch(draft);
    draft->own_cycles = hd_own_cycles(draft);

    /* A child with one thread keeps that thread's share of the caches. */
    draft->device = *draft->search->base->device;
    hd_target *theirs = &draft->device.target;
    theirs->threads = blocking.apart ? 1 : threads;
    theirs->cold_weights &= draft->slabs <= draft->sharers || is_gradient(conv);
    theirs->max_workspace_bytes = theirs->max_packed_bytes = SIZE_MAX;
    if (conv->source.dtype == HEDDLE_BFLOAT16) /* whose widened values lose nothing by that */
        theirs->arithmetic = HEDDLE_ARITHMETIC_BFLOAT16;
    /* A family that was asked for holds for a reduction within this one too. */
    theirs->algorithm[hd_is_staged(conv) ? strcspn(theirs->algorithm, "-") : 0] = '\0';
    return true;
}

/* ---- One form ---- */

/* What the cap on the workspace leaves for a child. */
static size_t child_cap(const hd_draft *draft, hd_form form) {
    const hd_conv *conv = draft->search->conv;
    const hd_target *target = draft->search->target;
    if (target->max_workspace_bytes >= HD_HUGE)
        return SIZE_MAX;
    const int64_t weights =
        hd_packs_in_each_run(conv) ? hd_form_bytes(conv, target->simd, form) : 0;
    const int64_t left = (int64_t)target->max_workspace_bytes - 2 * (int64_t)HD_LINE_BYTES -
                         weights - hd_wide_parameter_bytes(conv);
    const int64_t each = hd_round_down(left / draft->sharers, HD_LINE_BYTES);
    return (size_t)hd_max(each - draft->reduction.blocking.child_at, 0);
}

/* Children see only their slab, so the parent decides this for them. Each must store whole lines.
 */
static bool streams(const hd_conv_search *search, const hd_conv_candidate *candidate) {
    const hd_conv *conv = search->conv;
    const bool across_groups =
        candidate->reduction.summed || candidate->packing.order == HD_PACK_BY_LANE;
    const int64_t run = across_groups ? search->target->simd.lanes : hd_panel_width(conv);
    const int64_t channels = conv->destination_channels * (across_groups ? conv->groups : 1);
    return !hd_is_narrow(conv) && hd_has_whole_lines(conv) && run % HD_LINE_FLOATS == 0 &&
           channels % HD_LINE_FLOATS == 0 &&
           hd_outgrows_caches(search->target, (double)hd_destination_bytes(conv));
}

/* Returns whether there was a candidate, and it fits the cap. */
static bool offer_form(hd_draft *draft, hd_form form) {
    const hd_conv_search *search = draft->search;
    const hd_reduction_blocking *blocking = &draft->reduction.blocking;
    hd_conv_candidate candidate = {
        .workers = blocking->apart ? draft->sharers : search->target->threads,
        .packing = hd_packing_of(hd_parent_form(draft, form)),
        .reduction = *blocking,
    };
    draft->device.target.max_workspace_bytes = child_cap(draft, hd_parent_form(draft, form));
    const bool made = hd_plan_children(draft, form, &candidate.children);
    if (made) {
        hd_candidate all = {.workspace_bytes = blocking->child_at};
        hd_add_up(&all, candidate.children);
        hd_reserve(blocking->apart ? &candidate.worker_bytes : &candidate.shared_bytes,
                   all.workspace_bytes, 1);
        candidate.cycles = hd_run_cycles(draft, all.cycles * draft->sharers, form) - all.cycles;
        candidate.stream = streams(search, &candidate);
        hd_conv_offer(search, &candidate);
    }
    hd_release_children(candidate.children);
    return made && (size_t)candidate.workspace_bytes <= search->target->max_workspace_bytes;
}

/* ---- All forms ---- */

/* The forms that the pilot may have. `*declined` becomes the reason against any other. */
static hd_form_set allowed_forms(const hd_draft *draft, const char **declined) {
    const hd_conv_search *search = draft->search;
    const hd_form count = hd_is_staged(search->conv) ? HD_FORMS : HD_WHOLE_FORMS;
    hd_form_set forms = 0;
    for (hd_form form = 0; form < count; form++) {
        const hd_form own = hd_parent_form(draft, form);
        const char *reason = hd_conv_form_declines(search, own);
        if (reason)
            *declined = reason;
        else if (!search->standard || own == hd_form_of(search->standard->packing))
            forms |= hd_just(form);
    }
    return forms;
}

static bool offer_all_forms(hd_draft *draft) {
    bool fits = false;
    for (hd_form form = 0; form < HD_FORMS; form++)
        fits |= draft->pilot->form_cycles[form] > 0 && offer_form(draft, form);
    return fits;
}

/* Only the best form gets its children, if it has a chance. The others' estimates are noted, as a
 * sequence may hold one of them already. */
static void offer_best_form(hd_draft *draft, const char **declined) {
    const heddle_conv_plan *plan = (const heddle_conv_plan *)draft->search->base->plan;
    double estimates[HD_FORMS], correction = 1;
    hd_form best = hd_form_of(draft->pilot->chosen.packing);
    for (hd_form form = 0; form < HD_FORMS; form++)
        estimates[form] = draft->pilot->form_cycles[form] > 0 ? hd_first_estimate(draft, form) : 0;
    for (hd_form form = 0; form < HD_FORMS; form++)
        best = estimates[form] > 0 && estimates[form] < estimates[best] ? form : best;

    if (plan->chosen.solver && estimates[best] > margin * plan->chosen.cycles)
        *declined = hd_clearly_slower;
    else if (offer_form(draft, best))
        correction = plan->form_cycles[hd_parent_form(draft, best)] / estimates[best];
    else
        return;
    for (hd_form form = 0; form < HD_FORMS; form++)
        if (estimates[form] > 0)
            hd_conv_note_form(draft->search, hd_parent_form(draft, form),
                              estimates[form] * correction);
}

/* Each slab adds to the weights' gradient in float32, which errs by up to 3e-8 of it each time. The
 * solvers that some layers cannot do without have few slabs, unless the tensors take many
 * gigabytes. */
static bool adds_too_often(const hd_draft *draft) {
    const hd_conv_search *search = draft->search;
    const bool needed = search->solver->exact && (draft->reduction.recipe.cut == HD_CUT_PLANES ||
                                                  hd_is_staged(search->conv));
    return is_gradient(search->conv) && draft->slabs > MOST_ADDITIONS && !needed;
}

/* Returns false if smaller slabs should be tried. */
static bool offer_slabs(const hd_conv_search *search, const hd_reduction *reduction,
                        hd_reduction_blocking blocking, const char **declined) {
    hd_draft draft = {search, .reduction = *reduction};
    const char *against = *declined;
    const hd_form_set forms = allowed_forms(&draft, &against);
    const bool laid_out = forms && lay_out(&draft, blocking);
    if (laid_out && adds_too_often(&draft)) {
        *declined = "would add to the gradient too often to keep it accurate";
        return true;
    }
    if (!laid_out || !hd_plan_pilot(&draft, forms)) {
        *declined = *declined == hd_clearly_slower ? *declined : against;
        return false;
    }
    bool fits = true;
    if (is_gradient(search->conv))
        fits = offer_form(&draft, 0);
    else if (search->base->thorough || search->target->max_workspace_bytes != SIZE_MAX)
        fits = offer_all_forms(&draft);
    else
        offer_best_form(&draft, declined);
    heddle_conv_plan_free(draft.pilot);
    return fits;
}

const char *hd_propose_reduction(const hd_conv_search *search, hd_recipe recipe) {
    const hd_conv *conv = search->conv;
    const hd_family family = hd_family_of(search->solver);
    if (family == HD_SPLIT_FAMILY && !hd_split_kernel_for(&search->target->cpu, 2))
        return hd_needs_amx;
    if (family == HD_WINOGRAD_FAMILY && !*search->target->algorithm &&
        hd_min(conv->source_channels, conv->destination_channels) < LEAST_CHANNELS)
        return "needs 8 channels or more per group, in and out, to save any time";

    const hd_reduction reduction = hd_reduce(conv, recipe);
    const bool may_shrink = search->target->max_workspace_bytes != SIZE_MAX && !search->standard;
    const char *declined = "no such algorithm takes the smaller problems that it leaves";
    bool fits = false;
    for (int64_t shrinking = 1; !fits && shrinking <= (may_shrink ? MOST_SHRINKING : 1);
         shrinking *= 8) {
        hd_reduction_blocking choices[HD_MOST_SLAB_CHOICES];
        const int count = hd_choose_slabs(search, &reduction, shrinking, choices);
        for (int i = 0; i < count; i++)
            fits |= offer_slabs(search, &reduction, choices[i], &declined);
    }
    return *search->refusal ? declined : NULL;
}
