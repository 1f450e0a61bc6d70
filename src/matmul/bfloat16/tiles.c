/* Split products on AMX. Four tiles hold a square's sums, two a piece of its rows, and two a piece
 * of its panel. */
#include "simd/tiles.h"
#include "matmul/bfloat16/kernels.h"
#include "matmul/bfloat16/square.h"

enum {
    UPPER_LEFT,
    UPPER_RIGHT,
    LOWER_LEFT,
    LOWER_RIGHT,
    UPPER_ROWS,
    LOWER_ROWS,
    LEFT_COLUMNS,
    RIGHT_COLUMNS,
};

typedef struct {
    bool tall, wide;  /* whether the square has more than one tile down, and across */
    bool keeps_right; /* as the chores say */
} shape;

#define load_operand(tile, from, kept)                                                             \
    do {                                                                                           \
        if (kept)                                                                                  \
            tile_load(tile, from);                                                                 \
        else                                                                                       \
            tile_stream(tile, from);                                                               \
    } while (0)

HD_INLINE void load_pieces(shape s, const char *left, const char *right) {
    load_operand(UPPER_ROWS, left, !s.keeps_right);
    load_operand(LEFT_COLUMNS, right, s.keeps_right);
    if (s.wide)
        load_operand(RIGHT_COLUMNS, right + HD_TILE_BYTES, s.keeps_right);
    if (s.tall)
        load_operand(LOWER_ROWS, left + HD_TILE_BYTES, !s.keeps_right);
}

/* Multiplies the pieces that are in the tiles. A tile cannot be loaded while it is being read, so
 * the next pieces come in as each is done with. An operand whose next is NULL stays. */
HD_INLINE void multiply_pieces(shape s, const char *next_left, const char *next_right) {
    tile_multiply(UPPER_LEFT, UPPER_ROWS, LEFT_COLUMNS);
    if (s.wide)
        tile_multiply(UPPER_RIGHT, UPPER_ROWS, RIGHT_COLUMNS);
    if (next_left)
        load_operand(UPPER_ROWS, next_left, !s.keeps_right);
    if (s.tall)
        tile_multiply(LOWER_LEFT, LOWER_ROWS, LEFT_COLUMNS);
    if (next_right)
        load_operand(LEFT_COLUMNS, next_right, s.keeps_right);
    if (s.tall && s.wide)
        tile_multiply(LOWER_RIGHT, LOWER_ROWS, RIGHT_COLUMNS);
    if (s.wide && next_right)
        load_operand(RIGHT_COLUMNS, next_right + HD_TILE_BYTES, s.keeps_right);
    if (s.tall && next_left)
        load_operand(LOWER_ROWS, next_left + HD_TILE_BYTES, !s.keeps_right);
}

/* All but the last product of a step, in an order in which one operand stays. The first is that of
 * the left's last piece and the right's first. */
HD_INLINE void begin_step(int pieces, shape s, const char *left, int64_t piece_bytes,
                          const char *right) {
    const int64_t next = hd_step_bytes(1);
    if (pieces == 2) {
        multiply_pieces(s, left, NULL);
        multiply_pieces(s, NULL, right + next);
    } else if (pieces == 3) {
        multiply_pieces(s, left + piece_bytes, NULL);
        multiply_pieces(s, NULL, right + next);
        multiply_pieces(s, left, NULL);
        multiply_pieces(s, NULL, right + 2 * next);
        multiply_pieces(s, NULL, right);
    }
}

/* For a square of at least one step. */
HD_INLINE void multiply_steps(int pieces, shape s, const hd_split_product *product,
                              const hd_square *square, hd_chores *chores) {
    const int64_t piece_bytes = product->left.piece_bytes, last_piece = (pieces - 1) * piece_bytes;
    const int64_t *offsets = product->taps, taps = product->tap_count;
    const char *left_chunk = square->left, *left = left_chunk + offsets[0];
    const char *right_chunk = square->right, *right = right_chunk;
    hd_chores own = *chores;
    load_pieces(s, left + last_piece, right);
    for (int64_t steps = square->chunks * taps, tap = 0;;) {
        begin_step(pieces, s, left, piece_bytes, right);
        if (--steps == 0)
            break;
        if (++tap == taps) {
            tap = 0;
            left_chunk += pieces * piece_bytes;
            right_chunk += product->chunk_bytes;
        }
        left = left_chunk + offsets[tap];
        right = right_chunk + tap * hd_step_bytes(pieces);
        multiply_pieces(s, left + last_piece, right);
        do_chores(&own);
    }
    multiply_pieces(s, NULL, NULL);
    do_chores(&own);
    *chores = own;
}

HD_INLINE void sum_square_as(int pieces, shape s, const hd_split_product *product,
                             const hd_square *square, hd_chores *chores) {
    tile_zero(UPPER_LEFT);
    tile_zero(UPPER_RIGHT);
    tile_zero(LOWER_LEFT);
    tile_zero(LOWER_RIGHT);
    if (square->chunks && product->tap_count)
        multiply_steps(pieces, s, product, square, chores);
    hd_drain(chores->outlet, HD_SPLIT_WIDTH);
    float(*sums)[HD_SPLIT_WIDTH] = chores->outlet->sums;
    tile_store(UPPER_LEFT, sums[0], sizeof *sums);
    tile_store(UPPER_RIGHT, sums[0] + HD_TILE_SIDE, sizeof *sums);
    if (s.tall) {
        tile_store(LOWER_LEFT, sums[HD_TILE_SIDE], sizeof *sums);
        tile_store(LOWER_RIGHT, sums[HD_TILE_SIDE] + HD_TILE_SIDE, sizeof *sums);
    }
}

HD_INLINE void sum_square_of(int pieces, const hd_split_product *product, const hd_square *square,
                             hd_chores *chores) {
    const shape s = {square->rows > HD_TILE_SIDE, square->columns > HD_TILE_SIDE,
                     chores->keeps_right};
    if (s.tall && s.wide)
        sum_square_as(pieces, (shape){true, true, s.keeps_right}, product, square, chores);
    else
        sum_square_as(pieces, s, product, square, chores);
}

static void sum_square(int pieces, const hd_split_product *product, const hd_square *square,
                       hd_chores *chores) {
    if (pieces == 1)
        sum_square_of(1, product, square, chores);
    else if (pieces == 2)
        sum_square_of(2, product, square, chores);
    else
        sum_square_of(3, product, square, chores);
}

/* Other libraries shape the tiles as they like between two calls, so each call shapes them anew. */
void hd_multiply_on_tiles(int pieces, const hd_split_product *product) {
    tiles_begin();
    hd_for_each_square(sum_square, pieces, product);
    tiles_end();
}
