#include "check/trial/batch_norm.h"

#include "check/reference/batch_norm.h"
#include "check/reference/compare.h"
#include "check/reference/post_ops.h"
#include "check/reference/values.h"
#include "common/fail.h"

#include <math.h>
#include <stdlib.h>

enum {
    SAVED = 1 << NORM_MEAN | 1 << NORM_INVSTD,
    RUNNING = 1 << NORM_RUNNING_MEAN | 1 << NORM_RUNNING_VAR,
    SCALED = 1 << NORM_X | 1 << NORM_WEIGHT | 1 << NORM_BIAS,
    FORWARD_READS = SCALED | 1 << NORM_ADDEND,
    FORWARD_WRITES = 1 << NORM_Y | 1 << NORM_MASK,
    BACKWARD_READS = 1 << NORM_X | 1 << NORM_DY | 1 << NORM_MASK | SAVED,
    DATA_GRADIENTS = 1 << NORM_DX | 1 << NORM_DADDEND,
    PARAMETER_GRADIENTS = 1 << NORM_DWEIGHT | 1 << NORM_DBIAS,
    TOTALS_ROWS = 3, /* of moments and sums */
};

/* All that a pass can read, and all that it can write. */
static const unsigned passes[][2] = {
    [HEDDLE_BATCH_NORM_TRAINING] = {FORWARD_READS | RUNNING, FORWARD_WRITES | SAVED | RUNNING},
    [HEDDLE_BATCH_NORM_INFERENCE] = {FORWARD_READS | RUNNING, FORWARD_WRITES},
    [HEDDLE_BATCH_NORM_BACKWARD] = {BACKWARD_READS | 1 << NORM_WEIGHT,
                                    DATA_GRADIENTS | PARAMETER_GRADIENTS},
    [HEDDLE_BATCH_NORM_BACKWARD_FROZEN] = {BACKWARD_READS | 1 << NORM_WEIGHT,
                                           DATA_GRADIENTS | PARAMETER_GRADIENTS},
    [HEDDLE_BATCH_NORM_MOMENTS] = {1 << NORM_X, 1 << NORM_MOMENTS},
    [HEDDLE_BATCH_NORM_MERGE] = {1 << NORM_MOMENTS | RUNNING, SAVED | RUNNING},
    [HEDDLE_BATCH_NORM_APPLY] = {FORWARD_READS | SAVED, FORWARD_WRITES},
    [HEDDLE_BATCH_NORM_BACKWARD_SUMS] = {BACKWARD_READS, 1 << NORM_SUMS | PARAMETER_GRADIENTS},
    [HEDDLE_BATCH_NORM_BACKWARD_APPLY] = {BACKWARD_READS | 1 << NORM_WEIGHT | 1 << NORM_SUMS,
                                          DATA_GRADIENTS},
    [HEDDLE_BATCH_NORM_FOLD] = {SCALED | RUNNING | 1 << NORM_CONV_BIAS,
                                1 << NORM_Y | 1 << NORM_FOLDED_BIAS},
};

static unsigned absent(const batch_norm_recipe *r) {
    return r->omitted | (r->problem.relu ? 0 : 1 << NORM_MASK) |
           (r->adds ? 0 : 1 << NORM_ADDEND | 1 << NORM_DADDEND);
}

unsigned batch_norm_inputs(const batch_norm_recipe *r) {
    return (passes[r->problem.pass][0] | (r->problem.post_op_count ? SCALED : 0)) & ~absent(r);
}

unsigned batch_norm_outputs(const batch_norm_recipe *r) {
    return passes[r->problem.pass][1] & ~absent(r);
}

heddle_dtype batch_norm_dtype(const heddle_batch_norm_problem *p, batch_norm_role role) {
    if (role == NORM_MASK || role >= NORM_MOMENTS)
        return role == NORM_MASK ? HEDDLE_UINT32 : HEDDLE_FLOAT64;
    if (role < NORM_MASK || role >= NORM_CONV_BIAS)
        return p->dtype;
    return role >= NORM_MEAN || p->float32_parameters ? HEDDLE_FLOAT32 : p->dtype;
}

int64_t batch_norm_count(const heddle_batch_norm_problem *p, batch_norm_role role) {
    const bool merges = p->pass == HEDDLE_BATCH_NORM_MERGE;
    const int64_t elements = merges ? 0 : p->batch * p->channels * p->space;
    if (role <= NORM_MASK)
        return role == NORM_MASK ? HEDDLE_BATCH_NORM_MASK_WORDS(elements) : elements;
    return role < NORM_MOMENTS ? p->channels : (merges ? p->batch : 1) * TOTALS_ROWS * p->channels;
}

