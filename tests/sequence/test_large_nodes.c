/* Products, attention and norms at sizes that take several blocks and threads, which the random
 * graphs are too small for, and with the values that are hard for them. */
#include "check/reference/node.h"
#include "check/reference/post_ops.h"
#include "devices/device.h"
#include "support/guarded.h"

#include <math.h>

enum {
    MOST_OPERANDS = 4
};

/* One node on inputs, and perhaps a SiLU after it. */
typedef struct {
    heddle_node node;
    bool activated;
    int count;
    heddle_tensor inputs[MOST_OPERANDS];
    size_t bytes[MOST_OPERANDS];
    reference_tensor exact[MOST_OPERANDS];
} single;

static single single_of(heddle_node_kind kind) {
    single s = {HEDDLE_NODE_INIT, .count = 0};
    s.node.kind = kind;
    return s;
}

/* `order` lists the axes from the outermost, as in "021". Each row is followed by `gap` NaNs. */
static double *add_input(single *s, const char *order, const int64_t *sizes, int64_t gap,
                         heddle_dtype dtype) {
    const int rank = (int)strlen(order);
    heddle_tensor *t = &s->inputs[s->count];
    *t = heddle_dense_tensor(dtype, rank, sizes, NULL);
    int64_t stride = 1;
    for (int i = rank - 1; i >= 0; i--) {
        t->strides[order[i] - '0'] = stride;
        stride = stride * sizes[order[i] - '0'] + (i == rank - 1 ? gap : 0);
    }
    s->bytes[s->count] = (size_t)(stride - gap) * heddle_dtype_bytes(dtype);
    reference_tensor *exact = &s->exact[s->count++];
    *exact = (reference_tensor){dtype, .rank = rank};
    memcpy(exact->sizes, t->sizes, sizeof exact->sizes);
    exact->data = malloc((size_t)reference_elements(exact) * sizeof(double));
    for (int64_t i = 0; i < reference_elements(exact); i++)
        exact->data[i] = dtype == HEDDLE_BOOL ? pick(4) > 0 : (double)(pick(512) - 256) / 128;
    return exact->data;
}

#define INPUT(s, order, gap, ...) add_input(s, order, (int64_t[]){__VA_ARGS__}, gap, HEDDLE_FLOAT32)

static int64_t offset_of(const heddle_tensor *t, const int64_t *index) {
    int64_t offset = 0;
    for (int axis = 0; axis < t->rank; axis++)
        offset += index[axis] * t->strides[axis];
    return offset;
}

static void *placed(const single *s, int input) {
    const heddle_tensor *t = &s->inputs[input];
    const reference_tensor *exact = &s->exact[input];
    void *data = guarded_allocate(s->bytes[input], pick(2));
    int64_t index[HEDDLE_MAX_AXES] = {0};
    for (int64_t i = 0; i < reference_elements(exact); i++, reference_advance(exact, index)) {
        if (t->dtype == HEDDLE_BOOL)
            ((bool *)data)[offset_of(t, index)] = exact->data[i] != 0;
        else
            ((float *)data)[offset_of(t, index)] = (float)exact->data[i];
    }
    return data;
}

static const heddle_post_op silu = HEDDLE_POST_OP_INIT(HEDDLE_POST_SILU);

static heddle_sequence *sequence_of(const single *s) {
    heddle_sequence *sequence = NULL;
    heddle_value operands[MOST_OPERANDS], result = HEDDLE_NO_VALUE;
    assert_ok(heddle_sequence_create(&sequence));
    for (int i = 0; i < s->count; i++)
        assert_ok(heddle_sequence_add_input(sequence, &operands[i]));
    heddle_node node = s->node;
    node.operands = operands;
    node.operand_count = s->count;
    assert_ok(heddle_sequence_add_node(sequence, &node, &result));
    if (s->activated) {
        operands[0] = result;
        node.kind = HEDDLE_NODE_ACTIVATION;
        node.activation = silu;
        node.operand_count = 1;
        assert_ok(heddle_sequence_add_node(sequence, &node, &result));
    }
    assert_ok(heddle_sequence_add_output_in_order(sequence, result, NULL, 0));
    return sequence;
}

static reference_tensor expected_of(single *s) {
    const reference_tensor *operands[] = {&s->exact[0], &s->exact[1], &s->exact[2], &s->exact[3]};
    reference_tensor expected;
    s->node.operand_count = s->count;
    assert_int_equal(reference_node(&s->node, operands, 1 << 22, &expected), REFERENCE_DONE);
    for (int64_t i = 0; i < reference_elements(&expected); i++)
        expected.data[i] = reference_post_ops(&silu, s->activated, expected.data[i], 0, 0).value;
    return expected;
}

