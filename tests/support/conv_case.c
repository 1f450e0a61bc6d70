#include "support/conv_case.h"

#include "conv/problem.h"
#include "support/guarded.h"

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

int64_t pick(uint64_t *state, int64_t least, int64_t most) {
    return least + (int64_t)(reference_random(state) % (uint64_t)(most - least + 1));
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
    int64_t height = 0, width = 0;
    assert_ok(heddle_conv_output_size(problem, &height, &width));
    conv_case c = {.problem = *problem, .sizes = reference_conv_measure(problem), .seed = seed};
    c.x = random_tensor(c.sizes.x, &seed, integers);
    c.dy = random_tensor(c.sizes.y, &seed, integers);
    c.weights = random_tensor(c.sizes.weights, &seed, integers);
    c.bias = random_tensor(c.sizes.bias, &seed, integers);
    c.addend = random_tensor(c.sizes.result, &seed, integers);
    c.result = random_tensor(c.sizes.result, &seed, integers);
    c.dbias = random_tensor(c.sizes.bias, &seed, integers);
    c.expected = calloc((size_t)(c.sizes.result + c.sizes.bias), sizeof(double));
    assert_non_null(c.expected);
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
    free(c->expected);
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
    args.y = args.dx = args.dweight = c->result;
    args.dbias = c->with_bias ? c->dbias : NULL;
    args.accumulate = c->in_place;
    return args;
}

/* Gradients that accumulate start from the addend and the bias. */
void case_expect(conv_case *c) {
    const heddle_conv_args args = args_of(c);
    reference_conv(&c->problem, &args, c->expected);
    if (!is_weight_gradient(c))
        return;
    double *dbias = c->expected + c->sizes.result;
    reference_conv_dbias(&c->problem, c->dy, dbias);
    for (int64_t i = 0; c->in_place && i < c->sizes.result; i++)
        c->expected[i] += c->addend[i];
    for (int64_t i = 0; c->in_place && i < c->sizes.bias; i++)
        dbias[i] += c->bias[i];
}

void case_run(conv_case *c, const heddle_conv_plan *plan, const heddle_context *context) {
    heddle_conv_args args = args_of(c);
    fill(c->result, c->sizes.result, NAN);
    fill(c->dbias, c->sizes.bias, NAN);
    if (c->in_place) {
        memcpy(c->result, c->addend, bytes_of(c->sizes.result));
        memcpy(c->dbias, c->bias, bytes_of(c->sizes.bias));
        args.addend = args.addend ? c->result : NULL;
    }
    if (c->bias_alone)
        args.x = args.dweight = NULL;
    heddle_conv_packed *packed = NULL;
    if (c->problem.packed_weights && !is_weight_gradient(c)) {
        assert_ok(heddle_conv_pack(plan, c->weights, context, &packed));
        args.packed = packed;
        args.weight = NULL;
    }
    heddle_context own = context ? *context : (heddle_context)HEDDLE_CONTEXT_INIT;
    own.workspace_bytes = heddle_conv_plan_workspace_bytes(plan);
    own.workspace = guarded_allocate(own.workspace_bytes + 1, true);
    own.workspace = (char *)own.workspace + 1;
    assert_ok(heddle_conv_run(plan, &args, &own));
    guarded_free((char *)own.workspace - 1, own.workspace_bytes + 1);
    heddle_conv_packed_free(packed);
}

void case_compare(const conv_case *c, const heddle_conv_plan *plan, double tolerance) {
    double error = c->bias_alone ? 0 : reference_error(c->result, c->expected, c->sizes.result);
    if (is_weight_gradient(c) && c->with_bias)
        error =
            fmax(error, reference_error(c->dbias, c->expected + c->sizes.result, c->sizes.bias));
    if (error <= tolerance)
        return;
    heddle_explanation *explanation = NULL;
    assert_ok(heddle_conv_plan_explain(plan, &explanation));
    fputs(heddle_explanation_text(explanation), stderr);
    fail_msg("error %g > %g with seed %" PRIu64 ", bias %d, in place %d, weight layout %d", error,
             tolerance, c->seed, c->with_bias, c->in_place, c->problem.weight_layout);
}

heddle_cpu cpu_with(heddle_isa isa) {
    heddle_cpu cpu = HEDDLE_CPU_INIT;
    assert_ok(heddle_cpu_probe(&cpu));
    cpu.isa = isa;
    return cpu;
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

void case_check_all(conv_case *c, double direct_tolerance, double winograd_tolerance) {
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
            const bool winograd = strstr(options.algorithm, "winograd");
            case_compare(c, plan, winograd ? winograd_tolerance : direct_tolerance);
            heddle_conv_plan_free(plan);
            ran++;
        }
    }
    assert_true(ran > 0);
}
