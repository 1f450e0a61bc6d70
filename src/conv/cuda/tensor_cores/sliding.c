/* The solver for the sliding warps of sliding.h. */
#include "conv/cuda/tensor_cores/sliding.h"

#include "conv/cuda/tensor_cores/cost.h"
#include "conv/cuda/tensor_cores/tiling_plan.h"

#include <string.h>

/* 0 if no bundle is made of whole groups. */
static int bundle_of(const hd_gpu_layer *layer) {
    for (int bundle = 16; bundle <= 32; bundle += 8)
        if (bundle % layer->source_channels == 0)
            return bundle;
    return 0;
}

/* Neighbours share a position if it is padding for both. */
static hd_divisor period_of(const hd_gpu_axis *axis) {
    const bool shared = axis->pad >= 1 && axis->destination + 1 - axis->pad >= axis->source;
    return hd_divisor_of(axis->destination + 2 - shared);
}

/* A slab's rows are shared out among as many warps as are resident. */
static void offer(const hd_gpu_conv_search *search, int bundle, int warps) {
    const hd_gpu_layer *layer = search->layer;
    const bool gradient = hd_gpu_is_gradient(layer);
    const int element = (int)hd_dtype_bytes(layer->dtype);
    const int inputs = HD_SLIDING_INPUTS(bundle, element);
    const int outputs = HD_SLIDING_OUTPUTS(bundle, element, gradient);
    const int source_row = (HD_SLIDING_COLUMNS + 2) * inputs * element;
    const int destination_row = HD_SLIDING_COLUMNS * outputs * element;
    hd_sliding s = {
        .warps = warps,
        .slabs = hd_divisor_of(hd_divide_up(layer->destination.column, outputs)),
        .group_channels = hd_divisor_of(layer->source_channels),
        .width = period_of(&layer->columns),
        .height = period_of(&layer->rows),
        .warp_bytes = HD_SLIDING_RING_ROWS * source_row +
                      (gradient ? HD_SLIDING_RING_ROWS : 1) * destination_row,
    };
    const int weight_bytes =
        gradient ? (9 * bundle + 1) * (outputs | 8) * (int)sizeof(float)
                 : outputs * (9 * (bundle * element | HD_VECTOR_BYTES) + (int)sizeof(float));
    hd_conv_launch l = {.launch = {gradient ? "conv/cuda/tensor_cores/sliding_gradient.cu"
                                            : "conv/cuda/tensor_cores/sliding.cu",
                                   .registers = HD_SLIDING_REGISTERS,
                                   .threads = warps * HEDDLE_WARP_THREADS,
                                   .shared_bytes = warps * s.warp_bytes + weight_bytes},
                        .alignment = HD_VECTOR_BYTES};
    const int resident = hd_launch_occupancy(search->gpu, &l.launch).blocks_per_sm;
    if (!resident)
        return;
    const int64_t rows =
        hd_divide_up((int64_t)layer->batch * s.width.value, HD_SLIDING_COLUMNS) * s.height.value;
    const int64_t most_blocks =
        hd_max(1, (int64_t)resident * search->gpu->sm_count / s.slabs.value);
    s.rows = (int)hd_divide_up(rows, most_blocks * warps);
    const int64_t slab_blocks = hd_divide_up(rows, (int64_t)s.rows * warps);
    l.launch.blocks = slab_blocks * s.slabs.value;
    l.parts = gradient ? (int)slab_blocks : 0;
    l.cycles = hd_sliding_cycles(search, &s, bundle, &l.launch, resident);
    hd_name_kernel(&l.launch, layer->dtype, "sliding_%d%s", bundle,
                   gradient       ? "_gradient"
                   : element == 4 ? "_tf32"
                                  : "");
    memcpy(l.settings, &s, sizeof s);
    hd_offer_launch(search, &l);
}

static const char *propose(const hd_gpu_conv_search *search) {
    const hd_gpu_layer *layer = search->layer;
    if (!hd_is_flat(layer) || layer->rows.kernel != 3 || layer->columns.kernel != 3)
        return "needs a 3x3 kernel in two dimensions";
    if (!hd_is_plain(&layer->rows) || !hd_is_plain(&layer->columns))
        return "needs a stride and a dilation of 1";
    if (layer->source_channels == 1)
        return "leaves depthwise layers to the CUDA cores, which are faster on them";
    if (layer->source_channels != layer->destination_channels || !bundle_of(layer))
        return "needs as many outputs as inputs, and groups of a divisor of 24 or 32";
    if (!layer->channels_last || layer->source.column % hd_chunk_length(layer))
        return "needs channels last, and pixels of a multiple of 16 bytes";
    if (layer->dtype == HEDDLE_FLOAT32 && (!layer->tf32 || hd_gpu_is_gradient(layer)))
        return hd_gpu_is_gradient(layer) ? "needs a 16-bit type" : "needs a 16-bit type or TF32";
    if (hd_gpu_long_images_decline(layer))
        return hd_gpu_long_images_decline(layer);
    const int64_t padded = (layer->rows.destination + INT64_C(2)) *
                           (layer->columns.destination + INT64_C(2)) * layer->source.column;
    if (hd_times(layer->batch, hd_max(layer->source.image, padded)) / hd_chunk_length(layer) >
        INT32_MAX / 2)
        return "needs tensors of less than 16 GiB";
    for (int warps = HD_SLIDING_WARPS; warps > 1; warps /= 2)
        offer(search, bundle_of(layer), warps);
    return NULL;
}

const hd_gpu_conv_method hd_gpu_sliding_method = {propose, .settings = {"warps", "warp_rows"}};
