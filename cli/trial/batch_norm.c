#include "cli/trial/batch_norm.h"

#include "cli/support/fail.h"
#include "reference/batch_norm.h"
#include "reference/compare.h"
#include "reference/values.h"

#include <math.h>
#include <stdlib.h>

enum {
    SAVED = 1 << NORM_MEAN | 1 << NORM_INVSTD,
    RUNNING = 1 << NORM_RUNNING_MEAN | 1 << NORM_RUNNING_VAR,
};

static bool is_backward(const heddle_batch_norm_problem *p) {
    return p->pass == HEDDLE_BATCH_NORM_BACKWARD || p->pass == HEDDLE_BATCH_NORM_BACKWARD_FROZEN;
}

unsigned batch_norm_inputs(const batch_norm_recipe *r) {
    const unsigned relu = r->problem.relu, adds = r->adds;
    const unsigned own = is_backward(&r->problem) ? 1 << NORM_DY | relu << NORM_MASK | SAVED
                                                  : 1 << NORM_BIAS | adds << NORM_ADDEND | RUNNING;
    return (1 << NORM_X | 1 << NORM_WEIGHT | own) & ~r->omitted;
}

unsigned batch_norm_outputs(const batch_norm_recipe *r) {
    const unsigned relu = r->problem.relu, adds = r->adds;
    const unsigned trained = r->problem.pass == HEDDLE_BATCH_NORM_TRAINING ? SAVED | RUNNING : 0;
    const unsigned all = is_backward(&r->problem) ? 1 << NORM_DX | adds << NORM_DADDEND |
                                                        1 << NORM_DWEIGHT | 1 << NORM_DBIAS
                                                  : 1 << NORM_Y | relu << NORM_MASK | trained;
    return all & ~r->omitted;
}

heddle_dtype batch_norm_dtype(const heddle_batch_norm_problem *p, batch_norm_role role) {
    if (role <= NORM_MASK)
        return role == NORM_MASK ? HEDDLE_UINT32 : p->dtype;
    return role >= NORM_MEAN || p->float32_parameters ? HEDDLE_FLOAT32 : p->dtype;
}

int64_t batch_norm_count(const heddle_batch_norm_problem *p, batch_norm_role role) {
    const int64_t elements = p->batch * p->channels * p->space;
    return role < NORM_MASK    ? elements
           : role == NORM_MASK ? HEDDLE_BATCH_NORM_MASK_WORDS(elements)
                               : p->channels;
}

/* The library's arguments and the reference's have these members alike. */
#define MEMBERS(p)                                                                                 \
    .x = (p)[NORM_X], .addend = (p)[NORM_ADDEND], .dy = (p)[NORM_DY], .y = (p)[NORM_Y],            \
    .dx = (p)[NORM_DX], .daddend = (p)[NORM_DADDEND], .mask = (p)[NORM_MASK],                      \
    .weight = (p)[NORM_WEIGHT], .bias = (p)[NORM_BIAS], .dweight = (p)[NORM_DWEIGHT],              \
    .dbias = (p)[NORM_DBIAS], .running_mean = (p)[NORM_RUNNING_MEAN],                              \
    .running_var = (p)[NORM_RUNNING_VAR], .mean = (p)[NORM_MEAN], .invstd = (p)[NORM_INVSTD],      \
    .momentum = 0.1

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

/* Tensors lie between -3 and 5, and what a channel has between 0.25 and 1.25. */
static void fill(batch_norm_role role, const tensor *t, uint64_t *state) {
    for (int64_t i = 0; i < t->count; i++) {
        const double bits = (double)(reference_random(state) >> 32), even = bits * 0x1p-32;
        reference_set(t->dtype, t->host, i,
                      role < NORM_MASK    ? 8 * even - 3
                      : role == NORM_MASK ? bits
                                          : 0.25 + even);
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
    const int64_t bytes = (int64_t)heddle_batch_norm_plan_workspace_bytes(plan);
    if (bytes && !(r->omitted >> NORM_WORKSPACE & 1))
        trial.tensors[NORM_WORKSPACE] =
            tensor_create(r->device, HEDDLE_UINT8, bytes,
                          r->misaligned >> NORM_WORKSPACE & 1 ? r->offset : 0, true);
    return trial;
}

void batch_norm_trial_free(batch_norm_trial *trial) {
    for (batch_norm_role role = 0; role < NORM_TENSORS; role++)
        tensor_free(&trial->tensors[role]);
}

heddle_status batch_norm_trial_run(void *argument) {
    const batch_norm_trial *trial = argument;
    const unsigned outputs = batch_norm_outputs(&trial->recipe);
    void *pointers[NORM_WORKSPACE];
    for (batch_norm_role role = 0; role < NORM_WORKSPACE; role++)
        pointers[role] = outputs >> role & 1 ? batch_norm_trial_output(trial, role)->data
                                             : trial->tensors[role].data;
    const heddle_batch_norm_args args = batch_norm_args(pointers);
    heddle_context context = HEDDLE_CONTEXT_INIT;
    context.workspace = trial->tensors[NORM_WORKSPACE].data;
    context.workspace_bytes = (size_t)trial->tensors[NORM_WORKSPACE].count;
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
    const bool is_sum = role == NORM_DWEIGHT || role == NORM_DBIAS;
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
    for (batch_norm_role role = 0; role < NORM_TENSORS; role++)
        tensor_upload(&trial->tensors[role]);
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
