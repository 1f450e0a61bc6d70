/* Which pixel is the nearest turns on the last bit of a coordinate. So each step here is rounded to
 * float32 just where PyTorch or ONNX Runtime rounds it. */
#include "sequence/nodes/samples.h"

#include "base/arithmetic.h"

#include <math.h>

enum {
    PYTORCH_SMALL_IMAGE = 128 /* the result's height plus its width */
};

void hd_find_resized_size(hd_resized_axis *axis) {
    if (axis->scale == 0)
        return;
    /* ONNX Runtime's product is in float32. But a scale of 1 must keep a size past 2^24 too. */
    const double size = axis->as_pytorch || axis->scale == 1
                            ? axis->scale * (double)axis->source
                            : (float)axis->scale * (float)axis->source;
    axis->size = (int64_t)fmin(size, (double)HD_HUGE);
}

static float onnx_scale(const hd_resized_axis *axis) {
    return axis->scale != 0 ? (float)axis->scale : (float)axis->size / (float)axis->source;
}

/* PyTorch's linear sampling leaves an axis alone that keeps its size. On a small 2-D image, its
 * "nearest" ignores the scale of an axis that keeps or doubles its size. ONNX Runtime leaves an
 * axis alone whose scale is 1, and all if none changes its size. */
void hd_take_resize_shortcuts(hd_resized_axis *axes, int count) {
    bool same_sizes = true;
    for (int i = 0; i < count; i++)
        same_sizes &= axes[i].size == axes[i].source;
    const bool is_small_nearest = count == 2 && axes[0].sampling == HEDDLE_SAMPLE_FLOOR &&
                                  axes[0].size + axes[1].size <= PYTORCH_SMALL_IMAGE;
    for (int i = 0; i < count; i++) {
        hd_resized_axis *axis = &axes[i];
        const bool same_size = axis->size == axis->source;
        if (axis->as_pytorch && is_small_nearest && (same_size || axis->size == 2 * axis->source))
            axis->scale = 0;
        const bool ignores_scale =
            axis->as_pytorch ? axis->sampling == HEDDLE_SAMPLE_LINEAR : same_sizes;
        axis->unchanged = same_size && (ignores_scale || axis->scale == 0 || axis->scale == 1);
    }
}

static float pytorch_step(const hd_resized_axis *axis) {
    return axis->scale != 0 ? (float)(1 / axis->scale) : (float)axis->source / (float)axis->size;
}

static float coordinate_of(const hd_resized_axis *axis, float position) {
    const bool is_single = axis->size == 1;
    const float last = (float)(axis->source - 1), last_result = (float)(axis->size - 1);
    switch (axis->coordinates) {
    case HEDDLE_PYTORCH_HALF_PIXEL:
    case HEDDLE_HALF_PIXEL:
        if (is_single && axis->coordinates == HEDDLE_PYTORCH_HALF_PIXEL)
            return 0;
        /* Whether PyTorch fuses this depends on its build. Only a linear weight can tell. */
        return axis->as_pytorch ? fmaf(pytorch_step(axis), position + 0.5F, -0.5F)
                                : (position + 0.5F) / onnx_scale(axis) - 0.5F;
    case HEDDLE_ALIGN_CORNERS:
        if (is_single)
            return 0;
        return axis->as_pytorch ? last / last_result * position : position * last / last_result;
    case HEDDLE_ASYMMETRIC:
        break;
    }
    return axis->as_pytorch ? position * pytorch_step(axis) : position / onnx_scale(axis);
}

static float rounded(const hd_resized_axis *axis, float coordinate) {
    const float below = floorf(coordinate);
    const float tie = axis->as_pytorch ? 0 : 1e-6F; /* what still counts as halfway */
    switch (axis->sampling) {
    case HEDDLE_SAMPLE_LINEAR:
    case HEDDLE_SAMPLE_FLOOR:
        break;
    case HEDDLE_SAMPLE_CEIL:
        return ceilf(coordinate);
    case HEDDLE_SAMPLE_HALF_DOWN:
        return below + (float)(coordinate - below - 0.5F > tie);
    case HEDDLE_SAMPLE_HALF_UP:
        if (axis->as_pytorch)
            return floorf(coordinate + 0.5F);
        return below + (float)(coordinate - below - 0.5F >= -tie);
    }
    return below;
}

hd_sample hd_sample_at(const hd_resized_axis *axis, int64_t position) {
    const int64_t last = axis->source - 1;
    /* Past the last value PyTorch blends that with itself, so an infinite one meets no weight of 0.
     */
    const float most = (float)(axis->as_pytorch ? axis->source : last);
    const float coordinate = fminf(fmaxf(coordinate_of(axis, (float)position), 0), most);
    const int64_t first = hd_min((int64_t)rounded(axis, coordinate), last);
    const float beyond = coordinate - (float)first;
    return (hd_sample){{(int32_t)first, (int32_t)hd_min(first + 1, last)}, {1 - beyond, beyond}};
}
