/* Laying out one launch of the kernels for contiguous rows, in the terms of cuda/parameters.h. */
#ifndef HD_ROWS_GPU_TEAMS_H
#define HD_ROWS_GPU_TEAMS_H

#include "rows/problem.h"
#include "rows/solver.h"

/* What one launch is planned from. */
typedef struct {
    const heddle_rows_problem *problem;
    const hd_device *device;
    hd_rows_wishes wishes;
    hd_rows_form form;
    int64_t loads; /* whole vectors in a row; at least 1 */
} hd_rows_brief;

static inline int hd_rows_vector_length(const hd_rows_brief *b) {
    return (int)(HD_VECTOR_BYTES / hd_element_bytes(b->problem));
}

static inline hd_rows_budget hd_rows_brief_budget(const hd_rows_brief *b) {
    return hd_rows_budget_of(hd_is_norm(b->problem), hd_is_backward(b->problem), b->form,
                             (int)hd_element_bytes(b->problem));
}

hd_rows_staging hd_rows_choose_staging(const hd_rows_brief *b, hd_rows_exchange exchange);

/* Completes teams whose exchange, threads and blocks are set and returns NULL, or returns why there
 * is no such launch. */
const char *hd_rows_lay_out_teams(const hd_rows_brief *b, hd_rows_teams *t);

#endif
