/* Convolution, pooling, resizing and padding. */
#include "translate/translation.h"

#include <inttypes.h>

/* ---- Windows ---- */

/* The attribute, or else `count` times `otherwise`. */
static integers per_axis(translation *t, const char *name, int64_t count, int64_t otherwise) {
    integers list = integers_attribute(t, name);
    if (list.count && list.count != count)
        decline(t, "its %s are %" PRId64 " numbers, not %" PRId64, name, list.count, count);
    for (; list.count < count; list.count++)
        list.items[list.count] = otherwise;
    for (int64_t i = 0; i < count; i++)
        if (list.items[i] < 0 || list.items[i] > INT32_MAX)
            decline(t, "its %s include %" PRId64, name, list.items[i]);
    return list;
}

static void read_windows(translation *t, const integers *kernel, heddle_node *step) {
    enum {
        NOT_SET,
        VALID,
        SAME_UPPER,
        SAME_LOWER
    };
    static const char *const modes[] = {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", NULL};
    const int64_t count = kernel->count;
    if (count < 1 || count > (int64_t)COUNT_OF(step->windows)) {
        decline(t, "it does not have one to three spatial axes");
        return;
    }
    const integers strides = per_axis(t, "strides", count, 1);
    const integers dilations = per_axis(t, "dilations", count, 1);
    const integers pads = per_axis(t, "pads", 2 * count, 0);
    const int mode = choice_attribute(t, "auto_pad", modes);
    step->padding = mode == SAME_UPPER   ? HEDDLE_PADDING_SAME_UPPER
                    : mode == SAME_LOWER ? HEDDLE_PADDING_SAME_LOWER
                                         : HEDDLE_PADDING_GIVEN;
    step->window_count = count;
    for (int64_t i = 0; i < count; i++) {
        step->windows[i] = (heddle_window){kernel->items[i], strides.items[i], dilations.items[i],
                                           pads.items[i], pads.items[count + i]};
        if (mode != NOT_SET && (pads.items[i] || pads.items[count + i]))
            decline(t, "it has both auto_pad and pads");
        /* In these cases ONNX Runtime pads in its own way, by amounts that may be negative. A
         * convolution that may lose just one position loses the last, which it does not read. */
        const int64_t longest_skip = step->kind == HEDDLE_NODE_CONV;
        if (step->padding != HEDDLE_PADDING_GIVEN &&
            (strides.items[i] - longest_skip > kernel->items[i] || dilations.items[i] > 1))
            decline(t, "it has auto_pad with a dilation, or a stride too long for its kernel");
    }
}

/* ---- Convolution ---- */

static integers conv_kernel(translation *t) {
    const heddle_tensor *weight = &about(t, input(t, 1))->tensor;
    integers kernel = integers_attribute(t, "kernel_shape");
    if (!kernel.count)
        for (; kernel.count < weight->rank - 2; kernel.count++)
            kernel.items[kernel.count] = weight->sizes[kernel.count + 2];
    if (weight->rank && weight->rank != kernel.count + 2)
        decline(t, "its kernel_shape is not that of its weight");
    for (int axis = 2; axis < weight->rank; axis++)
        if (weight->sizes[axis] >= 0 && weight->sizes[axis] != kernel.items[axis - 2])
            decline(t, "its kernel_shape is not that of its weight");
    for (int64_t i = 0; i < kernel.count; i++)
        if (kernel.items[i] < 1)
            decline(t, "the size of its kernel is not fixed");
    return kernel;
}

static void take_output_padding(translation *t, heddle_node *step) {
    const integers extra = per_axis(t, "output_padding", step->window_count, 0);
    for (int64_t i = 0; i < step->window_count && !*t->declined; i++) {
        step->windows[i].pad_after -= extra.items[i];
        if (extra.items[i] && step->padding != HEDDLE_PADDING_GIVEN)
            decline(t, "it has both auto_pad and output_padding");
        if (extra.items[i] >= step->windows[i].stride) /* ONNX Runtime's versions differ in this */
            decline(t, "its output_padding is not less than its stride");
    }
}

heddle_value translate_conv(translation *t) {
    heddle_node step = node_of_kind(t->kind);
    const integers kernel = conv_kernel(t);
    read_windows(t, &kernel, &step);
    step.groups = integer_attribute(t, "group", 1);
    if (t->kind == HEDDLE_NODE_TRANSPOSED_CONV)
        take_output_padding(t, &step);
    return EMIT(t, step, input(t, 0), input(t, 1), input(t, 2));
}

/* ---- Pooling ---- */

heddle_value translate_pool(translation *t) {
    heddle_node step = node_of_kind(t->kind);
    const integers kernel = integers_attribute(t, "kernel_shape");
    read_windows(t, &kernel, &step);
    step.ceil_mode = integer_attribute(t, "ceil_mode", 0);
    step.count_padding = integer_attribute(t, "count_include_pad", 0);
    ignore_attribute(t, "storage_order"); /* of the indices */
    /* ONNX Runtime's versions differ from each other in these. */
    if (step.ceil_mode && (step.count_padding || step.padding != HEDDLE_PADDING_GIVEN))
        return decline(t, "it has ceil_mode with count_include_pad or auto_pad");
    return EMIT(t, step, input(t, 0));
}

heddle_value translate_global_pool(translation *t) {
    const heddle_value x = input(t, 0);
    heddle_node step = node_of_kind(t->kind);
    step.keep_axes = true;
    for (int axis = 2; axis < about(t, x)->tensor.rank; axis++)
        step.axes[step.axis_count++] = axis;
    if (step.axis_count)
        return EMIT(t, step, x);

    /* With an unknown rank, the spatial axes are pooled as one, and come back with sizes of 1. */
    step.axes[step.axis_count++] = 2;
    const heddle_value pooled = EMIT(t, step, reshaped(t, x, (int64_t[]){0, 0, -1}, 3));
    const heddle_value sizes = APPLY(t, HEDDLE_NODE_SHAPE, x);
    const heddle_value ones = APPLY(t, HEDDLE_NODE_MINIMUM, part_of(t, sizes, 2, INT64_MAX),
                                    integers_literal(t, (int64_t[]){1}, 1));
    const heddle_value target = APPLY(t, HEDDLE_NODE_CONCAT, part_of(t, sizes, 0, 2), ones);
    return APPLY(t, HEDDLE_NODE_RESHAPE, pooled, target);
}

/* ---- Resizing ---- */

static bool only_enlarges(const translation *t, heddle_value scales) {
    const heddle_tensor *tensor = &about(t, scales)->tensor;
    bool enlarges = tensor->data && tensor->dtype == HEDDLE_FLOAT32;
    for (int64_t i = 0; enlarges && i < element_count(tensor); i++)
        enlarges = ((const float *)tensor->data)[i] >= 1;
    return enlarges;
}

static void read_coordinates(translation *t, bool linear, heddle_node *step) {
    static const char *const rules[] = {"half_pixel", "pytorch_half_pixel", "align_corners",
                                        "asymmetric", NULL};
    static const heddle_coordinates coordinates[] = {HEDDLE_HALF_PIXEL, HEDDLE_PYTORCH_HALF_PIXEL,
                                                     HEDDLE_ALIGN_CORNERS, HEDDLE_ASYMMETRIC};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                            "ceil", NULL};
    static const heddle_sampling samplings[] = {HEDDLE_SAMPLE_HALF_DOWN, HEDDLE_SAMPLE_HALF_UP,
                                                HEDDLE_SAMPLE_FLOOR, HEDDLE_SAMPLE_CEIL};
    static const char *const policies[] = {"stretch", NULL};
    step->coordinates = coordinates[choice_attribute(t, "coordinate_transformation_mode", rules)];
    const heddle_sampling nearest = samplings[choice_attribute(t, "nearest_mode", roundings)];
    step->sampling = linear ? HEDDLE_SAMPLE_LINEAR : nearest;
    choice_attribute(t, "keep_aspect_ratio_policy", policies);
    if (integer_attribute(t, "antialias", 0) || integer_attribute(t, "exclude_outside", 0))
        decline(t, "it has antialias or exclude_outside");
    ignore_attribute(t, "cubic_coeff_a");
    ignore_attribute(t, "extrapolation_value"); /* for tf_crop_and_resize, as is the region */
    const integers axes = integers_attribute(t, "axes");
    set_axes(t, &axes, step);
}

