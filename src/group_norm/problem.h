/* Checking a group norm's problem, and what follows from it alone. */
#ifndef HD_GROUP_NORM_PROBLEM_H
#define HD_GROUP_NORM_PROBLEM_H

#include "base/dtype.h"
#include "heddle/group_norm.h"

/* Problems that mean the same give equal bytes, so that one can be part of a cache key. A tensor
 * that lies alike in both layouts gets the one in which its runs are longer. */
heddle_status hd_group_norm_import_problem(const void *theirs, void *ours);

heddle_status hd_check_groups(int64_t channels, int64_t groups);

static inline bool hd_group_norm_is_backward(const heddle_group_norm_problem *p) {
    return p->pass == HEDDLE_GROUP_NORM_BACKWARD;
}

static inline heddle_dtype hd_group_norm_parameter_dtype(const heddle_group_norm_problem *p) {
    return p->float32_parameters ? HEDDLE_FLOAT32 : p->dtype;
}

static inline int64_t hd_group_channels(const heddle_group_norm_problem *p) {
    return p->channels / p->groups;
}

static inline int64_t hd_group_norm_tensor_bytes(const heddle_group_norm_problem *p) {
    return p->batch * p->channels * p->space * hd_dtype_bytes(p->dtype);
}

/* The tensors that each of the two sweeps reads. */
static inline int hd_group_norm_inputs(const heddle_group_norm_problem *p) {
    return hd_group_norm_is_backward(p) ? 2 : 1;
}

/* What a run moves if its second sweep finds its inputs in a cache. */
static inline int64_t hd_group_norm_least_traffic(const heddle_group_norm_problem *p) {
    return (hd_group_norm_inputs(p) + 1) * hd_group_norm_tensor_bytes(p);
}

#endif
