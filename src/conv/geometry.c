#include "conv/geometry.h"

#include "heddle/balance.h"

#include <string.h>

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static hd_axis forward_axis(hd_slide slide) {
    return (hd_axis){
        .phases = 1,
        .cells = slide.destination,
        .step = slide.stride,
        .spacing = slide.dilation,
        .tap_classes = 1,
        .reach_first = -slide.pad,
        .reach_last = (slide.kernel - 1) * slide.dilation - slide.pad,
    };
}

/* dx[d] is the sum of dy[(d + pad - k * dilation) / stride] * w[k] over the taps k for which the
 * division is exact. */
static hd_axis transposed_axis(hd_slide slide) {
    const int64_t common = greatest_common_divisor(slide.stride, slide.dilation);
    const int64_t extent = (slide.kernel - 1) * slide.dilation;
    return (hd_axis){
        .transposed = true,
        .phases = slide.stride,
        .cells = hd_divide_up(slide.destination, slide.stride),
        .step = 1,
        .spacing = slide.dilation / common,
        .tap_classes = slide.stride / common,
        .reach_first = -hd_floor_divide(extent - slide.pad, slide.stride),
        .reach_last = hd_floor_divide(slide.stride - 1 + slide.pad, slide.stride),
    };
}

hd_axis hd_axis_of(hd_slide slide) {
    hd_axis axis = slide.transposed ? transposed_axis(slide) : forward_axis(slide);
    axis.source = slide.source;
    axis.destination = slide.destination;
    axis.kernel = slide.kernel;
    axis.dilation = slide.dilation;
    axis.pad = slide.pad;
    return axis;
}

static hd_axis pointwise_axis(int64_t size, bool transposed) {
    return hd_axis_of((hd_slide){size, size, 1, 1, 1, 0, transposed});
}

/* The sizes of the three tensors along each axis. */
typedef struct {
    int64_t source[HD_MAX_RANK], destination[HD_MAX_RANK], kernel[HD_MAX_RANK];
} extents;

static extents extents_of(const hd_conv *conv) {
    extents sizes;
    for (int i = 0; i < HD_MAX_RANK; i++) {
        sizes.source[i] = conv->axes[i].source;
        sizes.destination[i] = conv->axes[i].destination;
        sizes.kernel[i] = conv->axes[i].kernel;
    }
    return sizes;
}

static hd_weight_view weight_view(const hd_conv_problem *problem,
                                  const int64_t kernel[HD_MAX_RANK]) {
    const bool transposed = problem->pass == HEDDLE_CONV_BACKWARD_DATA;
    const hd_view *view = &problem->weights;
    const int64_t inputs = problem->in_channels / problem->groups;
    hd_weight_view weights = {
        .dtype = view->dtype,
        .group = problem->out_channels / problem->groups * view->image,
        .destination = transposed ? view->channel : view->image,
        .source = transposed ? view->image : view->channel,
        .dense = hd_is_dense(view, HEDDLE_NCHW, inputs, kernel) ||
                 hd_is_dense(view, HEDDLE_NHWC, inputs, kernel),
    };
    memcpy(weights.axes, view->axes, sizeof weights.axes);
    return weights;
}

/* ---- Fewer axes ---- */

/* Whether, in both tensors, an axis goes on where the one within it ends. */
static bool continues(const hd_conv *conv, int outer) {
    const hd_axis *inner = &conv->axes[outer + 1];
    return conv->source.axes[outer] == inner->source * conv->source.axes[outer + 1] &&
           conv->destination.axes[outer] == inner->destination * conv->destination.axes[outer + 1];
}

static bool images_continue_planes(const hd_conv *conv) {
    return conv->source.image == conv->planes.source * conv->source.plane &&
           conv->destination.image == conv->planes.destination * conv->destination.plane;
}

static void make_planes_images(hd_conv *conv) {
    conv->batch *= conv->planes.source;
    conv->source.image = conv->source.plane;
    conv->destination.image = conv->destination.plane;
    conv->planes = pointwise_axis(1, conv->planes.transposed);
}

/* A depth of one tap is more images, or for channels first perhaps more rows. A kernel that has
 * only a depth is 2-D, with a plane as a row. None of this may depend on the sizes, as the packed
 * weights do not. */
static void fold_depth(hd_conv *conv) {
    const bool transposed = conv->planes.transposed, flat = hd_is_pointwise(&conv->planes);
    if (flat && images_continue_planes(conv)) {
        make_planes_images(conv);
        return;
    }
    if (flat && hd_is_pointwise(&conv->rows) && continues(conv, HD_DEPTH)) {
        conv->rows = pointwise_axis(conv->planes.source * conv->rows.source, transposed);
    } else if (hd_is_pointwise(&conv->rows) && hd_is_pointwise(&conv->columns) &&
               continues(conv, HD_HEIGHT)) {
        conv->columns = pointwise_axis(conv->rows.source * conv->columns.source, transposed);
        conv->rows = conv->planes;
        conv->source.row = conv->source.plane;
        conv->destination.row = conv->destination.plane;
        conv->weights.axes[HD_HEIGHT] = conv->weights.axes[HD_DEPTH];
    } else {
        return;
    }
    conv->planes = pointwise_axis(1, transposed);
    conv->source.plane = conv->rows.source * conv->source.row;
    conv->destination.plane = conv->rows.destination * conv->destination.row;
}

