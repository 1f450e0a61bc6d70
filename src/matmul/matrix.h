/* A view of a matrix of floats. */
#ifndef HD_MATMUL_MATRIX_H
#define HD_MATMUL_MATRIX_H

#include "matmul/prefetch.h"

typedef struct {
    const float *data;
    int64_t rows, columns;
    int64_t row_stride, column_stride; /* both are positive, and one of them is 1 */
} hd_matrix;

static inline hd_matrix hd_transposed(hd_matrix m) {
    return (hd_matrix){m.data, m.columns, m.rows, m.column_stride, m.row_stride};
}

/* Up to `most` rows from `first` on; and the same of the columns. */
static inline hd_matrix hd_some_rows(hd_matrix m, int64_t first, int64_t most) {
    m.data += first * m.row_stride;
    m.rows = hd_min(most, m.rows - first);
    return m;
}

static inline hd_matrix hd_some_columns(hd_matrix m, int64_t first, int64_t most) {
    return hd_transposed(hd_some_rows(hd_transposed(m), first, most));
}

static inline hd_prefetch hd_prefetch_of(hd_matrix m) {
    const int64_t bytes = sizeof(float);
    m = m.column_stride == 1 ? m : hd_transposed(m);
    return (hd_prefetch){m.data, m.rows * m.row_stride * bytes, m.columns * bytes,
                         m.row_stride * bytes};
}

#endif
