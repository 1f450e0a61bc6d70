/* A product goes square by square: up to 32 rows by one panel, over one block of chunks. A kernel
 * sums a square into a buffer. Those sums then go to the sink a few rows at a time, while the
 * kernel is busy with the next square. */
#ifndef HD_MATMUL_BFLOAT16_SQUARE_H
#define HD_MATMUL_BFLOAT16_SQUARE_H

#include "epilogue/kernels/short_chain.h"
#include "matmul/split.h"

typedef struct {
    int64_t row, rows, column, columns;
    int64_t chunks;
    const char *left, *right; /* at its first chunk */
    bool first, last;         /* of the blocks of chunks */
    float *partial;           /* the sums of the blocks before */
} hd_square;

typedef float hd_square_sums[HD_SPLIT_WIDTH][HD_SPLIT_WIDTH];

/* A square on its way to the sink. */
typedef struct {
    const hd_split_product *product;
    int pieces;
    short_chain chain;
    bool checks; /* whether a sum that is not finite may be wrong */
    float scale; /* that undoes the pieces' */

    hd_square square;
    int64_t done; /* rows */
    bool repaired;
    _Alignas(HD_LINE_BYTES) hd_square_sums sums, plain_sums; /* the latter if it is repaired */
} hd_outlet;

/* Takes so many more rows to the sink, or all that are left. */
void hd_drain(hd_outlet *outlet, int64_t rows);

/* The square's sums by multiply-adds of float32, without the scale of the pieces. */
void hd_sum_plainly(int pieces, const hd_split_product *product, const hd_square *square,
                    hd_square_sums sums);

/* ---- What a kernel does between its steps ---- */

/* A hd_prefetch, spread evenly over some steps. Addresses are integers, as they may overshoot. */
typedef struct {
    uintptr_t row, end;
    int64_t used, pitch, in_row;
    int64_t lines; /* at each step */
} hd_line_fetcher;

typedef struct {
    hd_outlet *outlet;
    int64_t rows, every, countdown; /* it drains so many rows once in so many steps */
    hd_line_fetcher right, ahead;
    bool keeps_right; /* in L1, rather than the left operand */
} hd_chores;

HD_INLINE void fetch_lines(hd_line_fetcher *fetcher) {
    for (int64_t i = 0; i < fetcher->lines && fetcher->row < fetcher->end; i++) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        prefetch_to_l2((const void *)(fetcher->row + (uintptr_t)fetcher->in_row));
        fetcher->in_row += HD_LINE_BYTES;
        if (fetcher->in_row >= fetcher->used) {
            fetcher->in_row = 0;
            fetcher->row += (uintptr_t)fetcher->pitch;
        }
    }
}

HD_INLINE void do_chores(hd_chores *chores) {
    fetch_lines(&chores->right);
    fetch_lines(&chores->ahead);
    if (--chores->countdown == 0) {
        chores->countdown = chores->every;
        hd_drain(chores->outlet, chores->rows);
    }
}

/* It does the chores after each step, and leaves the outlet empty before it writes its sums. */
typedef void hd_square_kernel(int pieces, const hd_split_product *product, const hd_square *square,
                              hd_chores *chores);

void hd_for_each_square(hd_square_kernel *kernel, int pieces, const hd_split_product *product);

#endif
