#include "conv/cuda/layer.h"

#include "base/arithmetic.h"
#include "base/status.h"
#include "conv/problem.h"

#include <stdlib.h>

static heddle_status check_taken(const hd_conv_problem *p) {
    const int64_t inputs = p->in_channels / p->groups, outputs = p->out_channels / p->groups;
    if (hd_max(inputs, outputs) > HEDDLE_CONV_GPU_GROUP_CHANNELS &&
        hd_min(inputs, outputs) > HEDDLE_CONV_GPU_FEW_CHANNELS)
        return HD_FAIL(HEDDLE_UNSUPPORTED,
                       "this layer has %" PRId64 " input and %" PRId64 " output channels in a "
                       "group, but on a GPU Heddle takes at most %d of both, or at most %d of one: "
                       "use cuDNN, which runs such layers near the GPU's limit",
                       inputs, outputs, HEDDLE_CONV_GPU_GROUP_CHANNELS,
                       HEDDLE_CONV_GPU_FEW_CHANNELS);
    for (const heddle_conv_axis *axis = p->axes; axis < p->axes + HD_MAX_RANK; axis++)
        HD_TRY(hd_check_range("on a GPU, an input's size with its padding",
                              axis->input + llabs(axis->pad_before) + llabs(axis->pad_after), 1,
                              HEDDLE_CONV_MAX_SIZE));
    return HEDDLE_OK;
}

static bool is_absent(const heddle_conv_axis *axis) {
    return axis->input == 1 && axis->kernel == 1 && !axis->pad_before && hd_output_size(axis) == 1;
}

/* Solvers then find a 1-D layer along the columns, and a 2-D one along the rows too. */
static void move_absent_axes_first(hd_conv_problem *p) {
    hd_view *const views[] = {&p->x, &p->y, &p->weights};
    for (int absent = 0; absent < HD_MAX_RANK; absent++) {
        if (!is_absent(&p->axes[absent]))
            continue;
        for (int i = absent; i > 0; i--) {
            p->axes[i] = p->axes[i - 1];
            for (size_t v = 0; v < HD_COUNT(views); v++)
                views[v]->axes[i] = views[v]->axes[i - 1];
        }
        p->axes[0] = (heddle_conv_axis){.input = 1, .kernel = 1, .stride = 1, .dilation = 1};
    }
}

static hd_gpu_axis axis_of(const heddle_conv_axis *axis, bool transposed) {
    const int input = (int)axis->input, output = (int)hd_output_size(axis);
    const int kernel = (int)axis->kernel, stride = (int)axis->stride, pad = (int)axis->pad_before;
    const int dilation = kernel > 1 ? (int)axis->dilation : 1;
    if (transposed)
        return (hd_gpu_axis){
            output, input, kernel, 1, stride, dilation, (kernel - 1) * dilation - pad};
    return (hd_gpu_axis){input, output, kernel, stride, 1, dilation, pad};
}

static hd_gpu_strides strides_of(const hd_view *view) {
    return (hd_gpu_strides){view->image, view->channel, view->plane, view->row, view->column};
}

static hd_gpu_weight_strides weight_strides(const hd_conv_problem *p, bool transposed) {
    const hd_view *w = &p->weights;
    const int64_t group = p->out_channels / p->groups * w->image;
    if (!transposed)
        return (hd_gpu_weight_strides){0, group, w->image, w->channel, w->plane, w->row, w->column};
    int64_t last_tap = 0;
    for (int i = 0; i < HD_MAX_RANK; i++)
        last_tap += (p->axes[i].kernel - 1) * w->axes[i];
    return (hd_gpu_weight_strides){last_tap,  group,   w->channel, w->image,
                                   -w->plane, -w->row, -w->column};
}

heddle_status hd_gpu_layer_of(const heddle_conv_problem *problem, hd_gpu_layer *layer) {
    hd_conv_problem p = hd_conv_generalize(problem);
    HD_TRY(check_taken(&p));
    move_absent_axes_first(&p);
    const bool transposed = p.pass == HEDDLE_CONV_BACKWARD_DATA;
    *layer = (hd_gpu_layer){
        .pass = p.pass,
        .dtype = problem->dtype,
        .channels_last = p.x.channel == 1 && p.y.channel == 1,
        .tf32 = problem->allow_tf32,
        .float32_parameters = problem->float32_parameters,
        .batch = (int)hd_max(p.batch, 1),
        .groups = (int)p.groups,
        .source_channels = (int)((transposed ? p.out_channels : p.in_channels) / p.groups),
        .destination_channels = (int)((transposed ? p.in_channels : p.out_channels) / p.groups),
        .taps = (int)(p.axes[0].kernel * p.axes[1].kernel * p.axes[2].kernel),
        .planes = axis_of(&p.axes[HD_DEPTH], transposed),
        .rows = axis_of(&p.axes[HD_HEIGHT], transposed),
        .columns = axis_of(&p.axes[HD_WIDTH], transposed),
        .source = strides_of(transposed ? &p.y : &p.x),
        .destination = strides_of(transposed ? &p.x : &p.y),
        .weights = weight_strides(&p, transposed),
    };
    return HEDDLE_OK;
}
