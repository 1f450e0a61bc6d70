#include "reference/conv.h"

/* A four-axis tensor's sizes and strides, both in the order N, C, H, W. */
typedef struct {
    int64_t size[4], stride[4];
} tensor;

typedef struct {
    const heddle_conv_problem *problem;
    tensor x, y, weights;
    int64_t group_inputs, group_outputs;
} layer;

static tensor dense(heddle_layout layout, int64_t n, int64_t c, int64_t h, int64_t w) {
    if (layout == HEDDLE_NHWC)
        return (tensor){{n, c, h, w}, {h * w * c, 1, w * c, c}};
    return (tensor){{n, c, h, w}, {c * h * w, h * w, w, 1}};
}

static int64_t elements(const tensor *t) {
    return t->size[0] * t->stride[0];
}

static int64_t offset(const tensor *t, int64_t n, int64_t c, int64_t h, int64_t w) {
    return n * t->stride[0] + c * t->stride[1] + h * t->stride[2] + w * t->stride[3];
}

static int64_t coordinate(const tensor *t, int64_t index, int axis) {
    return index / t->stride[axis] % t->size[axis];
}

static int64_t output_size(const heddle_conv_axis *axis) {
    const int64_t span = (axis->kernel - 1) * axis->dilation + 1;
    return (axis->input + axis->pad_before + axis->pad_after - span) / axis->stride + 1;
}

static layer describe(const heddle_conv_problem *p) {
    const int64_t group_inputs = p->in_channels / p->groups;
    return (layer){
        .problem = p,
        .x = dense(p->layout, p->batch, p->in_channels, p->height.input, p->width.input),
        .y = dense(p->layout, p->batch, p->out_channels, output_size(&p->height),
                   output_size(&p->width)),
        .weights = dense(p->weight_layout, p->out_channels, group_inputs, p->height.kernel,
                         p->width.kernel),
        .group_inputs = group_inputs,
        .group_outputs = p->out_channels / p->groups,
    };
}

/* The input position that an output reads through a tap, or -1 in the padding. */
static int64_t input_of(const heddle_conv_axis *axis, int64_t output, int64_t tap) {
    const int64_t input = output * axis->stride + tap * axis->dilation - axis->pad_before;
    return input >= 0 && input < axis->input ? input : -1;
}

/* The output position that reads an input through a tap, or -1 if there is none. */
static int64_t output_of(const heddle_conv_axis *axis, int64_t input, int64_t tap) {
    const int64_t start = input + axis->pad_before - tap * axis->dilation;
    const bool exists = start >= 0 && start % axis->stride == 0;
    return exists && start / axis->stride < output_size(axis) ? start / axis->stride : -1;
}

static double finish(const heddle_conv_problem *problem, const heddle_conv_args *args, double value,
                     int64_t channel, int64_t index) {
    if (args->bias)
        value += args->bias[channel];
    for (int64_t i = 0; i < problem->post_op_count; i++) {
        const heddle_post_op *op = &problem->post_ops[i];
        if (op->kind == HEDDLE_POST_RELU && value < 0)
            value = op->slope == 0 ? 0 : op->slope * value;
        else if (op->kind == HEDDLE_POST_CLAMP)
            value = value < op->low ? op->low : value > op->high ? op->high : value;
        else if (op->kind == HEDDLE_POST_SUM)
            value += (double)op->scale * args->addend[index];
    }
    return value;
}

static double forward(const layer *l, const heddle_conv_args *args, int64_t index) {
    const int64_t n = coordinate(&l->y, index, 0), o = coordinate(&l->y, index, 1);
    const int64_t i = coordinate(&l->y, index, 2), j = coordinate(&l->y, index, 3);
    const int64_t first = o / l->group_outputs * l->group_inputs;
    double sum = 0;
    for (int64_t p = 0; p < l->problem->height.kernel; p++) {
        for (int64_t q = 0; q < l->problem->width.kernel; q++) {
            const int64_t h = input_of(&l->problem->height, i, p);
            const int64_t w = input_of(&l->problem->width, j, q);
            for (int64_t c = 0; c < l->group_inputs; c++) {
                const double x = h < 0 || w < 0 ? 0 : args->x[offset(&l->x, n, first + c, h, w)];
                sum += x * args->weight[offset(&l->weights, o, c, p, q)];
            }
        }
    }
    return finish(l->problem, args, sum, o, index);
}

