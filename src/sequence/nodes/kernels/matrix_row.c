#include "sequence/nodes/matrix_row.h"

#include "base/arithmetic.h"
#include "simd/math.h"

#include <string.h>

enum {
    TOGETHER = 4 /* columns or rows that are read side by side */
};

/* ---- Each column's values are adjacent ---- */

HD_INLINE void add_products(vec *totals, int count, const float *row, const float *columns,
                            int64_t stride, int64_t lanes) {
    const vec factors = vec_load_first(row, lanes);
    HD_UNROLL
    for (int i = 0; i < count; i++)
        totals[i] = vec_fma(factors, vec_load_first(columns + i * stride, lanes), totals[i]);
}

HD_INLINE void add_columns(const float *row, hd_matrix m, int64_t first, int count, float *sums) {
    const float *columns = m.data + first * m.column_stride;
    vec totals[TOGETHER] = {0};
    int64_t at = 0;
    for (; at + LANES <= m.rows; at += LANES)
        add_products(totals, count, row + at, columns + at, m.column_stride, LANES);
    if (at < m.rows)
        add_products(totals, count, row + at, columns + at, m.column_stride, m.rows - at);
    HD_UNROLL
    for (int i = 0; i < count; i++)
        sums[first + i] += vec_sum(totals[i]);
}

/* ---- Each row's are ---- */

HD_INLINE void add_rows(const float *row, hd_matrix m, int64_t first, int count, float *sums) {
    for (int64_t at = 0; at < m.columns; at += LANES) {
        const int64_t lanes = hd_min(LANES, m.columns - at);
        vec total = vec_zero();
        HD_UNROLL
        for (int i = 0; i < count; i++)
            total = vec_fma(vec_splat(row[first + i]),
                            vec_load_first(m.data + (first + i) * m.row_stride + at, lanes), total);
        vec_store(sums + at, vec_load(sums + at) + total);
    }
}

typedef void line_function(const float *row, hd_matrix m, int64_t first, int count, float *sums);

HD_INLINE void add_lines(line_function *add, int64_t lines, const float *row, hd_matrix m,
                         float *sums) {
    int64_t first = 0;
    for (; first + TOGETHER <= lines; first += TOGETHER)
        add(row, m, first, TOGETHER, sums);
    for (; first < lines; first++)
        add(row, m, first, 1, sums);
}

static void multiply(const float *row, const hd_matrix *matrix, float *sums, bool accumulate) {
    if (!accumulate)
        memset(sums, 0, (size_t)hd_round_up(matrix->columns, LANES) * sizeof(float));
    if (matrix->column_stride != 1 || (matrix->columns == 1 && matrix->row_stride == 1))
        add_lines(add_columns, matrix->columns, row, *matrix, sums);
    else
        add_lines(add_rows, matrix->rows, row, *matrix, sums);
}

const hd_matrix_row_kernels HD_KERNEL(hd_matrix_row) = {multiply};
