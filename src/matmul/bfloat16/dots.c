/* Products of one piece on AVX512-BF16, which reads the operands as AMX does. */
#include "matmul/bfloat16/kernels.h"
#include "matmul/bfloat16/square.h"
#include "simd/bfloat16.h"

enum {
    ROWS = 8 /* whose sums are in registers */
};

HD_INLINE void multiply_step(vec sums[ROWS][2], int vectors, const char *left, const char *right) {
#pragma GCC unroll 2
    for (int64_t pair = 0; pair < LANES; pair++) {
        HD_UNROLL
        for (int64_t row = 0; row < ROWS; row++) {
            const float *values = (const float *)(left + row * HD_LINE_BYTES);
            uint32_t both = 0;
            memcpy(&both, values + pair, sizeof both);
            HD_UNROLL
            for (int64_t v = 0; v < vectors; v++)
                sums[row][v] =
                    vec_dot_pairs(sums[row][v], both + (vec_pairs){0},
                                  pairs_load(right + v * HD_TILE_BYTES + pair * HD_LINE_BYTES));
        }
    }
}

HD_INLINE void sum_rows(int vectors, const hd_split_product *product, const hd_square *square,
                        int64_t first, hd_chores *chores) {
    vec sums[ROWS][2] = {{{0}}};
    for (int64_t chunk = 0; chunk < square->chunks; chunk++) {
        const char *left = square->left + chunk * product->left.piece_bytes + first * HD_LINE_BYTES;
        const char *right = square->right + chunk * product->chunk_bytes;
        for (int64_t tap = 0; tap < product->tap_count; tap++, right += hd_step_bytes(1)) {
            multiply_step(sums, vectors, left + product->taps[tap], right);
            if (first == 0) {
                fetch_lines(&chores->right);
                fetch_lines(&chores->ahead);
            }
        }
    }
    HD_UNROLL
    for (int64_t i = 0; i < 2 * (int64_t)ROWS; i++)
        vec_store(chores->outlet->sums[first + i / 2] + i % 2 * LANES, sums[i / 2][i % 2]);
}

/* The same units do the post-ops, so nothing is gained by draining between the steps. */
static void sum_square(int pieces, const hd_split_product *product, const hd_square *square,
                       hd_chores *chores) {
    (void)pieces;
    hd_drain(chores->outlet, HD_SPLIT_WIDTH);
    for (int64_t first = 0; first < square->rows; first += ROWS) {
        if (square->columns > LANES)
            sum_rows(2, product, square, first, chores);
        else
            sum_rows(1, product, square, first, chores);
    }
}

void hd_multiply_by_dots(int pieces, const hd_split_product *product) {
    hd_for_each_square(sum_square, pieces, product);
}