/* Runs it on one of the machines, and gives the result's strides. It must take a single step. */
static heddle_tensor run(const single *s, heddle_sequence *sequence, const void *const *inputs,
                         const reference_tensor *expected, heddle_plan_options options) {
    heddle_sequence_plan *plan = NULL;
    assert_ok(heddle_sequence_plan_tensors(sequence, s->inputs, &options, NULL, &plan));
    assert_null(heddle_sequence_plan_step(plan, 1));
    heddle_tensor output;
    assert_ok(heddle_sequence_plan_output(plan, 0, &output));
    const int64_t count = reference_elements(expected);
    const size_t bytes = (size_t)count * sizeof(float);
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.workspace_bytes = heddle_sequence_plan_workspace_bytes(plan);
    context.workspace = guarded_allocate(context.workspace_bytes, true);
    float *result = guarded_allocate(bytes, true), *in_order = malloc(bytes);
    assert_ok(heddle_sequence_run_tensors(plan, inputs, (void *[]){result}, &context));

    int64_t index[HEDDLE_MAX_AXES] = {0};
    for (int64_t i = 0; i < count; i++, reference_advance(expected, index))
        in_order[i] = result[offset_of(&output, index)];
    const double error = reference_error(in_order, expected->data, count);
    /* A row is summed in float32, so with narrow vectors a very long one loses a little more. */
    const double usual = expected->sizes[expected->rank - 1] > 100000 ? 1e-5 : 3e-6;
    if (!(error <= (options.arithmetic == HEDDLE_ARITHMETIC_BFLOAT16 ? 4e-3 : usual)))
        fail_msg("%s is off by %g", heddle_node_kind_name(s->node.kind), error);
    free(in_order);
    guarded_free(result, bytes);
    guarded_free(context.workspace, context.workspace_bytes);
    heddle_sequence_plan_free(plan);
    return output;
}

static heddle_tensor check(single *s) {
    const reference_tensor expected = expected_of(s);
    heddle_sequence *sequence = sequence_of(s);
    const void *inputs[MOST_OPERANDS];
    for (int i = 0; i < s->count; i++)
        inputs[i] = placed(s, i);
    for (int turn = thinning(); turn < 3; turn++)
        run(s, sequence, inputs, &expected, pick_options());
    const heddle_cpu widest = cpu_with(HEDDLE_ISA_AVX512);
    if (widest.features &&
        (s->node.kind == HEDDLE_NODE_MATMUL || s->node.kind == HEDDLE_NODE_ATTENTION)) {
        heddle_plan_options options = pick_options();
        options.cpu = &widest;
        run(s, sequence, inputs, &expected, options);
        options.arithmetic = HEDDLE_ARITHMETIC_BFLOAT16;
        run(s, sequence, inputs, &expected, options);
    }
    const heddle_tensor output = run(s, sequence, inputs, &expected, pick_options());
    for (int i = 0; i < s->count; i++) {
        guarded_free((void *)inputs[i], s->bytes[i]);
        free(s->exact[i].data);
    }
    free(expected.data);
    heddle_sequence_free(sequence);
    return output;
}

/* ---- Products ---- */

static const char *any_order(void) {
    return (const char *[]){"012", "021", "102", "201"}[pick(4)];
}

TEST(products_in_several_blocks_and_any_order) {
    static const int64_t shapes[][3] = {{250, 131, 70}, {3, 300, 531}, {270, 20, 288},
                                        {300, 1200, 1}, {2, 1100, 37}, {1, 200, 300},
                                        {45, 1, 33}};
    for (size_t i = 0; i < 4 * HD_COUNT(shapes); i += (size_t)thinning()) {
        const int64_t *shape = shapes[i / 4];
        single s = single_of(HEDDLE_NODE_MATMUL);
        s.activated = pick(2);
        INPUT(&s, any_order(), pick(2), 1 + pick(2), shape[0], shape[1]);
        INPUT(&s, any_order(), pick(2), 1 + pick(2), shape[1], shape[2]);
        check(&s);
    }
}

/* ---- Attention ---- */

typedef struct {
    int64_t heads, key_heads, queries, keys, depth, channels;
} attention_sizes;

static single attention_of(attention_sizes a, const char *order) {
    single s = single_of(HEDDLE_NODE_ATTENTION);
    INPUT(&s, order ? order : any_order(), pick(3), a.heads, a.queries, a.depth);
    INPUT(&s, order ? order : any_order(), pick(3), a.key_heads, a.keys, a.depth);
    INPUT(&s, order ? order : any_order(), pick(3), a.key_heads, a.keys, a.channels);
    return s;
}

