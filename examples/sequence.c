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

static void check(heddle_status status) {
    if (status != HEDDLE_OK) {
        fprintf(stderr, "%s\n", heddle_error_message());
        exit(EXIT_FAILURE);
    }
}

/* A 3x3 convolution, plus `addend` if there is one, and a ReLU. */
static heddle_value convolve(heddle_sequence *sequence, heddle_value source, heddle_value addend) {
    heddle_layer layer = HEDDLE_LAYER_INIT;
    layer.source = source;
    layer.in_channels = layer.out_channels = CHANNELS;
    layer.height = layer.width =
        (heddle_window){.kernel = 3, .stride = 1, .dilation = 1, .pad_before = 1, .pad_after = 1};
    layer.weight = kernel;
    layer.addend = addend;
    if (addend != HEDDLE_NO_VALUE)
        layer.post_ops[layer.post_op_count++] = (heddle_post_op){HEDDLE_POST_SUM, .scale = 1};
    layer.post_ops[layer.post_op_count++] = (heddle_post_op){.kind = HEDDLE_POST_RELU};
    heddle_value result = HEDDLE_NO_VALUE;
    check(heddle_sequence_add_layer(sequence, &layer, &result));
    return result;
}

/* The mean of each channel, and a linear layer. */
static heddle_value classify(heddle_sequence *sequence, heddle_value source) {
    heddle_layer mean = HEDDLE_LAYER_INIT, linear = HEDDLE_LAYER_INIT;
    mean.kind = HEDDLE_LAYER_ADAPTIVE_AVERAGE_POOL;
    mean.source = source;
    check(heddle_sequence_add_layer(sequence, &mean, &linear.source));
    linear.in_channels = CHANNELS;
    linear.out_channels = CLASSES;
    linear.weight = matrix;
    heddle_value result = HEDDLE_NO_VALUE;
    check(heddle_sequence_add_layer(sequence, &linear, &result));
    return result;
}

int main(void) {
    for (size_t i = 0; i < sizeof x / sizeof *x; i++)
        x[i] = 1;
    for (size_t i = 0; i < sizeof matrix / sizeof *matrix; i++)
        matrix[i] = 0.5f;
    for (size_t channel = 0; channel < CHANNELS; channel++)
        kernel[(channel * CHANNELS + channel) * 9 + 4] = 2; /* doubles its source */

    heddle_sequence *sequence = NULL;
    heddle_value input = HEDDLE_NO_VALUE;
    check(heddle_sequence_create(&sequence));
    check(heddle_sequence_add_input(sequence, &input));
    const heddle_value block =
        convolve(sequence, convolve(sequence, input, HEDDLE_NO_VALUE), input);
    check(heddle_sequence_add_output(sequence, classify(sequence, block), HEDDLE_NCHW));

    const heddle_shape shape = {1, CHANNELS, SIZE, SIZE, HEDDLE_NCHW};
    heddle_sequence_plan *plan = NULL;
    check(heddle_sequence_plan_create(sequence, &shape, NULL, &plan));
    check(heddle_sequence_run(plan, (const float *[]){x}, (float *[]){logits}, NULL));
    printf("The first logit is %.1f. The block ends in %s, and the workspace has %zu bytes.\n",
           logits[0], heddle_conv_plan_algorithm(heddle_sequence_plan_conv(plan, block)),
           heddle_sequence_plan_workspace_bytes(plan));

    heddle_sequence_plan_free(plan);
    heddle_sequence_free(sequence);
    return EXIT_SUCCESS;
}
