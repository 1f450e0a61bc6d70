#include "cli/conv/trial.h"

#include "cli/conv/post_ops.h"
#include "cli/support/memory.h"
#include "reference/compare.h"
#include "reference/conv.h"

#include <math.h>
#include <stdlib.h>

/* The reference is slow, so of a large result it computes a sample: as many values as take about
 * this many multiplications, but never fewer than MIN_SAMPLE. */
#define SAMPLE_MULTIPLICATIONS 3e7

enum {
    MIN_SAMPLE = 256,
    MULTIPLICATIONS_PER_LOOKUP = 50, /* what finding a value's coordinates costs the reference */
};

/* ---- Tensors ---- */

int64_t trial_tensor_bytes(const heddle_conv_problem *problem) {
    const reference_conv_sizes sizes = reference_conv_measure(problem);
    const int64_t addend = post_ops_read_addend(problem) ? sizes.result : 0;
    return (sizes.x + sizes.y + sizes.weights + addend) * (int64_t)sizeof(float);
}

void trial_require_memory(const workload *w) {
    for (const planned_layer *planned = w->layers; planned < w->layers + w->count; planned++)
        if (planned->plan)
            require_memory(descriptor_format(&planned->layer.problem).text,
                           trial_tensor_bytes(&planned->layer.problem) +
                               (int64_t)heddle_conv_plan_workspace_bytes(planned->plan));
}

static float *random_floats(int64_t count, uint64_t *state) {
    float *values = allocate_floats(count);
    reference_fill(values, count, state);
    return values;
}

static heddle_conv_args arguments_of(const trial *t) {
    heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
    args.x = args.dx = t->x;
    args.dy = args.y = t->y;
    args.dweight = t->weights;
    args.bias = args.dbias = t->bias;
    args.weight = t->weights;
    args.packed = t->packed;
    args.addend = t->addend;
    return args;
}

trial trial_start(const heddle_conv_problem *problem, const heddle_conv_plan *plan,
                  const check_settings *settings) {
    trial t = {.problem = problem, .plan = plan};
    const reference_conv_sizes sizes = reference_conv_measure(t.problem);
    uint64_t state = (uint64_t)settings->seed;
    t.x = random_floats(sizes.x, &state);
    t.y = random_floats(sizes.y, &state);
    t.weights = random_floats(sizes.weights, &state);
    if (t.problem->pass != HEDDLE_CONV_BACKWARD_DATA)
        t.bias = random_floats(sizes.bias, &state);
    if (post_ops_read_addend(t.problem))
        t.addend = random_floats(sizes.result, &state);
    if (problem->packed_weights && problem->pass != HEDDLE_CONV_BACKWARD_WEIGHTS)
        require(heddle_conv_pack(t.plan, t.weights, NULL, &t.packed));
    t.args = arguments_of(&t);
    return t;
}

static void run_once(const void *argument) {
    const trial *t = argument;
    require(heddle_conv_run(t->plan, &t->args, NULL));
}

timing trial_time(const trial *t, double seconds) {
    return stopwatch_time(run_once, t, seconds);
}

void trial_free(trial *t) {
    free(t->x);
    free(t->y);
    free(t->weights);
    free(t->bias);
    free(t->addend);
    heddle_conv_packed_free(t->packed);
}

double conv_multiplications(const heddle_conv_problem *problem) {
    const reference_conv_sizes sizes = reference_conv_measure(problem);
    const int64_t pixels = sizes.y / problem->out_channels;
    return (double)pixels * (double)sizes.weights;
}

/* ---- Checking ---- */

static int64_t sample_size(const heddle_conv_problem *problem, int64_t values) {
    const double cost =
        conv_multiplications(problem) / fmax((double)values, 1) + MULTIPLICATIONS_PER_LOOKUP;
    return (int64_t)fmin(fmax(SAMPLE_MULTIPLICATIONS / cost, MIN_SAMPLE), (double)values);
}

/* The error of `count` values: one at random from each of as many equal stretches of the result. */
static double sample_error(const trial *t, const float *result, int64_t values, int64_t count,
                           uint64_t seed) {
    float *actual = allocate_floats(count);
    double *expected = allocated(calloc((size_t)count + 1, sizeof *expected));
#pragma omp parallel for num_threads(heddle_get_num_threads())
    for (int64_t i = 0; i < count; i++) {
        const heddle_range stretch = heddle_split_evenly(values, count, i);
        uint64_t state = seed + (uint64_t)i;
        const int64_t index =
            stretch.first + (int64_t)(reference_random(&state) % (uint64_t)stretch.count);
        actual[i] = result[index];
        expected[i] = reference_conv_at(t->problem, &t->args, index);
    }
    const double error = reference_error(actual, expected, count);
    free(actual);
    free(expected);
    return error;
}

static double dbias_error(const trial *t) {
    const int64_t count = t->problem->out_channels;
    double *expected = allocated(calloc((size_t)count, sizeof *expected));
    reference_conv_dbias(t->problem, t->y, expected);
    const double error = reference_error(t->bias, expected, count);
    free(expected);
    return error;
}

verdict trial_check(const trial *t, const check_settings *settings) {
    const heddle_conv_pass pass = t->problem->pass;
    float *result = (float *[]){t->y, t->x, t->weights}[pass];
    verdict v = {.values = reference_conv_measure(t->problem).result};
    v.compared = settings->exhaustive ? v.values : sample_size(t->problem, v.values);
    v.tolerance = settings->tolerance;
    if (v.tolerance < 0)
        v.tolerance = pass == HEDDLE_CONV_FORWARD ? 1e-5 : 2e-5;

    /* A value that the run leaves out stays NaN, and is found whether it is sampled or not. */
    for (int64_t i = 0; i < v.values; i++)
        result[i] = NAN;
    run_once(t);
    v.error = sample_error(t, result, v.values, v.compared, (uint64_t)settings->seed);
    if (pass == HEDDLE_CONV_BACKWARD_WEIGHTS)
        v.error = fmax(v.error, dbias_error(t));
    for (int64_t i = 0; i < v.values; i++)
        if (!isfinite(result[i]))
            v.error = INFINITY;
    v.passed = v.error <= v.tolerance;
    return v;
}
