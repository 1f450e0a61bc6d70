/* The loops that the passes over a row are made of. */
#ifndef HD_ROWS_KERNELS_SWEEP_H
#define HD_ROWS_KERNELS_SWEEP_H

#include "base/memory.h"
#include "rows/tile.h"
#include "simd/math.h"

/* The sums of a pass are spread over so many vectors, which hides an addition's latency. */
enum {
    CHAINS = 4
};

/* Calls step(state, column, lanes, chain) for all of a row. Whole vectors have a constant `lanes`.
 * These are macros because compilers do not promise to inline a call through a pointer. */
#define SWEEP(columns, step, state)                                                                \
    do {                                                                                           \
        int64_t at = 0;                                                                            \
        for (; at + (int64_t)CHAINS * LANES <= (columns); at += (int64_t)CHAINS * LANES) {         \
            HD_UNROLL                                                                              \
            for (int chain = 0; chain < CHAINS; chain++)                                           \
                step(state, at + (int64_t)chain * LANES, LANES, chain);                            \
        }                                                                                          \
        for (; at + LANES <= (columns); at += LANES)                                               \
            step(state, at, LANES, 0);                                                             \
        if (at < (columns))                                                                        \
            step(state, at, (columns)-at, 1);                                                      \
    } while (0)

/* Stores value(state, column, lanes) for all of a row, and with `stream` its whole cache lines past
 * the caches. */
#define WRITE_ROW(to, columns, stream, value, state)                                               \
    do {                                                                                           \
        const heddle_range lines = whole_lines(to, columns, stream);                               \
        for (int64_t at = 0, end = lines.first;; end = (columns)) {                                \
            for (; at + LANES <= end; at += LANES)                                                 \
                vec_store((to) + at, value(state, at, LANES));                                     \
            if (at < end)                                                                          \
                vec_store_first((to) + at, value(state, at, end - at), end - at);                  \
            if (end == (columns))                                                                  \
                break;                                                                             \
            for (at = end; at < end + lines.count; at += LANES)                                    \
                vec_stream((to) + at, value(state, at, LANES));                                    \
        }                                                                                          \
    } while (0)

/* The columns to stream; if there are none, `first` is the row's end. A short row that shares lines
 * with its neighbours is not worth it. */
HD_INLINE heddle_range whole_lines(const float *row, int64_t columns, bool stream) {
    const int64_t first = (int64_t)(-(uintptr_t)row % HD_LINE_BYTES / sizeof(float));
    const int64_t count = (columns - first) & -(int64_t)HD_LINE_FLOATS;
    const bool worth = count == columns || count >= 16 * (int64_t)HD_LINE_FLOATS;
    return stream && worth ? (heddle_range){first, count} : (heddle_range){columns, 0};
}

HD_INLINE float sum_chains(const vec chains[CHAINS]) {
    return vec_sum((chains[0] + chains[1]) + (chains[2] + chains[3]));
}

/* Starts a later tile's input on its way, once for each cache line that a sweep covers. */
HD_INLINE void fetch_ahead(const char *next, int64_t index, int chain) {
    if (chain * LANES % HD_LINE_FLOATS == 0)
        prefetch_to_l2(next + index * (int64_t)sizeof(float));
}

#endif
