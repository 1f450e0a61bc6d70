/* Random networks of layers, on every instruction set, against plain loops that keep each value
 * apart. */
#include "check/reference/compare.h"
#include "check/reference/conv.h"
#include "check/reference/post_ops.h"
#include "support/guarded.h"
#include "support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    INPUTS = 2,
    LAYERS = 12,
    OUTPUTS = 4,
    VALUES = INPUTS + LAYERS,
};

/* Channels first, as the reference keeps all values. */
typedef struct {
    heddle_shape shape;
    double *data;
    float *parameters;
} tensor;

typedef struct {
    heddle_sequence *sequence;
    tensor values[VALUES];
    int64_t count;
    uint64_t random;
    bool is_light; /* a row of 1x1 and depthwise layers on tall images, which makes chains */
    int chains;    /* that its plans had */
} network;

static int64_t between(network *net, int64_t least, int64_t most) {
    return least + reference_below(&net->random, most - least + 1);
}

static int64_t plane_of(const heddle_shape *shape) {
    return shape->height * shape->width;
}

static int64_t size_of(const heddle_shape *shape) {
    return shape->batch * shape->channels * plane_of(shape);
}

/* Where element `i` of the reference's order lies in the shape's layout. */
static int64_t place_of(const heddle_shape *shape, int64_t i) {
    const int64_t plane = plane_of(shape), image = plane * shape->channels;
    if (shape->layout == HEDDLE_NCHW)
        return i;
    return i / image * image + i % plane * shape->channels + i % image / plane;
}

static tensor *add_tensor(network *net, heddle_shape shape) {
    net->values[net->count] =
        (tensor){shape, calloc((size_t)size_of(&shape) + 1, sizeof(double)), NULL};
    return &net->values[net->count++];
}

/* A value with the pixels of `shape`, and its channels too if so asked; or none. */
static heddle_value find_like(network *net, int64_t before, heddle_shape shape, bool channels) {
    const int64_t start = between(net, 0, before - 1);
    for (int64_t i = 0; i < before; i++) {
        const heddle_shape *other = &net->values[(start + i) % before].shape;
        if (other->height == shape.height && other->width == shape.width &&
            (!channels || other->channels == shape.channels))
            return (start + i) % before;
    }
    return HEDDLE_NO_VALUE;
}

/* Draws the scale, the bias and the post-ops of the last value, and applies them. */
static void finish(network *net, heddle_layer *layer, const float *by_channel) {
    tensor *y = &net->values[net->count - 1];
    const int64_t channels = layer->out_channels = y->shape.channels;
    layer->scale = between(net, 0, 1) ? by_channel : NULL;
    layer->bias = between(net, 0, 1) ? by_channel + channels : NULL;
    if (between(net, 0, net->is_light ? 3 : 1) == 0)
        layer->addend = find_like(net, net->count - 1, y->shape, true);
    if (layer->addend != HEDDLE_NO_VALUE)
        layer->post_ops[layer->post_op_count++] = (heddle_post_op){HEDDLE_POST_SUM, .scale = 0.5f};
    /* All but the leaky ReLU take the kernels' short way out. The last stands for none. */
    static const heddle_post_op activations[] = {{HEDDLE_POST_RELU, .slope = 0.75f},
                                                 HEDDLE_POST_RELU_INIT,
                                                 {HEDDLE_POST_CLAMP, .low = -1, .high = 6},
                                                 {HEDDLE_POST_RELU, .slope = 1}};
    const heddle_post_op *op = &activations[between(net, 0, HD_COUNT(activations) - 1)];
    if (op->slope != 1)
        layer->post_ops[layer->post_op_count++] = *op;
    for (int64_t i = 0; i < size_of(&y->shape); i++) {
        const int64_t channel = i / plane_of(&y->shape) % channels;
        double v = y->data[i] * (layer->scale ? layer->scale[channel] : 1);
        v += layer->bias ? layer->bias[channel] : 0;
        const double addend =
            layer->addend == HEDDLE_NO_VALUE ? 0 : net->values[layer->addend].data[i];
        y->data[i] = reference_post_ops(layer->post_ops, layer->post_op_count, v, addend, 0).value;
    }
}

static float *draw_parameters(network *net, tensor *owner, int64_t count) {
    float *parameters = malloc((size_t)count * sizeof(float));
    reference_fill(parameters, count, &net->random);
    return owner->parameters = parameters;
}

static void add_pointwise(network *net, heddle_layer *layer, const tensor *x) {
    tensor *y = add_tensor(net, x->shape);
    memcpy(y->data, x->data, (size_t)size_of(&x->shape) * sizeof(double));
    finish(net, layer, draw_parameters(net, y, 2 * x->shape.channels));
}

