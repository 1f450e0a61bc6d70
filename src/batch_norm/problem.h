/* Checking a batch norm's problem, and what follows from it alone. */
#ifndef HD_BATCH_NORM_PROBLEM_H
#define HD_BATCH_NORM_PROBLEM_H

#include "base/dtype.h"
#include "heddle/batch_norm.h"
#include "plan/words.h"

/* Problems that mean the same give equal bytes, so that one can be part of a cache key. A tensor
 * that lies alike in both layouts gets the one in which its runs are longer. */
heddle_status hd_batch_norm_import_problem(const void *theirs, void *ours);

/* Those of batch norm and of group norm. */
heddle_status hd_check_norm_post_ops(const heddle_post_op *ops, int64_t count, bool backward);

/* As explanations name them: " +silu", or nothing. */
hd_words hd_norm_post_op_words(const heddle_post_op *ops, int64_t count);

/* Every pass is made of the same steps: a sweep that sums each channel up, a little arithmetic for
 * each channel, and a sweep that writes the result. Some passes lack a sweep. */
typedef struct {
    bool backward, sums, writes;
} hd_sweeps;

static inline hd_sweeps hd_sweeps_of(heddle_batch_norm_pass pass) {
    switch (pass) {
    case HEDDLE_BATCH_NORM_TRAINING:
        return (hd_sweeps){.sums = true, .writes = true};
    case HEDDLE_BATCH_NORM_BACKWARD:
    case HEDDLE_BATCH_NORM_BACKWARD_FROZEN:
        return (hd_sweeps){.backward = true, .sums = true, .writes = true};
    case HEDDLE_BATCH_NORM_MOMENTS:
        return (hd_sweeps){.sums = true};
    case HEDDLE_BATCH_NORM_MERGE:
        return (hd_sweeps){0};
    case HEDDLE_BATCH_NORM_BACKWARD_SUMS:
        return (hd_sweeps){.backward = true, .sums = true};
    case HEDDLE_BATCH_NORM_BACKWARD_APPLY:
        return (hd_sweeps){.backward = true, .writes = true};
    default:
        return (hd_sweeps){.writes = true};
    }
}

/* The values of one channel. */
static inline int64_t hd_channel_values(const heddle_batch_norm_problem *p) {
    return p->batch * p->space;
}

static inline int64_t hd_batch_norm_elements(const heddle_batch_norm_problem *p) {
    return hd_channel_values(p) * p->channels;
}

static inline int64_t hd_batch_norm_tensor_bytes(const heddle_batch_norm_problem *p) {
    return hd_batch_norm_elements(p) * hd_dtype_bytes(p->dtype);
}

/* The tensors that a sweep reads, without an addend. */
static inline int hd_swept_tensors(const heddle_batch_norm_problem *p) {
    return hd_sweeps_of(p->pass).backward ? 2 : 1;
}

/* What a run moves if its second sweep finds the share `kept` of its inputs in a cache. */
static inline int64_t hd_batch_norm_traffic(const heddle_batch_norm_problem *p, double kept) {
    const hd_sweeps sweeps = hd_sweeps_of(p->pass);
    const int again = hd_swept_tensors(p) - (p->pass == HEDDLE_BATCH_NORM_BACKWARD_FROZEN);
    const double tensors = hd_swept_tensors(p) + sweeps.writes +
                           (sweeps.sums && sweeps.writes ? again * (1 - kept) : 0);
    return (int64_t)(tensors * (double)hd_batch_norm_tensor_bytes(p));
}

#endif
