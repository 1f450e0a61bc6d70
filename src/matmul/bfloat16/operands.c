/* Splitting the operands of a product. A transposed operand is first split as if it were the other
 * one: the tiles of the two differ only by a transposition of their pairs. */
#include "matmul/bfloat16/kernels.h"
#include "matmul/bfloat16/pieces.h"

HD_INLINE const void *line_at(const hd_lines *lines, heddle_dtype dtype, int64_t index) {
    if (index >= lines->count || !lines->first)
        return NULL;
    const int64_t place = lines->places ? lines->places[index] : index * lines->stride;
    return place < 0 ? NULL : (const char *)lines->first + place * hd_dtype_bytes(dtype);
}

/* Up to a chunk of values from `at` on, as two vectors. */
HD_INLINE void load_chunk(heddle_dtype dtype, const void *line, int64_t at, int64_t count,
                          vec values[2]) {
    if (!line) {
        values[0] = values[1] = vec_zero();
    } else if (dtype == HEDDLE_BFLOAT16) {
        const vec_pairs both = pairs_load_first((const uint16_t *)line + at, count);
        values[0] = pairs_widen(both, 0);
        values[1] = pairs_widen(both, 1);
    } else {
        const float *from = (const float *)line + at;
        values[0] = vec_load_first(from, hd_min(count, LANES));
        values[1] = count > LANES ? vec_load_first(from + LANES, count - LANES) : vec_zero();
    }
}

/* Values that need wrapping are rare. So a first attempt only leaves a trace of them in `trouble`,
 * and a `careful` one follows if it has. */
typedef struct {
    int pieces;
    heddle_dtype dtype;
    bool careful;
} attempt;

HD_INLINE void cut_both(attempt how, vec a, vec b, vec *of_a, vec *of_b, vec *trouble) {
    *trouble = vec_fma(cut(a, how.pieces, of_a), cut(b, how.pieces, of_b), *trouble);
    if (how.careful) {
        wrap(a, how.pieces, of_a);
        wrap(b, how.pieces, of_b);
    }
}

/* ---- Lines as they are ---- */

HD_INLINE void split_chunk(attempt how, const void *line, int64_t at, int64_t count,
                           hd_split_matrix to, vec *trouble) {
    if (how.dtype == HEDDLE_BFLOAT16) {
        pairs_store(to.data, pairs_load_first((const uint16_t *)line + at, count));
        return;
    }
    vec values[2], first[HD_MOST_PIECES], second[HD_MOST_PIECES];
    load_chunk(how.dtype, line, at, count, values);
    if (how.pieces == 1) {
        pairs_store(to.data, pairs_of_rounded(values[0], values[1]));
        return;
    }
    cut_both(how, values[0], values[1], first, second, trouble);
    HD_UNROLL
    for (int piece = 0; piece < how.pieces; piece++)
        pairs_store(to.data + piece * to.piece_bytes,
                    pairs_interleaved(first[piece], second[piece]));
}

HD_INLINE vec split_lines_as(attempt how, const hd_lines *lines, int64_t rows, hd_split_matrix to) {
    const hd_lines own = *lines;
    const int64_t whole = hd_round_down(own.length, HD_CHUNK), chunk = how.pieces * to.piece_bytes;
    vec trouble = vec_zero();
    for (int64_t index = 0; index < rows; index++) {
        const void *line = line_at(&own, how.dtype, index);
        hd_split_matrix row = hd_from_row(to, index);
        if (!line) {
            for (int64_t i = 0; i < hd_chunks(own.length) * how.pieces; i++)
                pairs_store(row.data + i * to.piece_bytes, (vec_pairs){0});
            continue;
        }
        for (int64_t at = 0; at < whole; at += HD_CHUNK, row.data += chunk)
            split_chunk(how, line, at, HD_CHUNK, row, &trouble);
        if (whole < own.length)
            split_chunk(how, line, whole, own.length - whole, row, &trouble);
    }
    return trouble;
}

/* ---- Lines in pairs ---- */

HD_INLINE vec nearest(heddle_dtype dtype, vec value) {
    return dtype == HEDDLE_BFLOAT16 ? value : vec_round_to(HEDDLE_BFLOAT16, value);
}