static heddle_conv_axis draw_conv_axis(network *net, heddle_window *w, int64_t *size, bool grows) {
    *w = (heddle_window){2 * between(net, 0, 1) + 1, between(net, 0, 2) ? 1 : 2, 1, 0, 0};
    if (net->is_light && net->count % 2)
        *w = (heddle_window){2 * between(net, 1, 2) + 1, between(net, 0, 5) ? 1 : 2, 1, 0, 0};
    else if (net->is_light)
        w->kernel = w->stride = 1;
    w->pad_before = w->kernel / 2;
    w->pad_after = w->kernel / 2 - (grows && w->stride == 2);
    const int64_t input = grows ? *size * w->stride : *size;
    *size = grows ? input : hd_divide_up(input, w->stride);
    return (heddle_conv_axis){input, w->kernel, w->stride, 1, w->pad_before, w->pad_after};
}

static void add_conv(network *net, heddle_layer *layer, const tensor *x) {
    const bool transposed = layer->kind == HEDDLE_LAYER_TRANSPOSED_CONV;
    heddle_shape shape = x->shape;
    heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT;
    problem.pass = transposed ? HEDDLE_CONV_BACKWARD_DATA : HEDDLE_CONV_FORWARD;
    problem.weight_layout = layer->weight_layout = (heddle_layout)between(net, 0, 1);
    problem.groups = layer->groups = shape.channels % 2 ? 1 : between(net, 1, 2);
    problem.batch = shape.batch;
    layer->in_channels = shape.channels;
    if (net->is_light && net->count % 2)
        problem.groups = layer->groups = shape.channels;
    else if (shape.channels > 40 || between(net, 0, 1))
        shape.channels = layer->groups * between(net, 1, 20);
    problem.in_channels = transposed ? shape.channels : layer->in_channels;
    problem.out_channels = transposed ? layer->in_channels : shape.channels;
    problem.height = draw_conv_axis(net, &layer->height, &shape.height, transposed);
    problem.width = draw_conv_axis(net, &layer->width, &shape.width, transposed);

    tensor *y = add_tensor(net, shape);
    const int64_t weights = reference_conv_measure(&problem).weights;
    float *parameters = draw_parameters(net, y, weights + 2 * shape.channels);
    float *source = malloc((size_t)size_of(&x->shape) * sizeof(float));
    for (int64_t i = 0; i < size_of(&x->shape); i++)
        source[i] = (float)x->data[i];
    heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
    args.x = args.dy = source;
    args.weight = layer->weight = parameters;
    reference_conv(&problem, &args, y->data);
    free(source);
    finish(net, layer, parameters + weights);
}

static int64_t draw_pool_axis(network *net, const heddle_layer *layer, heddle_window *w,
                              int64_t size) {
    *w = (heddle_window){between(net, 1, hd_min(size, 4)), between(net, 1, 3), 1, 0, 0};
    w->pad_before = w->pad_after = between(net, 0, w->kernel / 2);
    if (layer->kind == HEDDLE_LAYER_MAX_POOL && size >= 2 * w->kernel)
        w->dilation = between(net, 1, 2);
    const int64_t room = size + 2 * w->pad_before - (w->kernel - 1) * w->dilation - 1;
    const int64_t windows =
        1 + (layer->ceil_mode ? hd_divide_up(room, w->stride) : room / w->stride);
    return windows - ((windows - 1) * w->stride >= size + w->pad_before);
}

/* Whether a position, which may lie in the padding, belongs to a window along one axis. */
static bool in_window(const heddle_layer *layer, const heddle_window *w, int64_t window,
                      int64_t windows, int64_t position, int64_t size) {
    if (layer->kind == HEDDLE_LAYER_ADAPTIVE_AVERAGE_POOL)
        return (position + 1) * windows > window * size && position * windows < (window + 1) * size;
    const int64_t offset = position + w->pad_before - window * w->stride;
    return offset >= 0 && offset % w->dilation == 0 && offset / w->dilation < w->kernel &&
           position < size + w->pad_after;
}

static double pooled(const heddle_layer *layer, const tensor *x, const heddle_shape *y, int64_t i) {
    const int64_t height = x->shape.height, width = x->shape.width;
    const double *plane = x->data + i / plane_of(y) * height * width;
    double sum = 0, count = 0, largest = -INFINITY;
    for (int64_t row = -2; row < height + 2; row++) {
        if (!in_window(layer, &layer->height, i / y->width % y->height, y->height, row, height))
            continue;
        for (int64_t column = -2; column < width + 2; column++) {
            if (!in_window(layer, &layer->width, i % y->width, y->width, column, width))
                continue;
            const bool inside = row >= 0 && row < height && column >= 0 && column < width;
            count += inside || layer->count_padding;
            sum += inside ? plane[row * width + column] : 0;
            largest = inside ? fmax(largest, plane[row * width + column]) : largest;
        }
    }
    return layer->kind == HEDDLE_LAYER_MAX_POOL ? largest : sum / count;
}

