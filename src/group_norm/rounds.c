/* Taking rounds through their sweeps, on one thread each or on all together. */
#include "base/parallel.h"
#include "group_norm/round.h"

enum {
    BLOCK_VALUES = 1 << 15, /* that stay in L2 from one kernel to the next */
};

static hd_round round_of(const hd_group_norm_job *job, int64_t index, int owner) {
    const hd_group_norm_candidate *plan = job->plan;
    char *kept = job->workspace + owner * plan->kept_bytes;
    double *totals = (double *)(kept + plan->totals_at);
    float *center = (float *)(kept + plan->coefficients_at);
    const int64_t floats = plan->coefficient_floats;
    return (hd_round){
        job,
        index / plan->sample_rounds,
        heddle_split_evenly(job->problem->groups, plan->sample_rounds, index % plan->sample_rounds),
        (float *)(kept + plan->partials_at),
        totals,
        totals + plan->summed,
        {center, center + floats, center + 2 * floats, center + 3 * floats, plan->period}};
}

/* One of `parts` equal parts of a range. */
static heddle_range part_of(heddle_range whole, int64_t parts, int64_t index) {
    const heddle_range part = heddle_split_evenly(whole.count, parts, index);
    return (heddle_range){whole.first + part.first, part.count};
}

/* The round's groups, as the items of which a sample has so many. */
static heddle_range items_of(const hd_round *r, int64_t all) {
    const int64_t each = all / r->job->problem->groups;
    return (heddle_range){r->groups.first * each, r->groups.count * each};
}

/* ---- The first sweep ---- */

/* `area` is where the patch lies, which matters only to the backward pass. */
static void sum_patch(const hd_round *r, const hd_patch *patch, hd_area area, hd_partials sums) {
    const hd_group_norm_job *job = r->job;
    const hd_summing_kernels *sum = HD_KERNELS_FOR(hd_batch_norm_sum, job->isa);
    const bool planar = job->plan->slabs.planar;
    hd_sweep sweep = {job->problem->dtype, .x = job->args->x};
    if (hd_group_norm_is_backward(job->problem)) {
        if (job->problem->post_op_count)
            hd_undo_activation(r, area);
        sweep.dy = hd_gradient_of(job);
        sums.anchor = r->coefficients.center + (planar ? area.rows.first : 0);
    }
    (planar ? sum->planes : sum->columns)(&sweep, patch, &sums);
}

/* Slabs count through the pieces of each plane. Short planes go several at a time. */
static void sum_planes(const hd_round *r, heddle_range slabs) {
    const hd_slabs *s = &r->job->plan->slabs;
    const int64_t most = s->plane_slabs > 1 ? 1 : BLOCK_VALUES / s->plane;
    for (int64_t slab = slabs.first, end = slab + slabs.count; slab < end; slab += most) {
        const int64_t piece = slab % s->plane_slabs, column = piece * s->slab_length;
        const hd_area area = {{slab / s->plane_slabs, hd_min(most, end - slab)},
                              {column, hd_min(s->slab_length, s->plane - column)}};
        const hd_patch patch = {r->sample * s->row_length + area.rows.first * s->plane + column,
                                1,
                                area.columns.count,
                                s->row_length,
                                area.rows.count,
                                s->plane};
        sum_patch(r, &patch, area, hd_partials_of(r, piece, area.rows.first));
    }
}

static void sum_columns(const hd_round *r, heddle_range slabs) {
    const hd_slabs *s = &r->job->plan->slabs;
    const int64_t pitch = r->job->x_pitch, channels = r->job->problem->channels;
    for (int64_t slab = slabs.first; slab < slabs.first + slabs.count; slab++) {
        const int64_t row = slab * s->slab_rows, rows = hd_min(s->slab_rows, s->rows - row);
        const hd_area area = {{row * s->fold, rows * s->fold}, {0, channels}};
        const hd_patch patch = {
            hd_area_start(r, area, pitch), rows, s->row_length, s->fold * pitch, channels, 1};
        sum_patch(r, &patch, area, hd_partials_of(r, slab, 0));
    }
}

