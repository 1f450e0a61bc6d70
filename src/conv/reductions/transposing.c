/* Channels first as channels last. A slab of the source is transposed into scratch, a child plan
 * convolves it there, and the result is transposed back. The child may be any other reduction, all
 * of whose terms then share one transposition. */
#include "conv/cpu/split/split.h"
#include "conv/reductions/reductions.h"

static bool suits_reductions(const hd_conv_search *search) {
    const hd_conv *conv = search->conv;
    if (hd_has_planes(conv) || hd_family_of(search->solver) == HD_SPLIT_FAMILY)
        return true;
    if (search->solver->exact)
        return !hd_skipping_declines(conv) ||
               (search->target->cpu.features && hd_suits_tiles(conv));
    return hd_is_dilated(conv) || hd_has_long_kernel(conv) ||
           (hd_is_strided(conv) && conv->taps > 1);
}

static const char *propose(const hd_conv_search *search) {
    if (search->conv->channels_last)
        return "needs channels first";
    if (!suits_reductions(search))
        return "needs a layer that another reduction or a matrix unit takes";
    return hd_propose_reduction(search, (hd_recipe){.cut = HD_UNCUT});
}

const hd_conv_method hd_transposing_method = {HD_REDUCTION_FUNCTIONS(propose)};