static void add_pool(network *net, heddle_layer *layer, const tensor *x) {
    heddle_shape shape = x->shape;
    layer->ceil_mode = between(net, 0, 1);
    layer->count_padding = between(net, 0, 1);
    if (layer->kind == HEDDLE_LAYER_ADAPTIVE_AVERAGE_POOL) {
        shape.height = layer->output_height = between(net, 1, 7);
        shape.width = layer->output_width = between(net, 1, 7);
    } else {
        shape.height = draw_pool_axis(net, layer, &layer->height, shape.height);
        shape.width = draw_pool_axis(net, layer, &layer->width, shape.width);
    }
    tensor *y = add_tensor(net, shape);
    for (int64_t i = 0; i < size_of(&shape); i++)
        y->data[i] = pooled(layer, x, &shape, i);
}

static void add_concat(network *net, heddle_layer *layer, heddle_value parts[3]) {
    heddle_shape shape = net->values[layer->source].shape;
    layer->parts = parts;
    layer->part_count = between(net, 1, shape.channels > 40 ? 2 : 3);
    shape.channels = 0;
    for (int64_t i = 0; i < layer->part_count; i++) {
        parts[i] = find_like(net, net->count, shape, false);
        shape.channels += net->values[parts[i]].shape.channels;
    }
    double *next = add_tensor(net, shape)->data;
    for (int64_t image = 0; image < shape.batch; image++) {
        for (int64_t i = 0; i < layer->part_count; i++) {
            const tensor *part = &net->values[parts[i]];
            const int64_t count = size_of(&part->shape) / shape.batch;
            memcpy(next, part->data + image * count, (size_t)count * sizeof(double));
            next += count;
        }
    }
}

static void add_flatten(network *net, const tensor *x) {
    const int64_t count = size_of(&x->shape);
    tensor *y = add_tensor(net, (heddle_shape){x->shape.batch, count / x->shape.batch, 1, 1, 0});
    memcpy(y->data, x->data, (size_t)count * sizeof(double));
}

static void add_random_layer(network *net) {
    heddle_layer layer = HEDDLE_LAYER_INIT;
    heddle_value parts[3], result = HEDDLE_NO_VALUE;
    layer.source = between(net, hd_max(0, net->count - 3), net->count - 1);
    layer.kind = (heddle_layer_kind)hd_max(0, between(net, -2, HEDDLE_LAYER_FLATTEN));
    if (net->is_light) {
        layer.source = net->count - 1;
        layer.kind = HEDDLE_LAYER_CONV;
    }
    const tensor *x = &net->values[layer.source];
    if (layer.kind == HEDDLE_LAYER_TRANSPOSED_CONV && plane_of(&x->shape) > 150)
        layer.kind = HEDDLE_LAYER_POINTWISE;
    if (layer.kind == HEDDLE_LAYER_FLATTEN && size_of(&x->shape) > 2000)
        layer.kind = HEDDLE_LAYER_POINTWISE;

    if (layer.kind <= HEDDLE_LAYER_TRANSPOSED_CONV)
        add_conv(net, &layer, x);
    else if (layer.kind == HEDDLE_LAYER_POINTWISE)
        add_pointwise(net, &layer, x);
    else if (layer.kind == HEDDLE_LAYER_CONCAT)
        add_concat(net, &layer, parts);
    else if (layer.kind == HEDDLE_LAYER_FLATTEN)
        add_flatten(net, x);
    else
        add_pool(net, &layer, x);
    assert_ok(heddle_sequence_add_layer(net->sequence, &layer, &result));
    assert_int_equal(result, net->count - 1);
}

static size_t bytes_of(const heddle_shape *shape) {
    return (size_t)size_of(shape) * sizeof(float);
}

static float *add_random_input(network *net, heddle_shape *shape) {
    heddle_value input = HEDDLE_NO_VALUE;
    shape->channels = between(net, 1, 36);
    shape->layout = (heddle_layout)between(net, 0, 1);
    float *data = guarded_allocate(bytes_of(shape), between(net, 0, 1));
    reference_fill(data, size_of(shape), &net->random);
    tensor *x = add_tensor(net, *shape);
    for (int64_t i = 0; i < size_of(shape); i++)
        x->data[i] = data[place_of(shape, i)];
    assert_ok(heddle_sequence_add_input(net->sequence, &input));
    return data;
}

