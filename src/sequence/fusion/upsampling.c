/* A 3x3 convolution of an image whose pixels were doubled is a transposed 4x4 convolution, with
 * stride 2, of the small image. That has four taps for each output in place of nine, and never
 * stores the large image.
 *
 * Along an axis, pixel i stands at 2i and 2i + 1. So it reaches output 2i + k - (2 - padding)
 * through the taps 2 - k and 3 - k, and their sum is tap k of the transposed kernel. */
#include "base/arithmetic.h"
#include "base/status.h"
#include "sequence/fusion/patterns.h"
#include "sequence/nodes/resize.h"

#include <stdlib.h>

enum {
    TAPS = 3,
    SUMMED_TAPS = 4,

    /* With fewer, reading the larger weights takes as long as the arithmetic that is saved.
     * Measured with 512 channels, at 32x32 and 64x64. */
    LEAST_PIXELS_PER_CHANNEL = 4,
};

static float summed_tap(const float *filter, const int64_t *strides, int row, int column) {
    double sum = 0;
    for (int64_t y = hd_max(2 - row, 0); y <= hd_min(3 - row, TAPS - 1); y++)
        for (int64_t x = hd_max(2 - column, 0); x <= hd_min(3 - column, TAPS - 1); x++)
            sum += filter[y * strides[2] + x * strides[3]];
    return (float)sum;
}

static heddle_status sum_taps(const hd_value *value, const hd_tensor *weight) {
    if (value->origin->summed_taps)
        return HEDDLE_OK;
    const int64_t outputs = weight->sizes[0], inputs = weight->sizes[1];
    float *taps = calloc((size_t)(inputs * outputs * SUMMED_TAPS * SUMMED_TAPS), sizeof(float));
    if (!taps)
        return HD_FAIL(HEDDLE_OUT_OF_MEMORY, "cannot allocate the weights of an upsampling layer");
    const float *filters = hd_constant_data(weight);
    float *tap = taps;
    for (int64_t i = 0; i < inputs; i++)
        for (int64_t o = 0; o < outputs; o++)
            for (int k = 0; k < SUMMED_TAPS * SUMMED_TAPS; k++)
                *tap++ = summed_tap(filters + o * weight->strides[0] + i * weight->strides[1],
                                    weight->strides, k / SUMMED_TAPS, k % SUMMED_TAPS);
    hd_keep_summed_taps(value, taps);
    return HEDDLE_OK;
}

static bool transpose_window(heddle_window *w) {
    const bool suits = w->kernel == TAPS && w->stride == 1 && w->dilation == 1 &&
                       hd_min(w->pad_before, w->pad_after) >= 0 &&
                       hd_max(w->pad_before, w->pad_after) < TAPS;
    *w = (heddle_window){SUMMED_TAPS, 2, 1, 2 - w->pad_before, 2 - w->pad_after};
    return suits;
}

heddle_status hd_take_upsampling(const hd_graph *graph, hd_value *value) {
    const hd_value *resize = value->operands[0], *weight = value->operands[1];
    const int64_t *sizes = value->tensor.sizes;
    heddle_node node = value->node;
    node.kind = HEDDLE_NODE_TRANSPOSED_CONV;
    if (graph->is_capped || !hd_is_sole(resize, HEDDLE_NODE_RESIZE) || !weight->fixed ||
        node.window_count != 2 || node.groups != 1 || !transpose_window(&node.windows[0]) ||
        !transpose_window(&node.windows[1]) ||
        sizes[2] * sizes[3] < LEAST_PIXELS_PER_CHANNEL * sizes[1] || !hd_doubles_pixels(resize))
        return HEDDLE_OK;

    HD_TRY(sum_taps(value, &weight->tensor));
    const hd_tensor transposed = {
        HEDDLE_FLOAT32, 4, .sizes = {weight->tensor.sizes[1], sizes[1], SUMMED_TAPS, SUMMED_TAPS}};
    hd_value *summed = NULL;
    HD_TRY(hd_summed_weight(graph, value, transposed, &summed));
    hd_become(value, node, (hd_value *[]){resize->operands[0], summed, value->operands[2]}, 3);
    return HEDDLE_OK;
}
