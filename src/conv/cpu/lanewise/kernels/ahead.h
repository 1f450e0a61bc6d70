/* Fetching the next rows while a kernel works on these. */
#ifndef HD_CONV_CPU_LANEWISE_KERNELS_AHEAD_H
#define HD_CONV_CPU_LANEWISE_KERNELS_AHEAD_H

#include "base/memory.h"
#include "conv/cpu/lanewise/lanewise.h"
#include "simd/simd.h"

HD_INLINE const float *prefetch_floats(const float *from, int64_t floats) {
    for (int64_t at = 0; at < floats; at += HD_LINE_FLOATS)
        prefetch_to_l2(from + at);
    return from + floats;
}

/* Fetches the share of so many vectors of results. */
HD_INLINE void fetch_ahead(hd_next_rows *next, int64_t vectors, int64_t source_per_cell,
                           bool stream) {
    if (!next)
        return;
    next->source = prefetch_floats(next->source, vectors * source_per_cell * LANES);
    if (!stream)
        next->destination = prefetch_floats(next->destination, vectors * LANES);
}

#endif
