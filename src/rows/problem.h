/* Checking a row operation's problem, and what follows from it alone. */
#ifndef HD_ROWS_PROBLEM_H
#define HD_ROWS_PROBLEM_H

#include "base/dtype.h"
#include "heddle/rows.h"

#include <math.h>

/* Problems that mean the same give equal bytes, so that one can be part of a cache key. */
heddle_status hd_rows_import_problem(const void *theirs, void *ours);

static inline bool hd_is_norm(const heddle_rows_problem *problem) {
    return problem->operation == HEDDLE_LAYER_NORM || problem->operation == HEDDLE_RMS_NORM;
}

static inline bool hd_is_backward(const heddle_rows_problem *problem) {
    return problem->pass == HEDDLE_ROWS_BACKWARD;
}

static inline bool hd_sums_columns(const heddle_rows_problem *problem) {
    return hd_is_norm(problem) && hd_is_backward(problem);
}

/* From a row's sum of exponentials: its factor, or for log-softmax what to subtract. */
static inline float hd_softmax_finish(const heddle_rows_problem *problem, float sum) {
    if (problem->operation == HEDDLE_LOG_SOFTMAX)
        return logf(sum);
    return sum == 0 && problem->zero_masked_rows ? 0 : 1 / sum;
}

static inline heddle_dtype hd_parameter_dtype(const heddle_rows_problem *problem) {
    return problem->float32_parameters ? HEDDLE_FLOAT32 : problem->dtype;
}

static inline int64_t hd_element_bytes(const heddle_rows_problem *problem) {
    return hd_dtype_bytes(problem->dtype);
}

static inline int64_t hd_rows_tensor_bytes(const heddle_rows_problem *problem) {
    if (!problem->outer || !problem->width || !problem->inner)
        return 0;
    return problem->outer * problem->width * problem->inner * hd_element_bytes(problem);
}

/* What a run moves if it reads its inputs `reads` times, and has no optional ones. */
static inline int64_t hd_rows_traffic(const heddle_rows_problem *problem, int reads) {
    return hd_rows_tensor_bytes(problem) * (reads * (hd_is_backward(problem) ? 2 : 1) + 1);
}

#endif
