#include "check/reference/rows.h"

#include "check/reference/values.h"

#include <math.h>

typedef struct {
    int64_t first, step, end; /* a row's indices in a tensor */
} row;

/* An absent tensor holds `absent` everywhere. */
static double at(const void *tensor, int64_t index, double absent) {
    return tensor ? ((const double *)tensor)[index] : absent;
}

static void softmax_forward(const heddle_rows_problem *p, const double *x, double *y, row r) {
    double top = -INFINITY, sum = 0;
    bool masked = true;
    for (int64_t i = r.first; i < r.end; i += r.step) {
        top = p->scale * x[i] > top ? p->scale * x[i] : top;
        masked &= p->scale * x[i] == -INFINITY;
    }
    for (int64_t i = r.first; i < r.end; i += r.step)
        sum += y[i] = exp(p->scale * x[i] - top);
    const double logarithm = log(sum);
    for (int64_t i = r.first; i < r.end; i += r.step)
        y[i] = p->operation == HEDDLE_LOG_SOFTMAX ? p->scale * x[i] - top - logarithm
               : masked && p->zero_masked_rows    ? 0
                                                  : y[i] / sum;
}

static void softmax_backward(const heddle_rows_problem *p, const double *y, const double *dy,
                             double *dx, row r) {
    const bool logarithmic = p->operation == HEDDLE_LOG_SOFTMAX;
    double sum = 0;
    for (int64_t i = r.first; i < r.end; i += r.step)
        sum += logarithmic ? dy[i] : dy[i] * y[i];
    for (int64_t i = r.first; i < r.end; i += r.step)
        dx[i] = p->scale * (logarithmic ? dy[i] - exp(y[i]) * sum : y[i] * (dy[i] - sum));
}

static double norm_input(const heddle_rows_problem *p, const heddle_rows_args *a, int64_t i) {
    const double x = at(a->x, i, 0);
    return a->residual ? reference_round(p->dtype, x + at(a->residual, i, 0)) : x;
}

static void norm(const heddle_rows_problem *p, const heddle_rows_args *a, row r) {
    const bool centered = p->operation == HEDDLE_LAYER_NORM;
    double sum = 0, squares = 0, g = 0, g_times_n = 0;
    for (int64_t i = r.first; i < r.end && centered; i++)
        sum += norm_input(p, a, i);
    const double width = (double)p->width, mean = sum / width;
    for (int64_t i = r.first; i < r.end; i++)
        squares += pow(norm_input(p, a, i) - mean, 2);
    const double deviation = sqrt(squares / width + p->eps);

    for (int64_t i = r.first, column = 0; i < r.end; i++, column++) {
        const double x = norm_input(p, a, i), n = (x - mean) / deviation;
        const double weight = at(a->weight, column, 1), dy = at(a->dy, i, 0);
        if (a->y)
            ((double *)a->y)[i] = n * weight + at(a->bias, column, 0);
        if (a->sum)
            ((double *)a->sum)[i] = x;
        if (a->dweight)
            ((double *)a->dweight)[column] += dy * n;
        if (a->dbias)
            ((double *)a->dbias)[column] += dy;
        g += centered ? dy * weight : 0;
        g_times_n += dy * weight * n;
    }
    for (int64_t i = r.first, column = 0; i < r.end && a->dx; i++, column++) {
        const double n = (at(a->x, i, 0) - mean) / deviation;
        const double own = at(a->dy, i, 0) * at(a->weight, column, 1);
        ((double *)a->dx)[i] = (own - (g + n * g_times_n) / width) / deviation + at(a->dsum, i, 0);
    }
}

void reference_rows(const heddle_rows_problem *p, const heddle_rows_args *a) {
    for (int64_t column = 0; column < p->width; column++) {
        if (a->dweight)
            ((double *)a->dweight)[column] = 0;
        if (a->dbias)
            ((double *)a->dbias)[column] = 0;
    }
    for (int64_t index = 0; index < p->outer * p->inner; index++) {
        const int64_t first = index / p->inner * p->width * p->inner + index % p->inner;
        const row r = {first, p->inner, first + p->width * p->inner};
        switch (p->operation) {
        case HEDDLE_SOFTMAX:
        case HEDDLE_LOG_SOFTMAX:
            if (p->pass == HEDDLE_ROWS_FORWARD)
                softmax_forward(p, a->x, a->y, r);
            else
                softmax_backward(p, a->y, a->dy, a->dx, r);
            break;
        case HEDDLE_LAYER_NORM:
        case HEDDLE_RMS_NORM:
            norm(p, a, r);
            break;
        }
    }
}