static double backward_data(const layer *l, const heddle_conv_args *args, int64_t index) {
    const int64_t n = coordinate(&l->x, index, 0), c = coordinate(&l->x, index, 1);
    const int64_t h = coordinate(&l->x, index, 2), w = coordinate(&l->x, index, 3);
    const int64_t first = c / l->group_inputs * l->group_outputs, within = c % l->group_inputs;
    double sum = 0;
    for (int64_t p = 0; p < l->problem->height.kernel; p++) {
        for (int64_t q = 0; q < l->problem->width.kernel; q++) {
            const int64_t i = output_of(&l->problem->height, h, p);
            const int64_t j = output_of(&l->problem->width, w, q);
            if (i < 0 || j < 0)
                continue;
            for (int64_t o = first; o < first + l->group_outputs; o++)
                sum += (double)args->dy[offset(&l->y, n, o, i, j)] *
                       args->weight[offset(&l->weights, o, within, p, q)];
        }
    }
    return finish(l->problem, args, sum, c, index);
}

static double backward_weights(const layer *l, const heddle_conv_args *args, int64_t index) {
    const int64_t o = coordinate(&l->weights, index, 0);
    const int64_t c = o / l->group_outputs * l->group_inputs + coordinate(&l->weights, index, 1);
    const int64_t p = coordinate(&l->weights, index, 2), q = coordinate(&l->weights, index, 3);
    double sum = 0;
    for (int64_t n = 0; n < l->y.size[0]; n++) {
        for (int64_t i = 0; i < l->y.size[2]; i++) {
            for (int64_t j = 0; j < l->y.size[3]; j++) {
                const int64_t h = input_of(&l->problem->height, i, p);
                const int64_t w = input_of(&l->problem->width, j, q);
                const double x = h < 0 || w < 0 ? 0 : args->x[offset(&l->x, n, c, h, w)];
                sum += x * args->dy[offset(&l->y, n, o, i, j)];
            }
        }
    }
    return sum;
}

reference_conv_sizes reference_conv_measure(const heddle_conv_problem *problem) {
    const layer l = describe(problem);
    const int64_t x = elements(&l.x), y = elements(&l.y), weights = elements(&l.weights);
    const int64_t results[] = {[HEDDLE_CONV_FORWARD] = y,
                               [HEDDLE_CONV_BACKWARD_DATA] = x,
                               [HEDDLE_CONV_BACKWARD_WEIGHTS] = weights};
    const bool transposed = problem->pass == HEDDLE_CONV_BACKWARD_DATA;
    return (reference_conv_sizes){x, y, weights, results[problem->pass],
                                  transposed ? problem->in_channels : problem->out_channels};
}

double reference_conv_at(const heddle_conv_problem *problem, const heddle_conv_args *args,
                         int64_t index) {
    const layer l = describe(problem);
    if (problem->pass == HEDDLE_CONV_FORWARD)
        return forward(&l, args, index);
    if (problem->pass == HEDDLE_CONV_BACKWARD_DATA)
        return backward_data(&l, args, index);
    return backward_weights(&l, args, index);
}

void reference_conv(const heddle_conv_problem *problem, const heddle_conv_args *args,
                    double *result) {
    const int64_t count = reference_conv_measure(problem).result;
#pragma omp parallel for schedule(dynamic, 256) if (count > 4096)
    for (int64_t index = 0; index < count; index++)
        result[index] = reference_conv_at(problem, args, index);
}

void reference_conv_dbias(const heddle_conv_problem *problem, const float *dy, double *dbias) {
    const tensor y = describe(problem).y;
    for (int64_t o = 0; o < problem->out_channels; o++)
        dbias[o] = 0;
    for (int64_t index = 0; index < elements(&y); index++)
        dbias[coordinate(&y, index, 1)] += dy[index];
}
