/* The loops that the float32 kernels of all products share. A tile is a flat
 * array, row by row; `rows` and `vectors` must be constants. */
#ifndef HD_MATMUL_KERNELS_TILE_H
#define HD_MATMUL_KERNELS_TILE_H

#include "matmul/products.h"
#include "matmul/tile.h"
#include "simd/simd.h"

enum {
    TILE_VECTORS = HD_TILE_VECTORS(REGISTERS),
    TILE_SIZE = HD_TILE_ROWS * TILE_VECTORS,
    STEPS_PER_TURN = 8 / TILE_VECTORS, /* of the unrolled loop: 48 multiply-adds */
};

/* Prefetches per turn of the loop. Each costs a percent or so where the data is cached already. */
typedef enum {
    FETCH_LIGHTLY = 1, /* one of the next panel */
    FETCH_EAGERLY = 2, /* two of those, and one of the next matrix */
} fetching;

/* A hd_prefetch, spread evenly over a product. Addresses are integers, as they may overshoot. */
typedef struct {
    uintptr_t at;
    int64_t stride;
    const hd_prefetch *whole;
    int64_t in_row; /* by rows: the bytes from `at` on that are fetched already */
} prefetcher;

/* With nothing to fetch it idles on a line that is cached: a null address would cost page walks. */
HD_INLINE prefetcher spread(const hd_prefetch *prefetch, int64_t times) {
    if (!prefetch->bytes)
        return (prefetcher){(uintptr_t)prefetch, 0, prefetch, 0};
    return (prefetcher){(uintptr_t)prefetch->start, hd_divide_up(prefetch->bytes, hd_max(times, 1)),
                        prefetch, 0};
}

HD_INLINE void fetch(uintptr_t address) {
    prefetch_to_l2((const void *)address); /* NOLINT(performance-no-int-to-ptr) */
}

HD_INLINE void advance(prefetcher *ahead) {
    fetch(ahead->at);
    ahead->at += (uintptr_t)ahead->stride;
}

/* Lines that are skipped would be waited for one by one. So where the turns are too few, only the
 * first part is fetched, and the hardware goes on from there. */
HD_INLINE prefetcher without_gaps(prefetcher ahead) {
    ahead.stride = hd_min(ahead.stride, HD_LINE_BYTES);
    return ahead;
}

/* For advance_by_rows(), whose stride counts only the bytes that are used. */
HD_INLINE prefetcher spread_rows(const hd_prefetch *prefetch, int64_t times) {
    prefetcher ahead = spread(prefetch, times);
    if (ahead.stride && prefetch->used != prefetch->pitch)
        ahead.stride = hd_divide_up(ahead.stride * hd_round_up(prefetch->used, HD_LINE_BYTES),
                                    prefetch->pitch);
    return ahead;
}

/* It stops within a long row, as a CPU drops the prefetches that it has no room for. */
HD_INLINE void advance_by_rows(prefetcher *ahead) {
    const hd_prefetch *whole = ahead->whole;
    const uintptr_t end = (uintptr_t)whole->start + (uintptr_t)whole->bytes;
    if (whole->used == whole->pitch) {
        const uintptr_t wanted = ahead->at + (uintptr_t)ahead->stride;
        for (const uintptr_t stop = wanted < end ? wanted : end; ahead->at < stop;
             ahead->at += HD_LINE_BYTES)
            fetch(ahead->at);
        return;
    }
    for (int64_t left = ahead->stride; left > 0 && ahead->at < end;) {
        const int64_t stop = hd_min(whole->used, ahead->in_row + left);
        for (; ahead->in_row < stop; ahead->in_row += HD_LINE_BYTES, left -= HD_LINE_BYTES)
            fetch(ahead->at + (uintptr_t)ahead->in_row);
        if (ahead->in_row >= whole->used) {
            ahead->in_row = 0;
            ahead->at += (uintptr_t)whole->pitch;
        }
    }
}

HD_INLINE void begin_tile(vec *tile, int size, prefetcher *ahead) {
    if (ahead[HD_NEXT_TENSOR].stride)
        advance_by_rows(&ahead[HD_NEXT_TENSOR]);
    HD_UNROLL
    for (int i = 0; i < size; i++)
        tile[i] = vec_zero();
}

/* A row that the tile will be stored to. */
HD_INLINE void prefetch_row(const float *row, int vectors) {
    HD_UNROLL
    for (int at = 0; at < vectors * LANES; at += HD_LINE_FLOATS)
        prefetch_to_l1(row + at);
}

/* AVX-512's multiply-add can broadcast a value from memory, if the compiler is left to choose. For
 * a value that is used once, that takes a quarter less time on Zen 4. */
HD_INLINE void accumulate(vec *sum, vec value, vec weight, int vectors) {
    if (LANES == 16 && vectors == 1)
        *sum = vec_fma(value, weight, *sum);
    else
        vec_accumulate(sum, value, weight);
}

HD_INLINE void multiply_step(vec *tile, int rows, int vectors, const float *const *sources,
                             int64_t at, const float *panel) {
    vec weights[TILE_VECTORS];
    HD_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        weights[v] = vec_load(panel + v * LANES);
    HD_UNROLL
    for (int r = 0; r < rows; r++) {
        const vec value = vec_splat(sources[r][at]);
        HD_UNROLL
        for (int v = 0; v < vectors; v++)
            accumulate(&tile[r * vectors + v], value, weights[v], vectors);
    }
}

