/* What a reduction says of itself. Its child plans are listed with those of any plan. */
#include "conv/reductions/reductions.h"

#include "conv/reductions/slabs.h"

static void explain_axis(const hd_reduced_axis *axis, int index, heddle_explanation *explanation) {
    static const char *const names[HD_MAX_RANK][2] = {{"pieces_deep", "classes_deep"},
                                                      {"pieces_down", "classes_down"},
                                                      {"pieces_across", "classes_across"}};
    const int64_t pieces = hd_axis_pieces(&axis->cut),
                  sub_images = axis->destination_step / hd_bundle_step(axis);
    if (pieces > 1)
        hd_explain_noted(explanation, names[index][0], pieces,
                         "of up to %" PRId64 " of the %" PRId64 " taps%s",
                         hd_piece_taps(&axis->cut, 0).count, axis->cut.kernel,
                         axis->cut.phases > 1 ? ", by the phases of the stride" : "");
    if (axis->classes > 1)
        hd_explain_noted(explanation, names[index][1], axis->classes,
                         "interleaved %s, of up to %" PRId64 " pixels",
                         sub_images > 1 ? "sub-images" : "phases", axis->cells);
}

void hd_explain_reduction(const hd_conv *conv, const hd_target *target,
                          const hd_conv_candidate *plan, heddle_explanation *explanation) {
    (void)target;
    const hd_reduction_blocking *blocking = &plan->reduction;
    const hd_reduction reduction = hd_reduction_of(conv, plan);
    hd_explain_section(explanation, "blocking");
    for (int i = 0; i < HD_MAX_RANK; i++)
        explain_axis(&reduction.axes[i], i, explanation);
    hd_explain_noted(explanation, "pixels_per_slab", hd_slab_pixels(blocking),
                     "%" PRId64 " of %" PRId64 "x%" PRId64 "x%" PRId64, hd_slab_images(blocking),
                     blocking->cells[HD_DEPTH], blocking->cells[HD_HEIGHT],
                     blocking->cells[HD_WIDTH]);
    hd_explain_noted(explanation, "copies", blocking->copied,
                     !blocking->copied     ? "the child plans read the tensors in place"
                     : hd_is_narrow(conv)  ? "each slab is widened to float32, channels last"
                     : conv->channels_last ? "small sub-images are gathered into one batch"
                                           : "each slab is transposed to channels last");

    hd_explain_section(explanation, "working_sets");
    hd_explain_working_set(explanation, "slab_bytes", blocking->child_at, !blocking->apart);

    hd_explain_section(explanation, "threads");
    hd_explain_value(explanation, "threads", plan->workers);
    hd_explain_noted(explanation, "slabs", hd_slab_count(&reduction),
                     blocking->apart ? "each is a task for one thread"
                                     : "one after another, each on all threads");
}

void hd_list_reduction_settings(const hd_conv_candidate *plan, hd_words *settings) {
    const hd_reduction_blocking *blocking = &plan->reduction;
    hd_add_number(settings, "images", hd_slab_images(blocking));
    hd_add_number(settings, "planes", blocking->cells[HD_DEPTH]);
    hd_add_number(settings, "rows", blocking->cells[HD_HEIGHT]);
    hd_add_number(settings, "columns", blocking->cells[HD_WIDTH]);
    hd_add_number(settings, "apart", blocking->apart);
    hd_add_number(settings, "order", plan->packing.order);
    hd_add_number(settings, "tile", plan->packing.tile);
    hd_add_number(settings, "cut", plan->packing.cut);
    if (plan->packing.split)
        hd_add_number(settings, "pieces", plan->packing.split);
}
