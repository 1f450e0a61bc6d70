/* Scheduling and running pointwise programs. */
#include "sequence/nodes/pointwise.h"

#include "base/arithmetic.h"
#include "base/status.h"
#include "epilogue/activate.h"

enum {
    BLOCK_FLOATS = 1024,
    ACTIVATION_CYCLES = 12, /* for a vector, and for any other instruction a sixth of that */
};

typedef struct {
    hd_program program;
    int64_t rows, columns; /* of a block */
} pointwise_settings;

/* ---- Running ---- */

static void activate(const hd_step_job *job, const heddle_post_op *op, const hd_blocks *x) {
    const hd_activation_kernels *kernels = HD_KERNELS_FOR(hd_activation, job->target->cpu.isa);
    if (x->a.row == x->columns && x->to_row == x->columns)
        kernels->activate(op, x->a.data, x->to, x->rows * x->columns);
    else
        for (int64_t row = 0; row < x->rows; row++)
            kernels->activate(op, x->a.data + row * x->a.row, x->to + row * x->to_row, x->columns);
}

/* `result` has the result's block, and `operands` theirs. */
static void run_block(const hd_step_job *job, const hd_block *operands, const hd_blocks *result) {
    const hd_program *program = &((const pointwise_settings *)job->settings)->program;
    const hd_pointwise_kernels *kernels = HD_KERNELS_FOR(hd_pointwise, job->target->cpu.isa);
    _Alignas(64) float held[BLOCK_FLOATS];
    const hd_block between = {held, result->columns, 1};
    hd_block so_far = operands[0];
    if (!so_far.column && program->instructions->kind == HEDDLE_NODE_ACTIVATION) {
        kernels->compute(
            HEDDLE_NODE_MAXIMUM,
            &(hd_blocks){so_far, so_far, so_far, held, between.row, result->rows, result->columns});
        so_far = between;
    }
    for (int i = 0; i < program->count; i++, so_far = between) {
        const hd_instruction *instruction = &program->instructions[i];
        const hd_block *other = &operands[instruction->operand];
        hd_blocks x = *result;
        x.a = instruction->reversed ? *other : so_far;
        x.b = instruction->reversed ? so_far : *other;
        x.c = other[instruction->kind == HEDDLE_NODE_BATCH_NORM];
        if (i < program->count - 1) {
            x.to = held;
            x.to_row = between.row;
        }
        if (instruction->kind == HEDDLE_NODE_ACTIVATION)
            activate(job, &instruction->activation, &x);
        else
            kernels->compute(instruction->kind, &x);
    }
}

/* Matrices, their rows and their columns are the step's leading axes, and its last two. */
typedef struct {
    int64_t matrix, row, column;
} corner;

static int64_t offset_at(const hd_tensor *tensor, corner at) {
    const int rank = tensor->rank;
    return hd_offset_of(tensor, rank - 2, at.matrix) + at.row * tensor->strides[rank - 2] +
           at.column * tensor->strides[rank - 1];
}

static void run_block_at(const hd_step_job *job, corner at, const hd_blocks *result) {
    hd_block operands[HD_MAX_STEP_OPERANDS] = {{0}};
    for (int i = 0; i < HD_MAX_STEP_OPERANDS && job->step->operands[i].storage; i++) {
        const hd_tensor *from = &job->step->operands[i];
        operands[i] = (hd_block){(const float *)job->operands[i] + offset_at(from, at),
                                 from->strides[from->rank - 2], from->strides[from->rank - 1]};
    }
    run_block(job, operands, result);
}

static void run_blocks(const hd_step_job *job, heddle_range items, int worker) {
    (void)worker;
    const pointwise_settings *block = job->settings;
    const hd_tensor *to = &job->step->result;
    const int64_t rows = to->sizes[to->rank - 2], columns = to->sizes[to->rank - 1];
    const int64_t down = hd_divide_up(rows, block->rows),
                  across = hd_divide_up(columns, block->columns);
    for (int64_t item = items.first; item < items.first + items.count; item++) {
        const corner at = {item / (down * across), item / across % down * block->rows,
                           item % across * block->columns};
        run_block_at(job, at,
                     &(hd_blocks){.to = (float *)job->result + offset_at(to, at),
                                  .to_row = to->strides[to->rank - 2],
                                  .rows = hd_min(block->rows, rows - at.row),
                                  .columns = hd_min(block->columns, columns - at.column)});
    }
}

