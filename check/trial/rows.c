#include "check/trial/rows.h"

#include "check/reference/compare.h"
#include "check/reference/rows.h"
#include "check/reference/values.h"
#include "common/fail.h"

#include <math.h>
#include <stdlib.h>

bool rows_is_norm(const heddle_rows_problem *p) {
    return p->operation == HEDDLE_LAYER_NORM || p->operation == HEDDLE_RMS_NORM;
}

heddle_dtype rows_dtype(const heddle_rows_problem *p, rows_role role) {
    return ROWS_PARAMETERS >> role & 1 && p->float32_parameters ? HEDDLE_FLOAT32 : p->dtype;
}

unsigned rows_inputs(const rows_recipe *r) {
    const bool backward = r->problem.pass == HEDDLE_ROWS_BACKWARD;
    if (!rows_is_norm(&r->problem))
        return backward ? 1 << ROWS_Y | 1 << ROWS_DY : 1 << ROWS_X;
    const unsigned has_bias = r->problem.operation == HEDDLE_LAYER_NORM, residual = r->residual;
    const unsigned own = backward ? 1 << ROWS_DY | residual << ROWS_DSUM
                                  : has_bias << ROWS_BIAS | residual << ROWS_RESIDUAL;
    return (1 << ROWS_X | 1 << ROWS_WEIGHT | own) & ~r->omitted;
}

unsigned rows_outputs(const rows_recipe *r) {
    const unsigned norm = rows_is_norm(&r->problem),
                   has_bias = r->problem.operation == HEDDLE_LAYER_NORM;
    const unsigned all = r->problem.pass == HEDDLE_ROWS_BACKWARD
                             ? 1 << ROWS_DX | norm << ROWS_DWEIGHT | has_bias << ROWS_DBIAS
                             : 1 << ROWS_Y | (norm & r->residual) << ROWS_SUM;
    return all & ~r->omitted;
}

heddle_rows_args rows_args(void *const *p) {
    return (heddle_rows_args){
        sizeof(heddle_rows_args), p[ROWS_X],    p[ROWS_RESIDUAL], p[ROWS_DY],  p[ROWS_DSUM],
        p[ROWS_WEIGHT],           p[ROWS_BIAS], p[ROWS_Y],        p[ROWS_SUM], p[ROWS_DX],
        p[ROWS_DWEIGHT],          p[ROWS_DBIAS]};
}

/* The tensor that holds an output. */
static rows_role home_of(const rows_recipe *r, rows_role output) {
    if (!r->in_place || ROWS_PARAMETERS >> output & 1)
        return output;
    return output == ROWS_Y ? ROWS_X : output == ROWS_SUM ? ROWS_RESIDUAL : ROWS_DY;
}

const tensor *rows_trial_output(const rows_trial *trial, rows_role role) {
    return &trial->tensors[home_of(&trial->recipe, role)];
}

/* Values between -4 and 4; but a softmax's y gets ones that add up to about 1, or their logarithms.
 */
static void fill(const heddle_rows_problem *p, rows_role role, const tensor *t, uint64_t *state) {
    for (int64_t i = 0; i < t->count; i++) {
        const double even = reference_share(state);
        const double share = (0.01 + 2 * even) / (double)p->width;
        const double value = role != ROWS_Y                   ? 8 * even - 4
                             : p->operation == HEDDLE_SOFTMAX ? share
                                                              : log(share);
        reference_set(t->dtype, t->host, i, value);
    }
}

