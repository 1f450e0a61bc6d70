/* Split products: matrix products on the instructions that multiply bfloat16 and sum in float32.
 *
 * A bfloat16 has 8 of a float's 24 bits. So each operand is cut into *pieces* that add up to it,
 * and the products of the larger pieces are summed:
 *
 *   pieces   products   error of one product, at most   relative L2 error on random data
 *   1        1          that of rounding the operands   2e-3; none if they are bfloat16 already
 *   2        3          2^-15                           4e-6
 *   3        6          2^-21                           2e-7; none on whole numbers below 2^24
 *
 * These instructions take denormals for zero. With several pieces, each operand is therefore
 * multiplied by 2^24 first, which makes every piece of every float32 normal. A sum that then
 * overflows, or that meets NaN or infinity, is made again by float32 multiply-adds.
 *
 * The depth of a product goes in *chunks* of 32 values. One piece of a chunk of a row is a line. */
#ifndef HD_MATMUL_SPLIT_H
#define HD_MATMUL_SPLIT_H

#include "epilogue/sink.h"
#include "heddle/dtype.h"
#include "machine/features.h"
#include "matmul/prefetch.h"

enum {
    HD_MOST_PIECES = 3,
    HD_CHUNK = 32,
    HD_TILE_SIDE = 16,                 /* a tile has so many rows, of one line each */
    HD_SPLIT_WIDTH = 2 * HD_TILE_SIDE, /* of a panel; and the rows that meet it at once */
    HD_TILE_BYTES = HD_TILE_SIDE * HD_LINE_BYTES,
    HD_MOST_BLOCK_ROWS = 256,
};

/* ---- Operands ---- */

/* The left one is [chunk][piece][row][32 values]. */
typedef struct {
    char *data;
    int64_t piece_bytes;
} hd_split_matrix;

/* Kernels read whole tiles. An odd number of lines keeps the pieces in different sets of L1. */
static inline int64_t hd_piece_bytes(int64_t rows) {
    return ((rows + HD_SPLIT_WIDTH) | 1) * HD_LINE_BYTES;
}

static inline int64_t hd_chunks(int64_t depth) {
    return hd_divide_up(depth, HD_CHUNK);
}

static inline int64_t hd_split_matrix_bytes(int pieces, int64_t rows, int64_t depth) {
    return hd_times(hd_chunks(depth) * pieces, hd_piece_bytes(rows));
}

static inline hd_split_matrix hd_from_row(hd_split_matrix matrix, int64_t row) {
    return (hd_split_matrix){matrix.data + row * HD_LINE_BYTES, matrix.piece_bytes};
}

static inline hd_split_matrix hd_from_chunk(hd_split_matrix matrix, int pieces, int64_t chunk) {
    return (hd_split_matrix){matrix.data + chunk * pieces * matrix.piece_bytes, matrix.piece_bytes};
}

/* The right one is cut into panels of 32 columns, and those into *steps* of one chunk. A step is
 * [piece][2 tiles][16 pairs of rows][16 columns][2 rows]. With several pieces, both operands pair
 * value i of a chunk with value i + 16, which spares a shuffle across the vector. */
static inline int64_t hd_step_bytes(int pieces) {
    return (int64_t)pieces * 2 * HD_TILE_BYTES;
}

/* Values to split: `count` lines of `length` adjacent ones. Zeros pad them to whole chunks. */
typedef struct {
    heddle_dtype dtype; /* float32; or bfloat16, for one piece */
    int64_t count, length;
    const void *first; /* NULL for zeros */
    int64_t stride;
    const int64_t *places; /* if not NULL, of each line from `first`; a negative one is zeros */
} hd_lines;

typedef struct {
    /* Any number of lines become rows. */
    void (*split_left)(int pieces, const hd_lines *rows, hd_split_matrix to);
    /* Up to 32 lines of up to 32 values become a chunk of 32 rows, or a step. */
    void (*split_left_transposed)(int pieces, const hd_lines *columns, hd_split_matrix to);
    void (*split_right)(int pieces, const hd_lines *rows, char *step);
    void (*split_right_transposed)(int pieces, const hd_lines *columns, char *step);
} hd_splitting_kernels;

/* ---- Products ---- */

/* Each chunk of the left matrix is multiplied once for each *tap*: from another offset, and by the
 * next step. So a convolution reads the same pixels under all taps of its kernel. */
typedef struct {
    hd_split_matrix left;
    int64_t rows, chunks;
    const int64_t *taps; /* in bytes */
    int64_t tap_count;

    const char *right;
    int64_t columns;
    int64_t chunk_bytes, panel_bytes; /* from a step to that of the next chunk, and next panel */

    /* If not 0, there is one chunk, and each panel meets its own chunk of the left matrix. A step
     * then has groups of so many rows and columns on its diagonal, and the rest does not count. */
    int64_t group;

    /* A block of rows meets all panels before the next does, a block of chunks at a time. */
    int64_t block_rows, block_chunks;

    const hd_sink *sink;
    heddle_dtype dtype;    /* of its data and its addend: float32 or bfloat16 */
    const int64_t *places; /* of each row in the sink, where a negative one is left out; */
    int64_t stride;        /* or if that is NULL, from one row to the next */

    bool far_right;         /* it lies beyond L2 */
    const char *next_right; /* that of the next product, or NULL */
    hd_prefetch ahead;
} hd_split_product;

typedef struct {
    const char *unit; /* the instructions, as explanations name them */
    hd_features needs;
    int pieces, products;
    int most_steps;     /* that it sums before it starts from zero again */
    double tile_cycles; /* of one product of two tiles, at best */
    void (*multiply)(int pieces, const hd_split_product *product);
    const hd_splitting_kernels *operands;
} hd_split_kernel;

/* The registered kernels, the preferred ones first; NULL past the last. */
const hd_split_kernel *hd_split_kernel_at(size_t index);

/* The first of them for so many pieces that needs no feature which the CPU lacks; or NULL. */
const hd_split_kernel *hd_split_kernel_for(const heddle_cpu *cpu, int pieces);

#endif
