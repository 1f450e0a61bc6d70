/* The arithmetic of one channel between the two sweeps, for every pass, in C and CUDA. */
#ifndef HD_BATCH_NORM_CHANNEL_H
#define HD_BATCH_NORM_CHANNEL_H

#include "base/dtype.h"
#include "heddle/batch_norm.h"

#include <math.h>

/* What the first sweep finds. Forward: the mean, and the sum of squared deviations. Backward: the
 * sums of g and of g * (x - mean), where g is dy after the mask. */
typedef struct {
    double count, first, second;
} hd_totals;

/* What the second sweep writes:
 *
 *   y = (x - center) * scale + shift          dx = g * scale + (x - center) * slope + shift */
typedef struct {
    float center, scale, shift, slope;
} hd_coefficients;

/* One channel of a run. Several threads may work out its coefficients, but one alone `publishes`
 * its statistics and gradients. */
typedef struct {
    const heddle_batch_norm_problem *problem;
    const heddle_batch_norm_args *args;
    int64_t index;
    bool publishes;

    /* From hd_read_channel(), which a GPU calls long before it needs them. */
    float weight, bias;
    float mean, spread; /* the running mean and variance, or else the saved mean and invstd */
} hd_channel;

HD_ANYWHERE heddle_dtype hd_channel_dtype(const heddle_batch_norm_problem *problem) {
    return problem->float32_parameters ? HEDDLE_FLOAT32 : problem->dtype;
}

HD_ANYWHERE void hd_set_parameter(hd_channel c, void *values, float value) {
    if (values)
        hd_set_element(hd_channel_dtype(c.problem), values, c.index, value);
}

HD_ANYWHERE void hd_read_channel(hd_channel *c, bool backward) {
    const heddle_batch_norm_args *args = c->args;
    const heddle_dtype dtype = hd_channel_dtype(c->problem);
    c->weight = args->weight ? hd_get_element(dtype, args->weight, c->index) : 1;
    c->bias = !backward && args->bias ? hd_get_element(dtype, args->bias, c->index) : 0;
    if (backward || c->problem->pass == HEDDLE_BATCH_NORM_APPLY) {
        c->mean = args->mean[c->index];
        c->spread = args->invstd[c->index];
    } else if (args->running_mean &&
               (c->publishes || c->problem->pass != HEDDLE_BATCH_NORM_TRAINING)) {
        c->mean = hd_get_element(dtype, args->running_mean, c->index);
        c->spread = hd_get_element(dtype, args->running_var, c->index);
    }
}

/* ---- Totals that travel between processes ---- */

HD_ANYWHERE hd_totals hd_get_totals(hd_channel c, const double *rows, int64_t share) {
    const int64_t channels = c.problem->channels;
    const double *at = rows + 3 * share * channels + c.index;
    const hd_totals totals = {at[0], at[channels], at[2 * channels]};
    return totals;
}

HD_ANYWHERE void hd_set_totals(hd_channel c, double *rows, hd_totals totals) {
    if (!rows)
        return;
    rows[c.index] = totals.count;
    rows[c.problem->channels + c.index] = totals.first;
    rows[2 * c.problem->channels + c.index] = totals.second;
}

/* Chan, Golub and LeVeque's update, share by share. */
HD_ANYWHERE hd_totals hd_merge_shares(hd_channel c) {
    hd_totals all = {0, 0, 0};
#ifdef __CUDACC__
#pragma unroll 1
#endif
    for (int64_t i = 0; i < c.problem->batch; i++) {
        const hd_totals share = hd_get_totals(c, c.args->moments, i);
        if (share.count == 0)
            continue;
        const double gap = share.first - all.first, part = share.count / (all.count + share.count);
        all.second += share.second + gap * gap * all.count * part;
        all.first += gap * part;
        all.count += share.count;
    }
    return all;
}

/* ---- Forward ---- */

