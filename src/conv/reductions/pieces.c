/* A long kernel as a sum of short ones: 7 = 4 + 3, 9 = 5 + 4, 11 = 4 + 4 + 3. With eight points a
 * piece of k taps costs 8 / (9 - k) products for each output, so few and even pieces are best. */
#include "conv/reductions/reductions.h"

static const char *propose(const hd_conv_search *search) {
    const hd_conv *conv = search->conv;
    if (!hd_has_long_kernel(conv) || hd_is_strided(conv) || hd_is_dilated(conv))
        return "needs more than 5 taps along an axis, with no stride or dilation";
    const char *declined = hd_reduction_declines(search);
    return declined ? declined : hd_propose_reduction(search, (hd_recipe){.cut = HD_CUT_SHORT});
}

const hd_conv_method hd_pieces_method = {HD_REDUCTION_FUNCTIONS(propose)};
