/* The vocabulary of tiles.h in plain C, so that tests can run the kernels on any CPU, and under the
 * sanitizers. tests/matmul/test_twin.c compares it with AMX itself. */
#ifndef HD_SIMD_TILES_TWIN_H
#define HD_SIMD_TILES_TWIN_H

#include "simd/bfloat16.h"

#include <stdlib.h>

static _Thread_local struct {
    bool in_use;
    vec_pairs rows[8][LANES];
} twin_tiles;

/* The hardware raises SIGILL. */
HD_INLINE vec_pairs *twin_tile(int tile) {
    if (!twin_tiles.in_use)
        abort();
    return twin_tiles.rows[tile];
}

HD_INLINE void tiles_begin(void) {
    twin_tiles.in_use = true;
}

HD_INLINE void tiles_end(void) {
    twin_tiles.in_use = false;
}

HD_INLINE void tile_zero(int tile) {
    memset(twin_tile(tile), 0, sizeof twin_tiles.rows[tile]);
}

HD_INLINE void tile_load(int tile, const void *from) {
    memcpy(twin_tile(tile), from, sizeof twin_tiles.rows[tile]);
}

HD_INLINE void tile_stream(int tile, const void *from) {
    tile_load(tile, from);
}

HD_INLINE void tile_store(int tile, void *to, int64_t stride) {
    for (int row = 0; row < LANES; row++)
        memcpy((char *)to + row * stride, &twin_tile(tile)[row], sizeof(vec));
}

/* The even products have one sum and the odd ones another. Only then do they meet the tile's. */
__attribute__((noinline, unused, no_sanitize("address", "undefined"))) static void
tile_multiply(int sums, int left, int right) {
    const vec_pairs *a = twin_tile(left), *b = twin_tile(right);
    vec_pairs *c = twin_tile(sums);
    vec b_even[LANES], b_odd[LANES];
    for (int k = 0; k < LANES; k++) {
        b_even[k] = vec_flushed(pairs_even(b[k]));
        b_odd[k] = vec_flushed(pairs_odd(b[k]));
    }
    for (int row = 0; row < LANES; row++) {
        const vec a_even = vec_flushed(pairs_even(a[row])), a_odd = vec_flushed(pairs_odd(a[row]));
        vec even = vec_zero(), odd = vec_zero();
        for (int k = 0; k < LANES; k++) {
            even += a_even[k] * b_even[k];
            odd += a_odd[k] * b_odd[k];
        }
        const vec both = vec_flushed(vec_flushed(even) + vec_flushed(odd));
        c[row] = (vec_pairs)vec_flushed((vec)c[row] + both);
    }
}

#endif
