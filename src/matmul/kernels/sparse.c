/* The float32 kernel that skips a matrix's zeros. Its tile is one row of several panels, so each
 * multiply-add loads its own vector of weights. That keeps up while those stay in L1. */
#include "epilogue/kernels/short_chain.h"
#include "matmul/kernels/tile.h"
#include "simd/compare.h"

enum {
    WIDTH = TILE_VECTORS * LANES,
    MOST_PANELS = HD_MOST_SPARSE_VECTORS / TILE_VECTORS,
    ROWS_AHEAD = 3, /* from the one that is multiplied to the one that is fetched */
};

/* ---- Finding the zeros ---- */

HD_INLINE uint64_t nonzero_lanes(vec values) {
    return mask_bits((vec_bytes)(values != 0), sizeof(float));
}

/* A bit for each value that is not zero. */
HD_INLINE uint64_t marks_of(const float *values, int64_t count) {
    uint64_t marks = 0;
    if (count < HD_SPARSE_DEPTH) {
        for (int64_t at = 0; at < count; at += LANES)
            marks |= nonzero_lanes(vec_load_first(values + at, hd_min(count - at, LANES))) << at;
        return marks;
    }
    HD_UNROLL
    for (int64_t at = 0; at < HD_SPARSE_DEPTH; at += sizeof(vec)) {
        vec_bytes masks[sizeof(float)];
        HD_UNROLL
        for (size_t i = 0; i < sizeof(float); i++)
            masks[i] = (vec_bytes)(vec_load(values + at + i * LANES) != 0);
        marks |= joined_bits(masks, sizeof(float)) << at;
    }
    return marks;
}

static int64_t count_nonzeros(const float *values, int64_t count) {
    int64_t found = 0;
    for (int64_t at = 0; at < count; at += HD_SPARSE_DEPTH)
        found += __builtin_popcountll(marks_of(values + at, count - at));
    return found;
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

HD_INLINE const float *row_at(const hd_sparse_product *product, int64_t row) {
    return product->table[hd_min(row, product->rows - 1)] + product->offset;
}

/* Takes the row's marks, and leaves those of the next, so that no loop waits for its own. */
HD_INLINE void sum_row(vec *tile, int panels, const hd_sparse_product *product,
                       const float *const *weights, int64_t row, uint64_t *marks) {
    const int vectors = panels * TILE_VECTORS;
    const uint64_t own = *marks;
    *marks = marks_of(row_at(product, row + 1), product->depth);
    prefetch_row(row_at(product, row + ROWS_AHEAD), HD_SPARSE_DEPTH / LANES);
    if (row < HD_SPARSE_DEPTH) {
        HD_UNROLL
        for (int64_t panel = 0; panel < panels; panel++)
            prefetch_to_l2(weights[panel] + product->next_panel + row * WIDTH);
    }
    HD_UNROLL
    for (int64_t v = 0; v < vectors; v++)
        tile[v] =
            product->start ? vec_load(product->start + (row * vectors + v) * LANES) : vec_zero();
    multiply_row(tile, panels, weights, opaque(product->table[row] + product->offset), own);
    if (product->earlier)
        add_sums(tile, 1, vectors, product->earlier + row * vectors * LANES, 0);
}

HD_INLINE bool multiply_as(const hd_sparse_product *product, int panels) {
    const int vectors = panels * TILE_VECTORS;
    const float *weights[MOST_PANELS];
    HD_UNROLL
    for (int64_t panel = 0; panel < panels; panel++)
        weights[panel] = opaque(product->panel + panel * product->panel_stride);
    uint64_t marks = UINT64_MAX >> (HD_SPARSE_DEPTH - product->depth);
    vec tile[HD_MOST_SPARSE_VECTORS];
    if (!product->sink) {
        for (int64_t row = 0; row < product->rows; row++) {
            sum_row(tile, panels, product, weights, row, &marks);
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
        sum_row(tile, panels, product, weights, row, &marks);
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

const hd_sparse_kernels HD_KERNEL(hd_sparse_product) = {count_nonzeros, multiply};
