#include "support/samples.h"

#include "base/memory.h"
#include "saved/problem.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DENSE " batch=2 channels=20:36 size=13x11 kernel=3x3 padding=1:1x1:1"
#define NARROW " batch=2 channels=44:44 size=21x19 kernel=3x3 padding=1:1x1:1"
#define VOLUME " channels=8:16 size=3x7x6 kernel=3x3x3 padding=1:1x1:1x1:1"
#define PLANES " shape=6x21x401"

const char *const samples[] = {
    "conv layout=nhwc packed=yes post_ops=sum,relu" DENSE,
    "conv layout=nchw" DENSE,
    "conv layout=nhwc pass=backward-data" DENSE,
    "conv layout=nchw pass=backward-data stride=2x2" DENSE,
    "conv layout=nhwc pass=backward-weights" DENSE,
    "conv layout=nchw pass=backward-weights" DENSE,
    "conv layout=nhwc channels=70:50 size=17x15",
    "conv layout=nhwc channels=70:3 size=31x29 kernel=2x2",
    "conv layout=nhwc groups=44" NARROW,
    "conv layout=nchw groups=11" NARROW,
    "conv layout=nhwc groups=44 pass=backward-data stride=2x2" NARROW,
    "conv layout=nchw groups=44 pass=backward-weights" NARROW,
    "conv layout=nhwc groups=11 pass=backward-weights" NARROW,
    "conv layout=nhwc post_ops=sum,relu" VOLUME,
    "conv layout=nchw pass=backward-weights batch=8" VOLUME,
    "conv layout=nhwc channels=16:16 size=13x11 kernel=3x6 dilation=4x1 padding=4:4x3:2",
    "conv layout=nchw dtype=bfloat16 packed=yes post_ops=sum,relu" DENSE,
    "conv layout=nhwc dtype=float16 pass=backward-weights" DENSE,
    "batch-norm pass=training relu=yes" PLANES,
    "batch-norm pass=training relu=yes layout=nhwc" PLANES,
    "batch-norm pass=training relu=yes dtype=float16 shape=9x2x5001",
    "batch-norm pass=inference dtype=bfloat16" PLANES,
    "batch-norm pass=backward relu=yes" PLANES,
    "batch-norm pass=backward layout=nhwc" PLANES,
    "batch-norm pass=backward-frozen" PLANES,
    "batch-norm pass=moments" PLANES,
    "batch-norm pass=merge" PLANES,
    "batch-norm pass=apply" PLANES,
    "batch-norm pass=backward-sums" PLANES,
    "batch-norm pass=backward-apply" PLANES,
    "batch-norm pass=fold shape=1x61x901",
    "group-norm groups=7 post_ops=silu" PLANES,
    "group-norm groups=3 layout=nhwc shape=1x21x2406",
    "group-norm groups=21 pass=backward post_ops=gelu" PLANES,
    "rows operation=softmax shape=131x397x1",
    "rows operation=log-softmax shape=1x70001x1",
    "rows operation=log-softmax pass=backward shape=3x61x301",
    "rows operation=layer-norm shape=2x30001x1",
    "rows operation=layer-norm pass=backward shape=131x397x1",
    "rows operation=rms-norm pass=backward shape=2x25001x1",
    "bitpack shape=1001x197 threshold=per-column",
    "bitpack shape=1x700001 pass=unpack",
    "sequence",
    NULL,
};

const char *sample_named(const char *start) {
    const char *const *sample = samples;
    while (*sample && strncmp(*sample, start, strlen(start)) != 0)
        sample++;
    assert_non_null(*sample);
    return *sample;
}

/* ---- Inputs ---- */

static uint16_t pattern[sizeof((sample_tensors *)0)->bytes / sizeof(uint16_t)];

/* With 0x3C in each second byte, every floating-point type reads small positive numbers. */
__attribute__((constructor)) static void draw_pattern(void) {
    for (uint32_t i = 0; i < HD_COUNT(pattern); i++)
        pattern[i] = (uint16_t)(0x3C00 | (i * i * UINT32_C(0x9E3779B9)) >> 24);
}

