#include "conv/geometry.h"

#include "heddle/balance.h"

#include "conv/problem.h"

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static int64_t floor_divide(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

static hd_axis forward_axis(const heddle_conv_axis *axis) {
    const int64_t output = hd_output_size(axis);
    return (hd_axis){
        .source = axis->input,
        .destination = output,
        .kernel = axis->kernel,
        .dilation = axis->dilation,
        .pad = axis->pad_before,
        .phases = 1,
        .cells = output,
        .step = axis->stride,
        .spacing = axis->dilation,
        .tap_classes = 1,
        .reach_first = -axis->pad_before,
        .reach_last = (axis->kernel - 1) * axis->dilation - axis->pad_before,
    };
}

/* dx[d] is the sum of dy[(d + pad - k * dilation) / stride] * w[k] over the taps k for which the
 * division is exact. */
static hd_axis transposed_axis(const heddle_conv_axis *axis) {
    const int64_t common = greatest_common_divisor(axis->stride, axis->dilation);
    const int64_t extent = (axis->kernel - 1) * axis->dilation;
    return (hd_axis){
        .source = hd_output_size(axis),
        .destination = axis->input,
        .kernel = axis->kernel,
        .dilation = axis->dilation,
        .pad = axis->pad_before,
        .transposed = true,
        .phases = axis->stride,
        .cells = hd_divide_up(axis->input, axis->stride),
        .step = 1,
        .spacing = axis->dilation / common,
        .tap_classes = axis->stride / common,
        .reach_first = -floor_divide(extent - axis->pad_before, axis->stride),
        .reach_last = floor_divide(axis->stride - 1 + axis->pad_before, axis->stride),
    };
}

hd_conv hd_conv_geometry(const heddle_conv_problem *problem) {
    const bool transposed = problem->pass == HEDDLE_CONV_BACKWARD_DATA;
    const bool taps_last = problem->weight_layout == HEDDLE_NCHW;
    const int64_t inputs = problem->in_channels / problem->groups;
    const int64_t outputs = problem->out_channels / problem->groups;
    const int64_t taps = problem->height.kernel * problem->width.kernel;
    const int64_t output_stride = inputs * taps, input_stride = taps_last ? taps : 1;
    hd_conv conv = {
        .pass = problem->pass,
        .packed_weights = problem->packed_weights,
        .batch = problem->batch,
        .groups = problem->groups,
        .source_channels = transposed ? outputs : inputs,
        .destination_channels = transposed ? inputs : outputs,
        .rows = transposed ? transposed_axis(&problem->height) : forward_axis(&problem->height),
        .columns = transposed ? transposed_axis(&problem->width) : forward_axis(&problem->width),
        .taps = taps,
        .weights = {.group = outputs * output_stride,
                    .destination = transposed ? input_stride : output_stride,
                    .source = transposed ? output_stride : input_stride,
                    .tap = taps_last ? 1 : inputs},
    };
    const bool layouts_agree = conv.rows.source * conv.columns.source == 1 &&
                               conv.rows.destination * conv.columns.destination == 1;
    conv.channels_last = problem->layout == HEDDLE_NHWC || layouts_agree;
    return conv;
}

/* The slots of the taps k, k + tap_classes, k + 2 * tap_classes, ... */
static heddle_range class_slots(const hd_axis *axis, int64_t k) {
    return heddle_split_evenly(axis->kernel, axis->tap_classes, k);
}

hd_phase hd_axis_phase(const hd_axis *axis, int64_t phase) {
    if (axis->phases == 1)
        return (hd_phase){.cells = axis->cells, .taps = axis->kernel, .origin = axis->reach_first};
    hd_phase result = {.cells = heddle_split_evenly(axis->destination, axis->phases, phase).count};
    for (int64_t k = 0; k < hd_min(axis->kernel, axis->tap_classes); k++) {
        const int64_t start = phase + axis->pad - k * axis->dilation;
        if (start % axis->phases == 0) {
            const heddle_range slots = class_slots(axis, k);
            result.taps = slots.count;
            result.first_slot = slots.first;
            result.origin = start / axis->phases - (slots.count - 1) * axis->spacing;
            break;
        }
    }
    return result;
}

int64_t hd_phase_slot(const hd_conv *conv, const hd_phase *row, const hd_phase *column) {
    return row->first_slot * conv->columns.kernel + row->taps * column->first_slot;
}

int64_t hd_tap_slot(const hd_conv *conv, int64_t tap) {
    if (!conv->rows.transposed)
        return tap;
    if (conv->rows.tap_classes == 1 && conv->columns.tap_classes == 1)
        return conv->taps - 1 - tap;
    const int64_t p = tap / conv->columns.kernel, q = tap % conv->columns.kernel;
    const heddle_range rows = class_slots(&conv->rows, p % conv->rows.tap_classes);
    const heddle_range columns = class_slots(&conv->columns, q % conv->columns.tap_classes);
    const int64_t row = rows.count - 1 - p / conv->rows.tap_classes;
    const int64_t column = columns.count - 1 - q / conv->columns.tap_classes;
    return rows.first * conv->columns.kernel + rows.count * columns.first + row * columns.count +
           column;
}
