/* What matrix products and attention share. Their tensors are stacks of matrices: the last two axes
 * are a matrix's, and the others are *batch axes*. */
#ifndef HD_SEQUENCE_NODES_MATRICES_H
#define HD_SEQUENCE_NODES_MATRICES_H

#include "matmul/matmul.h"
#include "matmul/split_matrices.h"
#include "sequence/nodes/matrix_row.h"
#include "sequence/schedule.h"

/* ---- While planning ---- */

static inline int64_t hd_rows_of(const hd_tensor *stack) {
    return stack->sizes[stack->rank - 2];
}

static inline int64_t hd_columns_of(const hd_tensor *stack) {
    return stack->sizes[stack->rank - 1];
}

static inline int64_t hd_matrices_in(const hd_tensor *stack) {
    return hd_size_between(stack, 0, stack->rank - 2);
}

/* Grows the sizes in `batch` to hold the stack's batch axes too, or fails. */
heddle_status hd_broadcast_batch(hd_tensor *batch, const hd_tensor *stack);

/* Gives the operand's tensor if either its rows or its columns are adjacent, and else a copy. */
heddle_status hd_arrange_matrices(hd_schedule *schedule, hd_value *operand, hd_tensor *arranged);

/* An order for `result` in which `innermost` is that, and the other axes lie as the model's do. So
 * heads that were interleaved in the model can be joined again without a copy. */
hd_order hd_order_following(const hd_tensor *model, const hd_tensor *result, int innermost);

/* For a value whose elements are all sums of no terms: zeros, and then its tail. */
heddle_status hd_schedule_empty_sums(hd_schedule *schedule, hd_value *value);

enum {
    HD_LEAST_PACKED_ROWS = 3 /* of a left matrix, to repay packing the right one */
};

/* The register kernel, and how many steps it takes at a time. */
typedef struct {
    const hd_matmul *kernel;
    heddle_isa isa;
    int64_t steps;
    bool packs;
    const hd_split_kernel *split; /* in its place, or NULL */
} hd_multiplier;

/* For products with so many rows, depth and columns, that make this value. */
hd_multiplier hd_multiplier_for(const hd_target *target, const hd_value *value, int64_t rows,
                                int64_t depth, int64_t columns);

/* What hd_prepare_right() needs for a right matrix of at most that size. */
int64_t hd_right_bytes(const hd_multiplier *multiplier, int64_t rows, int64_t columns);

/* Work is cut into *strips* of rows. An item for hd_share_items() is a run of strips that is long
 * enough to repay packing, as far as every thread still gets one. */
typedef struct {
    int64_t strips, items;
} hd_work;

hd_work hd_work_of(const hd_target *target, int64_t strips, int64_t rows);

static inline heddle_range hd_strips_in(hd_work work, heddle_range items) {
    const heddle_range first = heddle_split_evenly(work.strips, work.items, items.first);
    const heddle_range last =
        heddle_split_evenly(work.strips, work.items, items.first + items.count - 1);
    return (heddle_range){first.first, last.first + last.count - first.first};
}

/* ---- While running ---- */

/* Where the matrix begins that goes into matrix `number` of `result`. If a batch axis is shorter
 * than the result's, each of its matrices serves several neighbours. */
int64_t hd_batch_offset(const hd_tensor *stack, const hd_tensor *result, int64_t number);

/* That matrix of the step's operand, which is arranged. */
hd_matrix hd_operand_matrix(const hd_step_job *job, int operand, int64_t number);

/* A product's right matrix, and its packed form if it has one. */
typedef struct {
    hd_matrix matrix;
    const float *panels;
    void *left_room; /* for split products */
} hd_right_matrix;

hd_right_matrix hd_prepare_right(const hd_multiplier *multiplier, hd_matrix right, float *panels);

/* Sets `sums` to the product, or adds that to them. Their rows are written in whole vectors. If the
 * left matrix is too narrow, the right one's last rows are left out. It fetches `ahead` meanwhile.
 */
void hd_multiply(const hd_multiplier *multiplier, hd_matrix left, hd_right_matrix right,
                 float *sums, int64_t stride, bool accumulate, hd_prefetch ahead);

#endif
