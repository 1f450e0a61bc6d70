#include "sequence/layer.h"

#include "base/memory.h"
#include "base/status.h"
#include "conv/problem.h"

#include <string.h>

static int64_t span(const heddle_window *window) {
    return (window->kernel - 1) * window->dilation + 1;
}

static heddle_conv_axis axis_of(const heddle_window *w, int64_t input) {
    return (heddle_conv_axis){input,       w->kernel,     w->stride,
                              w->dilation, w->pad_before, w->pad_after};
}

static int64_t transposed_size(const heddle_window *w, int64_t size) {
    return (size - 1) * w->stride + span(w) - w->pad_before - w->pad_after;
}

heddle_conv_problem hd_layer_problem(const heddle_layer *layer, const heddle_shape *source) {
    heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT;
    problem.layout = HEDDLE_NHWC;
    problem.weight_layout = layer->weight_layout;
    problem.packed_weights = true;
    problem.batch = source->batch;
    problem.in_channels = layer->in_channels;
    problem.out_channels = layer->out_channels;
    problem.groups = layer->groups;
    problem.height = axis_of(&layer->height, source->height);
    problem.width = axis_of(&layer->width, source->width);
    memcpy(problem.post_ops, layer->post_ops, sizeof problem.post_ops);
    problem.post_op_count = layer->post_op_count;
    if (layer->kind == HEDDLE_LAYER_TRANSPOSED_CONV) {
        problem.pass = HEDDLE_CONV_BACKWARD_DATA;
        problem.in_channels = layer->out_channels;
        problem.out_channels = layer->in_channels;
        problem.height.input = transposed_size(&layer->height, source->height);
        problem.width.input = transposed_size(&layer->width, source->width);
    }
    return problem;
}

/* ---- Without shapes ---- */

static heddle_status check_window(const heddle_window *window, bool pools, bool dilates) {
    const int64_t most = HEDDLE_CONV_MAX_SIZE;
    HD_TRY(hd_check_range("a window's kernel", window->kernel, 1, most));
    HD_TRY(hd_check_range("a window's stride", window->stride, 1, most));
    HD_TRY(hd_check_range("a window's dilation", window->dilation, 1, dilates ? most : 1));
    HD_TRY(hd_check_range("a window's span", span(window), 1, most));
    const int64_t least_padding = pools ? 0 : -most,
                  most_padding = pools ? window->kernel / 2 : most;
    HD_TRY(hd_check_range("pad_before", window->pad_before, least_padding, most_padding));
    return hd_check_range("pad_after", window->pad_after, least_padding, most_padding);
}

static heddle_status check_windows(const heddle_layer *layer) {
    const bool pools = !hd_is_conv(layer), dilates = layer->kind != HEDDLE_LAYER_AVERAGE_POOL;
    HD_TRY(check_window(&layer->height, pools, dilates));
    return check_window(&layer->width, pools, dilates);
}

/* The channels and the post-ops are right if a convolution of one pixel would take them. */
static heddle_status check_arithmetic(const heddle_layer *layer) {
    const bool convolves = hd_is_conv(layer);
    heddle_layer one_pixel = *layer;
    one_pixel.kind = HEDDLE_LAYER_CONV;
    one_pixel.height = one_pixel.width = (heddle_window){1, 1, 1, 0, 0};
    if (!convolves) {
        one_pixel.in_channels = one_pixel.groups = 1;
        one_pixel.out_channels = layer->scale || layer->bias ? layer->out_channels : 1;
    }
    heddle_conv_problem checked;
    const heddle_conv_problem problem =
        hd_layer_problem(&one_pixel, &(heddle_shape){1, 1, 1, 1, HEDDLE_NHWC});
    HD_TRY(hd_conv_import_problem(&problem, &checked));
    if (hd_has_sum(&checked) != (layer->addend != HEDDLE_NO_VALUE))
        return HD_FAIL(HEDDLE_INVALID, "a layer has an addend if and only if a post-op is a sum");
    const hd_buffer arrays[] = {{"weight", layer->weight, convolves, sizeof(float), false, false},
                                {"scale", layer->scale, 1, sizeof(float), true, false},
                                {"bias", layer->bias, 1, sizeof(float), true, false}};
    return hd_check_buffers(arrays, HD_COUNT(arrays));
}

heddle_status hd_import_layer(const heddle_layer *theirs, heddle_layer *layer) {
    *layer = (heddle_layer)HEDDLE_LAYER_INIT;
    HD_TRY(hd_import_struct("layer", layer, theirs));
    HD_TRY(hd_check_range("kind", layer->kind, 0, HEDDLE_LAYER_FLATTEN));
    if (layer->kind != HEDDLE_LAYER_CONCAT)
        layer->part_count = 0;
    if (hd_is_conv(layer) || layer->kind == HEDDLE_LAYER_POINTWISE)
        HD_TRY(check_arithmetic(layer));
    else if (layer->scale || layer->bias || layer->post_op_count ||
             layer->addend != HEDDLE_NO_VALUE)
        return HD_FAIL(HEDDLE_INVALID, "only convolutions and pointwise layers take a scale, a "
                                       "bias, post-ops or an addend");
    switch (layer->kind) {
    case HEDDLE_LAYER_POINTWISE:
    case HEDDLE_LAYER_FLATTEN:
        return HEDDLE_OK;
    case HEDDLE_LAYER_ADAPTIVE_AVERAGE_POOL:
        HD_TRY(hd_check_range("output_height", layer->output_height, 1, HEDDLE_CONV_MAX_SIZE));
        return hd_check_range("output_width", layer->output_width, 1, HEDDLE_CONV_MAX_SIZE);
    case HEDDLE_LAYER_CONCAT:
        HD_REQUIRE(layer->parts);
        return hd_check_range("part_count", layer->part_count, 1, HEDDLE_SEQUENCE_MAX_ENTRIES);
    default:
        return check_windows(layer);
    }
}

