/* Any layers, good or bad, planned for several sizes on any machine under one cap. Where the result
 * is small, it is compared with that of a twin sequence which takes direct convolution alone. */
#include "fuzz/draw.h"
#include "fuzz/fuzz.h"
#include "support/conv_case.h"
#include "support/guarded.h"

#include <math.h>

enum {
    LAYERS = 6,
    SIZES = 4,
    MOST_WEIGHTS = 1 << 14,
    MOST_FLOATS = 1 << 15, /* of the input, and of the output */
    MOST_WORKSPACE_BYTES = 1 << 19,
};

/* Small weights and sparse masks keep all values near 1, so one absolute tolerance serves. */
static float ordinary[MOST_WEIGHTS], mask[MOST_WEIGHTS], noise[MOST_FLOATS];

__attribute__((constructor)) static void fill_tensors(void) {
    uint64_t seed = 1;
    reference_fill(noise, MOST_FLOATS, &seed);
    for (int i = 0; i < MOST_WEIGHTS; i++) {
        ordinary[i] = noise[MOST_FLOATS - 1 - i] / 16;
        mask[i] = i % 101 == 4;
    }
}

typedef struct {
    heddle_sequence *tried, *twin;
    int64_t channels[1 + LAYERS]; /* of each value; after a flatten, just a guess */
    heddle_value last;
} network;

static heddle_window draw_window(void) {
    if (draw(2) == 0)
        return (heddle_window){3, 1, 1, 1, 1};
    heddle_window window = {0};
    window.kernel = (1 + draw(16)) % 6;
    window.stride = 1 + draw(3);
    window.dilation = 1 + draw(8) / 6;
    window.pad_before = (1 + draw(16)) % 5 - 1;
    window.pad_after = (1 + draw(16)) % 5 - 1;
    return window;
}

/* Mostly a recent one, and now and then none. */
static heddle_value draw_value(const network *net) {
    return draw(4) < 3 ? net->last : draw(net->last + 3) - 1;
}

static int64_t channels_of(const network *net, heddle_value value) {
    return value >= 0 && value <= net->last ? net->channels[value] : 1;
}

static void draw_arithmetic(const network *net, heddle_layer *layer) {
    layer->scale = draw(2) ? noise : NULL;
    layer->bias = draw(2) ? ordinary : NULL;
    layer->post_op_count = draw(3);
    for (int64_t i = 0; i < layer->post_op_count; i++) {
        layer->post_ops[i].kind = (heddle_post_op_kind)draw(3);
        if (layer->post_ops[i].kind == HEDDLE_POST_SUM)
            layer->addend = draw_value(net);
    }
}

static void add_layer(network *net) {
    heddle_layer layer = HEDDLE_LAYER_INIT;
    layer.kind = (heddle_layer_kind)hd_max(0, draw(HEDDLE_LAYER_FLATTEN + 8) - 6);
    layer.source = draw_value(net);
    const heddle_value parts[] = {layer.source, draw_value(net)};
    layer.parts = parts;
    layer.part_count = HD_COUNT(parts);
    layer.height = draw_window();
    layer.width = draw(4) < 3 ? layer.height : draw_window();
    layer.ceil_mode = draw(2);
    layer.count_padding = draw(2);
    layer.output_height = layer.output_width = (1 + draw(16)) % 9;
    layer.in_channels = layer.out_channels = channels_of(net, layer.source);
    layer.groups = (int64_t[]){1, 1, 2, layer.in_channels}[draw(4)];
    if (layer.kind <= HEDDLE_LAYER_TRANSPOSED_CONV && draw(2))
        layer.out_channels = layer.groups * (1 + draw(24 / hd_min(layer.groups, 12)));
    if (layer.kind == HEDDLE_LAYER_CONCAT)
        layer.out_channels += channels_of(net, parts[1]);
    layer.weight_layout = (heddle_layout)draw(2);
    layer.weight = draw(4) < 3 ? ordinary : mask;
    if (layer.kind <= HEDDLE_LAYER_POINTWISE || draw(16) == 15)
        draw_arithmetic(net, &layer);
    const int64_t taps = hd_max(layer.height.kernel * layer.width.kernel, 1);
    if (layer.in_channels * layer.out_channels * taps > MOST_WEIGHTS)
        return;

    heddle_value value = HEDDLE_NO_VALUE;
    const heddle_status status = heddle_sequence_add_layer(net->tried, &layer, &value);
    if (status != HEDDLE_OK) {
        assert_int_equal(status, HEDDLE_INVALID);
        return;
    }
    assert_ok(heddle_sequence_add_layer(net->twin, &layer, &net->last));
    net->channels[value] = layer.out_channels;
}

