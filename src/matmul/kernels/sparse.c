/* The float32 kernel that skips a matrix's zeros. Its tile is one row of several panels, so each
 * multiply-add loads its own vector of weights. That keeps up while those stay in L1. */
#include "epilogue/kernels/short_chain.h"
#include "matmul/kernels/tile.h"
#include "simd/compare.h"

enum {
    WIDTH = TILE_VECTORS * LANES,
    MOST_PANELS = HD_MOST_SPARSE_VECTORS / TILE_VECTORS,
    ROWS_AHEAD = 2, /* from the one that is multiplied to the one that is fetched */
};

/* ---- Finding the zeros ---- */

HD_INLINE uint64_t nonzero_lanes(vec values) {
    return mask_bits((vec_bytes)(values != 0), sizeof(float));
}

static int64_t mark(const float *values, int64_t count, uint64_t *marks, int64_t stride) {
    int64_t marked = 0;
    for (int64_t first = 0; first < count; first += HD_MARKS, marks += stride) {
        uint64_t word = 0;
        if (first + HD_MARKS <= count) {
            HD_UNROLL
            for (int at = 0; at < HD_MARKS; at += LANES)
                word |= nonzero_lanes(vec_load(values + first + at)) << at;
        } else {
            for (int64_t at = first; at < count; at += LANES)
                word |= nonzero_lanes(vec_load_first(values + at, hd_min(count - at, LANES)))
                        << (at - first);
        }
        *marks = word;
        marked += __builtin_popcountll(word);
    }
    return marked;
}

/* ---- Multiplying ---- */

/* Hides how a pointer was made. GCC would move those sums into the loop that uses it. */
HD_INLINE const float *opaque(const float *pointer) {
    __asm__("" : "+r"(pointer));
    return pointer;
}

HD_INLINE void multiply_row(vec *tile, int panels, const float *const *weights, const float *row,
                            uint64_t marks) {
    for (; marks; marks &= marks - 1) {
        const size_t step = (unsigned)__builtin_ctzll(marks);
        const vec value = vec_splat(row[step]);
        size_t at = step * WIDTH;
        __asm__("" : "+r"(at)); /* likewise: one index serves all loads */
        HD_UNROLL
        for (int64_t v = 0; v < (int64_t)panels * TILE_VECTORS; v++)
            tile[v] =
                vec_fma(value, vec_load(weights[v / TILE_VECTORS] + at + v % TILE_VECTORS * LANES),
                        tile[v]);
    }
}

HD_INLINE bool is_finite(const vec *tile, int vectors) {
    vec zeros = vec_zero();
    HD_UNROLL
    for (int v = 0; v < vectors; v++)
        zeros += tile[v] * 0;
    return !nonzero_lanes(zeros);
}

HD_INLINE void sum_row(vec *tile, int panels, const hd_sparse_product *product,
                       const float *const *weights, int64_t row) {
    const int vectors = panels * TILE_VECTORS;
    prefetch_row(product->table[hd_min(row + ROWS_AHEAD, product->rows - 1)] + product->offset,
                 HD_MARKS / LANES);
    if (row < HD_MARKS) {
        HD_UNROLL
        for (int64_t panel = 0; panel < panels; panel++)
            prefetch_to_l2(weights[panel] + product->next_panel + row * WIDTH);
    }
    HD_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        tile[v] =
            product->start ? vec_load(product->start + (row * vectors + v) * LANES) : vec_zero();
    multiply_row(tile, panels, weights, opaque(product->table[row] + product->offset),
                 row ? product->steps & product->marks[row] : product->steps);
    if (product->earlier)
        add_sums(tile, 1, vectors, product->earlier + row * vectors * LANES, 0);
}

HD_INLINE bool multiply_as(const hd_sparse_product *product, int panels) {
    const int vectors = panels * TILE_VECTORS;
    const float *weights[MOST_PANELS];
    HD_UNROLL
    for (int64_t panel = 0; panel < panels; panel++)
        weights[panel] = opaque(product->panel + panel * product->panel_stride);
    vec tile[HD_MOST_SPARSE_VECTORS];
    if (!product->sink) {
        for (int64_t row = 0; row < product->rows; row++) {
            sum_row(tile, panels, product, weights, row);
            store_sums(tile, 1, vectors, product->sums + row * vectors * LANES, 0);
        }
        return true;
    }
    const hd_sink sink = *product->sink;
    const short_chain chain = short_chain_of(&sink);
    for (int64_t row = 0; row < product->rows; row++) {
        const tile_shape shape = {1, vectors, 0, 1, LANES, product->places + row, product->channel};
        if (chain.sums)
            prefetch_row(sink.addend + *shape.places + shape.offset, vectors);
        if (!sink.stream)
            prefetch_row(sink.data + *shape.places + shape.offset, vectors);
        sum_row(tile, panels, product, weights, row);
        if (row == 0 && !is_finite(tile, vectors))
            return false;
        store_tile_by_chain(tile, shape, &sink, &chain);
    }
    return true;
}

static bool multiply(const hd_sparse_product *product) {
    if (product->panels == MOST_PANELS)
        return multiply_as(product, MOST_PANELS);
    if (MOST_PANELS > 3 && product->panels == MOST_PANELS - 2)
        return multiply_as(product, MOST_PANELS - 2);
    return multiply_as(product, MOST_PANELS - 1);
}

const hd_sparse_kernels HD_KERNEL(hd_sparse_product) = {mark, multiply};
