#include "check/reference/conv.h"

#include "check/reference/post_ops.h"
#include "check/reference/values.h"

#include <math.h>

enum {
    RANK = 3
};

/* A tensor's sizes and strides, both in the order N, C, D, H, W. */
typedef struct {
    int64_t size[2 + RANK], stride[2 + RANK];
} tensor;

/* A pixel of an image, or a tap of a kernel: its plane, row and column. */
typedef struct {
    int64_t at[RANK];
} place;

typedef struct {
    const heddle_conv_problem *problem;
    heddle_conv_axis axes[RANK];
    tensor x, y, weights;
    int64_t group_inputs, group_outputs;
} layer;

static tensor dense(heddle_layout layout, int64_t n, int64_t c, int64_t d, int64_t h, int64_t w) {
    if (layout == HEDDLE_NHWC)
        return (tensor){{n, c, d, h, w}, {d * h * w * c, 1, h * w * c, w * c, c}};
    return (tensor){{n, c, d, h, w}, {c * d * h * w, d * h * w, h * w, w, 1}};
}

static int64_t elements(const tensor *t) {
    return t->size[0] * t->stride[0];
}

static int64_t offset(const tensor *t, int64_t n, int64_t c, place p) {
    return n * t->stride[0] + c * t->stride[1] + p.at[0] * t->stride[2] + p.at[1] * t->stride[3] +
           p.at[2] * t->stride[4];
}

static int64_t coordinate(const tensor *t, int64_t index, int axis) {
    return index / t->stride[axis] % t->size[axis];
}

static place place_of(const tensor *t, int64_t index) {
    return (place){{coordinate(t, index, 2), coordinate(t, index, 3), coordinate(t, index, 4)}};
}

/* Steps through all places of a tensor, from zeros. Returns false after the last. */
static bool advance(const tensor *t, place *p) {
    for (int axis = RANK - 1; axis >= 0; p->at[axis--] = 0)
        if (++p->at[axis] < t->size[2 + axis])
            return true;
    return false;
}

static int64_t output_size(const heddle_conv_axis *axis) {
    const int64_t span = (axis->kernel - 1) * axis->dilation + 1;
    return (axis->input + axis->pad_before + axis->pad_after - span) / axis->stride + 1;
}

static layer describe(const heddle_conv_problem *p) {
    const int64_t group_inputs = p->in_channels / p->groups;
    return (layer){
        .problem = p,
        .axes = {p->depth, p->height, p->width},
        .x = dense(p->layout, p->batch, p->in_channels, p->depth.input, p->height.input,
                   p->width.input),
        .y = dense(p->layout, p->batch, p->out_channels, output_size(&p->depth),
                   output_size(&p->height), output_size(&p->width)),
        .weights = dense(p->weight_layout, p->out_channels, group_inputs, p->depth.kernel,
                         p->height.kernel, p->width.kernel),
        .group_inputs = group_inputs,
        .group_outputs = p->out_channels / p->groups,
    };
}

/* Finds the input that an output reads through a tap. Returns false in the padding. */
static bool find_input(const layer *l, place output, place tap, place *input) {
    for (int i = 0; i < RANK; i++) {
        const heddle_conv_axis *axis = &l->axes[i];
        input->at[i] = output.at[i] * axis->stride + tap.at[i] * axis->dilation - axis->pad_before;
        if (input->at[i] < 0 || input->at[i] >= axis->input)
            return false;
    }
    return true;
}

/* Finds the output that reads an input through a tap. Returns false if there is none. */
static bool find_output(const layer *l, place input, place tap, place *output) {
    for (int i = 0; i < RANK; i++) {
        const heddle_conv_axis *axis = &l->axes[i];
        const int64_t start = input.at[i] + axis->pad_before - tap.at[i] * axis->dilation;
        output->at[i] = start / axis->stride;
        if (start < 0 || start % axis->stride || output->at[i] >= l->y.size[2 + i])
            return false;
    }
    return true;
}

static void add_product(reference_sum *sum, double a, double b) {
    const double product = a * b;
    sum->value += product;
    sum->magnitudes += fabs(product);
    sum->squares += product * product;
}

