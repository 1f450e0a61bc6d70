/* Reductions: solvers that restate a problem as smaller ones, which child plans run. Each solver's
 * file says when it applies and how it cuts the kernel. The rest is shared:
 *
 *   cut, packed_pieces   pieces of a kernel, and their packed weights
 *   terms                the smaller problems, slab by slab
 *   slabs, shapes        how large a slab is, and which shapes its terms have
 *   draft.h, plan        candidates, with their `children` and their `estimate`
 *   run, explain
 *   boxes                copies into and out of scratch
 *
 * A solver has children of its own family where it can, and else direct ones.
 * Each term keeps the promises of docs/accuracy.md for its own taps, and so their sum does. */
#ifndef HD_CONV_REDUCTIONS_REDUCTIONS_H
#define HD_CONV_REDUCTIONS_REDUCTIONS_H

#include "conv/reductions/terms.h"
#include "conv/solver.h"

extern const hd_conv_method hd_planes_method, hd_stacked_method, hd_subimages_method;
extern const hd_conv_method hd_pieces_method, hd_phases_method, hd_taps_method;
extern const hd_conv_method hd_transposing_method, hd_widening_method;

/* ---- What the solvers ask ---- */

static inline bool hd_dilates(const hd_axis *axis) {
    return axis->dilation > 1 && axis->kernel > 1;
}

/* These three are of the rows or the columns. */
static inline bool hd_is_strided(const hd_conv *conv) {
    return hd_axis_stride(&conv->rows) > 1 || hd_axis_stride(&conv->columns) > 1;
}

static inline bool hd_is_dilated(const hd_conv *conv) {
    return hd_dilates(&conv->rows) || hd_dilates(&conv->columns);
}

static inline bool hd_has_long_kernel(const hd_conv *conv) {
    return hd_max(conv->rows.kernel, conv->columns.kernel) > HD_MAX_TAPS;
}

/* Why a solver that leaves the pixels to channels-last children cannot, or NULL. */
const char *hd_reduction_declines(const hd_conv_search *search);

/* Why no taps are worth skipping, or NULL. */
const char *hd_skipping_declines(const hd_conv *conv);

/* ---- What they share ---- */

/* As hd_conv_method's. */
const char *hd_propose_reduction(const hd_conv_search *search, hd_recipe recipe);
void hd_run_reduction(const hd_conv_job *job);
void hd_explain_reduction(const hd_conv *conv, const hd_target *target,
                          const hd_conv_candidate *plan, heddle_explanation *explanation);
void hd_list_reduction_settings(const hd_conv_candidate *plan, hd_words *settings);

#define HD_REDUCTION_FUNCTIONS(proposer)                                                           \
    .propose = (proposer), .run = hd_run_reduction, .explain = hd_explain_reduction,               \
    .list_settings = hd_list_reduction_settings

static inline bool hd_is_reduction(const hd_solver *solver) {
    return hd_conv_method_of(solver)->run == hd_run_reduction;
}

/* The reduction that a candidate runs. */
hd_reduction hd_reduction_of(const hd_conv *conv, const hd_conv_candidate *plan);

/* The reason of a solver that has candidates, but whose first estimate shows that they would lose.
 * Tuning still gets them. */
extern const char hd_clearly_slower[];

#endif