rows_trial rows_trial_start(const rows_recipe *r, const heddle_rows_plan *plan) {
    const heddle_rows_problem *p = &r->problem;
    const unsigned inputs = rows_inputs(r), outputs = rows_outputs(r);
    rows_trial trial = {*r, .plan = plan};
    uint64_t state = r->seed;
    for (rows_role role = 0; role < ROWS_WORKSPACE; role++) {
        const bool is_input = inputs >> role & 1, is_parameter = ROWS_PARAMETERS >> role & 1;
        if (!is_input && !(outputs >> role & 1 && home_of(r, role) == role))
            continue;
        trial.tensors[role] =
            tensor_create(r->device, rows_dtype(p, role),
                          is_parameter ? p->width : p->outer * p->width * p->inner,
                          r->misaligned >> role & 1 ? r->offset : 0, !is_input || r->in_place);
        if (is_input)
            fill(p, role, &trial.tensors[role], &state);
    }
    const int64_t bytes = (int64_t)heddle_rows_plan_workspace_bytes(plan);
    if (bytes && !(r->omitted >> ROWS_WORKSPACE & 1))
        trial.tensors[ROWS_WORKSPACE] =
            tensor_create(r->device, HEDDLE_UINT8, bytes,
                          r->misaligned >> ROWS_WORKSPACE & 1 ? r->offset : 0, true);
    return trial;
}

void rows_trial_free(rows_trial *trial) {
    tensors_free(trial->tensors, ROWS_TENSORS);
}

heddle_status rows_trial_run(void *argument) {
    const rows_trial *trial = argument;
    const unsigned outputs = rows_outputs(&trial->recipe);
    void *pointers[ROWS_WORKSPACE];
    for (rows_role role = 0; role < ROWS_WORKSPACE; role++)
        pointers[role] =
            outputs >> role & 1 ? rows_trial_output(trial, role)->data : trial->tensors[role].data;
    const heddle_rows_args args = rows_args(pointers);
    const heddle_context context = context_with(&trial->tensors[ROWS_WORKSPACE]);
    return heddle_rows_run(trial->plan, &args, &context);
}

/* ---- Checking ---- */

/* Below this size a value's error is absolute, as it is the difference of terms that are this
 * large. */
static double usual_size(const heddle_rows_problem *p, rows_role role) {
    if (ROWS_PARAMETERS >> role & 1)
        return 4 * sqrt((double)p->outer + 1);
    if (p->operation != HEDDLE_SOFTMAX)
        return p->pass == HEDDLE_ROWS_BACKWARD ? 16 : 1;
    const double least_normal = p->dtype == HEDDLE_FLOAT16 ? 0x1p-14 : 0x1p-100;
    return fmax(p->pass == HEDDLE_ROWS_BACKWARD ? 4 / (double)p->width : 0, least_normal);
}

double rows_trial_check(rows_trial *trial) {
    const unsigned inputs = rows_inputs(&trial->recipe), outputs = rows_outputs(&trial->recipe);
    void *doubles[ROWS_WORKSPACE] = {0};
    for (rows_role role = 0; role < ROWS_WORKSPACE; role++) {
        const bool is_input = inputs >> role & 1;
        const tensor *t = is_input ? &trial->tensors[role] : rows_trial_output(trial, role);
        if (is_input || outputs >> role & 1)
            doubles[role] = allocated(malloc((size_t)(t->count + 1) * sizeof(double)));
        for (int64_t i = 0; is_input && i < t->count; i++)
            ((double *)doubles[role])[i] = (double)reference_get(t->dtype, t->host, i);
    }
    tensors_upload(trial->tensors, ROWS_TENSORS);
    require(rows_trial_run(trial));
    const heddle_rows_args args = rows_args(doubles);
    reference_rows(&trial->recipe.problem, &args);

    double worst = tensor_download(&trial->tensors[ROWS_WORKSPACE]) ? 0 : INFINITY;
    for (rows_role role = 0; role < ROWS_WORKSPACE; role++) {
        const tensor *t = rows_trial_output(trial, role);
        if (outputs >> role & 1)
            worst = tensor_download(t)
                        ? fmax(worst, tensor_error(t, doubles[role],
                                                   usual_size(&trial->recipe.problem, role)))
                        : INFINITY;
        free(doubles[role]);
    }
    return worst;
}
