#include "check/trial/conv.h"

#include "check/reference/compare.h"
#include "check/reference/conv.h"
#include "check/reference/values.h"
#include "common/fail.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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
    const size_t own = p->dtype == HEDDLE_FLOAT32 ? 0 : heddle_dtype_bytes(p->dtype);
    return (sizes.x + sizes.y + sizes.weights + addend) * (int64_t)(own + sizeof(float));
}

static const float *floats_of(const conv_trial *t, int role) {
    return (const float *)(t->floats[role].host ? t->floats : t->tensors)[role].host;
}

static void add_random(conv_trial *t, int role, int64_t count, uint64_t *state) {
    const heddle_dtype dtype = t->problem.dtype;
    const bool is_parameter = role == CONV_WEIGHTS || role == CONV_BIAS || role == CONV_SLOPES;
    tensor *own = &t->tensors[role], *wide = dtype == HEDDLE_FLOAT32 ? own : &t->floats[role];
    *own = tensor_create(t->device,
                         is_parameter && t->problem.float32_parameters ? HEDDLE_FLOAT32 : dtype,
                         count, 0, true);
    if (wide != own)
        *wide = tensor_create(DEVICE_CPU, HEDDLE_FLOAT32, count, 0, true);
    float *values = (float *)wide->host;
    reference_fill(values, count, state);
    for (int64_t i = 0; wide != own && i < count; i++) {
        reference_set(own->dtype, own->host, i, values[i]);
        values[i] = (float)reference_round(dtype, values[i]);
    }
    tensor_upload(own);
}

conv_trial conv_trial_start(const heddle_conv_problem *p, const heddle_conv_plan *plan, int device,
                            uint64_t seed) {
    const reference_conv_sizes sizes = reference_conv_measure(p);
    conv_trial t = {*p, plan, device, .seed = seed};
    add_random(&t, CONV_X, sizes.x, &seed);
    add_random(&t, CONV_Y, sizes.y, &seed);
    add_random(&t, CONV_WEIGHTS, sizes.weights, &seed);
    if (p->pass != HEDDLE_CONV_BACKWARD_DATA)
        add_random(&t, CONV_BIAS, sizes.bias, &seed);
    if (reads_addend(p))
        add_random(&t, CONV_ADDEND, sizes.result, &seed);
    if (heddle_post_ops_read_slopes(p->post_ops, p->post_op_count))
        add_random(&t, CONV_SLOPES, sizes.bias, &seed);
    if (device != DEVICE_CPU)
        t.tensors[CONV_WORKSPACE] = tensor_create(
            device, HEDDLE_UINT8, (int64_t)heddle_conv_plan_workspace_bytes(plan), 0, true);
    if (p->packed_weights && p->pass != HEDDLE_CONV_BACKWARD_WEIGHTS)
        require(heddle_conv_pack_tensor(plan, t.tensors[CONV_WEIGHTS].data, NULL, &t.packed));
    return t;
}

void conv_trial_free(conv_trial *t) {
    tensors_free(t->tensors, CONV_TENSORS);
    tensors_free(t->floats, CONV_TENSORS);
    heddle_conv_packed_free(t->packed);
}

heddle_status conv_trial_run(void *argument) {
    const conv_trial *t = argument;
    heddle_conv_tensors args = HEDDLE_CONV_TENSORS_INIT;
    args.x = args.dx = t->tensors[CONV_X].data;
    args.dy = args.y = t->tensors[CONV_Y].data;
    args.weight = args.dweight = t->tensors[CONV_WEIGHTS].data;
    args.bias = args.dbias = t->tensors[CONV_BIAS].data;
    args.addend = t->tensors[CONV_ADDEND].data;
    args.slopes = t->tensors[CONV_SLOPES].data;
    args.packed = t->packed;
    const heddle_context context = context_with(&t->tensors[CONV_WORKSPACE]);
    return heddle_conv_run_tensors(t->plan, &args, &context);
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

static float value_at(const tensor *t, int64_t index) {
    return t->dtype == HEDDLE_FLOAT32 ? ((const float *)t->host)[index]
                                      : (float)reference_get(t->dtype, t->host, index);
}

/* The error of a sample: one value at random from each of as many equal stretches of the result. */
static double sample_error(const conv_trial *t, const tensor *output, int64_t count) {
    float *actual = allocated(calloc((size_t)count + 1, sizeof *actual));
    double *expected = allocated(calloc((size_t)count + 1, sizeof *expected));
    const heddle_conv_args inputs = {.x = floats_of(t, CONV_X),
                                     .dy = floats_of(t, CONV_Y),
                                     .weight = floats_of(t, CONV_WEIGHTS),
                                     .bias = floats_of(t, CONV_BIAS),
                                     .addend = floats_of(t, CONV_ADDEND),
                                     .slopes = floats_of(t, CONV_SLOPES)};
    double squares = 0;
#pragma omp parallel for num_threads(heddle_get_num_threads()) reduction(+ : squares)
    for (int64_t i = 0; i < count; i++) {
        const heddle_range stretch = heddle_split_evenly(output->count, count, i);
        uint64_t state = t->seed + (uint64_t)i;
        const int64_t index = stretch.first + reference_below(&state, stretch.count);
        const reference_sum sum = reference_conv_sum_at(&t->problem, &inputs, index);
        actual[i] = value_at(output, index);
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
    float *actual = allocated(calloc((size_t)count, sizeof *actual));
    for (int64_t i = 0; i < count; i++)
        actual[i] = value_at(&t->tensors[CONV_BIAS], i);
    const double squares = reference_conv_dbias(&t->problem, floats_of(t, CONV_Y), expected);
    const double error = reference_error_of_sums(actual, expected, count, squares);
    free(actual);
    free(expected);
    return error;
}

double conv_trial_check(conv_trial *t, int64_t compared) {
    const tensor *output = &t->tensors[(int[]){CONV_Y, CONV_X, CONV_WEIGHTS}[t->problem.pass]];
    memset(output->host, 0xFF, tensor_bytes(output)); /* NaN */
    tensor_upload(output);
    require(conv_trial_run(t));
    if (!tensor_download(output) || !tensor_download(&t->tensors[CONV_BIAS]))
        return INFINITY;
    for (int64_t i = 0; i < output->count; i++)
        if (!isfinite(value_at(output, i)))
            return INFINITY;
    return fmax(sample_error(t, output, compared),
                t->problem.pass == HEDDLE_CONV_BACKWARD_WEIGHTS ? dbias_error(t) : 0);
}
