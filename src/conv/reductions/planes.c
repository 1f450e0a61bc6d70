/* Depth as 2-D layers. Each tap of the depth is a 2-D kernel, which takes a batch of the source's
 * planes to a batch of the destination's. With direct children this runs any 3-D problem.
 * Winograd's solvers take most depths themselves, and more quickly, but no stride along them. */
#include "conv/reductions/reductions.h"

static const char *propose(const hd_conv_search *search) {
    const hd_conv *conv = search->conv;
    if (!hd_has_planes(conv))
        return "needs a depth";
    if (hd_family_of(search->solver) == HD_WINOGRAD_FAMILY &&
        (hd_is_strided(conv) || hd_is_dilated(conv) || hd_has_long_kernel(conv)))
        return "needs up to 5x5 taps in a plane, with no stride or dilation";
    const char *declined = hd_reduction_declines(search);
    return declined ? declined : hd_propose_reduction(search, (hd_recipe){.cut = HD_CUT_PLANES});
}

const hd_conv_method hd_planes_method = {HD_REDUCTION_FUNCTIONS(propose)};