/* ---- The sequence ---- */

enum {
    CHANNELS = 12,
    HEIGHT = 60,
    WIDTH = 26,
    IMAGE_BYTES = sizeof(float) * CHANNELS * HEIGHT * WIDTH,
};

/* On `*value`, which becomes its result. */
static heddle_status add_layer(heddle_sequence *sequence, heddle_layer_kind kind, int64_t kernel,
                               int64_t groups, heddle_value *value) {
    heddle_layer layer = HEDDLE_LAYER_INIT;
    layer.kind = kind;
    layer.source = *value;
    layer.parts = (const heddle_value[]){*value, *value - 2};
    layer.part_count = 2;
    layer.in_channels = layer.out_channels = CHANNELS;
    layer.groups = groups;
    layer.height = layer.width = (heddle_window){kernel, 1, 1, kernel / 2, kernel / 2};
    if (kind == HEDDLE_LAYER_CONV || kind == HEDDLE_LAYER_POINTWISE)
        layer.weight = layer.scale = (const float *)pattern;
    return heddle_sequence_add_layer(sequence, &layer, value);
}

/* On `*value` and a second operand, unless that is none. */
static heddle_status add_node(heddle_sequence *sequence, heddle_node node, heddle_node_kind kind,
                              heddle_value other, heddle_value *value) {
    node.kind = kind;
    node.name = "sample";
    node.operands = (const heddle_value[]){*value, other, other};
    node.operand_count = other == HEDDLE_NO_VALUE ? 1 : kind == HEDDLE_NODE_ATTENTION ? 3 : 2;
    return heddle_sequence_add_node(sequence, &node, value);
}

static heddle_status add_constant(heddle_sequence *sequence, heddle_dtype dtype, int rank,
                                  const int64_t *sizes, const void *data, heddle_value *value) {
    const heddle_tensor tensor = heddle_dense_tensor(dtype, rank, sizes, data);
    return heddle_sequence_add_constant(sequence, &tensor, value);
}

/* A node of each family of steps. Together they keep the image's sizes. */
static heddle_status add_nodes(heddle_sequence *sequence, heddle_value *value) {
    heddle_value amounts = 0, sizes = 0, matrix = 0;
    HD_TRY(
        add_constant(sequence, HEDDLE_INT64, 1, (int64_t[]){4}, (int64_t[]){1, 2, 3, 4}, &amounts));
    HD_TRY(add_constant(sequence, HEDDLE_INT64, 1, (int64_t[]){2}, (int64_t[]){HEIGHT, WIDTH},
                        &sizes));
    HD_TRY(add_constant(sequence, HEDDLE_FLOAT32, 2, (int64_t[]){WIDTH, WIDTH}, pattern, &matrix));
    heddle_node node = HEDDLE_NODE_INIT;
    node.axis = -1;
    node.axes[node.axis_count++] = 2;
    node.axes[node.axis_count++] = 3;
    node.keep_axes = true;
    node.epsilon = 1;
    const heddle_value image = *value, none = HEDDLE_NO_VALUE;
    HD_TRY(add_node(sequence, node, HEDDLE_NODE_REDUCE_MEAN, none, value));
    HD_TRY(add_node(sequence, node, HEDDLE_NODE_ADD, image, value));
    HD_TRY(add_node(sequence, node, HEDDLE_NODE_PAD, amounts, value));
    HD_TRY(add_node(sequence, node, HEDDLE_NODE_RESIZE, sizes, value));
    HD_TRY(add_node(sequence, node, HEDDLE_NODE_GROUP_NORM, none, value));
    HD_TRY(add_node(sequence, node, HEDDLE_NODE_ATTENTION, image, value));
    HD_TRY(add_node(sequence, node, HEDDLE_NODE_MATMUL, matrix, value));
    HD_TRY(add_node(sequence, node, HEDDLE_NODE_RMS_NORM, none, value));
    return add_node(sequence, node, HEDDLE_NODE_ADD, image, value);
}