/* ---- With shapes ---- */

heddle_status hd_check_shape(const heddle_shape *shape) {
    HD_TRY(hd_check_range("the batch", shape->batch, 0, HEDDLE_CONV_MAX_SIZE));
    HD_TRY(hd_check_range("the channel count", shape->channels, 1, HEDDLE_CONV_MAX_SIZE));
    HD_TRY(hd_check_range("the height", shape->height, 1, HEDDLE_CONV_MAX_SIZE));
    HD_TRY(hd_check_range("the width", shape->width, 1, HEDDLE_CONV_MAX_SIZE));
    HD_TRY(hd_check_range("the layout", shape->layout, 0, HEDDLE_NHWC));
    const int64_t elements =
        hd_times(hd_max(shape->batch, 1) * shape->channels, shape->height * shape->width);
    return hd_check_range("the element count", elements, 1, HEDDLE_CONV_MAX_ELEMENTS);
}

static heddle_status check_equal(const char *what, int64_t actual, int64_t expected) {
    if (actual == expected)
        return HEDDLE_OK;
    return HD_FAIL(HEDDLE_INVALID, "%s is %" PRId64 ", but must be %" PRId64, what, actual,
                   expected);
}

static heddle_status check_same_pixels(const heddle_shape *operand, const heddle_shape *result) {
    HD_TRY(check_equal("an operand's batch", operand->batch, result->batch));
    HD_TRY(check_equal("an operand's height", operand->height, result->height));
    return check_equal("an operand's width", operand->width, result->width);
}

/* No window starts in the padding after the source. */
static int64_t pooled_size(const heddle_window *w, int64_t size, bool ceil_mode) {
    const int64_t room =
        size + w->pad_before + w->pad_after - span(w) + ceil_mode * (w->stride - 1);
    if (room < 0)
        return 0;
    return hd_min(room / w->stride + 1, hd_divide_up(size + w->pad_before, w->stride));
}

static heddle_status convolve_shape(const heddle_layer *layer, heddle_shape *shape) {
    HD_TRY(check_equal("the source's channel count", shape->channels, layer->in_channels));
    const heddle_conv_problem problem = hd_layer_problem(layer, shape);
    HD_TRY(heddle_conv_output_size(&problem, &shape->height, &shape->width));
    shape->channels = layer->out_channels;
    if (problem.pass == HEDDLE_CONV_BACKWARD_DATA) {
        shape->height = problem.height.input;
        shape->width = problem.width.input;
    }
    return HEDDLE_OK;
}

/* `shape` starts as the source's, or the first part's. */
static heddle_status change_shape(const heddle_layer *layer, const heddle_shape *values,
                                  heddle_shape *shape) {
    switch (layer->kind) {
    case HEDDLE_LAYER_CONV:
    case HEDDLE_LAYER_TRANSPOSED_CONV:
        return convolve_shape(layer, shape);
    case HEDDLE_LAYER_POINTWISE:
        if (layer->scale || layer->bias)
            return check_equal("the source's channel count", shape->channels, layer->out_channels);
        break;
    case HEDDLE_LAYER_MAX_POOL:
    case HEDDLE_LAYER_AVERAGE_POOL:
        shape->height = pooled_size(&layer->height, shape->height, layer->ceil_mode);
        shape->width = pooled_size(&layer->width, shape->width, layer->ceil_mode);
        break;
    case HEDDLE_LAYER_ADAPTIVE_AVERAGE_POOL:
        shape->height = layer->output_height;
        shape->width = layer->output_width;
        break;
    case HEDDLE_LAYER_CONCAT:
        for (int64_t i = 1; i < layer->part_count; i++) {
            HD_TRY(check_same_pixels(&values[layer->parts[i]], shape));
            shape->channels += values[layer->parts[i]].channels;
        }
        break;
    case HEDDLE_LAYER_FLATTEN:
        shape->channels *= shape->height * shape->width;
        shape->height = shape->width = 1;
        break;
    }
    return HEDDLE_OK;
}

heddle_status hd_layer_shape(const heddle_layer *layer, const heddle_shape *values,
                             heddle_shape *result) {
    *result = values[layer->part_count ? layer->parts[0] : layer->source];
    HD_TRY(change_shape(layer, values, result));
    HD_TRY(hd_check_shape(result));
    if (layer->addend == HEDDLE_NO_VALUE)
        return HEDDLE_OK;
    const heddle_shape *addend = &values[layer->addend];
    HD_TRY(check_same_pixels(addend, result));
    return check_equal("the addend's channel count", addend->channels, result->channels);
}
