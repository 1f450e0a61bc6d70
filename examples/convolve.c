/* A 3x3 convolution with a fused ReLU: describe, plan, pack, run, free. */
#include <heddle/heddle.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    CHANNELS = 64,
    SIZE = 56
};

static float x[SIZE * SIZE * CHANNELS], y[SIZE * SIZE * CHANNELS];
static float weights[CHANNELS * CHANNELS * 3 * 3];

static void check(heddle_status status) {
    if (status != HEDDLE_OK) {
        fprintf(stderr, "%s\n", heddle_error_message());
        exit(EXIT_FAILURE);
    }
}

int main(void) {
    for (size_t i = 0; i < sizeof x / sizeof *x; i++)
        x[i] = 1;
    for (size_t i = 0; i < sizeof weights / sizeof *weights; i++)
        weights[i] = 0.5f;

    heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT;
    problem.layout = HEDDLE_NHWC;
    problem.packed_weights = true;
    problem.in_channels = problem.out_channels = CHANNELS;
    problem.height = problem.width = (heddle_conv_axis){
        .input = SIZE, .kernel = 3, .stride = 1, .dilation = 1, .pad_before = 1, .pad_after = 1};
    problem.post_ops[problem.post_op_count++] = (heddle_post_op)HEDDLE_POST_RELU_INIT;

    heddle_conv_plan *plan = NULL;
    heddle_conv_packed *packed = NULL;
    check(heddle_conv_plan_create(&problem, NULL, &plan));
    check(heddle_conv_pack(plan, weights, NULL, &packed));

    heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
    args.x = x;
    args.packed = packed;
    args.y = y;
    check(heddle_conv_run(plan, &args, NULL));
    printf("%s gives %.1f in the corner\n", heddle_conv_plan_algorithm(plan), y[0]);

    heddle_conv_packed_free(packed);
    heddle_conv_plan_free(plan);
    return EXIT_SUCCESS;
}