static float *result_of(const heddle_sequence_plan *plan, size_t bytes) {
    float *result = guarded_allocate(bytes, true);
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.workspace_bytes = heddle_sequence_plan_workspace_bytes(plan);
    context.workspace = guarded_allocate(context.workspace_bytes, true);
    context.pool_function = last_job_first;
    fill(result, (int64_t)(bytes / sizeof(float)), NAN);
    assert_ok(heddle_sequence_run(plan, (const float *[]){noise}, &result, &context));
    guarded_free(context.workspace, context.workspace_bytes);
    return result;
}

static void compare(const heddle_sequence_plan *tried, const heddle_sequence_plan *twin) {
    heddle_shape shape;
    assert_ok(heddle_sequence_plan_output_shape(tried, 0, &shape));
    const int64_t floats = shape.batch * shape.channels * shape.height * shape.width;
    if (floats > MOST_FLOATS || heddle_sequence_plan_workspace_bytes(twin) > MOST_WORKSPACE_BYTES)
        return;
    const size_t bytes = (size_t)floats * sizeof(float);
    float *actual = result_of(tried, bytes), *expected = result_of(twin, bytes);
    for (int64_t i = 0; i < floats; i++) {
        /* The largest of a window that holds only padding is -inf, and later layers spread it. */
        if (isfinite(expected[i]) && !(fabsf(actual[i] - expected[i]) <= 1e-2F))
            fail_msg("value %d is %g, and not %g", (int)i, actual[i], expected[i]);
    }
    guarded_free(actual, bytes);
    guarded_free(expected, bytes);
}

static heddle_sequence_plan *try_size(const network *net, const heddle_plan_options *options) {
    heddle_shape shape = {(1 + draw(4)) % 3, net->channels[0], 1, 1, HEDDLE_NHWC};
    shape.height += draw(40);
    shape.width += draw(16);
    shape.layout = (heddle_layout)draw(2);
    heddle_plan_options plain = HEDDLE_PLAN_OPTIONS_INIT;
    plain.algorithm = "direct";
    plain.threads = 1;
    plain.reproducible = true;
    heddle_sequence_plan *tried = NULL, *twin = NULL;
    const heddle_status expected = heddle_sequence_plan_create(net->twin, &shape, &plain, &twin);
    const heddle_status status = heddle_sequence_plan_create(net->tried, &shape, options, &tried);
    if (status != HEDDLE_UNSUPPORTED || options->max_workspace_bytes == SIZE_MAX)
        check_status(status, expected, "", __FILE__, __LINE__);
    assert_true(heddle_sequence_packed_bytes(net->tried) <= options->max_packed_bytes);
    if (tried)
        compare(tried, twin);
    heddle_sequence_plan_free(twin);
    return tried;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    heddle_set_plan_cache_limit(0);
    draw_from(data, size);
    network net = {.channels = {1 + draw(24)}};
    assert_ok(heddle_sequence_create(&net.tried));
    assert_ok(heddle_sequence_create(&net.twin));
    assert_ok(heddle_sequence_add_input(net.tried, &net.last));
    assert_ok(heddle_sequence_add_input(net.twin, &net.last));
    for (int64_t layers = 1 + draw(LAYERS); layers > 0; layers--)
        add_layer(&net);
    const heddle_layout layout = (heddle_layout)draw(2);
    assert_ok(heddle_sequence_add_output(net.tried, net.last, layout));
    assert_ok(heddle_sequence_add_output(net.twin, net.last, layout));

    heddle_cpu cpu;
    heddle_plan_options options = draw_options(&cpu);
    cpu.isa = heddle_isa_available(cpu.isa) ? cpu.isa : HEDDLE_ISA_PORTABLE;
    options.threads = hd_min(cpu.threads, 8);
    options.algorithm = draw(2) ? heddle_conv_algorithm_name(HEDDLE_CONV_FORWARD, draw(32)) : NULL;
    size_t least = 0;
    if (heddle_sequence_least_packed_bytes(net.tried, &options, &least) == HEDDLE_OK) {
        options.max_packed_bytes = draw(2) ? least + least * (size_t)draw(16) / 2 : SIZE_MAX;
        heddle_sequence_plan *plans[SIZES];
        for (int i = 0; i < SIZES; i++)
            plans[i] = try_size(&net, &options);
        for (int i = 0; i < SIZES; i++)
            heddle_sequence_plan_free(plans[i]);
    }
    heddle_sequence_free(net.tried);
    heddle_sequence_free(net.twin);
    return 0;
}
