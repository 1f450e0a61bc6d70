/* The launches that can take a group norm on a GPU: see cuda/parameters.h. */
#ifndef HD_GROUP_NORM_TILES_H
#define HD_GROUP_NORM_TILES_H

#include "group_norm/solver.h"

typedef void hd_tiles_visitor(void *visitor, const hd_group_norm_launch *launch);

/* Visits each one of that kind, with its cost. `aligned` says that the tensors start on vectors. */
void hd_visit_tiles(const heddle_group_norm_problem *problem, const hd_device *device,
                    hd_team_kind kind, bool aligned, hd_tiles_visitor *visit, void *visitor);

double hd_estimate_tiles(const heddle_group_norm_problem *problem, const heddle_gpu *gpu,
                         const hd_group_norm_launch *launch);

/* The channels that a thread keeps, and the pixels in one of its loads. */
static inline int hd_own_channels(const heddle_group_norm_problem *p, const hd_tiles *s) {
    return s->form == HD_TILE_CHANNELS ? HD_VECTOR_BYTES / hd_dtype_bytes(p->dtype) : 1;
}

static inline int hd_load_pixels(const heddle_group_norm_problem *p, const hd_tiles *s) {
    return s->form == HD_TILE_PIXELS ? HD_VECTOR_BYTES / hd_dtype_bytes(p->dtype) : 1;
}

/* From each tensor, in each sweep. */
static inline int64_t hd_thread_loads(const heddle_group_norm_problem *p, const hd_tiles *s) {
    return hd_divide_up(s->pixels, (int64_t)s->depth * hd_load_pixels(p, s));
}

#endif
