/* Laying out one launch of the GPU's kernels, in the terms of cuda/parameters.h. */
#ifndef HD_BATCH_NORM_STRIPS_H
#define HD_BATCH_NORM_STRIPS_H

#include "batch_norm/solver.h"

/* What one launch is planned from. */
typedef struct {
    const heddle_batch_norm_problem *problem;
    const heddle_gpu *gpu;
    bool in_teams;
    bool aligned, ragged; /* the tensors start on vectors; runs need not */
    bool half_full;       /* an SM takes half the blocks that it could */
    int threads, run_bytes;
    int64_t overflow_bytes; /* per SM: what a round may have beyond the rings */
} hd_strip_brief;

/* Fills in all but the costs and returns NULL, or returns why there is no such launch. */
const char *hd_lay_out_strips(const hd_strip_brief *b, hd_batch_norm_launch *l);

/* Fills in the costs. */
void hd_estimate_strips(const hd_strip_brief *b, hd_batch_norm_launch *l);

/* The steps that a ring holds, with its share of so many bytes for each SM among `blocks`. */
double hd_held_steps(const hd_strip_brief *b, const hd_batch_norm_launch *l, int64_t blocks,
                     int64_t bytes_per_sm);

static inline int64_t hd_run_bytes(const heddle_batch_norm_problem *p, const hd_strips *s) {
    return s->run_places * (s->form == HD_STRIP_RAGGED ? 1 : s->length) * hd_dtype_bytes(p->dtype);
}

#endif
