/* A kernel tap by tap: each is a 1x1 layer on just those pixels for which it meets the source. That
 * pays where a dilation is large against the image. Of the nine taps of a 3x3 kernel with a
 * dilation of 36, a pixel of a 40x40 image has 1.44 inside it on average. */
#include "conv/reductions/reductions.h"

enum {
    MOST_TAPS = 27
};

static const char few_meet_padding[] = "needs taps that often meet padding";

/* The share of an axis's products whose source is not padding, roughly. */
static double share_inside(const hd_axis *axis) {
    const int64_t outputs = axis->transposed ? axis->source : axis->destination;
    const int64_t inputs = axis->transposed ? axis->destination : axis->source;
    const int64_t reach = outputs * hd_axis_stride(axis);
    int64_t inside = 0;
    for (int64_t tap = 0; tap < axis->kernel; tap++) {
        const int64_t first = tap * axis->dilation - axis->pad;
        inside += hd_clamp(first + reach, 0, inputs) - hd_clamp(first, 0, inputs);
    }
    return (double)inside / (double)axis->kernel / (double)reach;
}

const char *hd_skipping_declines(const hd_conv *conv) {
    if (!hd_is_dilated(conv) || conv->taps > MOST_TAPS)
        return "needs a dilation, and at most 27 taps";
    return share_inside(&conv->rows) * share_inside(&conv->columns) > 0.85 ? few_meet_padding
                                                                           : NULL;
}

/* Weights that are packed tap by tap serve larger images too. */
static const char *propose(const hd_conv_search *search) {
    const char *declined = hd_skipping_declines(search->conv);
    if (!declined || (declined == few_meet_padding && search->forms))
        declined = hd_reduction_declines(search);
    return declined ? declined : hd_propose_reduction(search, (hd_recipe){.cut = HD_CUT_TAPS});
}

const hd_conv_method hd_taps_method = {HD_REDUCTION_FUNCTIONS(propose)};
