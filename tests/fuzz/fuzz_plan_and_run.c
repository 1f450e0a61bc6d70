/* Any problem on any machine. It is planned and explained; and if it is small, one of all its
 * candidates runs against the reference. */
#include "base/arithmetic.h"
#include "batch_norm/plan.h"
#include "bitpack/plan.h"
#include "check/reference/values.h"
#include "check/trial/batch_norm.h"
#include "check/trial/bitpack.h"
#include "check/trial/group_norm.h"
#include "check/trial/rows.h"
#include "conv/plan.h"
#include "fuzz/draw.h"
#include "fuzz/fuzz.h"
#include "group_norm/plan.h"
#include "plan/plan.h"
#include "rows/plan.h"
#include "support/conv_case.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What still runs in a few milliseconds. */
enum {
    MOST_ELEMENTS = 1 << 16,
    MOST_MULTIPLICATIONS = 1 << 21,
    MOST_WORKSPACE_BYTES = 1 << 24,
};

/* ---- Candidates ---- */

/* The candidate with the lowest lot wins. Each algorithm has the same chance. */
typedef struct {
    uint64_t seed, state, lowest;
    hd_plan *winner;
} lottery;

static void draw_lot(void *visitor, const hd_plan *candidate) {
    lottery *l = visitor;
    const hd_candidate *chosen = hd_chosen(candidate);
    assert_true(chosen->cycles >= 0 && isfinite(chosen->cycles));
    uint64_t algorithm = l->seed;
    for (const char *letter = chosen->solver->name; *letter; letter++)
        algorithm = 31 * algorithm + (uint8_t)*letter;
    const uint64_t lot = reference_random(&algorithm) << 32 | reference_random(&l->state) >> 32;
    if (lot <= l->lowest) {
        l->lowest = lot;
        hd_plan_assign(l->winner, candidate);
    }
}

/* A plan to release; NULL if the problem is invalid or the options leave no algorithm. */
static void *draw_plan(const hd_operation *operation, const void *problem) {
    heddle_cpu cpu;
    const heddle_plan_options options = draw_options(&cpu);
    hd_plan *plan = NULL;
    const heddle_status status = hd_plan_create(operation, problem, &options, (void *)&plan);
    if (!plan) {
        assert_true(status == HEDDLE_INVALID || status == HEDDLE_UNSUPPORTED);
        return NULL;
    }
    const uint64_t seed = draw_set(~0U);
    lottery l = {seed, seed, UINT64_MAX, NULL};
    assert_ok(hd_plan_allocate(operation, hd_problem_of(plan), &l.winner));
    hd_plan_assign(l.winner, plan);
    if (seed % 4 && !options.reproducible)
        assert_ok(hd_visit_candidates(plan, draw_lot, &l));
    hd_plan_release(plan);
    assert_true(hd_plan_workspace_bytes(l.winner) <= options.max_workspace_bytes);
    return l.winner;
}

static bool can_run(const void *plan, int64_t elements) {
    return heddle_isa_available(hd_target_of(plan)->cpu.isa) && elements <= MOST_ELEMENTS &&
           hd_plan_workspace_bytes(plan) <= MOST_WORKSPACE_BYTES;
}

static int64_t elements_of(int64_t a, int64_t b, int64_t c) {
    return hd_times(hd_times(hd_max(a, 1), hd_max(b, 1)), hd_max(c, 1));
}

static void judge(heddle_explanation *explanation, double error, double tolerance) {
    if (!(error <= tolerance))
        fail_msg("error %g > %g in\n%s", error, tolerance, heddle_explanation_text(explanation));
    heddle_explanation_free(explanation);
}

/* ---- Convolution ---- */

static heddle_conv_axis draw_axis(int64_t kernel, int64_t usual_input) {
    heddle_conv_axis axis = {1 + draw_size(usual_input, 31), kernel, 1, 1, 0, 0};
    if (draw(2)) {
        axis.kernel = 1 + draw_size(7, 20);
        axis.stride = 1 + draw_size(3, 31);
        axis.dilation = draw(2) ? 1 + draw_size(4, 31) : 1;
    }
    axis.pad_before = draw_size(4, 31);
    axis.pad_before *= draw(8) == 7 ? -1 : 1;
    axis.pad_after = draw_size(4, 31);
    axis.pad_after *= draw(8) == 7 ? -1 : 1;
    return axis;
}

