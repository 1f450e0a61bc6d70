/* A square once more, from its pieces, by multiply-adds of float32. */
#include "matmul/bfloat16/pieces.h"
#include "matmul/bfloat16/square.h"

/* The even values of a line's pairs, and the odd ones. */
static void join_line(int pieces, const char *line, int64_t piece_bytes, vec both[2]) {
    vec even[HD_MOST_PIECES] = {{0}}, odd[HD_MOST_PIECES] = {{0}};
    for (int piece = 0; piece < pieces; piece++) {
        even[piece] = pairs_even(pairs_load(line + piece * piece_bytes));
        odd[piece] = pairs_odd(pairs_load(line + piece * piece_bytes));
    }
    both[0] = pieces > 1 ? joined(even, pieces) : even[0];
    both[1] = pieces > 1 ? joined(odd, pieces) : odd[0];
}

/* The lanes of a tile's columns for which a row of the step counts. */
static vec_int lanes_in_group(int64_t group, int row, int tile) {
    const int32_t others = group ? -(int32_t)group : 0;
    return (((vec_lane_numbers() + tile * LANES) ^ row) & others) == 0;
}

static void add_step(int pieces, const hd_split_product *product, const char *left, int64_t rows,
                     const char *step, hd_square_sums sums) {
    vec right[2][LANES][2];
    for (int64_t line = 0; line < 2 * (int64_t)LANES; line++)
        join_line(pieces, step + line * HD_LINE_BYTES, hd_step_bytes(1),
                  right[line / LANES][line % LANES]);
    for (int64_t row = 0; row < rows; row++) {
        vec values[2], parts[2][2] = {{{0}}};
        join_line(pieces, left + row * HD_LINE_BYTES, product->left.piece_bytes, values);
        for (int pair = 0; pair < LANES; pair++) {
            HD_UNROLL
            for (int i = 0; i < 4; i++) {
                const int tile = i / 2, odd = i % 2;
                const vec value = vec_choose(
                    lanes_in_group(product->group, paired_value(pieces, pair, odd), tile),
                    vec_splat(values[odd][pair]), vec_zero());
                parts[tile][odd] = vec_fma(value, right[tile][pair][odd], parts[tile][odd]);
            }
        }
        for (int64_t tile = 0; tile < 2; tile++) {
            float *sum = sums[row] + tile * LANES;
            vec_store(sum, vec_load(sum) + (parts[tile][0] + parts[tile][1]));
        }
    }
}

void hd_sum_plainly(int pieces, const hd_split_product *product, const hd_square *square,
                    hd_square_sums sums) {
    const int64_t piece_bytes = product->left.piece_bytes;
    memset(sums, 0, sizeof(hd_square_sums));
    for (int64_t chunk = 0; chunk < square->chunks; chunk++)
        for (int64_t tap = 0; tap < product->tap_count; tap++)
            add_step(pieces, product,
                     square->left + chunk * pieces * piece_bytes + product->taps[tap], square->rows,
                     square->right + chunk * product->chunk_bytes + tap * hd_step_bytes(pieces),
                     sums);
}