TEST(attention_in_several_blocks_with_any_mask) {
    static const attention_sizes shapes[] = {{4, 2, 49, 49, 32, 32}, {1, 1, 60, 1100, 8, 19},
                                             {1, 1, 800, 530, 3, 4}, {1, 1, 7, 300, 270, 300},
                                             {3, 1, 2, 700, 17, 1},  {2, 2, 1, 90, 40, 40},
                                             {1, 1, 70, 530, 33, 36}};
    for (size_t i = 0; i < 6 * HD_COUNT(shapes); i += (size_t)thinning()) {
        const attention_sizes a = shapes[i / 6];
        single s = attention_of(a, NULL);
        s.node.causal = i % 2;
        s.node.scale = pick(2) ? 0 : -0.1F;
        const int64_t mask[] = {pick(2) ? a.heads : 1, pick(3) ? a.queries : 1,
                                pick(5) ? a.keys : 1};
        if (i % 3)
            add_input(&s, any_order(), mask, 0, i % 3 == 1 ? HEDDLE_BOOL : HEDDLE_FLOAT32);
        check(&s);
    }
}

/* Each row of the mask is a case of its own, and the keys take three blocks. */
TEST(attention_with_empty_rows_nan_and_infinities) {
    const int64_t keys = 1100;
    for (int zeros = 0; zeros < 2; zeros++) {
        single s = attention_of((attention_sizes){1, 1, 8, keys, 4, 20}, NULL);
        s.node.empty_rows_are_zero = zeros;
        double *mask = INPUT(&s, "01", 0, 8, keys);
        for (int64_t key = 0; key < keys; key++) {
            mask[key] = -INFINITY;
            mask[keys + key] = key < keys - 1 ? -INFINITY : 0;
            mask[2 * keys + key] = key ? -INFINITY : 0;
            mask[3 * keys + key] = key < 900 ? -0x1.fffffep127 : 0;
        }
        mask[4 * keys + 5] = NAN;
        mask[5 * keys + 600] = INFINITY;
        mask[6 * keys + 1000] = 1e30F;
        check(&s);
    }
}

TEST(attention_leaves_its_heads_ready_to_be_joined) {
    single s = attention_of((attention_sizes){3, 3, 10, 12, 8, 5}, "102");
    const heddle_tensor output = check(&s);
    assert_memory_equal(output.strides, ((int64_t[]){5, 15, 1}), 3 * sizeof(int64_t));
}

/* ---- Norms ---- */

TEST(softmax_along_each_axis_of_each_order) {
    for (int i = 0; i < 12; i += thinning()) {
        single s = single_of(pick(2) ? HEDDLE_NODE_SOFTMAX : HEDDLE_NODE_LOG_SOFTMAX);
        s.node.axis = i % 3;
        s.activated = pick(2);
        INPUT(&s, any_order(), 0, 5, 16, 700);
        check(&s);
    }
}

TEST(norms_of_short_and_of_split_rows) {
    for (int i = 0; i < 8; i++) {
        single s = single_of(i % 2 ? HEDDLE_NODE_LAYER_NORM : HEDDLE_NODE_RMS_NORM);
        const int64_t width = i < 6 ? 96 : 270000;
        s.node.axis = -1;
        s.activated = pick(2);
        INPUT(&s, "102", 0, i < 6 ? 7 : 1, i < 6 ? 90 : 1, width);
        for (int parameter = 0; parameter < i / 2 % 3; parameter++)
            INPUT(&s, "0", 0, width);
        check(&s);
    }
}

TEST(group_norm_reads_some_channels_of_a_wider_image) {
    for (int i = 0; i < 6; i++) {
        single s = single_of(i % 2 ? HEDDLE_NODE_GROUP_NORM : HEDDLE_NODE_INSTANCE_NORM);
        s.node.groups = 7;
        s.activated = i % 3;
        INPUT(&s, "021", 9, 1 + pick(2), 70, 333);
        INPUT(&s, "0", 0, 70);
        check(&s);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_in_several_blocks_and_any_order),
        cmocka_unit_test(attention_in_several_blocks_with_any_mask),
        cmocka_unit_test(attention_with_empty_rows_nan_and_infinities),
        cmocka_unit_test(attention_leaves_its_heads_ready_to_be_joined),
        cmocka_unit_test(softmax_along_each_axis_of_each_order),
        cmocka_unit_test(norms_of_short_and_of_split_rows),
        cmocka_unit_test(group_norm_reads_some_channels_of_a_wider_image),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