static heddle_conv_problem draw_conv(void) {
    heddle_conv_problem p = HEDDLE_CONV_PROBLEM_INIT;
    p.pass = (heddle_conv_pass)draw(3);
    p.layout = (heddle_layout)draw(2);
    p.weight_layout = (heddle_layout)draw(2);
    p.packed_weights = draw(2);
    p.dtype = draw(4) == 3 ? (draw(2) ? HEDDLE_FLOAT16 : HEDDLE_BFLOAT16) : HEDDLE_FLOAT32;
    p.batch = draw_size(4, 31) ^ 1;
    const int64_t grouping = draw(4), usual_channels = (int64_t[]){70, 70, 9, 1}[grouping];
    p.groups = grouping < 2 ? 1 : 1 + draw_size(40, 30);
    p.in_channels = p.groups * (1 + draw_size(usual_channels, 31));
    p.out_channels = draw(2) ? p.in_channels : p.groups * (1 + draw_size(usual_channels, 31));
    const int64_t kernel = (int64_t[]){3, 1, 3, 5}[draw(4)];
    p.height = draw_axis(kernel, 16);
    p.width = draw(4) ? draw_axis(kernel, 40) : p.height;
    if (draw(4) == 3)
        p.depth = draw_axis(kernel, 5);
    p.post_op_count = p.pass == HEDDLE_CONV_BACKWARD_WEIGHTS ? 0 : draw(4);
    for (int64_t i = 0; i < p.post_op_count; i++) {
        const int64_t op = draw(256);
        p.post_ops[i] = (heddle_post_op){(heddle_post_op_kind)(op % 3), (float)(op % 2) / 2, -100,
                                         150, (float)(op % 5) - 2};
    }
    return p;
}

/* Beyond what one rounding to the type explains. */
static double worst_difference(heddle_dtype dtype, const float *actual, const double *expected,
                               int64_t count) {
    double worst = 0;
    for (int64_t i = 0; i < count; i++) {
        const double rounding = reference_narrowing(dtype) * fabs(expected[i]);
        if (actual[i] != reference_round(dtype, expected[i]))
            worst =
                isnan(actual[i]) ? INFINITY : fmax(worst, fabs(actual[i] - expected[i]) - rounding);
    }
    return worst;
}

static double conv_error(const heddle_conv_problem *p, const heddle_conv_plan *plan) {
    const reference_conv_sizes sizes = reference_conv_measure(p);
    const int64_t pixels = hd_max(sizes.x / p->in_channels, sizes.y / p->out_channels);
    if (!can_run(plan, hd_max(hd_max(sizes.x, sizes.y), sizes.weights)) ||
        pixels * sizes.weights > MOST_MULTIPLICATIONS)
        return 0;
    conv_case c = case_create(p, (uint64_t)draw(256), true);
    c.with_bias = draw(2);
    c.in_place = draw(2);
    /* Mostly halves, as "auto" gives whole numbers to an exact algorithm. */
    const bool gradient = p->pass == HEDDLE_CONV_BACKWARD_WEIGHTS;
    for (int64_t i = 0; c.seed % 4 != 3 && i < (gradient ? sizes.y : sizes.weights); i++)
        (gradient ? c.dy : c.weights)[i] /= 2;
    case_expect(&c);
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.pool_function = draw(2) ? last_job_first : NULL;
    case_run(&c, plan, &context);
    double error = worst_difference(p->dtype, c.result, c.expected, sizes.result);
    if (p->pass == HEDDLE_CONV_BACKWARD_WEIGHTS && c.with_bias)
        error =
            fmax(error, worst_difference(p->dtype, c.dbias, c.expected + sizes.result, sizes.bias));
    case_free(&c);
    return error;
}

