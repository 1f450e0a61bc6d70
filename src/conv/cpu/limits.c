#include "conv/cpu/limits.h"

const char *hd_cpu_declines_views(const hd_conv *conv) {
    if (conv->on_gpu)
        return "runs on a CPU, and the tensors are on a GPU";
    if (!conv->channels_last && (conv->source.column != 1 || conv->destination.column != 1))
        return "needs adjacent channels in both tensors, or adjacent columns in both";
    return NULL;
}

const char *hd_cpu_declines_tensors(const hd_conv *conv) {
    if (conv->source.dtype != HEDDLE_FLOAT32 || conv->destination.dtype != HEDDLE_FLOAT32 ||
        conv->weights.dtype != HEDDLE_FLOAT32)
        return "needs float32; 16-bit floats go to the widening algorithms";
    return hd_cpu_declines_views(conv);
}

const char *hd_cpu_declines(const hd_conv *conv) {
    const char *declined = hd_cpu_declines_tensors(conv);
    return !declined && hd_has_planes(conv) ? "needs one or two spatial axes" : declined;
}
