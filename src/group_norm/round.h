/* The parts of a round. Each takes a range, so that threads can share it. */
#ifndef HD_GROUP_NORM_ROUND_H
#define HD_GROUP_NORM_ROUND_H

#include "group_norm/solver.h"

/* Its arrays are indexed as the whole sample's would be. */
typedef struct {
    const hd_group_norm_job *job;
    int64_t sample;
    heddle_range groups;
    float *partials;          /* of its slabs, as the merging kernel takes them */
    double *firsts, *seconds; /* the totals of batch_norm/channel.h, for all that is summed */
    hd_coefficient_arrays coefficients;
} hd_round;

/* A part of a sample's matrix. Unless the channels are first, it has whole rows or only one. */
typedef struct {
    heddle_range rows, columns;
} hd_area;

static inline int64_t hd_row_length(const heddle_group_norm_problem *p) {
    return p->layout == HEDDLE_NCHW ? p->space : p->channels;
}

/* The element at which an area begins, in a tensor with that pitch. */
static inline int64_t hd_area_start(const hd_round *r, hd_area area, int64_t pitch) {
    const heddle_group_norm_problem *p = r->job->problem;
    const int64_t rows = p->layout == HEDDLE_NCHW ? p->channels : p->space;
    return (r->sample * rows + area.rows.first) * pitch + area.columns.first;
}

/* The sums of slab `slab` along a plane or down the rows, from what is summed as `first` on. */
static inline hd_partials hd_partials_of(const hd_round *r, int64_t slab, int64_t first) {
    const int64_t columns = r->job->plan->partial_columns;
    float *anchor = r->partials + 3 * slab * columns + first;
    return (hd_partials){anchor, anchor + columns, anchor + 2 * columns};
}

/* ---- groups.c ---- */

/* Before the backward pass's first sweep: the coefficients that the forward pass had. */
void hd_recall_groups(const hd_round *r, heddle_range groups);

/* Between the sweeps: merges the slabs, and sets the second sweep's coefficients. */
void hd_finish_groups(const hd_round *r, heddle_range groups);

/* After all rounds of the backward pass: dweight and dbias. */
void hd_add_up_shares(const hd_group_norm_job *job, heddle_range channels);

/* ---- areas.c ---- */

/* Takes dy back through the post-op, into dx. */
void hd_undo_activation(const hd_round *r, hd_area area);

/* The second sweep. */
void hd_write_area(const hd_round *r, hd_area area);

/* The gradient of the norm itself, once the post-op is undone. */
static inline const void *hd_gradient_of(const hd_group_norm_job *job) {
    return job->problem->post_op_count ? job->args->dx : job->args->dy;
}

#endif
