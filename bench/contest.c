#include "bench/contest.h"

#include "bench/support.h"
#include "check/reference/compare.h"
#include "check/reference/conv.h"
#include "check/reference/values.h"

#include <err.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FEWEST_ROUNDS = 5,
    MOST_ROUNDS = 1001,
    PLANNINGS = 11,
    SAMPLES = 256,
};

static float *random_tensor(int64_t count, uint64_t *state) {
    float *values = new_tensor(count);
    reference_fill(values, count, state);
    return values;
}

/* Heddle's tensor: the floats themselves, or a copy in another type, to which they are rounded. */
static void *in_type(heddle_dtype dtype, float *values, int64_t count) {
    if (dtype == HEDDLE_FLOAT32)
        return values;
    void *copy = new_tensor(count / 2 + 1);
    for (int64_t i = 0; i < count; i++) {
        reference_set(dtype, copy, i, values[i]);
        values[i] = (float)reference_get(dtype, copy, i);
    }
    return copy;
}

typedef struct {
    int64_t indices[SAMPLES];
    double expected[SAMPLES];
} sample;

static void take_sample(const heddle_conv_problem *problem, const heddle_conv_args *args,
                        uint64_t *state, sample *s) {
    for (int i = 0; i < SAMPLES; i++)
        s->indices[i] = reference_below(state, reference_conv_measure(problem).result);
#pragma omp parallel for
    for (int i = 0; i < SAMPLES; i++)
        s->expected[i] = reference_conv_at(problem, args, s->indices[i]);
}

/* Also poisons what it has read, for the next contender. */
static double check_result(const char *contender, const sample *s, float *result, double limit) {
    float actual[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
        actual[i] = result[s->indices[i]];
    for (int i = 0; i < SAMPLES; i++)
        result[s->indices[i]] = NAN;
    const double error = reference_error(actual, s->expected, SAMPLES);
    if (!(error <= limit))
        errx(EXIT_FAILURE, "%s is wrong: its relative error is %g", contender, error);
    return error;
}

static heddle_conv_plan *plan_and_time(const contest_rules *rules,
                                       const heddle_conv_problem *problem, double *seconds) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.algorithm = rules->algorithm;
    heddle_set_plan_cache_limit(0);
    heddle_conv_plan *plan = NULL;
    double times[PLANNINGS];
    for (int i = 0; i < PLANNINGS; i++) {
        heddle_conv_plan_free(plan);
        const double start = omp_get_wtime();
        require(heddle_conv_plan_create(problem, &options, &plan));
        times[i] = omp_get_wtime() - start;
    }
    *seconds = median(times, PLANNINGS);
    return plan;
}

static void take_turns(const contest_rules *rules, const heddle_conv_plan *plan,
                       const heddle_conv_tensors *tensors, peer_conv *const *convs,
                       contest_result *result) {
    static double times[PEERS + 1][MOST_ROUNDS];
    const double end = omp_get_wtime() + rules->seconds;
    int rounds = 0;
    for (; rounds < MOST_ROUNDS && (rounds < FEWEST_ROUNDS || omp_get_wtime() < end); rounds++) {
        for (int turn = 0; turn <= PEERS; turn++) {
            const double start = omp_get_wtime();
            if (turn == PEERS)
                require(heddle_conv_run_tensors(plan, tensors, NULL));
            else if (convs[turn])
                rules->peers[turn]->run(convs[turn]);
            times[turn][rounds] = omp_get_wtime() - start;
        }
    }
    result->seconds = median(times[PEERS], rounds);
    for (int i = 0; i < PEERS; i++)
        result->peer_seconds[i] = convs[i] ? median(times[i], rounds) : 0;
}

contest_result run_contest(const contest_rules *rules, const heddle_conv_problem *problem) {
    const reference_conv_sizes sizes = reference_conv_measure(problem);
    uint64_t state = 1;
    float *x = random_tensor(sizes.x, &state), *y = random_tensor(sizes.y, &state);
    float *weights = random_tensor(sizes.weights, &state),
          *bias = random_tensor(sizes.bias, &state);
    shape_data(rules->data, problem, x, y, &state);
    float *const results[] = {y, x, weights};
    heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
    args.x = args.dx = x;
    args.dy = args.y = y;
    args.weight = args.dweight = weights;
    args.bias = problem->pass == HEDDLE_CONV_FORWARD ? bias : NULL;
    args.dbias = bias;
    heddle_conv_tensors own = HEDDLE_CONV_TENSORS_INIT;
    own.x = own.dx = in_type(problem->dtype, x, sizes.x);
    own.dy = own.y = in_type(problem->dtype, y, sizes.y);
    own.weight = own.dweight = in_type(problem->dtype, weights, sizes.weights);
    own.dbias = in_type(problem->dtype, bias, sizes.bias);
    own.bias = args.bias ? own.dbias : NULL;
    void *const copies[] = {own.y, own.dx, own.dweight, own.dbias};
    sample s;
    take_sample(problem, &args, &state, &s);

    contest_result result = {0};
    heddle_conv_plan *plan = plan_and_time(rules, problem, &result.planning_seconds);
    heddle_conv_packed *packed = NULL;
    if (problem->packed_weights)
        require(heddle_conv_pack_tensor(plan, own.weight, NULL, &packed));
    own.packed = packed;
    require(heddle_conv_run_tensors(plan, &own, NULL));
    for (int i = 0; i < SAMPLES; i++)
        results[problem->pass][s.indices[i]] =
            (float)reference_get(problem->dtype, copies[problem->pass], s.indices[i]);
    result.error =
        check_result("Heddle", &s, results[problem->pass], reference_conv_tolerance(problem));
    snprintf(result.algorithm, sizeof result.algorithm, "%s", heddle_conv_plan_algorithm(plan));

    peer_conv *convs[PEERS];
    for (int i = 0; i < PEERS; i++) {
        const peer *library = rules->peers[i];
        convs[i] = library->create(problem, &args, i == PEER_WINOGRAD);
        if (!convs[i])
            continue;
        library->run(convs[i]);
        library->read_result(convs[i], results[problem->pass]);
        check_result(library->version(), &s, results[problem->pass],
                     1e-3 + 4 * reference_narrowing(problem->dtype));
        if (i == PEER_DIRECT)
            snprintf(result.peer_algorithm, sizeof result.peer_algorithm, "%s",
                     library->implementation(convs[i]));
    }
    take_turns(rules, plan, &own, convs, &result);

    for (int i = 0; i < PEERS; i++)
        if (convs[i])
            rules->peers[i]->destroy(convs[i]);
    heddle_conv_packed_free(packed);
    heddle_conv_plan_free(plan);
    for (int i = 0; problem->dtype != HEDDLE_FLOAT32 && i < 4; i++)
        free(copies[i]);
    free(x);
    free(y);
    free(weights);
    free(bias);
    return result;
}