/* The tensors hold small integers, so a term that is lost or misplaced stands out from rounding. */
static void try_conv(void) {
    const heddle_conv_problem problem = draw_conv();
    heddle_conv_plan *plan = draw_plan(&hd_conv_operation, &problem);
    if (!plan)
        return;
    heddle_explanation *explanation = NULL;
    assert_ok(heddle_conv_plan_explain(plan, &explanation));
    judge(explanation, conv_error(&problem, plan), 0.1);
    hd_plan_release((hd_plan *)plan);
}

/* ---- The other operations ---- */

static void try_batch_norm(void) {
    batch_norm_recipe r = {HEDDLE_BATCH_NORM_PROBLEM_INIT, DEVICE_CPU, .seed = (uint64_t)draw(256)};
    heddle_batch_norm_problem *p = &r.problem;
    p->pass = (heddle_batch_norm_pass)draw(draw(4) ? 4 : HEDDLE_BATCH_NORM_FOLD + 1);
    p->layout = (heddle_layout)draw(2);
    p->dtype = (heddle_dtype)draw(3);
    p->float32_parameters = draw(2);
    p->relu = draw(2);
    p->batch = draw_size(9, 40);
    p->channels = draw_size(80, 30);
    p->space = draw_size(200, 40);
    p->eps = 0.1F; /* or a few values would be ill-conditioned */
    r.adds = draw(2);
    r.in_place = draw(2);
    r.omitted = draw_set(1 << NORM_WEIGHT | 1 << NORM_BIAS | 1 << NORM_DWEIGHT | 1 << NORM_DBIAS |
                         1 << NORM_WORKSPACE);
    r.misaligned = draw_set(~0U);
    r.offset = (int)draw(16);
    heddle_batch_norm_plan *plan = draw_plan(&hd_batch_norm_operation, p);
    if (!plan)
        return;
    heddle_explanation *explanation = NULL;
    assert_ok(heddle_batch_norm_plan_explain(plan, &explanation));
    double error = 0;
    if (p->pass <= HEDDLE_BATCH_NORM_BACKWARD_FROZEN &&
        can_run(plan, elements_of(p->batch, p->channels, p->space))) {
        batch_norm_trial trial = batch_norm_trial_start(&r, plan);
        error = batch_norm_trial_check(&trial);
        batch_norm_trial_free(&trial);
    }
    judge(explanation, error, tensor_tolerance(p->dtype));
    hd_plan_release((hd_plan *)plan);
}

static void try_group_norm(void) {
    group_norm_recipe r = {HEDDLE_GROUP_NORM_PROBLEM_INIT, DEVICE_CPU, .seed = (uint64_t)draw(256)};
    heddle_group_norm_problem *p = &r.problem;
    p->pass = (heddle_group_norm_pass)draw(2);
    p->layout = (heddle_layout)draw(2);
    p->dtype = (heddle_dtype)draw(3);
    p->float32_parameters = draw(2);
    p->batch = draw_size(5, 40);
    p->groups = 1 + draw_size(12, 30);
    p->channels = p->groups * draw_size(20, 30);
    p->space = draw_size(200, 40);
    p->eps = 0.1F;
    p->post_op_count = draw(p->pass == HEDDLE_GROUP_NORM_FORWARD ? 3 : 2);
    for (int64_t i = 0; i < p->post_op_count; i++) {
        p->post_ops[i].kind = (heddle_post_op_kind)draw(HEDDLE_POST_PRODUCT + 1);
        p->post_ops[i].slope = (float)draw(2) / 4;
    }
    r.in_place = draw(2);
    r.omitted =
        draw_set(1 << GROUP_WEIGHT | 1 << GROUP_BIAS | 1 << GROUP_DWEIGHT | 1 << GROUP_DBIAS |
                 1 << GROUP_MEAN | 1 << GROUP_INVSTD | 1 << GROUP_WORKSPACE);
    r.offset = (int)draw(16);
    heddle_group_norm_plan *plan = draw_plan(&hd_group_norm_operation, p);
    if (!plan)
        return;
    heddle_explanation *explanation = NULL;
    assert_ok(heddle_group_norm_plan_explain(plan, &explanation));
    double error = 0;
    if (can_run(plan, elements_of(p->batch, hd_max(p->channels, p->groups), p->space))) {
        group_norm_trial trial = group_norm_trial_start(&r, plan);
        error = group_norm_trial_check(&trial);
        group_norm_trial_free(&trial);
    }
    judge(explanation, error, tensor_tolerance(p->dtype));
    hd_plan_release((hd_plan *)plan);
}

