#include "support/conv_case.h"

#include "check/reference/values.h"
#include "conv/problem.h"
#include "heddle/log.h"
#include "support/guarded.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

heddle_conv_problem square_problem(int64_t in_channels, int64_t out_channels, int64_t size,
                                   int64_t kernel, int64_t padding) {
    heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT;
    problem.layout = HEDDLE_NHWC;
    problem.in_channels = in_channels;
    problem.out_channels = out_channels;
    problem.height = problem.width = (heddle_conv_axis){size, kernel, 1, 1, padding, padding};
    return problem;
}

heddle_conv_problem cubic_problem(int64_t in_channels, int64_t out_channels, int64_t size,
                                  int64_t kernel, int64_t padding) {
    heddle_conv_problem problem = square_problem(in_channels, out_channels, size, kernel, padding);
    problem.depth = problem.height;
    return problem;
}

heddle_conv_problem problem_from(const char *format, ...) {
    char words[256] = "conv ";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words + strlen(words), sizeof words - strlen(words), format, arguments);
    va_end(arguments);
    heddle_conv_problem problem = HEDDLE_CONV_PROBLEM_INIT;
    assert_ok(heddle_parse_problem(words, "conv", &problem));
    return problem;
}

int64_t pick(uint64_t *state, int64_t least, int64_t most) {
    return least + reference_below(state, most - least + 1);
}

void fill(float *values, int64_t count, float value) {
    for (int64_t i = 0; i < count; i++)
        values[i] = value;
}

int64_t offset_of(const heddle_conv_problem *problem, int64_t channels, int64_t height,
                  int64_t width, int64_t channel, int64_t y, int64_t x) {
    return problem->layout == HEDDLE_NHWC ? (y * width + x) * channels + channel
                                          : (channel * height + y) * width + x;
}

static size_t bytes_of(int64_t floats) {
    return (size_t)floats * sizeof(float);
}

static float *random_tensor(int64_t count, uint64_t *state, bool integers) {
    float *values = guarded_allocate(bytes_of(count), pick(state, 0, 1));
    reference_fill(values, count, state);
    for (int64_t i = 0; integers && i < count; i++)
        values[i] = roundf(values[i] * 3);
    return values;
}

conv_case case_create(const heddle_conv_problem *problem, uint64_t seed, bool integers) {
    int64_t outputs[3];
    assert_ok(heddle_conv_output_sizes(problem, outputs));
    conv_case c = {.problem = *problem, .sizes = reference_conv_measure(problem), .seed = seed};
    c.x = random_tensor(c.sizes.x, &seed, integers);
    c.dy = random_tensor(c.sizes.y, &seed, integers);
    c.weights = random_tensor(c.sizes.weights, &seed, integers);
    c.bias = random_tensor(c.sizes.bias, &seed, integers);
    c.addend = random_tensor(c.sizes.result, &seed, integers);
    c.result = random_tensor(c.sizes.result, &seed, integers);
    c.dbias = random_tensor(c.sizes.bias, &seed, integers);
    c.slopes = random_tensor(c.sizes.bias, &seed, integers);
    c.expected = calloc((size_t)(c.sizes.result + c.sizes.bias), sizeof(double));
    c.allowed = calloc((size_t)c.sizes.result + 1, sizeof(double));
    assert_non_null(c.expected);
    assert_non_null(c.allowed);
    return c;
}

void case_free(conv_case *c) {
    guarded_free(c->x, bytes_of(c->sizes.x));
    guarded_free(c->dy, bytes_of(c->sizes.y));
    guarded_free(c->weights, bytes_of(c->sizes.weights));
    guarded_free(c->bias, bytes_of(c->sizes.bias));
    guarded_free(c->addend, bytes_of(c->sizes.result));
    guarded_free(c->result, bytes_of(c->sizes.result));
    guarded_free(c->dbias, bytes_of(c->sizes.bias));
    guarded_free(c->slopes, bytes_of(c->sizes.bias));
    free(c->expected);
    free(c->allowed);
}

static bool is_weight_gradient(const conv_case *c) {
    return c->problem.pass == HEDDLE_CONV_BACKWARD_WEIGHTS;
}

