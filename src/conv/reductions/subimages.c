/* Dilation as sub-images. With a dilation of d, every d-th pixel of the destination reads only
 * every d-th pixel of the source, as a layer without dilation would. A short kernel stays
 * whole, and so is packed as that layer's is. */
#include "conv/reductions/reductions.h"

static bool has_short_depth(const hd_conv *conv) {
    const hd_axis *planes = &conv->planes;
    return !hd_has_planes(conv) ||
           (planes->kernel > 1 && planes->kernel <= HD_MAX_TAPS && hd_axis_stride(planes) == 1);
}

static const char *propose(const hd_conv_search *search) {
    const hd_conv *conv = search->conv;
    if (!(hd_is_dilated(conv) || hd_dilates(&conv->planes)) || hd_is_strided(conv))
        return "needs a dilation and no stride";
    const char *declined = hd_reduction_declines(search);
    if (declined)
        return declined;
    const bool whole = has_short_depth(conv) && !hd_has_long_kernel(conv);
    return hd_propose_reduction(search, (hd_recipe){.cut = whole ? HD_UNCUT : HD_CUT_SHORT});
}

const hd_conv_method hd_subimages_method = {HD_REDUCTION_FUNCTIONS(propose)};
