#include "check/trial/group_norm.h"

#include "check/reference/compare.h"
#include "check/reference/group_norm.h"
#include "check/reference/post_ops.h"
#include "check/reference/values.h"
#include "common/fail.h"

#include <math.h>
#include <stdlib.h>

enum {
    STATISTICS = 1 << GROUP_MEAN | 1 << GROUP_INVSTD
};

static bool is_backward(const group_norm_recipe *r) {
    return r->problem.pass == HEDDLE_GROUP_NORM_BACKWARD;
}

static unsigned inputs_of(const group_norm_recipe *r) {
    const unsigned always = 1 << GROUP_X | 1 << GROUP_WEIGHT | 1 << GROUP_BIAS;
    return (always & ~r->omitted) | (is_backward(r) ? 1 << GROUP_DY | STATISTICS : 0);
}

unsigned group_norm_outputs(const group_norm_recipe *r) {
    return (is_backward(r) ? 1 << GROUP_DX | 1 << GROUP_DWEIGHT | 1 << GROUP_DBIAS
                           : 1 << GROUP_Y | STATISTICS) &
           ~r->omitted;
}

heddle_dtype group_norm_dtype(const heddle_group_norm_problem *p, group_norm_role role) {
    return role >= (p->float32_parameters ? GROUP_WEIGHT : GROUP_MEAN) ? HEDDLE_FLOAT32 : p->dtype;
}

int64_t group_norm_count(const heddle_group_norm_problem *p, group_norm_role role) {
    return role < GROUP_WEIGHT ? p->batch * p->channels * p->space
           : role < GROUP_MEAN ? p->channels
                               : p->batch * p->groups;
}

heddle_group_norm_args group_norm_args(void *const *p) {
    return (heddle_group_norm_args){sizeof(heddle_group_norm_args),
                                    p[GROUP_X],
                                    p[GROUP_DY],
                                    p[GROUP_Y],
                                    p[GROUP_DX],
                                    p[GROUP_WEIGHT],
                                    p[GROUP_BIAS],
                                    p[GROUP_DWEIGHT],
                                    p[GROUP_DBIAS],
                                    p[GROUP_MEAN],
                                    p[GROUP_INVSTD]};
}

static group_norm_role home_of(const group_norm_recipe *r, group_norm_role role) {
    return !r->in_place ? role : role == GROUP_Y ? GROUP_X : role == GROUP_DX ? GROUP_DY : role;
}

const tensor *group_norm_trial_output(const group_norm_trial *trial, group_norm_role role) {
    return &trial->tensors[home_of(&trial->recipe, role)];
}

/* ---- The reference ---- */

/* Gives each role of the two sets an array, which the caller frees. */
static void run_reference(const group_norm_trial *trial, const heddle_group_norm_problem *p,
                          unsigned inputs, unsigned outputs, double *d[GROUP_WORKSPACE]) {
    for (group_norm_role role = 0; role < GROUP_WORKSPACE; role++) {
        const tensor *t = &trial->tensors[role];
        const size_t bytes = (size_t)(group_norm_count(p, role) + 1) * sizeof(double);
        d[role] = (inputs | outputs) >> role & 1 ? allocated(malloc(bytes)) : NULL;
        for (int64_t i = 0; d[role] && inputs >> role & 1 && i < t->count; i++)
            d[role][i] = (double)reference_get(t->dtype, t->host, i);
    }
    reference_group_norm(
        p, &(reference_group_norm_args){d[GROUP_X], d[GROUP_DY], d[GROUP_Y], d[GROUP_DX],
                                        d[GROUP_WEIGHT], d[GROUP_BIAS], d[GROUP_DWEIGHT],
                                        d[GROUP_DBIAS], d[GROUP_MEAN], d[GROUP_INVSTD]});
}

static void free_doubles(double *d[GROUP_WORKSPACE]) {
    for (int role = 0; role < GROUP_WORKSPACE; role++)
        free(d[role]);
}

