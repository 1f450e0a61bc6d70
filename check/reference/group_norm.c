#include "check/reference/group_norm.h"

#include "check/reference/post_ops.h"

#include <math.h>

typedef struct {
    const heddle_group_norm_problem *p;
    const reference_group_norm_args *args;
    int64_t index; /* among all samples' groups */
    int64_t count; /* of its values */
    double mean, invstd;
} group;

static int64_t channel_of(const group *g, int64_t value) {
    return g->index % g->p->groups * (g->p->channels / g->p->groups) + value / g->p->space;
}

static int64_t place_of(const group *g, int64_t value) {
    const heddle_group_norm_problem *p = g->p;
    const int64_t sample = g->index / p->groups, c = channel_of(g, value), s = value % p->space;
    return p->layout == HEDDLE_NCHW ? (sample * p->channels + c) * p->space + s
                                    : (sample * p->space + s) * p->channels + c;
}

static double normalized(const group *g, int64_t value) {
    return (g->args->x[place_of(g, value)] - g->mean) * g->invstd;
}

static double weight_of(const group *g, int64_t value) {
    return g->args->weight ? g->args->weight[channel_of(g, value)] : 1;
}

/* The post-ops' input. */
static double scaled(const group *g, int64_t value) {
    const double bias = g->args->bias ? g->args->bias[channel_of(g, value)] : 0;
    return normalized(g, value) * weight_of(g, value) + bias;
}

static void forward(group *g) {
    const reference_group_norm_args *args = g->args;
    double sum = 0, squares = 0;
    for (int64_t i = 0; i < g->count; i++)
        sum += args->x[place_of(g, i)];
    g->mean = sum / (double)g->count;
    g->invstd = 1;
    for (int64_t i = 0; i < g->count; i++)
        squares += normalized(g, i) * normalized(g, i);
    g->invstd = 1 / sqrt(squares / (double)g->count + g->p->eps);
    for (int64_t i = 0; i < g->count; i++)
        args->y[place_of(g, i)] =
            reference_post_ops(g->p->post_ops, g->p->post_op_count, scaled(g, i), 0, 0).value;
    if (args->mean)
        args->mean[g->index] = g->mean;
    if (args->invstd)
        args->invstd[g->index] = g->invstd;
}

static void backward(group *g) {
    const reference_group_norm_args *args = g->args;
    g->mean = args->mean[g->index];
    g->invstd = args->invstd[g->index];
    double sum = 0, moment = 0;
    for (int64_t i = 0; i < g->count; i++) {
        const double slope = reference_slope(g->p->post_ops, g->p->post_op_count, scaled(g, i));
        const double gradient = args->dy[place_of(g, i)] * slope;
        const double weighted = args->dx[place_of(g, i)] = gradient * weight_of(g, i);
        sum += weighted;
        moment += weighted * normalized(g, i);
        if (args->dweight)
            args->dweight[channel_of(g, i)] += gradient * normalized(g, i);
        if (args->dbias)
            args->dbias[channel_of(g, i)] += gradient;
    }
    for (int64_t i = 0; i < g->count; i++) {
        double *dx = &args->dx[place_of(g, i)];
        *dx = (*dx - (sum + normalized(g, i) * moment) / (double)g->count) * g->invstd;
    }
}

void reference_group_norm(const heddle_group_norm_problem *p,
                          const reference_group_norm_args *args) {
    for (int64_t c = 0; c < p->channels; c++) {
        if (args->dweight)
            args->dweight[c] = 0;
        if (args->dbias)
            args->dbias[c] = 0;
    }
    for (int64_t index = 0; index < p->batch * p->groups; index++) {
        group g = {p, args, index, .count = p->channels / p->groups * p->space};
        (p->pass == HEDDLE_GROUP_NORM_FORWARD ? forward : backward)(&g);
    }
}
