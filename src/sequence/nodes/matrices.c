#include "sequence/nodes/matrices.h"

#include "base/status.h"
#include "epilogue/activate_all.h"
#include "layout/transpose.h"
#include "matmul/blocking.h"
#include "sequence/nodes/reduce.h"

enum {
    SPLIT_ROWS = 96 /* of a left matrix, at a time */
};

/* ---- While planning ---- */

heddle_status hd_broadcast_batch(hd_tensor *batch, const hd_tensor *stack) {
    hd_tensor own = *stack;
    own.rank = (int)hd_max(stack->rank - 2, 0);
    if (!hd_broadcast_sizes(batch, &own))
        return HD_FAIL(HEDDLE_INVALID, "the axes before the last two do not broadcast");
    return HEDDLE_OK;
}

/* It is 1 along an axis that has a single position, or is absent. */
static int64_t stride_from_end(const hd_tensor *stack, int from_end) {
    const int axis = stack->rank - from_end;
    return axis >= 0 && stack->sizes[axis] > 1 ? stack->strides[axis] : 1;
}

heddle_status hd_arrange_matrices(hd_schedule *schedule, hd_value *operand, hd_tensor *arranged) {
    const hd_tensor *own = &operand->tensor;
    const int64_t down = stride_from_end(own, 2), across = stride_from_end(own, 1);
    if (hd_min(down, across) != 1)
        return hd_arrange(schedule, operand, hd_plain_order(), HD_DENSE, arranged);
    *arranged = *own;
    return HEDDLE_OK;
}

hd_order hd_order_following(const hd_tensor *model, const hd_tensor *result, int innermost) {
    if (model->rank != result->rank)
        return hd_order_ending_in(result->rank, innermost);
    const hd_order own = hd_order_of(model);
    hd_order order = hd_plain_order();
    int count = 0;
    for (int i = 0; i < result->rank; i++)
        if (own.axes[i] != innermost)
            order.axes[count++] = own.axes[i];
    order.axes[count] = innermost;
    return order;
}

heddle_status hd_schedule_empty_sums(hd_schedule *schedule, hd_value *value) {
    float number = 0;
    hd_activate_all(HEDDLE_ISA_PORTABLE, value->tail.post_ops, value->tail.post_op_count, &number,
                    &number, 1);
    return hd_schedule_uniform(schedule, value, number);
}

/* Either operand may be whole numbers, and a softmax magnifies the errors of its scores. So float32
 * takes three pieces. Splitting must be repaid, but a reproducible row cannot count on others. */
static const hd_split_kernel *split_kernel_for(const hd_target *target, const hd_value *value,
                                               int64_t rows, int64_t depth, int64_t columns) {
    const bool rounds = hd_arithmetic_of(value, target) == HEDDLE_ARITHMETIC_BFLOAT16;
    const hd_split_kernel *kernel = hd_split_kernel_for(&target->cpu, rounds ? 1 : HD_MOST_PIECES);
    const int64_t least = rounds ? HD_TILE_SIDE : HD_SPLIT_WIDTH;
    const bool repaid = hd_min(depth, columns) >= least &&
                        rows >= (target->reproducible ? HD_LEAST_PACKED_ROWS : least);
    return repaid && kernel && kernel->needs != HD_HAS_BF16 ? kernel : NULL;
}

hd_multiplier hd_multiplier_for(const hd_target *target, const hd_value *value, int64_t rows,
                                int64_t depth, int64_t columns) {
    const hd_matmul *kernel = hd_matmul_for(&target->cpu, HEDDLE_FLOAT32, HEDDLE_FLOAT32);
    /* Few rows pass by each panel, so keeping it in L1 gains less than longer sums do: by 2% on
     * Zen 4. */
    const int64_t steps = hd_min(2 * hd_block_depth(kernel, target, columns), HD_MOST_STEPS);
    return (hd_multiplier){kernel, target->cpu.isa, steps, rows >= HD_LEAST_PACKED_ROWS,
                           split_kernel_for(target, value, rows, depth, columns)};
}

int64_t hd_right_bytes(const hd_multiplier *multiplier, int64_t rows, int64_t columns) {
    const hd_split_kernel *split = multiplier->split;
    if (split)
        return hd_split_panels_bytes(split->pieces, rows, columns) +
               hd_split_matrix_bytes(split->pieces, SPLIT_ROWS, rows);
    return multiplier->packs * rows * hd_padded_channels(multiplier->kernel, columns) *
           (int64_t)sizeof(float);
}

hd_work hd_work_of(const hd_target *target, int64_t strips, int64_t rows) {
    const int64_t least_rows = 192; /* for which packing takes a few percent */
    const int64_t each = hd_max(hd_times(strips, rows) / least_rows / target->threads, 1);
    return (hd_work){strips, hd_min(strips, target->threads * hd_min(each, 1024))};
}

/* ---- While running ---- */

int64_t hd_batch_offset(const hd_tensor *stack, const hd_tensor *result, int64_t number) {
    int64_t offset = 0;
    for (int axis = result->rank - 3, own = stack->rank - 3; own >= 0; axis--, own--) {
        const int64_t size = result->sizes[axis];
        offset += number % size / (size / stack->sizes[own]) * stack->strides[own];
        number /= size;
    }
    return offset;
}

