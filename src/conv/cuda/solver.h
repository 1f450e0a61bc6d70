/* The GPU's solvers. One looks at a layer, and declines or offers costed launches. Choosing,
 * tuning, explaining and running them is the same for all. To add one, give it a row in
 * conv/solvers.c. */
#ifndef HD_CONV_CUDA_SOLVER_H
#define HD_CONV_CUDA_SOLVER_H

#include "base/dtype.h"
#include "conv/cuda/parameters.h"
#include "cuda/session.h"
#include "plan/solver.h"

/* A kernel that takes a hd_gpu_conv. */
typedef struct {
    hd_launch launch;
    double cycles; /* of this kernel alone, on an H100 */

    /* The addresses of the source, the destination, the addend and dy must be multiples of so many
     * bytes. Where one is not, the cheapest launch that leaves this 0 runs instead. */
    int alignment;

    int parts;             /* backward weights: the sets of partial sums that it writes */
    int64_t scratch_bytes; /* at hd_gpu_conv's `scratch`, on a cache line */
    int settings[HD_GPU_CONV_SETTINGS];
} hd_conv_launch;

typedef struct {
    const hd_gpu_layer *layer; /* whose batch is not empty */
    const heddle_gpu *gpu;
    int variant;   /* of the solver's row */
    bool thorough; /* for tuning: offer also what the estimates cannot tell apart */

    hd_search *base;
    const char **refusal; /* why hd_offer_launch() has let no launch pass so far, or NULL */
} hd_gpu_conv_search;

typedef struct {
    /* Calls hd_offer_launch() and returns NULL, or returns why it has nothing to offer. */
    const char *(*propose)(const hd_gpu_conv_search *search);

    /* The names of the first settings, which must tell the solver's launches apart. Explanations
     * and plan files show them. Any further settings follow from these. */
    const char *settings[16];

    /* Optional: launches what must come before the kernel, such as a reordering of the weights. */
    heddle_status (*prepare)(const hd_cuda_session *session, hd_gpu_conv *parameters);
} hd_gpu_conv_method;

/* Passes over a launch whose blocks do not fit an SM, or are too many for a grid. */
void hd_offer_launch(const hd_gpu_conv_search *search, const hd_conv_launch *launch);

/* Names the launch's kernel, and appends "_" and the layer's type, as in "strips_3x3_bfloat16". */
HD_PRINTF(3) void hd_name_kernel(hd_launch *launch, heddle_dtype dtype, const char *format, ...);

static inline bool hd_gpu_is_gradient(const hd_gpu_layer *layer) {
    return layer->pass == HEDDLE_CONV_BACKWARD_WEIGHTS;
}

static inline bool hd_gpu_axis_is_absent(const hd_gpu_axis *axis) {
    return axis->kernel == 1 && axis->source == 1 && axis->destination == 1 && axis->pad == 0;
}

static inline int64_t hd_gpu_destination_pixels(const hd_gpu_layer *layer) {
    return (int64_t)layer->batch * layer->planes.destination * layer->rows.destination *
           layer->columns.destination;
}

/* Of the source and the destination. */
static inline int64_t hd_gpu_tensor_bytes(const hd_gpu_layer *layer) {
    return layer->batch * (layer->source.image + layer->destination.image) *
           hd_dtype_bytes(layer->dtype);
}

/* The floats in a set of partial sums. */
static inline int64_t hd_gpu_gradient_sums(const hd_gpu_layer *layer) {
    return ((int64_t)layer->taps * layer->source_channels + 1) * layer->groups *
           layer->destination_channels;
}

/* For kernels that index within an image by an int: why they cannot, or NULL. */
static inline const char *hd_gpu_long_images_decline(const hd_gpu_layer *layer) {
    return hd_max(layer->source.image, layer->destination.image) >= INT64_C(1) << 30
               ? "needs fewer than 2^30 elements in an image"
               : NULL;
}

/* The same for kernels that also find positions well outside an image, and the bytes from one tap
 * to the next, by an int. */
const char *hd_gpu_far_reach_declines(const hd_gpu_layer *layer);

extern const hd_gpu_conv_method hd_gpu_general_method;
extern const hd_gpu_conv_method hd_gpu_gemm_method, hd_gpu_banded_method, hd_gpu_sliding_method;
extern const hd_gpu_conv_method hd_gpu_strips_method, hd_gpu_copied_tiles_method,
    hd_gpu_gathered_tiles_method;

#endif
