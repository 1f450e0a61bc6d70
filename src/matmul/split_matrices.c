#include "matmul/split_matrices.h"

hd_split_product hd_empty_split_product(const hd_split_kernel *kernel) {
    static const int64_t no_offset = 0;
    return (hd_split_product){.taps = &no_offset,
                              .tap_count = 1,
                              .block_rows = HD_MOST_BLOCK_ROWS,
                              .block_chunks = kernel->most_steps,
                              .dtype = HEDDLE_FLOAT32};
}

/* For a matrix whose columns are adjacent. */
static hd_lines rows_of(hd_matrix m) {
    return (hd_lines){HEDDLE_FLOAT32, m.rows, m.columns, m.data, .stride = m.row_stride};
}

static hd_matrix square_at(hd_matrix m, int64_t row, int64_t column) {
    return hd_some_columns(hd_some_rows(m, row, HD_CHUNK), column, HD_CHUNK);
}

void hd_split_left(const hd_split_kernel *kernel, hd_matrix left, void *room,
                   hd_split_product *product) {
    const hd_split_matrix whole = {room, hd_piece_bytes(left.rows)};
    product->left = whole;
    product->rows = left.rows;
    product->chunks = hd_chunks(left.columns);
    if (left.column_stride == 1) {
        const hd_lines rows = rows_of(left);
        kernel->operands->split_left(kernel->pieces, &rows, whole);
        return;
    }
    for (int64_t chunk = 0; chunk < product->chunks; chunk++) {
        for (int64_t row = 0; row < left.rows; row += HD_SPLIT_WIDTH) {
            const hd_lines columns = rows_of(hd_transposed(square_at(left, row, chunk * HD_CHUNK)));
            kernel->operands->split_left_transposed(
                kernel->pieces, &columns,
                hd_from_row(hd_from_chunk(whole, kernel->pieces, chunk), row));
        }
    }
}

void hd_use_split_right(const hd_split_kernel *kernel, const void *panels, int64_t depth,
                        int64_t columns, hd_split_product *product) {
    product->right = panels;
    product->columns = columns;
    product->chunk_bytes = product->tap_count * hd_step_bytes(kernel->pieces);
    product->panel_bytes = hd_chunks(depth) * product->chunk_bytes;
}

void hd_split_right(const hd_split_kernel *kernel, hd_matrix right, void *room,
                    hd_split_product *product) {
    hd_use_split_right(kernel, room, right.rows, right.columns, product);
    char *step = room;
    for (int64_t column = 0; column < right.columns; column += HD_SPLIT_WIDTH) {
        for (int64_t row = 0; row < right.rows; row += HD_CHUNK, step += product->chunk_bytes) {
            const hd_matrix square = square_at(right, row, column);
            const hd_lines lines =
                rows_of(right.column_stride == 1 ? square : hd_transposed(square));
            (right.column_stride == 1
                 ? kernel->operands->split_right
                 : kernel->operands->split_right_transposed)(kernel->pieces, &lines, step);
        }
    }
}

void hd_multiply_split(const hd_split_kernel *kernel, hd_split_product product, float *sums,
                       int64_t stride, bool accumulate) {
    static const heddle_post_op sum = HEDDLE_POST_SUM_INIT;
    hd_sink sink = {.addend = sums, .post_ops = &sum, .post_op_count = accumulate};
    sink.data = sums;
    product.sink = &sink;
    product.stride = stride;
    kernel->multiply(kernel->pieces, &product);
}
