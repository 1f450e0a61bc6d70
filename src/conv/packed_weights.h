/* Weights that are packed beforehand, for many runs. */
#ifndef HD_CONV_PACKED_WEIGHTS_H
#define HD_CONV_PACKED_WEIGHTS_H

#include "base/memory.h"
#include "conv/plan.h"

/* Everything but the form that the order of packed weights depends on. */
typedef struct {
    const hd_matmul *matmul;
    int64_t pass, groups, source_channels, destination_channels;
    int64_t kernel[HD_MAX_RANK], phases[HD_MAX_RANK]; /* into which the taps are sorted */
} hd_weight_format;

struct heddle_conv_packed {
    hd_weight_format format;
    hd_form form;
    hd_exactness exactness; /* judged only for a plan that could be inexact */

    /* A GPU's are plain weights in its memory, and have no `values`. */
    struct {
        void *weights; /* NULL on a CPU */
        int device;
        heddle_dtype dtype;
        hd_gpu_weight_strides strides;
    } gpu;

    _Alignas(HD_LINE_BYTES) float values[];
};

/* Packs the weights of the plan's problem in any form, as they are: the caller has judged them.
 * `scale` is as hd_pack_weights() takes it. This takes no lock. */
heddle_status hd_conv_pack_form(const heddle_conv_plan *plan, hd_form form, const float *weight,
                                const float *scale, const heddle_context *context,
                                heddle_conv_packed **packed);

/* For a GPU's plan: packed weights that only point to plain ones. Release them with free(). */
heddle_status hd_conv_packed_at(const heddle_conv_plan *plan, void *weight,
                                heddle_conv_packed **packed);

#endif
