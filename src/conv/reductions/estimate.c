/* What a reduction costs beside its children. */
#include "conv/reductions/draft.h"

#include "conv/cost.h"
#include "conv/reductions/slabs.h"

#include <math.h>

/* Over all terms. The tensors are in bytes. */
typedef struct {
    double terms, sources, destinations, weights;
} totals;

static totals add_up_terms(const hd_term_shapes *shapes) {
    totals all = {0};
    for (int shape = 0; shape < shapes->count; shape++) {
        hd_conv term;
        const double times = hd_shape_at(shapes, shape, &term);
        all.terms += times;
        all.sources += times * (double)hd_source_bytes(&term);
        all.destinations += times * (double)hd_destination_bytes(&term);
        all.weights += term.weights.dense ? 0 : times * (double)hd_weight_elements(&term);
    }
    return all;
}

/* Terms that take every n-th pixel of a row read and write short runs. */
static double scattered_bytes(const hd_reduction *reduction) {
    const hd_reduced_axis *columns = &reduction->axes[HD_WIDTH];
    if (!reduction->blocking.copied && columns->bundle_classes > 1)
        return 0;
    const int64_t pixels = (columns->source_step > 1 ? hd_source_pixels(reduction->conv) : 0) +
                           (columns->classes > 1 ? hd_destination_pixels(reduction->conv) : 0);
    return (double)pixels * hd_factors.slab_scatter;
}

/* Moving the slabs' pixels, and what the children's estimates cannot know: that their sources come
 * from afar, that they add to sums, and that their weights' gradients are spread out. */
double hd_own_cycles(const hd_draft *draft) {
    const hd_conv *conv = draft->search->conv;
    const hd_target *target = draft->search->target;
    const hd_factor_table *f = &hd_factors;
    const hd_reduction_blocking *blocking = &draft->reduction.blocking;
    const bool gradient = conv->pass == HEDDLE_CONV_BACKWARD_WEIGHTS;
    const totals all = add_up_terms(&draft->shapes);
    const double result = (double)hd_destination_elements(conv) * sizeof(float);
    const double tensors = (double)(hd_source_bytes(conv) + hd_destination_bytes(conv));
    const double slabs = (double)draft->slabs;
    const double moved = (blocking->copied ? all.sources : 0) + (blocking->summed ? result : 0);
    const double added = gradient ? 0 : fmax(all.destinations - result, 0);

    const double per_vector = conv->channels_last ? f->slab_copy : f->slab_transposition;
    const double arithmetic =
        (moved * per_vector + added * f->slab_sum) / target->simd.lanes / sizeof(float) +
        (gradient ? all.weights * f->piece_gradient : 0);
    const hd_byte_costs byte = hd_byte_costs_of(target, target->threads, tensors);
    const double far_bytes = moved * f->slab_moved + (slabs > 1) * tensors * f->slab_tensors +
                             scattered_bytes(&draft->reduction);
    const double cycles =
        arithmetic + far_bytes * byte.far * hd_l2_misses(target, tensors / target->threads);
    const double calls = (all.terms + slabs) * f->term;
    if (blocking->apart || target->threads == 1)
        return cycles + calls;
    const double loops = all.terms * (1 + blocking->copied) + slabs * blocking->summed;
    return (cycles + (moved + added) * f->slab_hand_over * byte.hand_over) / target->threads +
           calls + loops * f->slab_loop;
}

/* The children take their weights for warm, unless they have been told that they are cold. */
static double first_reading_cycles(const hd_draft *draft, hd_form form) {
    const hd_conv *conv = draft->search->conv;
    const hd_target *target = draft->search->target;
    const bool fresh = hd_packs_in_each_run(conv);
    if (!fresh && target->cold_weights == draft->device.target.cold_weights)
        return 0;
    const double bytes = (double)hd_form_bytes(conv, target->simd, hd_parent_form(draft, form));
    const double hand_over = hd_byte_costs_of(target, target->threads, bytes).hand_over;
    return bytes / target->threads *
           (fresh ? hd_factors.slab_fresh * hand_over : hd_factors.cold_weights);
}

double hd_run_cycles(const hd_draft *draft, double children, hd_form form) {
    const hd_reduction_blocking *blocking = &draft->reduction.blocking;
    const double cycles = children + draft->own_cycles;
    const double unevenness = hd_unevenness(hd_slab_pixels(blocking), draft->slabs,
                                            hd_destination_pixels(draft->search->conv));
    return first_reading_cycles(draft, form) +
           (blocking->apart ? hd_loop_cycles(draft->search->target, cycles, draft->slabs,
                                             unevenness, draft->sharers)
                            : cycles);
}

double hd_first_estimate(const hd_draft *draft, hd_form form) {
    const hd_conv_search *search = draft->search;
    const double packing =
        hd_packs_in_each_run(search->conv)
            ? hd_form_cycles(search->conv, search->target, hd_parent_form(draft, form))
            : 0;
    return packing +
           hd_run_cycles(draft, draft->pilot_runs * draft->pilot->form_cycles[form], form);
}
