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
} hd_channel;

HD_ANYWHERE float hd_get_element(heddle_dtype dtype, const void *values, int64_t index) {
    if (dtype == HEDDLE_FLOAT32)
        return ((const float *)values)[index];
    const uint16_t bits = ((const uint16_t *)values)[index];
    return dtype == HEDDLE_FLOAT16 ? hd_widen_float16(bits) : hd_widen_bfloat16(bits);
}

HD_ANYWHERE void hd_set_element(heddle_dtype dtype, void *values, int64_t index, float value) {
    if (dtype == HEDDLE_FLOAT32)
        ((float *)values)[index] = value;
    else
        ((uint16_t *)values)[index] =
            dtype == HEDDLE_FLOAT16 ? hd_narrow_float16(value) : hd_narrow_bfloat16(value);
}

HD_ANYWHERE heddle_dtype hd_channel_dtype(const heddle_batch_norm_problem *problem) {
    return problem->float32_parameters ? HEDDLE_FLOAT32 : problem->dtype;
}

HD_ANYWHERE double hd_parameter(hd_channel c, const void *values, double if_absent) {
    return values ? hd_get_element(hd_channel_dtype(c.problem), values, c.index) : if_absent;
}

HD_ANYWHERE void hd_set_parameter(hd_channel c, void *values, double value) {
    if (values)
        hd_set_element(hd_channel_dtype(c.problem), values, c.index, (float)value);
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

HD_ANYWHERE double hd_invstd(hd_channel c, double variance) {
    return 1 / sqrt(variance + c.problem->eps);
}

/* The shift makes up for what the mean loses as a float. */
HD_ANYWHERE hd_coefficients hd_normalizing(hd_channel c, double mean, double invstd) {
    const double scale = invstd * hd_parameter(c, c.args->weight, 1);
    const double shift = hd_parameter(c, c.args->bias, 0) - (mean - (float)mean) * scale;
    const hd_coefficients k = {(float)mean, (float)scale, (float)shift, 0};
    return k;
}

HD_ANYWHERE void hd_update_running(hd_channel c, void *running, double value) {
    const double momentum = c.args->momentum;
    hd_set_parameter(c, running, (1 - momentum) * hd_parameter(c, running, 0) + momentum * value);
}

HD_ANYWHERE hd_coefficients hd_train(hd_channel c, hd_totals batch) {
    const double invstd = hd_invstd(c, batch.count > 0 ? batch.second / batch.count : 0);
    const hd_coefficients k = hd_normalizing(c, batch.first, invstd);
    if (c.publishes && c.args->running_mean && batch.count > 1) {
        hd_update_running(c, c.args->running_mean, batch.first);
        hd_update_running(c, c.args->running_var, batch.second / (batch.count - 1));
    }
    if (c.publishes && c.args->mean) {
        c.args->mean[c.index] = (float)batch.first;
        c.args->invstd[c.index] = (float)invstd;
    }
    return k;
}

HD_ANYWHERE hd_coefficients hd_infer(hd_channel c) {
    return hd_normalizing(c, hd_parameter(c, c.args->running_mean, 0),
                          hd_invstd(c, hd_parameter(c, c.args->running_var, 1)));
}

/* The convolution's bias goes through the whole of inference, and its weights are only scaled. */
HD_ANYWHERE hd_coefficients hd_fold(hd_channel c) {
    const hd_coefficients k = hd_infer(c), scaling = {0, k.scale, 0, 0};
    if (c.publishes) {
        const heddle_dtype dtype = c.problem->dtype;
        const float bias =
            c.args->conv_bias ? hd_get_element(dtype, c.args->conv_bias, c.index) : 0;
        hd_set_element(dtype, c.args->folded_bias, c.index, (bias - k.center) * k.scale + k.shift);
    }
    return scaling;
}

/* ---- Backward ---- */

HD_ANYWHERE hd_coefficients hd_differentiate(hd_channel c, hd_totals sums) {
    const double invstd = c.args->invstd[c.index];
    const double scale = invstd * hd_parameter(c, c.args->weight, 1);
    hd_coefficients k = {c.args->mean[c.index], (float)scale, 0, 0};
    if (c.problem->pass != HEDDLE_BATCH_NORM_BACKWARD_FROZEN && sums.count > 0) {
        const double each = -scale / sums.count;
        k.shift = (float)(each * sums.first);
        k.slope = (float)(each * sums.second * invstd * invstd);
    }
    if (c.publishes) {
        hd_set_parameter(c, c.args->dweight, sums.second * invstd);
        hd_set_parameter(c, c.args->dbias, sums.first);
    }
    return k;
}

/* ---- Any pass ---- */

/* Both ignore `found` in a pass without a first sweep. */
HD_ANYWHERE hd_coefficients hd_finish_forward(hd_channel c, hd_totals found) {
    const hd_coefficients none = {0, 0, 0, 0};
    switch (c.problem->pass) {
    case HEDDLE_BATCH_NORM_TRAINING:
    case HEDDLE_BATCH_NORM_MERGE:
        return hd_train(c, c.problem->pass == HEDDLE_BATCH_NORM_MERGE ? hd_merge_shares(c) : found);
    case HEDDLE_BATCH_NORM_INFERENCE:
        return hd_infer(c);
    case HEDDLE_BATCH_NORM_APPLY:
        return hd_normalizing(c, c.args->mean[c.index], c.args->invstd[c.index]);
    case HEDDLE_BATCH_NORM_FOLD:
        return hd_fold(c);
    default:
        if (c.publishes)
            hd_set_totals(c, c.args->moments, found);
        return none;
    }
}

HD_ANYWHERE hd_coefficients hd_finish_backward(hd_channel c, hd_totals found) {
    if (c.problem->pass == HEDDLE_BATCH_NORM_BACKWARD_APPLY)
        found = hd_get_totals(c, c.args->sums, 0);
    else if (c.publishes)
        hd_set_totals(c, c.args->sums, found);
    return hd_differentiate(c, found);
}

#endif