static heddle_conv_args args_of(const conv_case *c) {
    heddle_conv_args args = HEDDLE_CONV_ARGS_INIT;
    args.x = c->x;
    args.dy = c->dy;
    args.weight = c->weights;
    args.bias = c->with_bias ? c->bias : NULL;
    args.addend = hd_has_sum(&c->problem) ? c->addend : NULL;
    args.slopes = heddle_post_ops_read_slopes(c->problem.post_ops, c->problem.post_op_count)
                      ? c->slopes
                      : NULL;
    args.y = args.dx = args.dweight = c->result;
    args.dbias = c->with_bias ? c->dbias : NULL;
    args.accumulate = c->in_place;
    return args;
}

static void round_to(heddle_dtype dtype, float *values, int64_t count) {
    for (int64_t i = 0; dtype != HEDDLE_FLOAT32 && i < count; i++)
        values[i] = (float)reference_round(dtype, values[i]);
}

/* Gradients that accumulate start from the addend and the bias. */
void case_expect(conv_case *c) {
    round_to(c->problem.dtype, c->x, c->sizes.x);
    round_to(c->problem.dtype, c->dy, c->sizes.y);
    round_to(c->problem.dtype, c->weights, c->sizes.weights);
    round_to(c->problem.dtype, c->bias, c->sizes.bias);
    round_to(c->problem.dtype, c->addend, c->sizes.result);
    round_to(c->problem.dtype, c->slopes, c->sizes.bias);
    const heddle_conv_args args = args_of(c);
    double squares = 0;
#pragma omp parallel for schedule(dynamic, 256) reduction(+ : squares) if (c->sizes.result > 4096)
    for (int64_t i = 0; i < c->sizes.result; i++) {
        const reference_sum sum = reference_conv_sum_at(&c->problem, &args, i);
        const double start = is_weight_gradient(c) && c->in_place ? c->addend[i] : 0;
        c->expected[i] = start + sum.value;
        c->allowed[i] = 1e-4 * sum.magnitudes + 2 * FLT_EPSILON * (sum.added + fabs(start)) +
                        (sum.magnitudes > 0 ? FLT_MIN : 0);
        squares += isfinite(sum.squares) ? sum.squares : 0;
    }
    c->squares = squares;
    if (!is_weight_gradient(c))
        return;
    double *dbias = c->expected + c->sizes.result;
    squares = reference_conv_dbias(&c->problem, c->dy, dbias);
    c->bias_squares = isfinite(squares) ? squares : 0;
    for (int64_t i = 0; c->in_place && i < c->sizes.bias; i++)
        dbias[i] += c->bias[i];
}

/* ---- 16-bit problems run on copies of the case's floats ---- */

typedef struct {
    float *floats;
    int64_t count;
    void *own; /* in the problem's type */
} stand_in;

static void *stand_in_for(const stand_in *all, const float *floats) {
    while (floats && all->floats != floats)
        all++;
    return floats ? all->own : NULL;
}

static void narrow(heddle_dtype dtype, stand_in *s, bool at_end) {
    s->own = s->floats;
    if (dtype == HEDDLE_FLOAT32)
        return;
    s->own = guarded_allocate((size_t)s->count * heddle_dtype_bytes(dtype), at_end);
    for (int64_t i = 0; i < s->count; i++)
        reference_set(dtype, s->own, i, s->floats[i]);
}

static void widen(heddle_dtype dtype, const stand_in *s) {
    if (dtype == HEDDLE_FLOAT32)
        return;
    for (int64_t i = 0; i < s->count; i++)
        s->floats[i] = (float)reference_get(dtype, s->own, i);
    guarded_free(s->own, (size_t)s->count * heddle_dtype_bytes(dtype));
}

/* The results without what rounding to a 16-bit type can explain: half a step of it. To free. */
static float *unrounded(heddle_dtype dtype, const float *results, const double *expected,
                        int64_t count) {
    float *closer = calloc((size_t)count + 1, sizeof *closer);
    assert_non_null(closer);
    if (dtype == HEDDLE_FLOAT32)
        return memcpy(closer, results, bytes_of(count));
    const int least_exponent = dtype == HEDDLE_FLOAT16 ? -14 : -126;
    for (int64_t i = 0; i < count; i++) {
        const int exponent = isnormal(results[i]) ? ilogbf(results[i]) : least_exponent;
        const double half_step =
            ldexp(reference_narrowing(dtype), (int)hd_max(exponent, least_exponent));
        const double error = results[i] - expected[i];
        if (results[i] == reference_round(dtype, expected[i]) || fabs(error) <= half_step)
            closer[i] = (float)expected[i];
        else
            closer[i] = (float)(results[i] - copysign(half_step, error));
    }
    return closer;
}

