#include "check/trial/conv.h"

#include "check/reference/compare.h"
#include "check/reference/conv.h"
#include "common/fail.h"

#include <math.h>
#include <stdlib.h>

/* A sample has as many values as take about this many multiplications, but at least MIN_SAMPLE. */
#define SAMPLE_MULTIPLICATIONS 3e7

enum {
    MIN_SAMPLE = 256,
    MULTIPLICATIONS_PER_LOOKUP = 50, /* what finding a value's coordinates costs the reference */
};

/* ---- Tensors ---- */

static bool reads_addend(const heddle_conv_problem *p) {
    return heddle_post_ops_read_addend(p->post_ops, p->post_op_count);
}

int64_t conv_trial_bytes(const heddle_conv_problem *p) {
    const reference_conv_sizes sizes = reference_conv_measure(p);
    const int64_t addend = reads_addend(p) ? sizes.result : 0;
    return (sizes.x + sizes.y + sizes.weights + addend) * (int64_t)sizeof(float);
}

static float *add_random(tensor *t, int64_t count, uint64_t *state) {
    *t = tensor_create(DEVICE_CPU, HEDDLE_FLOAT32, count, 0, true);
    reference_fill((float *)t->host, count, state);
    return (float *)t->host;
}

conv_trial conv_trial_start(const heddle_conv_problem *p, const heddle_conv_plan *plan,
                            uint64_t seed) {
    const reference_conv_sizes sizes = reference_conv_measure(p);
    conv_trial t = {*p, plan, seed, .args = HEDDLE_CONV_ARGS_INIT};
    t.args.x = t.args.dx = add_random(&t.tensors[CONV_X], sizes.x, &seed);
    t.args.dy = t.args.y = add_random(&t.tensors[CONV_Y], sizes.y, &seed);
    t.args.weight = t.args.dweight = add_random(&t.tensors[CONV_WEIGHTS], sizes.weights, &seed);
    if (p->pass != HEDDLE_CONV_BACKWARD_DATA)
        t.args.bias = t.args.dbias = add_random(&t.tensors[CONV_BIAS], sizes.bias, &seed);
    if (reads_addend(p))
        t.args.addend = add_random(&t.tensors[CONV_ADDEND], sizes.result, &seed);
    if (heddle_post_ops_read_slopes(p->post_ops, p->post_op_count))
        t.args.slopes = add_random(&t.tensors[CONV_SLOPES], sizes.bias, &seed);
    if (p->packed_weights && p->pass != HEDDLE_CONV_BACKWARD_WEIGHTS)
        require(heddle_conv_pack(plan, t.args.weight, NULL, &t.packed));
    t.args.packed = t.packed;
    return t;
}

void conv_trial_free(conv_trial *t) {
    tensors_free(t->tensors, CONV_TENSORS);
    heddle_conv_packed_free(t->packed);
}

heddle_status conv_trial_run(void *argument) {
    const conv_trial *t = argument;
    return heddle_conv_run(t->plan, &t->args, NULL);
}

/* ---- Checking ---- */

double conv_multiplications(const heddle_conv_problem *p) {
    const reference_conv_sizes sizes = reference_conv_measure(p);
    const int64_t pixels = sizes.y / p->out_channels;
    return (double)pixels * (double)sizes.weights;
}

int64_t conv_sample_size(const heddle_conv_problem *p) {
    const double values = (double)reference_conv_measure(p).result;
    const double cost = conv_multiplications(p) / fmax(values, 1) + MULTIPLICATIONS_PER_LOOKUP;
    return (int64_t)fmin(fmax(SAMPLE_MULTIPLICATIONS / cost, MIN_SAMPLE), values);
}

/* The error of a sample: one value at random from each of as many equal stretches of the result. */
static double sample_error(const conv_trial *t, const tensor *output, int64_t count) {
    float *actual = allocated(calloc((size_t)count + 1, sizeof *actual));
    double *expected = allocated(calloc((size_t)count + 1, sizeof *expected));
    double squares = 0;
#pragma omp parallel for num_threads(heddle_get_num_threads()) reduction(+ : squares)
    for (int64_t i = 0; i < count; i++) {
        const heddle_range stretch = heddle_split_evenly(output->count, count, i);
        uint64_t state = t->seed + (uint64_t)i;
        const int64_t index = stretch.first + reference_below(&state, stretch.count);
        const reference_sum sum = reference_conv_sum_at(&t->problem, &t->args, index);
        actual[i] = ((const float *)output->host)[index];
        expected[i] = sum.value;
        squares += sum.squares + sum.added * sum.added;
    }
    const double error = reference_error_of_sums(actual, expected, count, squares);
    free(actual);
    free(expected);
    return error;
}

static double dbias_error(const conv_trial *t) {
    const int64_t count = t->problem.out_channels;
    double *expected = allocated(calloc((size_t)count, sizeof *expected));
    const double squares = reference_conv_dbias(&t->problem, t->args.dy, expected);
    const double error = reference_error_of_sums(t->args.dbias, expected, count, squares);
    free(expected);
    return error;
}

double conv_trial_check(conv_trial *t, int64_t compared) {
    const tensor *output = &t->tensors[(int[]){CONV_Y, CONV_X, CONV_WEIGHTS}[t->problem.pass]];
    float *result = (float *)output->host;
    for (int64_t i = 0; i < output->count; i++)
        result[i] = NAN;
    require(conv_trial_run(t));
    for (int64_t i = 0; i < output->count; i++)
        if (!isfinite(result[i]))
            return INFINITY;
    if (!tensor_download(output))
        return INFINITY;
    return fmax(sample_error(t, output, compared),
                t->problem.pass == HEDDLE_CONV_BACKWARD_WEIGHTS ? dbias_error(t) : 0);
}