/* Sets x's statistics. It also clears dy where rounding could decide the side of a kink. */
static void prepare_backward(const group_norm_trial *trial) {
    heddle_group_norm_problem plain = trial->recipe.problem;
    plain.pass = HEDDLE_GROUP_NORM_FORWARD;
    plain.post_op_count = 0;
    double *d[GROUP_WORKSPACE];
    run_reference(trial, &plain, inputs_of(&trial->recipe) & ~(1 << GROUP_DY | STATISTICS),
                  1 << GROUP_Y | STATISTICS, d);
    for (group_norm_role role = GROUP_MEAN; role <= GROUP_INVSTD; role++)
        for (int64_t i = 0; i < trial->tensors[role].count; i++)
            reference_set(HEDDLE_FLOAT32, trial->tensors[role].host, i, d[role][i]);
    const tensor *dy = &trial->tensors[GROUP_DY];
    for (int64_t i = 0; i < dy->count && trial->recipe.problem.post_op_count; i++)
        if (reference_is_near_a_kink(plain.post_ops, d[GROUP_Y][i]))
            reference_set(dy->dtype, dy->host, i, 0);
    free_doubles(d);
}

/* ---- Trials ---- */

group_norm_trial group_norm_trial_start(const group_norm_recipe *r,
                                        const heddle_group_norm_plan *plan) {
    const heddle_group_norm_problem *p = &r->problem;
    const unsigned inputs = inputs_of(r), outputs = group_norm_outputs(r);
    group_norm_trial trial = {*r, .plan = plan};
    uint64_t state = r->seed;
    for (group_norm_role role = 0; role < GROUP_WORKSPACE; role++) {
        const bool is_input = inputs >> role & 1;
        tensor *t = &trial.tensors[role];
        if (is_input || (outputs >> role & 1 && home_of(r, role) == role))
            *t = tensor_create(r->device, group_norm_dtype(p, role), group_norm_count(p, role),
                               r->offset, !is_input || r->in_place);
        for (int64_t i = 0; is_input && i < t->count; i++) {
            const double even = 2 * reference_share(&state) - 1;
            reference_set(t->dtype, t->host, i, role == GROUP_X ? r->center + 4 * even : 2 * even);
        }
    }
    if (is_backward(r))
        prepare_backward(&trial);
    if (!(r->omitted >> GROUP_WORKSPACE & 1))
        trial.tensors[GROUP_WORKSPACE] =
            tensor_create(r->device, HEDDLE_UINT8,
                          (int64_t)heddle_group_norm_plan_workspace_bytes(plan), r->offset, true);
    return trial;
}

void group_norm_trial_free(group_norm_trial *trial) {
    tensors_free(trial->tensors, GROUP_TENSORS);
}

heddle_status group_norm_trial_run(void *argument) {
    const group_norm_trial *trial = argument;
    const unsigned outputs = group_norm_outputs(&trial->recipe);
    void *pointers[GROUP_WORKSPACE];
    for (group_norm_role role = 0; role < GROUP_WORKSPACE; role++)
        pointers[role] = outputs >> role & 1 ? group_norm_trial_output(trial, role)->data
                                             : trial->tensors[role].data;
    const heddle_group_norm_args args = group_norm_args(pointers);
    const heddle_context context = context_with(&trial->tensors[GROUP_WORKSPACE]);
    return heddle_group_norm_run(trial->plan, &args, &context);
}

/* Below this size a value's error is absolute, as it is the sum of terms that are this large. */
static double usual_size(const heddle_group_norm_problem *p, group_norm_role role) {
    if (role == GROUP_DWEIGHT || role == GROUP_DBIAS)
        return 4 * sqrt((double)(p->batch * p->space) + 1);
    return role == GROUP_INVSTD ? 0 : role == GROUP_DX ? 16 : 1;
}

double group_norm_trial_check(group_norm_trial *trial) {
    const group_norm_recipe *r = &trial->recipe;
    const unsigned outputs = group_norm_outputs(r);
    double *expected[GROUP_WORKSPACE];
    run_reference(trial, &r->problem, inputs_of(r), outputs, expected);
    tensors_upload(trial->tensors, GROUP_TENSORS);
    require(group_norm_trial_run(trial));

    double worst = tensor_download(&trial->tensors[GROUP_WORKSPACE]) ? 0 : INFINITY;
    for (group_norm_role role = 0; role < GROUP_WORKSPACE; role++) {
        const tensor *t = group_norm_trial_output(trial, role);
        if (outputs >> role & 1)
            worst =
                tensor_download(t)
                    ? fmax(worst, tensor_error(t, expected[role], usual_size(&r->problem, role)))
                    : INFINITY;
    }
    free_doubles(expected);
    return worst;
}