static void try_rows(void) {
    rows_recipe r = {HEDDLE_ROWS_PROBLEM_INIT, DEVICE_CPU, .seed = (uint64_t)draw(256)};
    heddle_rows_problem *p = &r.problem;
    p->operation = (heddle_rows_operation)draw(4);
    p->pass = (heddle_rows_pass)draw(2);
    p->dtype = (heddle_dtype)draw(3);
    p->float32_parameters = draw(2);
    p->outer = draw_size(20, 40);
    p->width = draw_size(256, 40);
    p->inner = draw(4) == 3 ? draw_size(40, 40) : 1;
    p->scale = (float[]){1, 0.125F, -1}[draw(3)];
    p->eps = 0.1F;
    r.residual = draw(2);
    r.in_place = draw(2);
    r.omitted = draw_set(1 << ROWS_WEIGHT | 1 << ROWS_BIAS | 1 << ROWS_SUM | 1 << ROWS_DWEIGHT |
                         1 << ROWS_DBIAS | 1 << ROWS_WORKSPACE);
    r.misaligned = draw_set(~0U);
    r.offset = (int)draw(16);
    heddle_rows_plan *plan = draw_plan(&hd_rows_operation, p);
    if (!plan)
        return;
    heddle_explanation *explanation = NULL;
    assert_ok(heddle_rows_plan_explain(plan, &explanation));
    double error = 0;
    if (can_run(plan, elements_of(p->outer, p->width, p->inner))) {
        rows_trial trial = rows_trial_start(&r, plan);
        error = rows_trial_check(&trial);
        rows_trial_free(&trial);
    }
    judge(explanation, error, tensor_tolerance(p->dtype));
    hd_plan_release((hd_plan *)plan);
}

static void try_bitpack(void) {
    bitpack_recipe r = {HEDDLE_BITPACK_PROBLEM_INIT, DEVICE_CPU, .seed = (uint64_t)draw(256)};
    heddle_bitpack_problem *p = &r.problem;
    p->pass = (heddle_bitpack_pass)draw(2);
    p->bit_order = (heddle_bit_order)draw(2);
    p->dtype = (heddle_dtype)draw(HEDDLE_UINT64 + 1);
    p->threshold_dtype = draw(2) ? (heddle_dtype)draw(HEDDLE_UINT64 + 1) : p->dtype;
    p->threshold_kind = (heddle_threshold_kind)draw(3);
    p->rows = draw_size(20, 40);
    p->width = draw_size(256, 40);
    r.values_offset = (int)draw(16);
    r.threshold_offset = (int)draw(16);
    r.bits_offset = (int)draw(16);
    heddle_bitpack_plan *plan = draw_plan(&hd_bitpack_operation, p);
    if (!plan)
        return;
    heddle_explanation *explanation = NULL;
    assert_ok(heddle_bitpack_plan_explain(plan, &explanation));
    double error = 0;
    if (can_run(plan, elements_of(p->rows, p->width, 1))) {
        bitpack_trial trial = bitpack_trial_start(&r, plan);
        error = bitpack_trial_check(&trial);
        bitpack_trial_free(&trial);
    }
    judge(explanation, error, 0);
    hd_plan_release((hd_plan *)plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static void (*const tries[])(void) = {try_conv,       try_conv, try_conv,
                                          try_conv,       try_conv, try_batch_norm,
                                          try_group_norm, try_rows, try_bitpack};
    heddle_set_plan_cache_limit(0);
    draw_from(data, size);
    tries[draw(HD_COUNT(tries))]();
    return 0;
}