/* On a cramped machine the first two layers are a chain. */
static heddle_status build_sequence(heddle_sequence **sequence) {
    heddle_value value = HEDDLE_NO_VALUE;
    HD_TRY(heddle_sequence_create(sequence));
    HD_TRY(heddle_sequence_add_input(*sequence, &value));
    HD_TRY(add_layer(*sequence, HEDDLE_LAYER_CONV, 1, 1, &value));
    HD_TRY(add_layer(*sequence, HEDDLE_LAYER_CONV, 3, CHANNELS, &value));
    HD_TRY(add_layer(*sequence, HEDDLE_LAYER_CONV, 3, 1, &value));
    HD_TRY(add_nodes(*sequence, &value));
    HD_TRY(add_layer(*sequence, HEDDLE_LAYER_POINTWISE, 1, 1, &value));
    HD_TRY(add_layer(*sequence, HEDDLE_LAYER_MAX_POOL, 3, 1, &value));
    HD_TRY(add_layer(*sequence, HEDDLE_LAYER_CONCAT, 1, 1, &value));
    return heddle_sequence_add_output(*sequence, value, HEDDLE_NCHW);
}

heddle_status sample_plan_sequence(heddle_sequence *sequence, const heddle_plan_options *options,
                                   heddle_sequence_plan **plan) {
    const heddle_shape image = {1, CHANNELS, HEIGHT, WIDTH, HEDDLE_NCHW};
    return heddle_sequence_plan_create(sequence, &image, options, plan);
}

/* ---- Plans ---- */

static bool is_of(const hd_operation *operation, const char *name) {
    return strcmp(operation->name, name) == 0;
}

heddle_status sample_plan_create(const char *sample, const heddle_plan_options *options,
                                 sample_plan *plan) {
    *plan = (sample_plan){0};
    if (strcmp(sample, "sequence") == 0) {
        HD_TRY(build_sequence(&plan->sequence));
        return sample_plan_sequence(plan->sequence, options, &plan->sequence_plan);
    }
    const hd_words words = hd_words_of(sample, strlen(sample));
    const hd_operation *operation = NULL;
    hd_any_request problem;
    HD_TRY(hd_read_problem(&words, &operation, &problem));
    return hd_plan_create(operation, &problem, options, (void *)&plan->plan);
}

void sample_plan_free(sample_plan *plan) {
    hd_plan_release(plan->plan);
    heddle_sequence_plan_free(plan->sequence_plan);
    heddle_sequence_free(plan->sequence);
}

static const hd_plan *base_of(const sample_plan *plan) {
    return plan->plan ? plan->plan : (const hd_plan *)plan->sequence_plan;
}

size_t sample_workspace_bytes(const sample_plan *plan) {
    return hd_plan_workspace_bytes(base_of(plan));
}

heddle_status sample_explain(const sample_plan *plan, heddle_explanation **explanation) {
    return hd_plan_explain(base_of(plan), explanation);
}

typedef struct {
    sample_visitor *visit;
    void *visitor;
    int offers[HD_MAX_SOLVERS]; /* so far, by solver */
} tour;

static void visit_some(void *visitor, const hd_plan *candidate) {
    tour *t = visitor;
    const hd_solvers solvers = candidate->operation->solvers(candidate);
    const int number = t->offers[hd_chosen(candidate)->solver - solvers.first]++;
    if (number == 0 || number == 1 || number == 6)
        t->visit(t->visitor, &(sample_plan){.plan = (hd_plan *)candidate});
}

void sample_visit_candidates(const sample_plan *plan, sample_visitor *visit, void *visitor) {
    tour t = {visit, visitor, {0}};
    visit(visitor, plan);
    if (plan->plan)
        assert_ok(hd_visit_candidates(plan->plan, visit_some, &t));
}

/* ---- Runs ---- */

