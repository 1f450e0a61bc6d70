/* The loops that the passes over a row are made of. They take their steps as pointers to inline
 * functions, which are constants where the loops themselves are inlined. */
#ifndef HD_ROWS_KERNELS_SWEEP_H
#define HD_ROWS_KERNELS_SWEEP_H

#include "base/memory.h"
#include "heddle/balance.h"
#include "rows/tile.h"
#include "simd/math.h"

enum {
    CHAINS = 4, /* the sums of a pass are spread over so many vectors, to hide their latency */
    BLOCK = CHAINS * LANES,
    NEAR_BYTES = 2048, /* how far ahead a steady stream is fetched into L1 */
    SEAMS_AHEAD = 4,   /* ... and how many rows, a line that two streamed rows share */
    LEAST_STREAMED_COLUMNS = 128,
};

/* Takes in CHAINS whole vectors from a column on, or one vector of so many lanes. */
typedef void sweep_step(void *state, int64_t column, int vectors, int64_t lanes);

/* The result's values from a column on. */
typedef vec row_values(const void *state, int64_t column, int64_t lanes);

/* `at` is a multiple of BLOCK, so where a sweep is resumed does not change the order of sums. */
HD_INLINE void sweep(int64_t at, int64_t columns, sweep_step *step, void *state) {
    for (; at + BLOCK <= columns; at += BLOCK)
        step(state, at, CHAINS, LANES);
    for (; at + LANES <= columns; at += LANES)
        step(state, at, 1, LANES);
    if (at < columns)
        step(state, at, 1, columns - at);
}

/* Starts memory on its way, once for each cache line that a step covers. */
HD_INLINE void fetch_ahead(const char *ahead, int64_t column, int vectors, bool to_l1) {
    HD_UNROLL
    for (int64_t i = 0; i < (int64_t)vectors * LANES; i += HD_LINE_FLOATS) {
        if (to_l1)
            prefetch_to_l1(ahead + (column + i) * (int64_t)sizeof(float));
        else
            prefetch_to_l2(ahead + (column + i) * (int64_t)sizeof(float));
    }
}

/* The columns to stream: none of a short row that shares lines with its neighbours. */
HD_INLINE heddle_range whole_lines(const float *row, int64_t columns) {
    const int64_t first = (int64_t)(-(uintptr_t)row % HD_LINE_BYTES / sizeof(float));
    const int64_t count = (columns - first) & -(int64_t)HD_LINE_FLOATS;
    const bool worth = count == columns || count >= LEAST_STREAMED_COLUMNS;
    return worth ? (heddle_range){first, count} : (heddle_range){0, 0};
}

HD_INLINE void write_columns(float *to, int64_t at, int64_t end, row_values *values,
                             const void *state) {
    for (; at + LANES <= end; at += LANES)
        vec_store(to + at, values(state, at, LANES));
    if (at < end)
        vec_store_first(to + at, values(state, at, end - at), end - at);
}

HD_INLINE void write_block(float *to, int64_t at, bool stream, row_values *values,
                           const void *state) {
    vec block[CHAINS];
    HD_UNROLL
    for (int64_t i = 0; i < CHAINS; i++)
        block[i] = values(state, at + i * LANES, LANES);
    HD_UNROLL
    for (int64_t i = 0; i < CHAINS; i++) {
        if (stream)
            vec_stream(to + at + i * LANES, block[i]);
        else
            vec_store(to + at + i * LANES, block[i]);
    }
}

/* Writes a row, with `stream` its whole cache lines past the caches. Unless `step` is NULL it
 * sweeps another row meanwhile, so that loads and stores are under way together. The sweep reaches
 * no column before that column is written. */
HD_INLINE void write_and_sweep(float *to, int64_t columns, bool stream, row_values *values,
                               const void *state, sweep_step *step, void *other) {
    const heddle_range lines = stream ? whole_lines(to, columns) : (heddle_range){0, 0};
    int64_t swept = 0, written = 0;
    if (lines.count) {
        const float *coming_end = to + SEAMS_AHEAD * columns;
        if ((uintptr_t)coming_end % HD_LINE_BYTES)
            prefetch_to_l1(coming_end);
        write_columns(to, 0, lines.first, values, state);
        for (; swept + BLOCK <= lines.count; swept += BLOCK) {
            write_block(to, lines.first + swept, true, values, state);
            if (step)
                step(other, swept, CHAINS, LANES);
        }
        for (written = lines.first + swept; written < lines.first + lines.count; written += LANES)
            vec_stream(to + written, values(state, written, LANES));
    } else {
        for (; swept + BLOCK <= columns; swept += BLOCK) {
            if (stream)
                fetch_ahead((const char *)to + NEAR_BYTES, swept, CHAINS, true);
            write_block(to, swept, false, values, state);
            if (step)
                step(other, swept, CHAINS, LANES);
        }
        written = swept;
    }
    write_columns(to, written, columns, values, state);
    if (step)
        sweep(swept, columns, step, other);
}

HD_INLINE void write_row(float *to, int64_t columns, bool stream, row_values *values,
                         const void *state) {
    write_and_sweep(to, columns, stream, values, state, NULL, NULL);
}

/* Exponentials that are kept apart from the result give their place to those of the next tile. */
HD_INLINE hd_tile tile_after(const hd_tile *tile) {
    const int64_t count = tile->rows * tile->columns;
    hd_tile after = *tile;
    after.source += count;
    after.result += count;
    after.next_source += count * (int64_t)sizeof(float);
    after.exponentials = tile->exponentials == tile->result ? after.result : tile->exponentials;
    return after;
}

HD_INLINE float sum_chains(const vec chains[CHAINS]) {
    return vec_sum((chains[0] + chains[1]) + (chains[2] + chains[3]));
}

#endif