/* ---- Running and comparing ---- */

static void run_in_guarded_workspace(const heddle_conv_plan *plan, const heddle_conv_tensors *args,
                                     const heddle_context *context) {
    heddle_context own = context ? *context : (heddle_context)HEDDLE_CONTEXT_INIT;
    own.workspace_bytes = heddle_conv_plan_workspace_bytes(plan);
    own.workspace = guarded_allocate(own.workspace_bytes + 1, true);
    own.workspace = (char *)own.workspace + 1;
    assert_ok(heddle_conv_run_tensors(plan, args, &own));
    guarded_free((char *)own.workspace - 1, own.workspace_bytes + 1);
}

void case_run(conv_case *c, const heddle_conv_plan *plan, const heddle_context *context) {
    heddle_conv_args wide = args_of(c);
    fill(c->result, c->sizes.result, NAN);
    fill(c->dbias, c->sizes.bias, NAN);
    if (c->in_place) {
        memcpy(c->result, c->addend, bytes_of(c->sizes.result));
        memcpy(c->dbias, c->bias, bytes_of(c->sizes.bias));
        wide.addend = wide.addend ? c->result : NULL;
    }
    stand_in all[] = {{c->x, .count = c->sizes.x},
                      {c->dy, .count = c->sizes.y},
                      {c->weights, .count = c->sizes.weights},
                      {c->bias, .count = c->sizes.bias},
                      {c->addend, .count = c->sizes.result},
                      {c->result, .count = c->sizes.result},
                      {c->dbias, .count = c->sizes.bias},
                      {c->slopes, .count = c->sizes.bias}};
    for (size_t i = 0; i < HD_COUNT(all); i++)
        narrow(c->problem.dtype, &all[i], c->seed >> i & 1);

    heddle_conv_tensors args = HEDDLE_CONV_TENSORS_INIT;
    args.x = stand_in_for(all, wide.x);
    args.dy = stand_in_for(all, wide.dy);
    args.weight = stand_in_for(all, wide.weight);
    args.bias = stand_in_for(all, wide.bias);
    args.addend = stand_in_for(all, wide.addend);
    args.slopes = stand_in_for(all, wide.slopes);
    args.y = args.dx = args.dweight = stand_in_for(all, c->result);
    args.dbias = stand_in_for(all, wide.dbias);
    args.accumulate = wide.accumulate;
    if (c->bias_alone)
        args.x = args.dweight = NULL;
    heddle_conv_packed *packed = NULL;
    if (c->problem.packed_weights && !is_weight_gradient(c)) {
        assert_ok(heddle_conv_pack_tensor(plan, args.weight, context, &packed));
        args.packed = packed;
        args.weight = NULL;
    }
    run_in_guarded_workspace(plan, &args, context);
    heddle_conv_packed_free(packed);
    for (size_t i = 0; i < HD_COUNT(all); i++)
        widen(c->problem.dtype, &all[i]);
}

/* A result is [image][channels / inner][place][inner], where a place is a pixel or a tap. Weights
 * count as one image, with a channel for each pair of an output and an input. */
static double share_of_promise(const conv_case *c) {
    const heddle_conv_problem *p = &c->problem;
    const bool gradient = is_weight_gradient(c);
    const bool last = (gradient ? p->weight_layout : p->layout) == HEDDLE_NHWC;
    const int64_t images = gradient ? 1 : p->batch;
    const int64_t channels =
        gradient ? p->out_channels * p->in_channels / p->groups : c->sizes.bias;
    const int64_t inner = !last ? 1 : gradient ? p->in_channels / p->groups : channels;
    const int64_t places = images ? c->sizes.result / images / channels : 0;
    double share = 0;
    for (int64_t n = 0; n < images * places; n++) {
        const int64_t first = n / places * places * channels + n % places * inner;
        double error = 0, allowed = 0;
        for (int64_t k = 0; k < channels; k++) {
            const int64_t i = first + k / inner * places * inner + k % inner;
            if (isfinite(c->expected[i]) && isfinite(c->allowed[i])) {
                error += isnan(c->result[i]) ? INFINITY : fabs(c->result[i] - c->expected[i]);
                allowed += c->allowed[i];
            }
        }
        share = error == 0 ? share : fmax(share, error / allowed);
    }
    return share;
}