/* ---- Views ---- */

static void describe_views(hd_conv *conv) {
    const extents sizes = extents_of(conv);
    conv->channels_last = conv->source.channel == 1 && conv->destination.channel == 1;
    conv->dense_channels_last =
        hd_is_dense(&conv->source, HEDDLE_NHWC, conv->groups * conv->source_channels,
                    sizes.source) &&
        hd_is_dense(&conv->destination, HEDDLE_NHWC, conv->groups * conv->destination_channels,
                    sizes.destination);
}

/* Along an axis of one position, any stride will do: that of a dense tensor hides no gaps. */
static void close_gaps(hd_view *view, int64_t images, const int64_t sizes[HD_MAX_RANK]) {
    for (int i = HD_HEIGHT; i >= 0; i--)
        if (sizes[i] == 1)
            view->axes[i] = sizes[i + 1] * view->axes[i + 1];
    if (images == 1)
        view->image = sizes[HD_DEPTH] * view->plane;
}

void hd_simplify_views(hd_conv *conv) {
    if (hd_has_planes(conv) && hd_is_pointwise(&conv->planes) &&
        (conv->batch == 1 || images_continue_planes(conv)))
        make_planes_images(conv);
    const extents sizes = extents_of(conv);
    close_gaps(&conv->source, conv->batch, sizes.source);
    close_gaps(&conv->destination, conv->batch, sizes.destination);
    describe_views(conv);
}

void hd_stack_planes(hd_conv *conv) {
    conv->stack = (hd_stack){conv->rows.kernel, conv->planes, conv->source.plane};
    conv->rows.kernel *= conv->planes.kernel;
    conv->planes.source = conv->planes.destination;
    make_planes_images(conv);
}

hd_conv hd_conv_geometry(const hd_conv_problem *problem, const heddle_cpu *cpu) {
    static const heddle_conv_axis absent = {.input = 1, .kernel = 1, .stride = 1, .dilation = 1};
    const bool transposed = problem->pass == HEDDLE_CONV_BACKWARD_DATA;
    const int64_t sources = transposed ? problem->out_channels : problem->in_channels;
    const int64_t destinations = transposed ? problem->in_channels : problem->out_channels;
    hd_conv conv = {
        .pass = problem->pass,
        .on_gpu = problem->on_gpu,
        .packed_weights = problem->packed_weights,
        .batch = problem->batch,
        .groups = problem->groups,
        .source_channels = sources / problem->groups,
        .destination_channels = destinations / problem->groups,
        .taps = 1,
        .source = transposed ? problem->y : problem->x,
        .destination = transposed ? problem->x : problem->y,
    };
    for (int i = 0; i < HD_MAX_RANK; i++) {
        const heddle_conv_axis *axis =
            i < HD_MAX_RANK - problem->rank ? &absent : &problem->axes[i];
        const int64_t output = hd_output_size(axis);
        conv.axes[i] = hd_axis_of(
            (hd_slide){transposed ? output : axis->input, transposed ? axis->input : output,
                       axis->kernel, axis->stride, axis->dilation, axis->pad_before, transposed});
        conv.taps *= axis->kernel;
    }
    const extents sizes = extents_of(&conv);
    conv.weights = weight_view(problem, sizes.kernel);
    if (hd_has_planes(&conv))
        fold_depth(&conv);
    describe_views(&conv);
    conv.matmul = hd_matmul_for(cpu, HEDDLE_FLOAT32, HEDDLE_FLOAT32);
    return conv;
}

void hd_assume_channels_last(hd_conv *conv) {
    const extents sizes = extents_of(conv);
    conv->source = hd_dense_view(conv->source.dtype, HEDDLE_NHWC,
                                 conv->groups * conv->source_channels, sizes.source);
    conv->destination = hd_dense_view(conv->destination.dtype, HEDDLE_NHWC,
                                      conv->groups * conv->destination_channels, sizes.destination);
    conv->channels_last = conv->dense_channels_last = true;
}

int64_t hd_strided_tap_offset(const hd_conv *conv, int64_t tap) {
    int64_t offset = 0;
    for (int i = HD_MAX_RANK - 1; i >= 0; tap /= conv->axes[i--].kernel)
        offset += tap % conv->axes[i].kernel * conv->weights.axes[i];
    return offset;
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
