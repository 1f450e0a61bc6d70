/* Between the sweeps: merging each channel's slabs, in order and in float64. */
#include "base/arithmetic.h"
#include "batch_norm/slabs.h"
#include "simd/simd.h"

#include <string.h>

/* Half as many lanes as a vec has. */
typedef double doubles __attribute__((vector_size(sizeof(vec))));

typedef struct {
    doubles half[2];
} wide;

typedef enum {
    GRADIENTS,
    VALUES,
    DEVIATIONS, /* from the means in `first` */
} summand;

HD_INLINE wide load_wide(const float *from, int64_t lanes) {
    typedef double all_lanes __attribute__((vector_size(sizeof(wide))));
    const all_lanes values = __builtin_convertvector(vec_load_first(from, lanes), all_lanes);
    wide w;
    memcpy(&w, &values, sizeof w);
    return w;
}

HD_INLINE void add_slab(summand what, hd_partials p, int64_t at, int64_t lanes, double count,
                        wide *first, wide *second) {
    prefetch_to_l1(p.second + at);
    const wide anchor = load_wide(p.anchor + at, lanes), sum = load_wide(p.first + at, lanes),
               products = load_wide(p.second + at, lanes);
    HD_UNROLL
    for (int i = 0; i < 2; i++) {
        const doubles gap = anchor.half[i] - first->half[i];
        if (what == GRADIENTS) {
            first->half[i] += sum.half[i];
            second->half[i] += products.half[i];
        } else if (what == VALUES) {
            first->half[i] += count * anchor.half[i] + sum.half[i];
        } else {
            second->half[i] += products.half[i] + gap * (2 * sum.half[i] + count * gap);
        }
    }
}

HD_INLINE void add_slabs(summand what, const hd_slabs *s, hd_partials p, int64_t lanes, wide *first,
                         wide *second) {
    const int64_t step = 3 * (p.first - p.anchor), channels = s->row_length / s->fold;
    int64_t slab = 0;
    for (int64_t row = 0; row < s->rows; row += s->slab_rows) {
        for (int64_t piece = 0; piece < s->plane; piece += s->slab_length, slab += step) {
            const int64_t count =
                hd_min(s->slab_rows, s->rows - row) * hd_min(s->slab_length, s->plane - piece);
            for (int64_t i = 0; i < s->fold; i++)
                add_slab(what, p, slab + i * channels, lanes, (double)count, first, second);
        }
    }
}

static void merge(const hd_slabs *s, bool backward, hd_partials p, int64_t channels, double *firsts,
                  double *seconds) {
    const double count = (double)(s->rows * s->fold * s->plane);
    for (int64_t at = 0; at < channels; at += LANES) {
        const int64_t lanes = hd_min(channels - at, LANES);
        const hd_partials own = {p.anchor + at, p.first + at, p.second + at};
        wide first = {0}, second = {0};
        if (backward) {
            add_slabs(GRADIENTS, s, own, lanes, &first, &second);
        } else {
            add_slabs(VALUES, s, own, lanes, &first, &second);
            first = (wide){{first.half[0] / count, first.half[1] / count}};
            add_slabs(DEVIATIONS, s, own, lanes, &first, &second);
        }
        memcpy(firsts + at, &first, sizeof first);
        memcpy(seconds + at, &second, sizeof second);
    }
}

const hd_merging_kernels HD_KERNEL(hd_batch_norm_merge) = {merge};
