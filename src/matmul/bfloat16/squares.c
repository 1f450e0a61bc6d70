/* The order of a product's squares, and what is fetched during each. */
#include "matmul/bfloat16/pieces.h"
#include "matmul/bfloat16/square.h"

typedef struct {
    hd_square_kernel *kernel;
    int pieces;
    const hd_split_product *product;
    hd_chores chores;
    float *partial;
} walk;

static hd_line_fetcher spread(hd_prefetch range, int64_t steps) {
    if (!range.bytes)
        return (hd_line_fetcher){0};
    const int64_t lines =
        hd_divide_up(range.bytes, range.pitch) * hd_divide_up(range.used, HD_LINE_BYTES);
    return (hd_line_fetcher){(uintptr_t)range.start,
                             (uintptr_t)range.start + (uintptr_t)range.bytes, range.used,
                             range.pitch, .lines = hd_divide_up(lines, hd_max(steps, 1))};
}

/* The block of the right matrix that follows a square's. */
static hd_prefetch right_after(const hd_split_product *product, const hd_square *square,
                               bool last_rows) {
    const int64_t bytes = square->chunks * product->chunk_bytes;
    const char *next = !square->last || square->column + square->columns < product->columns
                           ? square->right + bytes
                       : last_rows ? product->next_right
                                   : product->right;
    return hd_whole_range(next, next && product->far_right ? bytes : 0);
}

/* Some rows by one panel, over one block of chunks. Meanwhile the block after it is fetched. */
static void multiply_block(walk *w, heddle_range rows, int64_t column, heddle_range chunks) {
    const hd_split_product *product = w->product;
    hd_square square = {
        .column = column,
        .columns = hd_min(HD_SPLIT_WIDTH, product->columns - column),
        .chunks = chunks.count,
        .right = product->right + column / HD_SPLIT_WIDTH * product->panel_bytes +
                 chunks.first * product->chunk_bytes,
        .first = chunks.first == 0,
        .last = chunks.first + chunks.count == product->chunks,
    };
    const int64_t steps = hd_max(chunks.count * product->tap_count, 1);
    hd_chores *chores = &w->chores;
    chores->right = spread(right_after(product, &square, rows.first + rows.count == product->rows),
                           steps * hd_divide_up(rows.count, HD_SPLIT_WIDTH));
    chores->rows =
        hd_max(hd_divide_up(HD_SPLIT_WIDTH, steps), chores->outlet->chain.whole ? 8 : 16);
    chores->every = hd_max(steps * chores->rows / HD_SPLIT_WIDTH, 1);
    chores->keeps_right = rows.count > HD_SPLIT_WIDTH &&
                          steps * hd_step_bytes(w->pieces) <= (product->tap_count > 1 ? 16 : 64)
                                                                  << 10;
    const int64_t first_chunk = product->group ? column / HD_CHUNK : chunks.first;
    for (int64_t done = 0; done < rows.count; done += HD_SPLIT_WIDTH) {
        square.row = rows.first + done;
        square.rows = hd_min(HD_SPLIT_WIDTH, rows.count - done);
        square.left =
            hd_from_row(hd_from_chunk(product->left, w->pieces, first_chunk), square.row).data;
        square.partial = w->partial + done * HD_SPLIT_WIDTH;
        chores->countdown = 1;
        w->kernel(w->pieces, product, &square, chores);
        chores->outlet->square = square;
        chores->outlet->done = 0;
        chores->outlet->repaired = false;
    }
}

void hd_for_each_square(hd_square_kernel *kernel, int pieces, const hd_split_product *product) {
    _Alignas(HD_LINE_BYTES) float partial[HD_MOST_BLOCK_ROWS * HD_SPLIT_WIDTH];
    hd_outlet outlet;
    outlet.product = product;
    outlet.pieces = pieces;
    outlet.checks = pieces > 1 || product->group;
    outlet.scale = pieces > 1 ? 1 / PIECE_SCALE / PIECE_SCALE : 1;
    outlet.chain = short_chain_of(product->sink);
    outlet.square.rows = outlet.done = 0;
    const int64_t steps = hd_divide_up(product->rows, HD_SPLIT_WIDTH) *
                          hd_divide_up(product->columns, HD_SPLIT_WIDTH) * product->chunks *
                          product->tap_count;
    walk w = {kernel, pieces, product, .chores.outlet = &outlet, .partial = partial};
    w.chores.ahead = spread(product->ahead, steps);
    for (int64_t row = 0; row < product->rows; row += product->block_rows) {
        const heddle_range rows = {row, hd_min(product->block_rows, product->rows - row)};
        for (int64_t column = 0; column < product->columns; column += HD_SPLIT_WIDTH)
            for (int64_t chunk = 0; chunk < hd_max(product->chunks, 1);
                 chunk += product->block_chunks)
                multiply_block(
                    &w, rows, column,
                    (heddle_range){chunk, hd_min(product->block_chunks, product->chunks - chunk)});
    }
    hd_drain(&outlet, HD_SPLIT_WIDTH);
}
