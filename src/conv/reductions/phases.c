/* A stride as phases. With a stride of s, every s-th tap meets only every s-th pixel of x, as in a
 * layer of stride 1: 3x3 taps at stride 2 are 2x2, 2x1, 1x2 and 1x1. Forward, the phases are
 * summed. In backward data, and so in a transposed convolution, each gives its own pixels. */
#include "conv/reductions/reductions.h"

static bool phases_have_several_taps(const hd_axis *axis) {
    return axis->kernel > hd_axis_stride(axis);
}

static bool phases_have_two_taps(const hd_axis *axis) {
    return axis->kernel >= 2 * hd_axis_stride(axis);
}

/* The weights' gradient gains less, as each phase transforms dy again. Measured on Zen 4, 3x3 taps
 * at stride 2 take up to 1.5 times as long as a direct solver. */
static bool gradient_gains(const hd_conv *conv) {
    return (phases_have_two_taps(&conv->rows) && phases_have_two_taps(&conv->columns)) ||
           conv->rows.kernel > 2 * hd_axis_stride(&conv->rows) ||
           conv->columns.kernel > 2 * hd_axis_stride(&conv->columns);
}

static const char *propose(const hd_conv_search *search) {
    const hd_conv *conv = search->conv;
    if (!hd_is_strided(conv) ||
        !(phases_have_several_taps(&conv->rows) || phases_have_several_taps(&conv->columns)))
        return "needs a stride, and a kernel that is longer";
    if (conv->pass == HEDDLE_CONV_BACKWARD_WEIGHTS && !*search->target->algorithm &&
        !gradient_gains(conv))
        return "needs phases of 2x2 taps, or of 3 along an axis, to save any time";
    const char *declined = hd_reduction_declines(search);
    return declined ? declined : hd_propose_reduction(search, (hd_recipe){.cut = HD_CUT_SHORT});
}

const hd_conv_method hd_phases_method = {HD_REDUCTION_FUNCTIONS(propose)};