static hd_trial lay_out(const hd_plan *plan, sample_tensors *tensors) {
    int64_t bytes[HD_MAX_TENSORS] = {0}, end = 0;
    if (plan)
        plan->operation->size_tensors(plan, bytes);
    else
        bytes[0] = IMAGE_BYTES, bytes[1] = 2 * bytes[0];
    hd_trial trial = {.context = HEDDLE_CONTEXT_INIT};
    for (int i = 0; i < HD_MAX_TENSORS; i++) {
        tensors->starts[i] = (size_t)hd_reserve(&end, bytes[i], 1);
        trial.tensors[i] = bytes[i] ? tensors->bytes + tensors->starts[i] : NULL;
    }
    if ((size_t)end > sizeof pattern)
        abort();
    tensors->starts[HD_MAX_TENSORS] = (size_t)end;
    tensors->rounds = !plan || is_of(plan->operation, "conv") || is_of(plan->operation, "rows");
    memcpy(tensors->bytes, pattern, (size_t)end);
    return trial;
}

heddle_status sample_run(const sample_plan *plan, const heddle_context *context,
                         sample_tensors *tensors) {
    hd_trial trial = lay_out(plan->plan, tensors);
    if (!plan->plan)
        return heddle_sequence_run(plan->sequence_plan, (const float *[]){trial.tensors[0]},
                                   (float *[]){trial.tensors[1]}, context);
    const hd_operation *operation = plan->plan->operation;
    if (context)
        trial.context = *context;
    if (operation->prepare)
        HD_TRY(operation->prepare(plan->plan, &trial));
    const heddle_status status = operation->run(plan->plan, &trial);
    free(trial.prepared);
    return status;
}

__attribute__((no_sanitize("thread"))) /* for speed */
static bool
are_near(const float *actual, const float *expected, size_t count) {
    float difference = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        difference += fabsf(actual[i] - expected[i]);
        size += fabsf(expected[i]);
    }
    return difference <= 1e-4F * size;
}

bool sample_agrees(const sample_tensors *actual, const sample_tensors *expected) {
    for (int i = 0; i < HD_MAX_TENSORS; i++) {
        const size_t start = expected->starts[i], bytes = expected->starts[i + 1] - start;
        const void *ours = actual->bytes + start, *theirs = expected->bytes + start;
        if (memcmp(ours, theirs, bytes) != 0 &&
            !(expected->rounds && are_near(ours, theirs, bytes / sizeof(float))))
            return false;
    }
    return true;
}

heddle_plan_options cramped_options(void) {
    static _Thread_local heddle_cpu cpu = HEDDLE_CPU_INIT;
    heddle_cpu_probe(&cpu);
    cpu.cores = cpu.threads = 4;
    cpu.l1 = (heddle_cache){4 << 10, 64, 1, 0};
    cpu.l2 = (heddle_cache){16 << 10, 64, 1, 0};
    cpu.l3 = (heddle_cache){128 << 10, 64, 4, 0};
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.cpu = &cpu;
    return options;
}

const sample_tensors *sample_result(const char *sample) {
    static sample_tensors results[HD_COUNT(samples)];
    sample_tensors *result = results;
    while (samples[result - results] != sample)
        result++;
    if (!result->starts[HD_MAX_TENSORS]) {
        heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
        options.threads = 1;
        sample_plan plan;
        assert_ok(sample_plan_create(sample, &options, &plan));
        assert_ok(sample_run(&plan, NULL, result));
        assert_memory_not_equal(result->bytes, pattern, result->starts[HD_MAX_TENSORS]);
        sample_plan_free(&plan);
    }
    return result;
}

bool sample_is_right(const char *sample, const heddle_plan_options *options,
                     const heddle_context *context, sample_tensors *tensors) {
    sample_plan plan;
    const bool ran = sample_plan_create(sample, options, &plan) == HEDDLE_OK &&
                     sample_run(&plan, context, tensors) == HEDDLE_OK;
    sample_plan_free(&plan);
    return ran && sample_agrees(tensors, sample_result(sample));
}