HD_ANYWHERE float hd_invstd(hd_channel c, float variance) {
    return 1 / sqrtf(variance + c.problem->eps);
}

HD_ANYWHERE hd_coefficients hd_normalizing(hd_channel c, float mean, float invstd) {
    const hd_coefficients k = {mean, invstd * c.weight, c.bias, 0};
    return k;
}

HD_ANYWHERE hd_coefficients hd_train(hd_channel c, hd_totals batch) {
    const float count = (float)batch.count, mean = (float)batch.first;
    const float deviations = batch.second < 0 ? 0 : (float)batch.second;
    const float invstd = hd_invstd(c, count > 0 ? deviations / count : 0);
    if (c.publishes && c.args->running_mean && count > 1) {
        const float momentum = (float)c.args->momentum, rest = 1 - momentum;
        hd_set_parameter(c, c.args->running_mean, rest * c.mean + momentum * mean);
        hd_set_parameter(c, c.args->running_var,
                         rest * c.spread + momentum * (deviations / (count - 1)));
    }
    if (c.publishes && c.args->mean) {
        c.args->mean[c.index] = mean;
        c.args->invstd[c.index] = invstd;
    }
    hd_coefficients k = hd_normalizing(c, mean, invstd);
    k.shift -= (float)(batch.first - mean) * k.scale; /* what the mean has lost as a float */
    return k;
}

/* The convolution's bias goes through the whole of inference, and its weights are only scaled. */
HD_ANYWHERE hd_coefficients hd_fold(hd_channel c, hd_coefficients k) {
    if (c.publishes) {
        const heddle_dtype dtype = c.problem->dtype;
        const float bias =
            c.args->conv_bias ? hd_get_element(dtype, c.args->conv_bias, c.index) : 0;
        hd_set_element(dtype, c.args->folded_bias, c.index, (bias - k.center) * k.scale + k.shift);
    }
    const hd_coefficients scaling = {0, k.scale, 0, 0};
    return scaling;
}

/* Here and below, `found` is ignored in a pass without a first sweep. */
HD_ANYWHERE hd_coefficients hd_finish_forward(hd_channel c, hd_totals found) {
    const heddle_batch_norm_pass pass = c.problem->pass;
    if (pass == HEDDLE_BATCH_NORM_TRAINING || pass == HEDDLE_BATCH_NORM_MERGE)
        return hd_train(c, pass == HEDDLE_BATCH_NORM_MERGE ? hd_merge_shares(c) : found);
    found.second = found.second < 0 ? 0 : found.second;
    if (c.publishes)
        hd_set_totals(c, c.args->moments, found);
    const hd_coefficients k = hd_normalizing(
        c, c.mean, pass == HEDDLE_BATCH_NORM_APPLY ? c.spread : hd_invstd(c, c.spread));
    return pass == HEDDLE_BATCH_NORM_FOLD ? hd_fold(c, k) : k;
}

/* ---- Backward ---- */

HD_ANYWHERE hd_coefficients hd_finish_backward(hd_channel c, hd_totals found) {
    if (c.problem->pass == HEDDLE_BATCH_NORM_BACKWARD_APPLY)
        found = hd_get_totals(c, c.args->sums, 0);
    else if (c.publishes)
        hd_set_totals(c, c.args->sums, found);
    const float invstd = c.spread, dbias = (float)found.first,
                dweight = (float)found.second * invstd;
    if (c.publishes) {
        hd_set_parameter(c, c.args->dweight, dweight);
        hd_set_parameter(c, c.args->dbias, dbias);
    }
    hd_coefficients k = hd_normalizing(c, c.mean, invstd);
    if (c.problem->pass != HEDDLE_BATCH_NORM_BACKWARD_FROZEN && found.count > 0) {
        const float each = -k.scale / (float)found.count;
        k.shift = each * dbias;
        k.slope = each * dweight * invstd;
    }
    return k;
}

#endif
