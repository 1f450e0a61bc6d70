/* The step that copies a tensor into another layout. */
#include "base/arithmetic.h"
#include "layout/transpose.h"
#include "sequence/schedule.h"

enum {
    BLOCK_ELEMENTS = 4096, /* of an item */
    BLOCK_SIDE = 64,       /* the least of a transposed item, in each direction */
    LEAST_TRANSPOSED = 4,  /* with fewer rows or columns, one element at a time is quicker */
};

/* The last two axes are the rows and the columns of matrices, which are cut into blocks. */
typedef struct {
    int64_t rows, columns; /* of a block */
    bool transposes;
} copy_settings;

typedef struct {
    int64_t count, from, to; /* the strides are in bytes */
} loop;

#define COPY_EACH(bytes)                                                                           \
    for (int64_t i = 0; i < inner.count; i++)                                                      \
    memcpy(to + i * inner.to, from + i * inner.from, bytes)

static void copy_elements(const char *from, char *to, loop outer, loop inner, int64_t bytes) {
    for (int64_t row = 0; row < outer.count; row++, from += outer.from, to += outer.to) {
        if (inner.from == bytes && inner.to == bytes)
            memcpy(to, from, (size_t)(inner.count * bytes));
        else if (bytes == sizeof(float))
            COPY_EACH(sizeof(float));
        else
            COPY_EACH((size_t)bytes);
    }
}

static void copy_blocks(const hd_step_job *job, heddle_range items, int worker) {
    (void)worker;
    const copy_settings *block = job->settings;
    const hd_tensor *from = &job->step->operands[0], *to = &job->step->result;
    const int row_axis = to->rank - 2, column_axis = to->rank - 1;
    const int64_t bytes = hd_dtype_bytes(to->dtype);
    const int64_t down = hd_divide_up(to->sizes[row_axis], block->rows);
    const int64_t across = hd_divide_up(to->sizes[column_axis], block->columns);
    for (int64_t item = items.first; item < items.first + items.count; item++) {
        const int64_t matrix = item / (down * across);
        const int64_t row = item / across % down * block->rows,
                      column = item % across * block->columns;
        const loop rows = {hd_min(block->rows, to->sizes[row_axis] - row),
                           from->strides[row_axis] * bytes, to->strides[row_axis] * bytes};
        const loop columns = {hd_min(block->columns, to->sizes[column_axis] - column),
                              from->strides[column_axis] * bytes, to->strides[column_axis] * bytes};
        const char *source = (const char *)job->operands[0] + row * rows.from +
                             column * columns.from + hd_offset_of(from, row_axis, matrix) * bytes;
        char *result = (char *)job->result + row * rows.to + column * columns.to +
                       hd_offset_of(to, row_axis, matrix) * bytes;
        if (block->transposes)
            HD_KERNELS_FOR(hd_transpose, job->target->cpu.isa)
                ->transpose((const float *)source, from->strides[column_axis], columns.count,
                            rows.count, (float *)result, to->strides[row_axis]);
        else if (columns.count < LEAST_TRANSPOSED)
            copy_elements(source, result, columns, rows, bytes);
        else
            copy_elements(source, result, rows, columns, bytes);
    }
}

static void run(const hd_step_job *job) {
    const copy_settings *block = job->settings;
    const hd_tensor *to = &job->step->result;
    const int64_t items = hd_size_between(to, 0, to->rank - 2) *
                          hd_divide_up(to->sizes[to->rank - 2], block->rows) *
                          hd_divide_up(to->sizes[to->rank - 1], block->columns);
    const bool by_element = !block->transposes && job->step->operands[0].strides[to->rank - 1] != 1;
    hd_share_items(job, items, by_element ? (double)hd_elements(to) : 0, copy_blocks);
}

heddle_status hd_add_copy(hd_schedule *schedule, const hd_tensor *from, const hd_tensor *to) {
    if (hd_elements(to) == 0 || hd_same_view(from, to))
        return HEDDLE_OK;
    hd_tensor both[] = {*to, *from};
    hd_simplify(both, 2);
    for (int i = 0; i < 2; i++)
        hd_widen(&both[i], 2);

    /* The rows go along the axis in which the source's elements are adjacent, if that is not the
     * result's. */
    const int rank = both->rank, last = rank - 1;
    int row_axis = last - 1;
    for (int axis = 0; axis < last && both[1].strides[last] != 1; axis++)
        row_axis = both[1].strides[axis] == 1 ? axis : row_axis;
    const hd_order order = hd_order_ending_in(last, row_axis);
    const hd_step step = {"copy", run, hd_permuted(&both[0], order),
                          .operands = {hd_permuted(&both[1], order)}};

    const int64_t rows = step.result.sizes[last - 1], columns = step.result.sizes[last];
    const bool crosses = step.operands->strides[last - 1] == 1 && step.operands->strides[last] > 1;
    copy_settings block = {.transposes = crosses && hd_dtype_bytes(to->dtype) == sizeof(float) &&
                                         step.result.strides[last] == 1 &&
                                         hd_min(rows, columns) >= LEAST_TRANSPOSED};
    block.columns = hd_min(columns, BLOCK_ELEMENTS / (crosses ? hd_min(rows, BLOCK_SIDE) : 1));
    block.rows = BLOCK_ELEMENTS / block.columns;
    return hd_add_step(schedule, &step, &block, sizeof block);
}
