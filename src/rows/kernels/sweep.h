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
 * the caches: they are part 1 of its three. */
#define WRITE_ROW(to, columns, stream, value, state)                                               \
    do {                                                                                           \
        const heddle_range lines = whole_lines(to, columns, stream);                               \
        for (int64_t at = 0, end = lines.first, part = 0;;                                         \
             at = end, end = part++ ? (columns) : at + lines.count) {                              \
            for (; at + (int64_t)CHAINS * LANES <= end; at += (int64_t)CHAINS * LANES) {           \
                vec values[CHAINS];                                                                \
                HD_UNROLL                                                                          \
                for (int64_t chain = 0; chain < CHAINS; chain++)                                   \
                    values[chain] = value(state, at + chain * LANES, LANES);                       \
                store_vectors((to) + at, values, CHAINS, part == 1);                               \
            }                                                                                      \
            for (; at + LANES <= end; at += LANES)                                                 \
                store_vectors((to) + at, (vec[]){value(state, at, LANES)}, 1, part == 1);          \
            if (at < end)                                                                          \
                vec_store_first((to) + at, value(state, at, end - at), end - at);                  \
            if (end == (columns))                                                                  \
                break;                                                                             \
        }                                                                                          \
    } while (0)

HD_INLINE void store_vectors(float *to, const vec *values, int64_t count, bool stream) {
    HD_UNROLL
    for (int64_t i = 0; i < count; i++) {
        if (stream)
            vec_stream(to + i * LANES, values[i]);
        else
            vec_store(to + i * LANES, values[i]);
    }
}

/* The columns to stream; if there are none, `first` is the row's end. A short row that shares lines
 * with its neighbours is not worth it. */
HD_INLINE heddle_range whole_lines(const float *row, int64_t columns, bool stream) {
    if (!stream)
        return (heddle_range){columns, 0};
    const int64_t first = (int64_t)(-(uintptr_t)row % HD_LINE_BYTES / sizeof(float));
    const int64_t count = (columns - first) & -(int64_t)HD_LINE_FLOATS;
    const bool worth = count == columns || count >= HD_LEAST_STREAMED_COLUMNS;
    return worth ? (heddle_range){first, count} : (heddle_range){columns, 0};
}

HD_INLINE float sum_chains(const vec chains[CHAINS]) {
    return vec_sum((chains[0] + chains[1]) + (chains[2] + chains[3]));
}

/* Starts memory on its way, once for each cache line that a sweep covers. */
HD_INLINE void fetch_ahead(const char *ahead, int64_t index, int chain) {
    if (chain * LANES % HD_LINE_FLOATS == 0)
        prefetch_to_l2(ahead + index * (int64_t)sizeof(float));
}

#endif