HD_INLINE vec split_pairs_as(attempt how, const hd_lines *lines, int64_t rows, hd_split_matrix to) {
    const hd_lines own = *lines;
    vec trouble = vec_zero();
    for (int64_t pair = 0; pair < rows / 2; pair++) {
        const int first = paired_value(how.pieces, (int)pair, 0),
                  second = paired_value(how.pieces, (int)pair, 1);
        vec even[2], odd[2];
        load_chunk(how.dtype, line_at(&own, how.dtype, first), 0, own.length, even);
        load_chunk(how.dtype, line_at(&own, how.dtype, second), 0, own.length, odd);
        HD_UNROLL
        for (int64_t tile = 0; tile < 2; tile++) {
            char *row = to.data + tile * HD_TILE_BYTES + pair * HD_LINE_BYTES;
            vec of_even[HD_MOST_PIECES], of_odd[HD_MOST_PIECES];
            if (how.pieces == 1) {
                of_even[0] = nearest(how.dtype, even[tile]);
                of_odd[0] = nearest(how.dtype, odd[tile]);
            } else {
                cut_both(how, even[tile], odd[tile], of_even, of_odd, &trouble);
            }
            HD_UNROLL
            for (int piece = 0; piece < how.pieces; piece++)
                pairs_store(row + piece * to.piece_bytes,
                            pairs_interleaved(of_even[piece], of_odd[piece]));
        }
    }
    return trouble;
}

/* ---- Both ---- */

typedef vec splitter(attempt how, const hd_lines *lines, int64_t rows, hd_split_matrix to);

HD_INLINE void split_in_pieces(splitter *split, int pieces, const hd_lines *lines, int64_t rows,
                               hd_split_matrix to) {
    if (!vec_all_finite(split((attempt){pieces, HEDDLE_FLOAT32, false}, lines, rows, to)))
        split((attempt){pieces, HEDDLE_FLOAT32, true}, lines, rows, to);
}

HD_INLINE void with_constants(splitter *split, int pieces, const hd_lines *lines, int64_t rows,
                              hd_split_matrix to) {
    if (pieces == 3)
        split_in_pieces(split, 3, lines, rows, to);
    else if (pieces == 2)
        split_in_pieces(split, 2, lines, rows, to);
    else if (lines->dtype == HEDDLE_FLOAT32)
        split((attempt){1, HEDDLE_FLOAT32, false}, lines, rows, to);
    else
        split((attempt){1, HEDDLE_BFLOAT16, false}, lines, rows, to);
}

/* Rows past the lines are zeros. */
static void split_lines(int pieces, const hd_lines *lines, int64_t rows, hd_split_matrix to) {
    with_constants(split_lines_as, pieces, lines, rows, to);
}

static void split_pairs(int pieces, const hd_lines *lines, hd_split_matrix to) {
    with_constants(split_pairs_as, pieces, lines, HD_CHUNK, to);
}

static void transpose_tiles(int pieces, hd_split_matrix both) {
    for (int64_t i = 0; i < 2 * (int64_t)pieces; i++) {
        float *tile = (float *)(both.data + i / 2 * both.piece_bytes + i % 2 * HD_TILE_BYTES);
        vec rows[LANES];
        HD_UNROLL
        for (int64_t row = 0; row < LANES; row++)
            rows[row] = vec_load(tile + row * LANES);
        vec_transpose(rows);
        HD_UNROLL
        for (int64_t row = 0; row < LANES; row++)
            vec_store(tile + row * LANES, rows[row]);
    }
}

static hd_split_matrix as_matrix(char *step) {
    return (hd_split_matrix){step, hd_step_bytes(1)};
}

static void split_left(int pieces, const hd_lines *rows, hd_split_matrix to) {
    split_lines(pieces, rows, rows->count, to);
}

static void split_left_transposed(int pieces, const hd_lines *columns, hd_split_matrix to) {
    split_pairs(pieces, columns, to);
    transpose_tiles(pieces, to);
}

static void split_right(int pieces, const hd_lines *rows, char *step) {
    split_pairs(pieces, rows, as_matrix(step));
}

static void split_right_transposed(int pieces, const hd_lines *columns, char *step) {
    split_lines(pieces, columns, HD_SPLIT_WIDTH, as_matrix(step));
    transpose_tiles(pieces, as_matrix(step));
}

const hd_splitting_kernels hd_splitting = {split_left, split_left_transposed, split_right,
                                           split_right_transposed};