static void check_output(const float *actual, const heddle_shape *shape, const tensor *expected) {
    assert_memory_equal(shape, &expected->shape, offsetof(heddle_shape, layout));
    float *in_order = malloc(bytes_of(shape));
    for (int64_t i = 0; i < size_of(shape); i++)
        in_order[i] = actual[place_of(shape, i)];
    const double error = reference_error(in_order, expected->data, size_of(shape));
    free(in_order);
    if (!(error <= 1e-4))
        fail_msg("the relative error is %g", error);
}

static void check_run(network *net, const heddle_plan_options *options, const heddle_shape *shapes,
                      float *const *inputs, const heddle_value *wanted) {
    heddle_sequence_plan *plan = NULL;
    assert_ok(heddle_sequence_plan_create(net->sequence, shapes, options, &plan));
    for (int64_t i = 0; heddle_sequence_plan_step(plan, i); i++)
        net->chains += !strcmp(heddle_sequence_plan_step(plan, i)->algorithm, "chain");
    heddle_shape output_shapes[OUTPUTS];
    float *outputs[OUTPUTS];
    for (int i = 0; i < OUTPUTS; i++) {
        assert_ok(heddle_sequence_plan_output_shape(plan, i, &output_shapes[i]));
        outputs[i] = guarded_allocate(bytes_of(&output_shapes[i]), between(net, 0, 1));
    }
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.workspace_bytes = heddle_sequence_plan_workspace_bytes(plan);
    context.workspace = guarded_allocate(context.workspace_bytes, true);
    context.pool_function = last_job_first;
    assert_ok(heddle_sequence_run(plan, (const float *const *)inputs, outputs, &context));
    for (int i = 0; i < OUTPUTS; i++) {
        check_output(outputs[i], &output_shapes[i], &net->values[wanted[i]]);
        guarded_free(outputs[i], bytes_of(&output_shapes[i]));
    }
    guarded_free(context.workspace, context.workspace_bytes);
    heddle_sequence_plan_free(plan);
}

/* Returns how many chains its plans had. */
static int check_network(uint64_t seed, bool is_light) {
    network net = {.random = seed, .is_light = is_light};
    assert_ok(heddle_sequence_create(&net.sequence));
    heddle_shape shapes[INPUTS] = {{.batch = between(&net, 1, 2)}};
    shapes[0].height = is_light ? between(&net, 20, 70) : between(&net, 1, 18);
    shapes[0].width = between(&net, 1, 18);
    shapes[1] = shapes[0];
    float *inputs[INPUTS];
    for (int i = 0; i < INPUTS; i++)
        inputs[i] = add_random_input(&net, &shapes[i]);
    for (int i = 0; i < LAYERS; i++)
        add_random_layer(&net);
    heddle_value wanted[OUTPUTS];
    for (int i = 0; i < OUTPUTS; i++) {
        wanted[i] = i < 2 ? VALUES - 1 - i : between(&net, 0, VALUES - 1);
        assert_ok(heddle_sequence_add_output(net.sequence, wanted[i], between(&net, 0, 1)));
    }

    heddle_cpu cpu = HEDDLE_CPU_INIT;
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    assert_ok(heddle_cpu_probe(&cpu));
    options.cpu = &cpu;
    if (is_light) {
        cpu.l1.bytes = 4096;
        cpu.l2.bytes = 4096 * between(&net, 2, 8);
    }
    for (cpu.isa = first_isa(); heddle_isa_name(cpu.isa); cpu.isa = next_isa(cpu.isa)) {
        options.threads = between(&net, 1, 5);
        options.algorithm = (const char *[]){NULL, NULL, "direct", "winograd"}[between(&net, 0, 3)];
        options.max_packed_bytes = SIZE_MAX;
        if (between(&net, 0, 2) == 0)
            assert_ok(heddle_sequence_least_packed_bytes(net.sequence, &options,
                                                         &options.max_packed_bytes));
        check_run(&net, &options, shapes, inputs, wanted);
        assert_true(heddle_sequence_packed_bytes(net.sequence) <= options.max_packed_bytes);
    }

    heddle_sequence_free(net.sequence);
    for (int i = 0; i < INPUTS; i++)
        guarded_free(inputs[i], bytes_of(&shapes[i]));
    for (int i = 0; i < VALUES; i++) {
        free(net.values[i].data);
        free(net.values[i].parameters);
    }
    return net.chains;
}

TEST(random_networks_match_the_reference) {
    for (uint64_t seed = 1; seed <= 120; seed++)
        check_network(seed, false);
}

TEST(chains_match_the_reference) {
    int chains = 0;
    for (uint64_t seed = 1; seed <= 60; seed++)
        chains += check_network(seed, true);
    assert_true(chains >= 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_networks_match_the_reference),
        cmocka_unit_test(chains_match_the_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