void hd_run_pointwise_part(const hd_step_job *job, heddle_range elements) {
    const pointwise_settings *block = job->settings;
    const hd_tensor *whole = &job->step->result;
    const int64_t rows = whole->sizes[whole->rank - 2], columns = whole->sizes[whole->rank - 1];
    for (int64_t done = 0; done < elements.count;) {
        const int64_t first = elements.first + done, left = elements.count - done;
        const corner at = {first / columns / rows, first / columns % rows, first % columns};
        hd_blocks part = {.to = (float *)job->result + done, .to_row = columns, .rows = 1};
        part.columns = hd_min(hd_min(block->columns, columns - at.column), left);
        if (part.columns == columns)
            part.rows = hd_min(hd_min(block->rows, rows - at.row), left / columns);
        run_block_at(job, at, &part);
        done += part.rows * part.columns;
    }
}

static void run(const hd_step_job *job) {
    const pointwise_settings *block = job->settings;
    const hd_tensor *to = &job->step->result;
    const int64_t items = hd_size_between(to, 0, to->rank - 2) *
                          hd_divide_up(to->sizes[to->rank - 2], block->rows) *
                          hd_divide_up(to->sizes[to->rank - 1], block->columns);
    double cycles = 0;
    for (int i = 0; i < block->program.count; i++)
        cycles += block->program.instructions[i].kind == HEDDLE_NODE_ACTIVATION
                      ? ACTIVATION_CYCLES
                      : ACTIVATION_CYCLES / 6.0;
    hd_share_items(job, items, cycles * (double)hd_elements(to) / job->target->simd.lanes,
                   run_blocks);
}

bool hd_is_pointwise_step(const hd_step *step) {
    return step->run == run;
}

/* ---- Scheduling ---- */

/* That of its largest operand. Those that the plan has laid out itself go before the caller's. */
static hd_order best_order(const hd_value *value, hd_value *const *operands, int64_t count) {
    const hd_tensor *best = &operands[0]->tensor;
    for (int64_t i = 1; i < count; i++) {
        const hd_tensor *other = &operands[i]->tensor;
        const int64_t more = hd_elements(other) - hd_elements(best);
        if (more > 0 || (more == 0 && other->storage->place == HD_IN_ARENA &&
                         best->storage->place != HD_IN_ARENA))
            best = other;
    }
    const hd_tensor broadcast = hd_broadcast(best, &value->tensor);
    return hd_order_of(&broadcast);
}

/* An operand's elements must be adjacent along the result's rows, or all the same. */
static heddle_status arrange_operand(hd_schedule *schedule, hd_value *operand,
                                     const hd_tensor *result, hd_order order, hd_tensor *view) {
    const int missing = result->rank - operand->tensor.rank;
    hd_tensor tensor = operand->tensor;
    *view = hd_broadcast(&tensor, result);
    if (hd_elements(result) == 1 || view->strides[order.axes[result->rank - 1]] <= 1)
        return HEDDLE_OK;
    hd_order own = hd_plain_order();
    for (int i = 0, count = 0; i < result->rank; i++)
        if (order.axes[i] >= missing)
            own.axes[count++] = order.axes[i] - missing;
    HD_TRY(hd_arrange(schedule, operand, own, HD_ANY_ROWS, &tensor));
    *view = hd_broadcast(&tensor, result);
    return HEDDLE_OK;
}

heddle_status hd_schedule_program(hd_schedule *schedule, hd_value *value, const hd_program *program,
                                  hd_value *const *operands, int64_t count) {
    const hd_order order = best_order(value, operands, count);
    hd_tensor tensors[1 + HD_MAX_STEP_OPERANDS];
    for (int64_t i = 0; i < count; i++)
        HD_TRY(arrange_operand(schedule, operands[i], &value->tensor, order, &tensors[1 + i]));
    HD_TRY(hd_place_value(schedule, value, order, HD_ANY_ROWS));
    tensors[0] = value->tensor;
    hd_simplify(tensors, 1 + (int)count);

    hd_step step = {"pointwise", run, .overwritable = ~0U};
    for (int64_t i = 0; i <= count; i++) {
        hd_widen(&tensors[i], 2);
        *(i ? &step.operands[i - 1] : &step.result) = tensors[i];
    }
    pointwise_settings settings = {
        *program, .columns = hd_min(tensors->sizes[tensors->rank - 1], BLOCK_FLOATS)};
    settings.rows = BLOCK_FLOATS / settings.columns;
    return hd_add_step(schedule, &step, &settings, sizeof settings);
}