heddle_value translate_resize(translation *t) {
    static const char *const modes[] = {"nearest", "linear", NULL};
    const bool linear = choice_attribute(t, "mode", modes);
    heddle_node step = node_of_kind(t->kind);
    if (t->opset >= 11) {
        read_coordinates(t, linear, &step);
        const heddle_value scales = input(t, 2), sizes = input(t, 3);
        const bool by_sizes = sizes != NONE && !is_empty_constant(t, sizes);
        if (by_sizes && scales != NONE && !is_empty_constant(t, scales))
            return decline(t, "it has both scales and sizes");
        return EMIT_SHAPED(t, step, input(t, 0), by_sizes ? sizes : NONE, by_sizes ? NONE : scales);
    }
    const heddle_value scales = t->opset < 9 ? floats_attribute(t, "scales") : input(t, 1);
    step.coordinates = HEDDLE_ASYMMETRIC;
    step.sampling = linear ? HEDDLE_SAMPLE_LINEAR : HEDDLE_SAMPLE_FLOOR;
    if (t->opset == 10 && !linear && !only_enlarges(t, scales))
        return decline(t, "it may shrink, for which opset 10 does not say how to round");
    return EMIT_SHAPED(t, step, input(t, 0), NONE, scales);
}

/* ---- Padding ---- */

heddle_value translate_pad(translation *t) {
    static const char *const modes[] = {"constant", "reflect", "edge", NULL};
    static const heddle_fill fills[] = {HEDDLE_FILL_CONSTANT, HEDDLE_FILL_REFLECT,
                                        HEDDLE_FILL_REPLICATE};
    heddle_node step = node_of_kind(t->kind);
    step.fill = fills[choice_attribute(t, "mode", modes)];
    heddle_value amounts = input(t, 1), filler = input(t, 2);
    if (t->opset < 11) {
        const integers pads = integers_attribute(t, "pads");
        amounts = integers_literal(t, pads.items, pads.count);
        filler = float_literal(t, float_attribute(t, "value", 0));
    }
    read_axes(t, 3, &step);
    if (input(t, 3) != NONE && !step.axis_count)
        return decline(t, "it pads no axis");
    if (step.fill != HEDDLE_FILL_CONSTANT)
        filler = NONE;
    return emit_shaped(t, step, 1U << 1, OPERANDS(input(t, 0), amounts, filler));
}
