/* The arithmetic of whole groups, in float64. With g the gradient, w the weight, d = x - mean, and
 * means over a group:
 *
 *   dx = (g * w - mean(g * w) - d * invstd^2 * mean(g * w * d)) * invstd
 *   dweight = the sum of g * d * invstd          dbias = the sum of g */
#include "batch_norm/channel.h"
#include "group_norm/round.h"

enum {
    AT_A_TIME = 64 /* channels */
};

static float parameter(const hd_round *r, const void *values, int64_t channel, float absent) {
    return values ? hd_get_element(hd_group_norm_parameter_dtype(r->job->problem), values, channel)
                  : absent;
}

static void set_coefficients(const hd_round *r, int64_t channel, hd_coefficients k) {
    const hd_group_norm_job *job = r->job;
    for (int64_t i = channel; i < job->plan->coefficient_floats; i += job->problem->channels) {
        r->coefficients.center[i] = k.center;
        r->coefficients.scale[i] = k.scale;
        r->coefficients.shift[i] = k.shift;
        r->coefficients.slope[i] = k.slope;
    }
}

static heddle_range channels_of(const hd_round *r, int64_t group) {
    const int64_t count = hd_group_channels(r->job->problem);
    return (heddle_range){group * count, count};
}

static int64_t statistics_of(const hd_round *r, int64_t group) {
    return r->sample * r->job->problem->groups + group;
}

/* The shift makes up for what the mean loses as a float. */
static void normalize(const hd_round *r, int64_t group, double mean, float invstd) {
    const heddle_group_norm_args *args = r->job->args;
    const heddle_range channels = channels_of(r, group);
    const float center = (float)mean, lost = (float)(mean - center);
    for (int64_t c = channels.first; c < channels.first + channels.count; c++) {
        const float scale = invstd * parameter(r, args->weight, c, 1);
        set_coefficients(
            r, c,
            (hd_coefficients){center, scale, parameter(r, args->bias, c, 0) - lost * scale, 0});
    }
}

void hd_recall_groups(const hd_round *r, heddle_range groups) {
    const heddle_group_norm_args *args = r->job->args;
    for (int64_t group = groups.first; group < groups.first + groups.count; group++)
        normalize(r, group, args->mean[statistics_of(r, group)],
                  args->invstd[statistics_of(r, group)]);
}

/* The group's parts are equally large, and each has a mean and a sum of squared deviations. */
static void finish_forward(const hd_round *r, int64_t group, int64_t parts) {
    const hd_group_norm_job *job = r->job;
    const double *means = r->firsts + group * parts, *deviations = r->seconds + group * parts;
    const double values = (double)(hd_group_channels(job->problem) * job->problem->space);
    double mean = 0, within = 0, between = 0;
    for (int64_t i = 0; i < parts; i++)
        mean += means[i];
    mean /= (double)parts;
    for (int64_t i = 0; i < parts; i++) {
        within += deviations[i];
        between += (means[i] - mean) * (means[i] - mean);
    }
    const double variance = within / values + between / (double)parts;
    const float invstd = (float)(1 / sqrt((variance < 0 ? 0 : variance) + job->problem->eps));
    if (job->args->mean)
        job->args->mean[statistics_of(r, group)] = (float)mean;
    if (job->args->invstd)
        job->args->invstd[statistics_of(r, group)] = invstd;
    normalize(r, group, mean, invstd);
}

/* A sample's share of dweight, and after it that of dbias. */
static float *shares_of(const hd_group_norm_job *job, int64_t sample) {
    return (float *)(job->workspace + job->plan->shares_at) + 2 * sample * job->problem->channels;
}

static void finish_backward(const hd_round *r, int64_t group) {
    const hd_group_norm_job *job = r->job;
    const heddle_range channels = channels_of(r, group);
    const float mean = job->args->mean[statistics_of(r, group)];
    const double invstd = job->args->invstd[statistics_of(r, group)];
    float *shares = shares_of(job, r->sample);
    double sum = 0, moment = 0;
    for (int64_t c = channels.first; c < channels.first + channels.count; c++) {
        const double weight = parameter(r, job->args->weight, c, 1);
        sum += weight * r->firsts[c];
        moment += weight * r->seconds[c];
        shares[c] = (float)(r->seconds[c] * invstd);
        shares[job->problem->channels + c] = (float)r->firsts[c];
    }
    const double each = -invstd / (double)(channels.count * job->problem->space);
    const float shift = (float)(each * sum), slope = (float)(each * moment * invstd * invstd);
    for (int64_t c = channels.first; c < channels.first + channels.count; c++)
        set_coefficients(r, c, (hd_coefficients){mean, r->coefficients.scale[c], shift, slope});
}

/* The kernel writes whole vectors, which would reach into another thread's totals. */
static void merge_slabs(const hd_round *r, int64_t first, int64_t end) {
    const hd_group_norm_job *job = r->job;
    for (; first < end; first += AT_A_TIME) {
        const int64_t count = hd_min(AT_A_TIME, end - first);
        double firsts[AT_A_TIME], seconds[AT_A_TIME];
        HD_KERNELS_FOR(hd_batch_norm_merge, job->isa)
            ->merge(&job->plan->slabs, hd_group_norm_is_backward(job->problem),
                    hd_partials_of(r, 0, first), count, firsts, seconds);
        memcpy(r->firsts + first, firsts, (size_t)count * sizeof(double));
        memcpy(r->seconds + first, seconds, (size_t)count * sizeof(double));
    }
}

void hd_finish_groups(const hd_round *r, heddle_range groups) {
    const heddle_group_norm_problem *p = r->job->problem;
    const int64_t parts = r->job->plan->summed / p->groups, end = groups.first + groups.count;
    merge_slabs(r, groups.first * parts, end * parts);
    for (int64_t group = groups.first; group < end; group++) {
        if (hd_group_norm_is_backward(p))
            finish_backward(r, group);
        else
            finish_forward(r, group, parts);
    }
}

static void add_up(const hd_group_norm_job *job, int64_t offset, heddle_range channels,
                   void *gradient) {
    double sums[AT_A_TIME] = {0};
    for (int64_t sample = 0; sample < job->problem->batch; sample++)
        for (int64_t i = 0; i < channels.count; i++)
            sums[i] += shares_of(job, sample)[offset + channels.first + i];
    for (int64_t i = 0; i < channels.count; i++)
        hd_set_element(hd_group_norm_parameter_dtype(job->problem), gradient, channels.first + i,
                       (float)sums[i]);
}

void hd_add_up_shares(const hd_group_norm_job *job, heddle_range channels) {
    for (int64_t done = 0; done < channels.count; done += AT_A_TIME) {
        const heddle_range some = {channels.first + done, hd_min(AT_A_TIME, channels.count - done)};
        if (job->args->dweight)
            add_up(job, 0, some, job->args->dweight);
        if (job->args->dbias)
            add_up(job, job->problem->channels, some, job->args->dbias);
    }
}
