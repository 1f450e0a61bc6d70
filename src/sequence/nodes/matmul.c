/* Products of two stacks of matrices. The left one is read where it lies, and each thread packs the
 * blocks of the right one as it comes to them. A strip is a few rows in one block of columns, and a
 * thread takes neighbouring strips together. */
#include "base/status.h"
#include "epilogue/activate_all.h"
#include "matmul/blocking.h"
#include "sequence/kind.h"
#include "sequence/nodes/matrices.h"

#include <string.h>

enum {
    LEFT,
    RIGHT,
};

/* A block of either operand or of the result fills a quarter of a small L2. Packing then takes a
 * few percent of the time. */
enum {
    STRIP_ROWS = 12,
    BLOCK_STRIPS = 20,
    BLOCK_COLUMNS = 256,
    BLOCK_DEPTH = 128,
};

typedef struct {
    hd_multiplier multiplier;
    hd_tail tail;
    hd_work work;
    int64_t strips, column_blocks; /* of one matrix */
    int64_t block_columns, block_depth;
    int64_t sums_at; /* in a thread's scratch memory, after the panels */
} product;

/* ---- Running ---- */

/* Sums go straight into the result, unless their last vector would reach past its rows. */
static void multiply_block(const hd_step_job *job, hd_matrix left, hd_matrix right, float *result,
                           char *scratch) {
    const product *p = job->settings;
    const hd_tensor *results = &job->step->result;
    const int64_t result_stride = results->strides[results->rank - 2];
    const int64_t padded = hd_padded_channels(p->multiplier.kernel, right.columns);
    const bool direct = padded == right.columns;
    float *panels = (float *)scratch, *sums = direct ? result : (float *)(scratch + p->sums_at);
    for (int64_t done = 0; done < right.rows; done += p->block_depth) {
        const hd_matrix part = hd_some_rows(right, done, p->block_depth);
        const int64_t next = done + part.rows;
        hd_multiply(&p->multiplier, hd_some_columns(left, done, part.rows),
                    hd_prepare_right(&p->multiplier, part, panels), sums,
                    direct ? result_stride : padded, done > 0,
                    next < right.rows ? hd_prefetch_of(hd_some_rows(right, next, p->block_depth))
                                      : (hd_prefetch){0});
    }
    for (int64_t row = 0; row < left.rows; row++, result += result_stride) {
        if (!direct)
            memcpy(result, sums + row * padded, (size_t)right.columns * sizeof(float));
        hd_activate_all(p->multiplier.isa, p->tail.post_ops, p->tail.post_op_count, result, result,
                        right.columns);
    }
}

static void multiply_strips(const hd_step_job *job, heddle_range items, int worker) {
    const product *p = job->settings;
    const hd_tensor *results = &job->step->result;
    const heddle_range own = hd_strips_in(p->work, items);
    for (int64_t at = own.first, end = at + own.count, strips = 0; at < end; at += strips) {
        const int64_t strip = at % p->strips, block = at / p->strips;
        const int64_t number = block / p->column_blocks, row = strip * STRIP_ROWS;
        const int64_t column = block % p->column_blocks * p->block_columns;
        strips = hd_even_block(hd_min(p->strips - strip, end - at), BLOCK_STRIPS);
        float *result = (float *)job->result + hd_batch_offset(results, results, number) +
                        row * results->strides[results->rank - 2] + column;
        multiply_block(
            job, hd_some_rows(hd_operand_matrix(job, LEFT, number), row, strips * STRIP_ROWS),
            hd_some_columns(hd_operand_matrix(job, RIGHT, number), column, p->block_columns),
            result, hd_own_scratch(job, worker));
    }
}

static void run(const hd_step_job *job) {
    const product *p = job->settings;
    hd_share_items(job, p->work.items, job->step->multiply_adds / job->target->simd.lanes,
                   multiply_strips);
}

/* ---- Planning ---- */

static hd_tensor with_new_axis(hd_tensor tensor, int axis) {
    for (int i = tensor.rank++; i > axis; i--) {
        tensor.sizes[i] = tensor.sizes[i - 1];
        tensor.strides[i] = tensor.strides[i - 1];
    }
    tensor.sizes[axis] = tensor.strides[axis] = 1;
    return tensor;
}

static hd_tensor transposed(const hd_tensor *stack) {
    return hd_permuted(stack, hd_order_ending_in(stack->rank, stack->rank - 2));
}

static heddle_status shape(hd_value *value) {
    const hd_tensor *a = &value->operands[LEFT]->tensor, *b = &value->operands[RIGHT]->tensor;
    if (!a->rank || !b->rank)
        return HD_FAIL(HEDDLE_INVALID, "each operand needs at least one axis");
    HD_TRY(hd_check_equal("the second operand's inner size",
                          b->rank > 1 ? hd_rows_of(b) : b->sizes[0], hd_columns_of(a)));
    hd_tensor *result = &value->tensor;
    result->rank = 0;
    HD_TRY(hd_broadcast_batch(result, a));
    HD_TRY(hd_broadcast_batch(result, b));
    if (a->rank > 1)
        result->sizes[result->rank++] = hd_rows_of(a);
    if (b->rank > 1)
        result->sizes[result->rank++] = hd_columns_of(b);
    return HEDDLE_OK;
}

/* Whether to multiply b's transpose by a's: if both lie transposed, or if one column would leave
 * the vectors nearly empty. */
