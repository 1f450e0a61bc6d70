/* Cutting a product into the pieces that a register kernel takes, and the least that they cost. */
#ifndef HD_MATMUL_BLOCKING_H
#define HD_MATMUL_BLOCKING_H

#include "matmul/matmul.h"
#include "plan/explain.h"

/* The size of the equal blocks, `most` at most, that cover `total` in the fewest. */
static inline int64_t hd_even_block(int64_t total, int64_t most) {
    return hd_divide_up(total, hd_divide_up(total, most));
}

typedef struct {
    int64_t l1, l2;
} hd_core_caches;

/* Those of a typical core with such vectors. Reproducible plans sum as would suit them. */
static inline hd_core_caches hd_standard_caches(hd_simd_shape simd) {
    return simd.lanes >= HD_LINE_FLOATS ? (hd_core_caches){48 << 10, 1280 << 10}
                                        : (hd_core_caches){32 << 10, 512 << 10};
}

/* No kernel sums more products in one register before it starts from zero again. Even if all round
 * the same way, they then lose less than 1e-4. */
enum {
    HD_MOST_STEPS = 1024
};

/* The most steps to sum in registers: a piece of a panel that stays near while the rows pass by. */
int64_t hd_block_depth(const hd_matmul *matmul, const hd_target *target, int64_t channels);

/* How many tiles cover so many rows, which may be a mean. */
double hd_tiles_for(const hd_matmul *matmul, double rows);

/* The cycles in which so many rows take one step through a panel of so many vectors: the longest of
 * the arithmetic, the loads, and waiting for each tile's own sums. */
double hd_step_cycles(const hd_matmul *matmul, double rows, int64_t vectors);

void hd_explain_tile(const hd_matmul *matmul, const hd_target *target, int64_t channels,
                     heddle_explanation *explanation);

#endif
