#include "cli/conv/trial.h"

#include "cli/conv/post_ops.h"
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

/* Each of the first four holds that tensor, or its gradient. */
enum {
    Y,
    X,
    WEIGHTS,
    BIAS,
    ADDEND,
    TENSORS
};

typedef struct {
    const heddle_conv_problem *problem;
    const heddle_conv_plan *plan;
    tensor tensors[TENSORS];
    heddle_conv_packed *packed;
    heddle_conv_args args;
} trial;

/* ---- Tensors ---- */

int64_t conv_trial_bytes(const call *c, bool checked) {
    (void)checked;
    const reference_conv_sizes sizes = reference_conv_measure(&c->problem.conv);
    const int64_t addend = post_ops_read_addend(&c->problem.conv) ? sizes.result : 0;
    return (sizes.x + sizes.y + sizes.weights + addend) * (int64_t)sizeof(float);
}

static float *add_random(tensor *t, int64_t count, uint64_t *state) {
    *t = tensor_create(DEVICE_CPU, HEDDLE_FLOAT32, count, 0, true);
    reference_fill((float *)t->host, count, state);
    return (float *)t->host;
}

static trial trial_start(const heddle_conv_problem *p, const heddle_conv_plan *plan,
                         uint64_t seed) {
    const reference_conv_sizes sizes = reference_conv_measure(p);
    trial t = {p, plan, .args = HEDDLE_CONV_ARGS_INIT};
    t.args.x = t.args.dx = add_random(&t.tensors[X], sizes.x, &seed);
    t.args.dy = t.args.y = add_random(&t.tensors[Y], sizes.y, &seed);
    t.args.weight = t.args.dweight = add_random(&t.tensors[WEIGHTS], sizes.weights, &seed);
    if (p->pass != HEDDLE_CONV_BACKWARD_DATA)
        t.args.bias = t.args.dbias = add_random(&t.tensors[BIAS], sizes.bias, &seed);
    if (post_ops_read_addend(p))
        t.args.addend = add_random(&t.tensors[ADDEND], sizes.result, &seed);
    if (p->packed_weights && p->pass != HEDDLE_CONV_BACKWARD_WEIGHTS)
        require(heddle_conv_pack(plan, t.args.weight, NULL, &t.packed));
    t.args.packed = t.packed;
    return t;
}

static heddle_status trial_run(void *argument) {
    const trial *t = argument;
    return heddle_conv_run(t->plan, &t->args, NULL);
}

/* ---- Checking ---- */

/* How many a direct convolution makes in any pass, those with padding included. */
static double multiplications(const heddle_conv_problem *p) {
    const reference_conv_sizes sizes = reference_conv_measure(p);
    const int64_t pixels = sizes.y / p->out_channels;
    return (double)pixels * (double)sizes.weights;
}

static int64_t sample_size(const heddle_conv_problem *p, int64_t values) {
    const double cost = multiplications(p) / fmax((double)values, 1) + MULTIPLICATIONS_PER_LOOKUP;
    return (int64_t)fmin(fmax(SAMPLE_MULTIPLICATIONS / cost, MIN_SAMPLE), (double)values);
}

/* The error of a sample: one value at random from each of as many equal stretches of the result. */
static double sample_error(const trial *t, const float *result, const measurement *m) {
    const int64_t count = m->values_compared;
    float *actual = allocated(calloc((size_t)count + 1, sizeof *actual));
    double *expected = allocated(calloc((size_t)count + 1, sizeof *expected));
#pragma omp parallel for num_threads(heddle_get_num_threads())
    for (int64_t i = 0; i < count; i++) {
        const heddle_range stretch = heddle_split_evenly(m->values, count, i);
        uint64_t state = (uint64_t)m->settings.seed + (uint64_t)i;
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
    reference_conv_dbias(t->problem, t->args.dy, expected);
    const double error = reference_error(t->args.dbias, expected, count);
    free(expected);
    return error;
}

/* A value that the run leaves out stays NaN, and is found whether it is sampled or not. */
static double trial_check(trial *t, const tensor *output, const measurement *m) {
    float *result = (float *)output->host;
    for (int64_t i = 0; i < m->values; i++)
        result[i] = NAN;
    require(trial_run(t));
    for (int64_t i = 0; i < m->values; i++)
        if (!isfinite(result[i]))
            return INFINITY;
    if (!tensor_download(output))
        return INFINITY;
    return fmax(sample_error(t, result, m),
                t->problem->pass == HEDDLE_CONV_BACKWARD_WEIGHTS ? dbias_error(t) : 0);
}

void conv_measure(const call *c, const void *plan, measurement *m) {
    const heddle_conv_problem *p = &c->problem.conv;
    trial t = trial_start(p, plan, (uint64_t)m->settings.seed);
    const tensor *output = &t.tensors[(int[]){Y, X, WEIGHTS}[p->pass]];
    m->values = output->count;
    m->values_compared = m->settings.exhaustive ? m->values : sample_size(p, m->values);
    m->error = trial_check(&t, output, m);
    m->tolerance = p->pass == HEDDLE_CONV_FORWARD ? 1e-5 : 2e-5;
    m->bytes = tensors_bytes(t.tensors, TENSORS);
    m->flops = 2 * multiplications(p);
    measurement_finish(m, DEVICE_CPU, trial_run, &t);
    tensors_free(t.tensors, TENSORS);
    heddle_conv_packed_free(t.packed);
}
