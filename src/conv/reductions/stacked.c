/* Depth as more rows of taps. The direct solvers find the source row of each row of taps by a
 * pointer, so they can take a 3x3x3 kernel as 9x3: three planes of taps, one under another. All of
 * a result's products are then summed in registers, which matters where they are few, as in a
 * first layer. */
#include "conv/reductions/reductions.h"

/* Measured on Zen 4, stacking takes 1.1 to 1.7 times as long there. */
static bool is_depthwise_3x3(const hd_conv *conv) {
    return conv->source_channels == 1 && conv->destination_channels == 1 &&
           conv->rows.kernel == 3 && conv->columns.kernel == 3 && !hd_is_dilated(conv);
}

static const char *propose(const hd_conv_search *search) {
    const hd_conv *conv = search->conv;
    /* Kernels for two or three rows of taps count on those being neighbours. */
    if (conv->planes.kernel == 1 || conv->rows.kernel == 1)
        return "needs several taps along the depth and the height";
    if (conv->planes.phases * conv->rows.phases > 1 || conv->columns.phases > 1)
        return "needs stride 1 in backward data";
    if (is_depthwise_3x3(conv))
        return "is slower on depthwise planes of 3x3 taps, which direct-planes holds in registers";
    if (!conv->weights.dense)
        return "needs weights without gaps";
    const char *declined = hd_reduction_declines(search);
    return declined ? declined : hd_propose_reduction(search, (hd_recipe){.stacked = true});
}

const hd_conv_method hd_stacked_method = {HD_REDUCTION_FUNCTIONS(propose)};