/* The library's arguments and the reference's have these members alike. */
#define MEMBERS(p)                                                                                 \
    .x = (p)[NORM_X], .addend = (p)[NORM_ADDEND], .dy = (p)[NORM_DY], .y = (p)[NORM_Y],            \
    .dx = (p)[NORM_DX], .daddend = (p)[NORM_DADDEND], .mask = (p)[NORM_MASK],                      \
    .weight = (p)[NORM_WEIGHT], .bias = (p)[NORM_BIAS], .dweight = (p)[NORM_DWEIGHT],              \
    .dbias = (p)[NORM_DBIAS], .running_mean = (p)[NORM_RUNNING_MEAN],                              \
    .running_var = (p)[NORM_RUNNING_VAR], .mean = (p)[NORM_MEAN], .invstd = (p)[NORM_INVSTD],      \
    .conv_bias = (p)[NORM_CONV_BIAS], .folded_bias = (p)[NORM_FOLDED_BIAS],                        \
    .moments = (p)[NORM_MOMENTS], .sums = (p)[NORM_SUMS], .momentum = 0.1

heddle_batch_norm_args batch_norm_args(void *const *pointers) {
    return (heddle_batch_norm_args){sizeof(heddle_batch_norm_args), MEMBERS(pointers)};
}

/* The tensor that holds an output. */
static batch_norm_role home_of(const batch_norm_recipe *r, batch_norm_role output) {
    if (!r->in_place || output >= NORM_MASK)
        return output;
    return output == NORM_DX || (output == NORM_Y && !r->adds) ? NORM_X
           : output == NORM_Y                                  ? NORM_ADDEND
                                                               : NORM_DY;
}

const tensor *batch_norm_trial_output(const batch_norm_trial *trial, batch_norm_role role) {
    return &trial->tensors[home_of(&trial->recipe, role)];
}

/* Tensors lie between -3 and 5, and what a channel has between 0.25 and 1.25. Moments and sums are
 * whole numbers, as some are counts. */
static void fill(batch_norm_role role, const tensor *t, uint64_t *state) {
    for (int64_t i = 0; i < t->count; i++) {
        const double bits = (double)(reference_random(state) >> 32), even = bits * 0x1p-32;
        reference_set(t->dtype, t->host, i,
                      role < NORM_MASK      ? 8 * even - 3
                      : role == NORM_MASK   ? bits
                      : role < NORM_MOMENTS ? 0.25 + even
                                            : floor(4 + 4 * even));
    }
}

static double value_or(const tensor *t, int64_t index, double absent) {
    return t->data ? (double)reference_get(t->dtype, t->host, index) : absent;
}

static void clear_gradients_at_kinks(const heddle_batch_norm_problem *p, const tensor *t) {
    for (int64_t i = 0; i < t[NORM_DY].count; i++) {
        const int64_t c = (p->layout == HEDDLE_NHWC ? i : i / p->space) % p->channels;
        const double scale = value_or(&t[NORM_INVSTD], c, 1) * value_or(&t[NORM_WEIGHT], c, 1);
        const double input = (value_or(&t[NORM_X], i, 0) - value_or(&t[NORM_MEAN], c, 0)) * scale +
                             value_or(&t[NORM_BIAS], c, 0);
        if (reference_is_near_a_kink(p->post_ops, input))
            reference_set(p->dtype, t[NORM_DY].host, i, 0);
    }
}

batch_norm_trial batch_norm_trial_start(const batch_norm_recipe *r,
                                        const heddle_batch_norm_plan *plan) {
    const unsigned inputs = batch_norm_inputs(r), outputs = batch_norm_outputs(r);
    batch_norm_trial trial = {*r, .plan = plan};
    uint64_t state = r->seed;
    for (batch_norm_role role = 0; role < NORM_WORKSPACE; role++) {
        const bool is_input = inputs >> role & 1, is_output = outputs >> role & 1;
        if (!is_input && !(is_output && home_of(r, role) == role))
            continue;
        trial.tensors[role] = tensor_create(
            r->device, batch_norm_dtype(&r->problem, role), batch_norm_count(&r->problem, role),
            r->misaligned >> role & 1 ? r->offset : 0, is_output || r->in_place);
        if (is_input)
            fill(role, &trial.tensors[role], &state);
    }
    if (r->problem.post_op_count)
        clear_gradients_at_kinks(&r->problem, trial.tensors);
    const int64_t bytes = (int64_t)heddle_batch_norm_plan_workspace_bytes(plan);
    if (bytes && !(r->omitted >> NORM_WORKSPACE & 1))
        trial.tensors[NORM_WORKSPACE] =
            tensor_create(r->device, HEDDLE_UINT8, bytes,
                          r->misaligned >> NORM_WORKSPACE & 1 ? r->offset : 0, true);
    return trial;
}

