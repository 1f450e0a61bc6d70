/* 16-bit floats as float32. A slab of the source is widened into channels-last scratch, a child
 * plan convolves it there, with its bias and post-ops, and the result is rounded on its way out.
 * The child may be any solver of float32, another reduction included. */
#include "conv/reductions/reductions.h"

static const char *propose(const hd_conv_search *search) {
    const hd_conv *conv = search->conv;
    if (conv->source.dtype != conv->destination.dtype || conv->source.dtype != conv->weights.dtype)
        return "needs float32 in all tensors or in none";
    if (!hd_is_narrow(conv))
        return "needs float16 or bfloat16";
    return hd_propose_reduction(search, (hd_recipe){.cut = HD_UNCUT});
}

const hd_conv_method hd_widening_method = {HD_REDUCTION_FUNCTIONS(propose), .takes_16_bits = true};