static reference_sum finish(const heddle_conv_problem *problem, const heddle_conv_args *args,
                            reference_sum sum, int64_t channel, int64_t index) {
    const double bias = args->bias ? args->bias[channel] : 0;
    const reference_finished finished = reference_post_ops(
        problem->post_ops, problem->post_op_count, sum.value + bias,
        args->addend ? args->addend[index] : 0, args->slopes ? args->slopes[channel] : 0);
    sum.value = finished.value;
    sum.magnitudes *= finished.gain;
    sum.squares *= finished.gain * finished.gain;
    sum.added = fabs(bias) * finished.gain + finished.added;
    return sum;
}

static reference_sum forward(const layer *l, const heddle_conv_args *args, int64_t index) {
    const int64_t n = coordinate(&l->y, index, 0), o = coordinate(&l->y, index, 1);
    const int64_t first = o / l->group_outputs * l->group_inputs;
    const place output = place_of(&l->y, index);
    reference_sum sum = {0};
    place tap = {0}, input = {0};
    do {
        const bool inside = find_input(l, output, tap, &input);
        for (int64_t c = 0; c < l->group_inputs; c++)
            add_product(&sum, inside ? args->x[offset(&l->x, n, first + c, input)] : 0,
                        args->weight[offset(&l->weights, o, c, tap)]);
    } while (advance(&l->weights, &tap));
    return finish(l->problem, args, sum, o, index);
}

static reference_sum backward_data(const layer *l, const heddle_conv_args *args, int64_t index) {
    const int64_t n = coordinate(&l->x, index, 0), c = coordinate(&l->x, index, 1);
    const int64_t first = c / l->group_inputs * l->group_outputs, within = c % l->group_inputs;
    const place input = place_of(&l->x, index);
    reference_sum sum = {0};
    place tap = {0}, output = {0};
    do {
        if (find_output(l, input, tap, &output))
            for (int64_t o = first; o < first + l->group_outputs; o++)
                add_product(&sum, args->dy[offset(&l->y, n, o, output)],
                            args->weight[offset(&l->weights, o, within, tap)]);
    } while (advance(&l->weights, &tap));
    return finish(l->problem, args, sum, c, index);
}

static reference_sum backward_weights(const layer *l, const heddle_conv_args *args, int64_t index) {
    const int64_t o = coordinate(&l->weights, index, 0);
    const int64_t c = o / l->group_outputs * l->group_inputs + coordinate(&l->weights, index, 1);
    const place tap = place_of(&l->weights, index);
    reference_sum sum = {0};
    for (int64_t n = 0; n < l->y.size[0]; n++) {
        place output = {0}, input = {0};
        do {
            const bool inside = find_input(l, output, tap, &input);
            add_product(&sum, inside ? args->x[offset(&l->x, n, c, input)] : 0,
                        args->dy[offset(&l->y, n, o, output)]);
        } while (advance(&l->y, &output));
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

reference_sum reference_conv_sum_at(const heddle_conv_problem *problem,
                                    const heddle_conv_args *args, int64_t index) {
    const layer l = describe(problem);
    switch (problem->pass) {
    case HEDDLE_CONV_FORWARD:
        return forward(&l, args, index);
    case HEDDLE_CONV_BACKWARD_DATA:
        return backward_data(&l, args, index);
    case HEDDLE_CONV_BACKWARD_WEIGHTS:
        break;
    }
    return backward_weights(&l, args, index);
}

double reference_conv_at(const heddle_conv_problem *problem, const heddle_conv_args *args,
                         int64_t index) {
    return reference_conv_sum_at(problem, args, index).value;
}

void reference_conv(const heddle_conv_problem *problem, const heddle_conv_args *args,
                    double *result) {
    const int64_t count = reference_conv_measure(problem).result;
#pragma omp parallel for schedule(dynamic, 256) if (count > 4096)
    for (int64_t index = 0; index < count; index++)
        result[index] = reference_conv_at(problem, args, index);
}

double reference_conv_tolerance(const heddle_conv_problem *problem) {
    return (problem->pass == HEDDLE_CONV_FORWARD ? 1e-5 : 2e-5) +
           reference_narrowing(problem->dtype);
}

double reference_conv_dbias(const heddle_conv_problem *problem, const float *dy, double *dbias) {
    const tensor y = describe(problem).y;
    for (int64_t o = 0; o < problem->out_channels; o++)
        dbias[o] = 0;
    double squares = 0;
    for (int64_t index = 0; index < elements(&y); index++) {
        dbias[coordinate(&y, index, 1)] += dy[index];
        squares += (double)dy[index] * dy[index];
    }
    return squares;
}
