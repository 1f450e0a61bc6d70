#include "reference/batch_norm.h"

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

static void normalize(const heddle_batch_norm_problem *p, const reference_batch_norm_args *a,
                      int64_t c, double mean, double variance) {
    const double weight = a->weight ? a->weight[c] : 1, bias = a->bias ? a->bias[c] : 0;
    const double invstd = 1 / sqrt(variance + p->eps);
    for (int64_t i = 0; i < p->batch * p->space; i++) {
        const int64_t at = place(p, c, i);
        const double y =
            (a->x[at] - mean) * invstd * weight + bias + (a->addend ? a->addend[at] : 0);
        set(a->mask, at, y);
        a->y[at] = p->relu && y < 0 ? 0 : y;
    }
    set(a->mean, c, mean);
    set(a->invstd, c, invstd);
}

static void train(const heddle_batch_norm_problem *p, const reference_batch_norm_args *a,
                  int64_t c) {
    const int64_t count = p->batch * p->space;
    double sum = 0, deviations = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a->x[place(p, c, i)];
    const double mean = count ? sum / (double)count : 0;
    for (int64_t i = 0; i < count; i++)
        deviations += pow(a->x[place(p, c, i)] - mean, 2);
    normalize(p, a, c, mean, count ? deviations / (double)count : 0);
    if (a->running_mean && count > 1) {
        a->running_mean[c] += a->momentum * (mean - a->running_mean[c]);
        a->running_var[c] += a->momentum * (deviations / (double)(count - 1) - a->running_var[c]);
    }
}

static double gradient(const reference_batch_norm_args *a, int64_t at) {
    return a->mask && a->mask[at] == 0 ? 0 : a->dy[at];
}

static void differentiate(const heddle_batch_norm_problem *p, const reference_batch_norm_args *a,
                          int64_t c) {
    const int64_t count = p->batch * p->space;
    double dweight = 0, dbias = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t at = place(p, c, i);
        dweight += gradient(a, at) * (a->x[at] - a->mean[c]) * a->invstd[c];
        dbias += gradient(a, at);
    }
    for (int64_t i = 0; i < count; i++) {
        const int64_t at = place(p, c, i);
        double g = gradient(a, at);
        set(a->daddend, at, g);
        if (p->pass == HEDDLE_BATCH_NORM_BACKWARD)
            g -= (dbias + dweight * (a->x[at] - a->mean[c]) * a->invstd[c]) / (double)count;
        a->dx[at] = g * a->invstd[c] * (a->weight ? a->weight[c] : 1);
    }
    set(a->dweight, c, dweight);
    set(a->dbias, c, dbias);
}

void reference_batch_norm(const heddle_batch_norm_problem *problem,
                          const reference_batch_norm_args *args) {
#pragma omp parallel for if (problem->batch * problem->channels * problem->space > 1 << 20)
    for (int64_t c = 0; c < problem->channels; c++) {
        if (problem->pass == HEDDLE_BATCH_NORM_TRAINING)
            train(problem, args, c);
        else if (problem->pass == HEDDLE_BATCH_NORM_INFERENCE)
            normalize(problem, args, c, args->running_mean[c], args->running_var[c]);
        else
            differentiate(problem, args, c);
    }
}
