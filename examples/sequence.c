/* A residual block and a classifier's head as one call: describe, plan, run, free. */
#include <heddle/heddle.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    CHANNELS = 32,
    SIZE = 28,
    CLASSES = 10
};

static float x[CHANNELS * SIZE * SIZE], logits[CLASSES];
static float kernel[CHANNELS * CHANNELS * 3 * 3], matrix[CLASSES * CHANNELS];
static heddle_sequence *sequence;

static void check(heddle_status status) {
    if (status != HEDDLE_OK) {
        fprintf(stderr, "%s\n", heddle_error_message());
        exit(EXIT_FAILURE);
    }
}

static heddle_value constant(int rank, const int64_t *sizes, const float *data) {
    const heddle_tensor tensor = heddle_dense_tensor(HEDDLE_FLOAT32, rank, sizes, data);
    heddle_value value = HEDDLE_NO_VALUE;
    check(heddle_sequence_add_constant(sequence, &tensor, &value));
    return value;
}

/* `node` has the settings. */
static heddle_value apply(heddle_node_kind kind, heddle_node node, heddle_value a, heddle_value b) {
    node.kind = kind;
    node.operands = (const heddle_value[]){a, b};
    node.operand_count = b == HEDDLE_NO_VALUE ? 1 : 2;
    heddle_value result = HEDDLE_NO_VALUE;
    check(heddle_sequence_add_node(sequence, &node, &result));
    return result;
}

/* Each operation is a node of its own. The plan fuses them. */
static heddle_value residual_block(heddle_value source) {
    heddle_node node = HEDDLE_NODE_INIT;
    node.windows[0] = node.windows[1] =
        (heddle_window){.kernel = 3, .stride = 1, .dilation = 1, .pad_before = 1, .pad_after = 1};
    node.activation = (heddle_post_op)HEDDLE_POST_RELU_INIT;
    const heddle_value weight = constant(4, (const int64_t[]){CHANNELS, CHANNELS, 3, 3}, kernel);
    heddle_value y = apply(HEDDLE_NODE_CONV, node, source, weight);
    y = apply(HEDDLE_NODE_ACTIVATION, node, y, HEDDLE_NO_VALUE);
    y = apply(HEDDLE_NODE_CONV, node, y, weight);
    y = apply(HEDDLE_NODE_ADD, node, y, source);
    return apply(HEDDLE_NODE_ACTIVATION, node, y, HEDDLE_NO_VALUE);
}

/* The mean of each channel, and a linear layer. */
static heddle_value classify(heddle_value source) {
    heddle_node node = HEDDLE_NODE_INIT;
    node.axes[node.axis_count++] = 2;
    node.axes[node.axis_count++] = 3;
    const heddle_value means = apply(HEDDLE_NODE_REDUCE_MEAN, node, source, HEDDLE_NO_VALUE);
    return apply(HEDDLE_NODE_LINEAR, node, means,
                 constant(2, (const int64_t[]){CLASSES, CHANNELS}, matrix));
}

int main(void) {
    for (size_t i = 0; i < sizeof x / sizeof *x; i++)
        x[i] = 1;
    for (size_t i = 0; i < sizeof matrix / sizeof *matrix; i++)
        matrix[i] = 0.5f;
    for (size_t channel = 0; channel < CHANNELS; channel++)
        kernel[(channel * CHANNELS + channel) * 9 + 4] = 2; /* doubles its source */

    heddle_value input = HEDDLE_NO_VALUE;
    check(heddle_sequence_create(&sequence));
    check(heddle_sequence_add_input(sequence, &input));
    check(heddle_sequence_add_output(sequence, classify(residual_block(input)), HEDDLE_NCHW));

    const heddle_tensor image =
        heddle_dense_tensor(HEDDLE_FLOAT32, 4, (const int64_t[]){1, CHANNELS, SIZE, SIZE}, NULL);
    heddle_sequence_plan *plan = NULL;
    check(heddle_sequence_plan_tensors(sequence, &image, NULL, NULL, &plan));
    check(heddle_sequence_run_tensors(plan, (const void *[]){x}, (void *[]){logits}, NULL));
    printf("The first logit is %.1f. The steps are:\n", logits[0]);
    const heddle_step *step = NULL;
    for (int64_t i = 0; (step = heddle_sequence_plan_step(plan, i)); i++)
        printf("  %s, for the %s\n", step->algorithm, step->name);

    heddle_sequence_plan_free(plan);
    heddle_sequence_free(sequence);
    return EXIT_SUCCESS;
}