/* tile[r] += the sum over k < depth of sources[r][k * stride] times row k of the panel. */
HD_INLINE void multiply_tile(vec *tile, int rows, int vectors, const float *const *sources,
                             int64_t stride, const float *panel, int64_t depth, prefetcher *ahead,
                             fetching rate) {
    const int64_t width = (int64_t)vectors * LANES;
    int64_t at = 0;
    for (; at < (depth - STEPS_PER_TURN + 1) * stride; at += STEPS_PER_TURN * stride) {
        HD_UNROLL
        for (int step = 0; step < STEPS_PER_TURN; step++, panel += width) {
            if (step % (STEPS_PER_TURN / rate) == 0)
                advance(&ahead[HD_NEXT_PANEL]);
            if (step == 1 && rate == FETCH_EAGERLY)
                advance(&ahead[HD_NEXT_MATRIX]);
            multiply_step(tile, rows, vectors, sources, at + step * stride, panel);
        }
    }
#pragma GCC unroll 1
    for (; at < depth * stride; at += stride, panel += width)
        multiply_step(tile, rows, vectors, sources, at, panel);
}

/* Each block of steps is summed from zero and then added to the earlier ones. The rounding error
 * then grows with the root of the block's length, not of the whole depth. */
HD_INLINE void add_sums(vec *tile, int rows, int vectors, const float *sums, int64_t stride) {
    HD_UNROLL
    for (int64_t r = 0; r < rows; r++) {
        HD_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            tile[r * vectors + v] += vec_load(sums + r * stride + v * LANES);
    }
}

HD_INLINE void store_sums(const vec *tile, int rows, int vectors, float *sums, int64_t stride) {
    HD_UNROLL
    for (int64_t r = 0; r < rows; r++) {
        HD_UNROLL
        for (int64_t v = 0; v < vectors; v++)
            vec_store(sums + r * stride + v * LANES, tile[r * vectors + v]);
    }
}

HD_INLINE void keep_sums(vec *tile, int rows, int vectors, float *sums, int64_t stride,
                         bool accumulate) {
    if (accumulate)
        add_sums(tile, rows, vectors, sums, stride);
    store_sums(tile, rows, vectors, sums, stride);
}

/* Computes rows `first` to before `end`, which are a whole number of tiles of `rows`. */
typedef void tile_function(const void *product, int64_t first, int64_t end, int rows, int vectors,
                           prefetcher *ahead);

HD_INLINE void with_constant_rows(tile_function *function, const void *product, int64_t first,
                                  int64_t end, int64_t rows, int vectors, prefetcher *ahead) {
    _Static_assert(HD_TILE_ROWS == 6, "one case per row count");
    /* clang-format off */
    switch (rows) {
    case 6: function(product, first, end, 6, vectors, ahead); break;
    case 5: function(product, first, end, 5, vectors, ahead); break;
    case 4: function(product, first, end, 4, vectors, ahead); break;
    case 3: function(product, first, end, 3, vectors, ahead); break;
    case 2: function(product, first, end, 2, vectors, ahead); break;
    default: function(product, first, end, 1, vectors, ahead); break;
    }
    /* clang-format on */
}

/* Covers `rows` rows with the fewest tiles, calling `function` with constant sizes. The tiles
 * differ by one row at most, since a tile of one or two rows would wait on its own accumulators. */
HD_INLINE void for_each_tile(tile_function *function, const void *product, int64_t rows,
                             int64_t vectors, int64_t steps, const hd_prefetch *prefetch,
                             fetching rate) {
    const int64_t tiles = hd_divide_up(rows, HD_TILE_ROWS);
    const int64_t turns = tiles * steps / STEPS_PER_TURN;
    prefetcher ahead[HD_PREFETCHES] = {spread(&prefetch[HD_NEXT_PANEL], rate * turns),
                                       spread(&prefetch[HD_NEXT_MATRIX], turns),
                                       spread_rows(&prefetch[HD_NEXT_TENSOR], tiles)};
    if (rate == FETCH_EAGERLY) {
        ahead[HD_NEXT_PANEL] = without_gaps(ahead[HD_NEXT_PANEL]);
        ahead[HD_NEXT_MATRIX] = without_gaps(ahead[HD_NEXT_MATRIX]);
    }
    int64_t height = hd_divide_up(rows, tiles);
    int64_t end = (rows - (height - 1) * tiles) * height;
    for (int64_t first = 0; first < rows; first = end, end = rows, height--) {
        if (TILE_VECTORS >= 4 && vectors == 4)
            with_constant_rows(function, product, first, end, height, 4, ahead);
        else if (TILE_VECTORS >= 3 && vectors == 3)
            with_constant_rows(function, product, first, end, height, 3, ahead);
        else if (vectors == 2)
            with_constant_rows(function, product, first, end, height, 2, ahead);
        else
            with_constant_rows(function, product, first, end, height, 1, ahead);
    }
}

#endif