static void sum_part(const hd_round *r, int64_t parts, int64_t index) {
    const hd_group_norm_candidate *plan = r->job->plan;
    if (plan->slabs.planar)
        sum_planes(r, part_of(items_of(r, plan->summed * plan->slabs.plane_slabs), parts, index));
    else
        sum_columns(r, heddle_split_evenly(plan->slabs.row_slabs, parts, index));
}

/* ---- The second sweep ---- */

/* A few large planes are each cut among the parts. */
static hd_area area_of(const hd_round *r, int64_t parts, int64_t index) {
    const heddle_group_norm_problem *p = r->job->problem;
    if (p->layout != HEDDLE_NCHW)
        return (hd_area){heddle_split_evenly(p->space, parts, index), {0, p->channels}};
    const heddle_range channels = items_of(r, p->channels);
    if (channels.count % parts == 0 || channels.count > 8 * parts)
        return (hd_area){part_of(channels, parts, index), {0, p->space}};
    return (hd_area){channels, heddle_split_evenly(p->space, parts, index)};
}

/* From the end, which the first sweep has read last. */
static void write_part(const hd_round *r, int64_t parts, int64_t index) {
    const hd_area area = area_of(r, parts, index);
    if (!area.columns.count)
        return;
    const int64_t rows = hd_divide_up(BLOCK_VALUES, area.columns.count);
    for (int64_t end = area.rows.count; end > 0; end -= rows) {
        const int64_t count = hd_min(rows, end);
        hd_write_area(r, (hd_area){{area.rows.first + end - count, count}, area.columns});
    }
}

/* ---- Rounds ---- */

static hd_round begin_round(const hd_group_norm_job *job, int64_t index, int owner) {
    const hd_round r = round_of(job, index, owner);
    if (hd_group_norm_is_backward(job->problem))
        hd_recall_groups(&r, r.groups);
    return r;
}

static void private_round(const void *argument, int64_t index, int worker) {
    const hd_round r = begin_round(argument, index, worker);
    sum_part(&r, 1, 0);
    hd_finish_groups(&r, r.groups);
    write_part(&r, 1, 0);
}

static void sum_task(const void *argument, int64_t index, int worker) {
    (void)worker;
    const hd_round *r = argument;
    sum_part(r, r->job->plan->workers, index);
}

static void finish_task(const void *argument, int64_t index, int worker) {
    (void)worker;
    const hd_round *r = argument;
    hd_finish_groups(r, part_of(r->groups, r->job->plan->workers, index));
}

static void write_task(const void *argument, int64_t index, int worker) {
    (void)worker;
    const hd_round *r = argument;
    write_part(r, r->job->plan->workers, index);
}

static void shared_round(const hd_group_norm_job *job, int64_t index) {
    const hd_round r = begin_round(job, index, 0);
    const int workers = job->plan->workers;
    const hd_parallel_step steps[] = {{workers, workers, sum_task},
                                      {workers, workers, finish_task},
                                      {workers, workers, write_task}};
    hd_parallel_steps(job->context, steps, HD_COUNT(steps), &r);
}

static int64_t share_tasks(const hd_group_norm_job *job) {
    return hd_min(hd_divide_up(job->problem->batch * job->problem->channels, BLOCK_VALUES),
                  job->plan->workers);
}

static void shares_task(const void *argument, int64_t index, int worker) {
    (void)worker;
    const hd_group_norm_job *job = argument;
    hd_add_up_shares(job, heddle_split_evenly(job->problem->channels, share_tasks(job), index));
}

void hd_group_norm_run_rounds(const hd_group_norm_job *job) {
    const hd_group_norm_candidate *plan = job->plan;
    const int64_t rounds = job->problem->batch * plan->sample_rounds;
    if (plan->private_rounds)
        hd_parallel_for(job->context, plan->workers, rounds, private_round, job);
    for (int64_t round = 0; round < rounds && !plan->private_rounds; round++)
        shared_round(job, round);
    if (job->args->dweight || job->args->dbias)
        hd_parallel_for(job->context, plan->workers, share_tasks(job), shares_task, job);
}