void batch_norm_trial_free(batch_norm_trial *trial) {
    tensors_free(trial->tensors, NORM_TENSORS);
}

heddle_status batch_norm_trial_run(void *argument) {
    const batch_norm_trial *trial = argument;
    const unsigned outputs = batch_norm_outputs(&trial->recipe);
    void *pointers[NORM_WORKSPACE];
    for (batch_norm_role role = 0; role < NORM_WORKSPACE; role++)
        pointers[role] = outputs >> role & 1 ? batch_norm_trial_output(trial, role)->data
                                             : trial->tensors[role].data;
    const heddle_batch_norm_args args = batch_norm_args(pointers);
    const heddle_context context = context_with(&trial->tensors[NORM_WORKSPACE]);
    return heddle_batch_norm_run(trial->plan, &args, &context);
}

/* ---- Checking ---- */

static bool mask_bit(const tensor *mask, int64_t index) {
    return ((const uint32_t *)mask->host)[index / 32] >> index % 32 & 1;
}

/* A wrong bit counts as much as the ReLU's input is away from 0. */
static double mask_error(const tensor *mask, const double *inputs, int64_t elements) {
    double worst = 0;
    for (int64_t i = 0; i < 32 * mask->count; i++) {
        const double input = i < elements ? inputs[i] : -INFINITY;
        if (mask_bit(mask, i) == (input <= 0))
            worst = isnan(input) ? INFINITY : fmax(worst, fabs(input));
    }
    return worst;
}

static double output_error(const batch_norm_trial *trial, batch_norm_role role,
                           const double *expected) {
    const heddle_batch_norm_problem *p = &trial->recipe.problem;
    const tensor *t = batch_norm_trial_output(trial, role);
    if (!tensor_download(t))
        return INFINITY;
    if (role == NORM_MASK)
        return mask_error(t, expected, batch_norm_count(p, NORM_X));
    const bool is_sum = role == NORM_DWEIGHT || role == NORM_DBIAS || role == NORM_SUMS;
    const double usual = is_sum ? 4 * sqrt((double)(p->batch * p->space)) : 0;
    return tensor_error(t, expected, usual + (role == NORM_DX ? 16 : role != NORM_INVSTD));
}

static double *as_doubles(const batch_norm_trial *trial, batch_norm_role role, bool is_input) {
    const tensor *t = &trial->tensors[role];
    const int64_t count =
        batch_norm_count(&trial->recipe.problem, role == NORM_MASK ? NORM_X : role);
    double *values = allocated(malloc((size_t)(count + 1) * sizeof(double)));
    for (int64_t i = 0; is_input && i < count; i++)
        values[i] =
            role == NORM_MASK ? mask_bit(t, i) : (double)reference_get(t->dtype, t->host, i);
    return values;
}

double batch_norm_trial_check(batch_norm_trial *trial) {
    const unsigned inputs = batch_norm_inputs(&trial->recipe);
    const unsigned outputs = batch_norm_outputs(&trial->recipe);
    void *doubles[NORM_WORKSPACE] = {0};
    for (batch_norm_role role = 0; role < NORM_WORKSPACE; role++)
        if ((inputs | outputs) >> role & 1)
            doubles[role] = as_doubles(trial, role, inputs >> role & 1);
    tensors_upload(trial->tensors, NORM_TENSORS);
    require(batch_norm_trial_run(trial));
    reference_batch_norm(&trial->recipe.problem, &(reference_batch_norm_args){MEMBERS(doubles)});

    double worst = tensor_download(&trial->tensors[NORM_WORKSPACE]) ? 0 : INFINITY;
    for (batch_norm_role role = 0; role < NORM_WORKSPACE; role++) {
        if (outputs >> role & 1)
            worst = fmax(worst, output_error(trial, role, doubles[role]));
        free(doubles[role]);
    }
    return worst;
}