hd_matrix hd_operand_matrix(const hd_step_job *job, int operand, int64_t number) {
    const hd_tensor *stack = &job->step->operands[operand];
    const float *first = job->operands[operand];
    return (hd_matrix){first + hd_batch_offset(stack, &job->step->result, number),
                       hd_rows_of(stack), hd_columns_of(stack), stride_from_end(stack, 2),
                       stride_from_end(stack, 1)};
}

static void pack(const hd_multiplier *multiplier, hd_matrix right, float *panels) {
    const hd_matmul *kernel = multiplier->kernel;
    if (right.column_stride == 1) {
        kernel->strided->pack_rows(right.data, right.row_stride, (heddle_range){0, right.rows},
                                   right.columns, panels, right.rows);
        return;
    }
    for (int64_t first = 0; first < right.columns; first += kernel->packing.width) {
        const hd_matrix part = hd_some_columns(right, first, kernel->packing.width);
        const hd_transposition shape = {0, part.column_stride, part.rows, part.columns,
                                        .stride = hd_padded_channels(kernel, part.columns)};
        HD_KERNELS_FOR(hd_transpose, multiplier->isa)
            ->gather(&shape, part.data, panels + first * right.rows);
    }
}

hd_right_matrix hd_prepare_right(const hd_multiplier *multiplier, hd_matrix right, float *panels) {
    const hd_split_kernel *split = multiplier->split;
    if (split) {
        hd_split_right(split, right, panels, &(hd_split_product){.tap_count = 1});
        return (hd_right_matrix){
            right, panels,
            (char *)panels + hd_split_panels_bytes(split->pieces, right.rows, right.columns)};
    }
    if (multiplier->packs)
        pack(multiplier, right, panels);
    return (hd_right_matrix){right, .panels = multiplier->packs ? panels : NULL};
}

static void multiply_split(const hd_multiplier *multiplier, hd_matrix left, hd_right_matrix right,
                           float *sums, int64_t stride, bool accumulate, hd_prefetch ahead) {
    const hd_split_kernel *split = multiplier->split;
    hd_split_product product = hd_empty_split_product(split);
    hd_use_split_right(split, right.panels, right.matrix.rows,
                       hd_padded_channels(multiplier->kernel, right.matrix.columns), &product);
    for (int64_t row = 0; row < left.rows; row += SPLIT_ROWS) {
        hd_split_left(split, hd_some_rows(left, row, SPLIT_ROWS), right.left_room, &product);
        product.ahead = hd_next_part(&ahead, hd_divide_up(left.rows - row, SPLIT_ROWS));
        hd_multiply_split(split, product, sums + row * stride, stride, accumulate);
    }
}

static void multiply_row_by_row(heddle_isa isa, hd_matrix left, hd_matrix right, float *sums,
                                int64_t stride, bool accumulate) {
    float row[HD_MOST_STEPS];
    for (int64_t done = 0; done < left.columns; done += HD_MOST_STEPS) {
        const hd_matrix some = hd_some_columns(left, done, HD_MOST_STEPS);
        const hd_matrix part = hd_some_rows(right, done, some.columns);
        for (int64_t r = 0; r < left.rows; r++) {
            const float *own = some.data + r * some.row_stride;
            for (int64_t i = 0; i < some.columns && some.column_stride != 1; i++)
                row[i] = own[i * some.column_stride];
            HD_KERNELS_FOR(hd_matrix_row, isa)
                ->multiply(some.column_stride == 1 ? own : row, &part, sums + r * stride,
                           accumulate || done > 0);
        }
    }
}

void hd_multiply(const hd_multiplier *multiplier, hd_matrix left, hd_right_matrix right,
                 float *sums, int64_t stride, bool accumulate, hd_prefetch ahead) {
    if (multiplier->split) {
        multiply_split(multiplier, left, right, sums, stride, accumulate, ahead);
        return;
    }
    if (!right.panels) {
        multiply_row_by_row(multiplier->isa, left, right.matrix, sums, stride, accumulate);
        return;
    }
    const hd_matmul *kernel = multiplier->kernel;
    const bool by_rows = left.column_stride == 1;
    const int64_t steps = hd_even_block(left.columns, multiplier->steps);
    int64_t calls = hd_divide_up(left.columns, steps) *
                    hd_divide_up(right.matrix.columns, kernel->packing.width);
    hd_strided_product product = {.rows = left.rows,
                                  .stride = by_rows ? left.row_stride : left.column_stride,
                                  .sums_stride = stride};
    for (int64_t done = 0; done < left.columns; done += steps) {
        product.matrix = left.data + done * left.column_stride;
        product.depth = hd_min(steps, left.columns - done);
        product.accumulate = accumulate || done > 0;
        for (int64_t first = 0; first < right.matrix.columns; first += kernel->packing.width) {
            product.width = hd_first_panel_width(kernel, right.matrix.columns - first);
            product.panel = right.panels + first * right.matrix.rows + done * product.width;
            product.sums = sums + first;
            product.prefetch[HD_NEXT_TENSOR] = hd_next_part(&ahead, calls--);
            (by_rows ? kernel->strided->multiply : kernel->strided->multiply_transposed)(&product);
        }
    }
}
