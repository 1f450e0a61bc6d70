#include "check/reference/batch_norm.h"

#include "check/reference/post_ops.h"

#include <math.h>

/* Where value i of a channel lies. */
static int64_t place(const heddle_batch_norm_problem *p, int64_t channel, int64_t i) {
    if (p->layout == HEDDLE_NHWC)
        return i * p->channels + channel;
    return (i / p->space * p->channels + channel) * p->space + i % p->space;
}

static void set(double *values, int64_t index, double value) {
    if (values)
        values[index] = value;
}

/* A channel's moments or its sums, as heddle_batch_norm_args has them. */
typedef struct {
    double count, first, second;
} totals;

static totals get_totals(const heddle_batch_norm_problem *p, const double *rows, int64_t c) {
    return (totals){rows[c], rows[p->channels + c], rows[2 * p->channels + c]};
}

static void set_totals(const heddle_batch_norm_problem *p, double *rows, int64_t c, totals t) {
    set(rows, c, t.count);
    set(rows, p->channels + c, t.first);
    set(rows, 2 * p->channels + c, t.second);
}

/* ---- Forward ---- */

static totals take_moments(const heddle_batch_norm_problem *p, const double *x, int64_t c) {
    const int64_t count = p->batch * p->space;
    totals t = {.count = (double)count};
    for (int64_t i = 0; i < count; i++)
        t.first += x[place(p, c, i)];
    t.first /= fmax(t.count, 1);
    for (int64_t i = 0; i < count; i++)
        t.second += pow(x[place(p, c, i)] - t.first, 2);
    return t;
}

static totals merge(const heddle_batch_norm_problem *p, const double *moments, int64_t c) {
    totals t = {0};
    for (int64_t i = 0; i < p->batch; i++) {
        const totals share = get_totals(p, moments + 3 * i * p->channels, c);
        t.count += share.count;
        t.first += share.count * share.first;
    }
    t.first /= fmax(t.count, 1);
    for (int64_t i = 0; i < p->batch; i++) {
        const totals share = get_totals(p, moments + 3 * i * p->channels, c);
        t.second += share.second + share.count * pow(share.first - t.first, 2);
    }
    return t;
}

/* Writes the saved and the running statistics, and returns invstd. */
static double publish(const heddle_batch_norm_problem *p, const reference_batch_norm_args *a,
                      int64_t c, totals t) {
    const double invstd = 1 / sqrt(t.second / fmax(t.count, 1) + p->eps);
    set(a->mean, c, t.first);
    set(a->invstd, c, invstd);
    if (a->running_mean && t.count > 1) {
        a->running_mean[c] += a->momentum * (t.first - a->running_mean[c]);
        a->running_var[c] += a->momentum * (t.second / (t.count - 1) - a->running_var[c]);
    }
    return invstd;
}

static void normalize(const heddle_batch_norm_problem *p, const reference_batch_norm_args *a,
                      int64_t c, double mean, double invstd) {
    const double scale = invstd * (a->weight ? a->weight[c] : 1), bias = a->bias ? a->bias[c] : 0;
    const bool folds = p->pass == HEDDLE_BATCH_NORM_FOLD;
    set(a->folded_bias, c, ((a->conv_bias ? a->conv_bias[c] : 0) - mean) * scale + bias);
    for (int64_t i = 0; i < p->batch * p->space; i++) {
        const int64_t at = place(p, c, i);
        const double y = folds ? a->x[at] * scale
                               : (a->x[at] - mean) * scale + bias + (a->addend ? a->addend[at] : 0);
        set(a->mask, at, y);
        a->y[at] =
            p->relu && y < 0 ? 0 : reference_post_ops(p->post_ops, p->post_op_count, y, 0, 0).value;
    }
}

static void train(const heddle_batch_norm_problem *p, const reference_batch_norm_args *a,
                  int64_t c) {
    const totals t = take_moments(p, a->x, c);
    normalize(p, a, c, t.first, publish(p, a, c, t));
}

/* ---- Backward ---- */

static double gradient(const heddle_batch_norm_problem *p, const reference_batch_norm_args *a,
                       int64_t c, int64_t at) {
    if (p->post_op_count) {
        const double scale = a->invstd[c] * (a->weight ? a->weight[c] : 1);
        const double input = (a->x[at] - a->mean[c]) * scale + (a->bias ? a->bias[c] : 0);
        return a->dy[at] * reference_slope(p->post_ops, p->post_op_count, input);
    }
    return a->mask && a->mask[at] == 0 ? 0 : a->dy[at];
}

static totals take_sums(const heddle_batch_norm_problem *p, const reference_batch_norm_args *a,
                        int64_t c) {
    totals t = {.count = (double)(p->batch * p->space)};
    for (int64_t i = 0; i < p->batch * p->space; i++) {
        const int64_t at = place(p, c, i);
        const double g = gradient(p, a, c, at);
        t.first += g;
        t.second += g * (a->x[at] - a->mean[c]);
    }
    set(a->dweight, c, t.second * a->invstd[c]);
    set(a->dbias, c, t.first);
    set_totals(p, a->sums, c, t);
    return t;
}

static void differentiate(const heddle_batch_norm_problem *p, const reference_batch_norm_args *a,
                          int64_t c) {
    const totals t = p->pass == HEDDLE_BATCH_NORM_BACKWARD_APPLY ? get_totals(p, a->sums, c)
                                                                 : take_sums(p, a, c);
    for (int64_t i = 0; a->dx && i < p->batch * p->space; i++) {
        const int64_t at = place(p, c, i);
        double g = gradient(p, a, c, at);
        set(a->daddend, at, g);
        if (p->pass != HEDDLE_BATCH_NORM_BACKWARD_FROZEN)
            g -= (t.first + t.second * (a->x[at] - a->mean[c]) * a->invstd[c] * a->invstd[c]) /
                 t.count;
        a->dx[at] = g * a->invstd[c] * (a->weight ? a->weight[c] : 1);
    }
}

void reference_batch_norm(const heddle_batch_norm_problem *problem,
                          const reference_batch_norm_args *args) {
    const heddle_batch_norm_pass pass = problem->pass;
    const bool merges = pass == HEDDLE_BATCH_NORM_MERGE;
#pragma omp parallel for if (!merges &&                                                            \
                             problem->batch * problem->channels * problem->space > 1 << 20)
    for (int64_t c = 0; c < problem->channels; c++) {
        if (pass == HEDDLE_BATCH_NORM_TRAINING)
            train(problem, args, c);
        else if (pass == HEDDLE_BATCH_NORM_MOMENTS)
            set_totals(problem, args->moments, c, take_moments(problem, args->x, c));
        else if (merges)
            publish(problem, args, c, merge(problem, args->moments, c));
        else if (pass == HEDDLE_BATCH_NORM_APPLY)
            normalize(problem, args, c, args->mean[c], args->invstd[c]);
        else if (pass == HEDDLE_BATCH_NORM_INFERENCE || pass == HEDDLE_BATCH_NORM_FOLD)
            normalize(problem, args, c, args->running_mean[c],
                      1 / sqrt(args->running_var[c] + problem->eps));
        else
            differentiate(problem, args, c);
    }
}