static bool is_better_transposed(const hd_tensor *a, const hd_tensor *b) {
    if (hd_columns_of(b) == 1 || hd_rows_of(a) == 1)
        return hd_columns_of(b) == 1;
    return a->strides[a->rank - 1] != 1 && b->strides[b->rank - 1] != 1;
}

/* Places the result, and restates the step's tensors as stacks of matrices. */
static heddle_status place(hd_schedule *schedule, hd_value *value, hd_step *step) {
    hd_tensor *a = &step->operands[LEFT], *b = &step->operands[RIGHT], *result = &step->result;
    const bool row = a->rank == 1, column = b->rank == 1;
    *a = row ? with_new_axis(*a, 0) : *a;
    *b = column ? with_new_axis(*b, 1) : *b;
    const bool swaps = is_better_transposed(a, b);
    const hd_order order = row || column ? hd_plain_order()
                                         : hd_order_following(swaps ? b : a, &value->tensor,
                                                              value->tensor.rank - 1 - swaps);
    HD_TRY(hd_place_value(schedule, value, order, HD_ANY_ROWS));
    *result = column ? with_new_axis(value->tensor, value->tensor.rank) : value->tensor;
    *result = row ? with_new_axis(*result, result->rank - 1) : *result;
    if (swaps) {
        const hd_tensor left = transposed(b);
        *b = transposed(a);
        *a = left;
        *result = transposed(result);
    }
    return HEDDLE_OK;
}

/* Whether a batch axis, counted from the end, continues the stack's rows. */
static bool continues_rows(const hd_tensor *stack, int from_end) {
    return stack->strides[stack->rank - from_end] ==
           hd_rows_of(stack) * stack->strides[stack->rank - 2];
}

/* Left matrices that share their right one become one tall matrix, for which it is packed once.
 * Very flat ones do not, as their bits would then depend on the batch. */
static void join_rows(hd_tensor *a, const hd_tensor *b, hd_tensor *result) {
    for (int from_end = 3; from_end <= a->rank && hd_rows_of(a) >= HD_LEAST_PACKED_ROWS;
         from_end++) {
        const int64_t size = a->sizes[a->rank - from_end];
        if (from_end <= b->rank && b->sizes[b->rank - from_end] > 1)
            continue;
        if (!continues_rows(a, from_end) || !continues_rows(result, from_end))
            continue;
        a->sizes[a->rank - from_end] = result->sizes[result->rank - from_end] = 1;
        result->sizes[result->rank - 2] = a->sizes[a->rank - 2] *= size;
    }
}

static product cut(const hd_target *target, const hd_value *value, hd_step *step) {
    const int64_t rows = hd_rows_of(&step->result), columns = hd_columns_of(&step->result);
    const int64_t depth = hd_rows_of(&step->operands[RIGHT]);
    product p = {hd_multiplier_for(target, value, rows, depth, columns),
                 .strips = hd_divide_up(rows, STRIP_ROWS)};
    p.block_depth = p.multiplier.split
                        ? hd_round_up(hd_even_block(depth, 2 * (int64_t)BLOCK_DEPTH), HD_CHUNK)
                    : p.multiplier.packs ? hd_even_block(depth, BLOCK_DEPTH)
                                         : depth;
    /* Threads that share a block's few rows would each pack all of it, so they share columns. */
    const int64_t row_blocks = hd_matrices_in(&step->result) * hd_divide_up(p.strips, BLOCK_STRIPS);
    const int64_t blocks = hd_round_up(hd_divide_up(columns, BLOCK_COLUMNS),
                                       hd_divide_up(target->threads, row_blocks));
    p.block_columns =
        hd_round_up(hd_divide_up(columns, blocks), p.multiplier.kernel->packing.width);
    p.column_blocks = hd_divide_up(columns, p.block_columns);
    p.work =
        hd_work_of(target, hd_matrices_in(&step->result) * p.column_blocks * p.strips, STRIP_ROWS);
    hd_reserve(&step->worker_bytes, hd_right_bytes(&p.multiplier, p.block_depth, p.block_columns),
               1);
    p.sums_at = step->worker_bytes;
    if (hd_padded_channels(p.multiplier.kernel, columns) != columns)
        hd_reserve(&step->worker_bytes,
                   hd_min(rows, (int64_t)BLOCK_STRIPS * STRIP_ROWS) * p.block_columns,
                   sizeof(float));
    step->multiply_adds = (double)hd_elements(&step->result) * (double)depth;
    return p;
}

static heddle_status schedule_product(hd_schedule *schedule, hd_value *value) {
    if (!hd_columns_of(&value->operands[LEFT]->tensor))
        return hd_schedule_empty_sums(schedule, value);
    hd_step step = {.algorithm = "matmul", .run = run};
    for (int i = LEFT; i <= RIGHT; i++)
        HD_TRY(hd_arrange_matrices(schedule, value->operands[i], &step.operands[i]));
    HD_TRY(place(schedule, value, &step));
    join_rows(&step.operands[LEFT], &step.operands[RIGHT], &step.result);
    product p = cut(schedule->target, value, &step);
    p.tail = value->tail;
    return hd_add_step(schedule, &step, &p, sizeof p);
}

const hd_kind hd_matmul_kind = {.operands = {{"a", HD_FLOATS, false}, {"b", HD_FLOATS, false}},
                                .tail = HD_ACTIVATIONS,
                                .shape = shape,
                                .schedule = schedule_product};