double case_share_of_promise(const conv_case *c) {
    conv_case before = *c;
    before.result = unrounded(c->problem.dtype, c->result, c->expected, c->sizes.result);
    const double share = share_of_promise(&before);
    free(before.result);
    return share;
}

static void compare_floats(const conv_case *c, const heddle_conv_plan *plan, double tolerance) {
    double error = c->bias_alone ? 0
                                 : reference_error_of_sums(c->result, c->expected, c->sizes.result,
                                                           c->squares);
    if (is_weight_gradient(c) && c->with_bias)
        error = fmax(error, reference_error_of_sums(c->dbias, c->expected + c->sizes.result,
                                                    c->sizes.bias, c->bias_squares));
    const double share = c->bias_alone ? 0 : share_of_promise(c);
    if (error <= tolerance && share <= 1)
        return;
    heddle_explanation *explanation = NULL;
    assert_ok(heddle_conv_plan_explain(plan, &explanation));
    fputs(heddle_explanation_text(explanation), stderr);
    fail_msg("error %g of %g allowed, and %g of the promise, with seed %" PRIu64
             ", bias %d, in place %d, weight layout %d",
             error, tolerance, share, c->seed, c->with_bias, c->in_place, c->problem.weight_layout);
}

void case_compare(const conv_case *c, const heddle_conv_plan *plan, double tolerance) {
    const heddle_dtype dtype = c->problem.dtype;
    conv_case before = *c;
    before.result = unrounded(dtype, c->result, c->expected, c->sizes.result);
    before.dbias = unrounded(dtype, c->dbias, c->expected + c->sizes.result, c->sizes.bias);
    compare_floats(&before, plan, tolerance);
    free(before.result);
    free(before.dbias);
}

heddle_conv_plan *plan_for(const heddle_conv_problem *problem, const char *algorithm, int threads) {
    heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
    options.algorithm = algorithm;
    options.threads = threads;
    heddle_conv_plan *plan = NULL;
    assert_ok(heddle_conv_plan_create(problem, &options, &plan));
    return plan;
}

int64_t conv_fact(const heddle_conv_plan *plan, const char *name) {
    heddle_explanation *explanation = NULL;
    assert_ok(heddle_conv_plan_explain(plan, &explanation));
    int64_t value = -1;
    const heddle_fact *fact = NULL;
    for (size_t i = 0; (fact = heddle_explanation_fact(explanation, i)); i++)
        value = strcmp(fact->name, name) == 0 ? fact->value : value;
    heddle_explanation_free(explanation);
    return value;
}

const hd_solver *solver_of(const heddle_conv_plan *plan) {
    return hd_chosen((const hd_plan *)plan)->solver;
}

void case_check_all(conv_case *c, double exact_tolerance, double inexact_tolerance) {
    case_expect(c);
    int ran = 0;
    for (heddle_isa isa = first_isa(); heddle_isa_name(isa); isa = next_isa(isa)) {
        const heddle_cpu cpu = cpu_with(isa);
        heddle_plan_options options = HEDDLE_PLAN_OPTIONS_INIT;
        options.cpu = &cpu;
        for (size_t i = 0; (options.algorithm = heddle_conv_algorithm_name(c->problem.pass, i));
             i++) {
            heddle_conv_plan *plan = NULL;
            const heddle_status status = heddle_conv_plan_create(&c->problem, &options, &plan);
            if (status == HEDDLE_UNSUPPORTED)
                continue;
            assert_ok(status);
            assert_string_equal(heddle_conv_plan_algorithm(plan), options.algorithm);
            case_run(c, plan, NULL);
            case_compare(c, plan, solver_of(plan)->exact ? exact_tolerance : inexact_tolerance);
            heddle_conv_plan_free(plan);
            ran++;
        }
    }
    assert_true(ran > 0);
}
