/* Sums, means and maxima over axes.
 *
 * An item folds one *part* of the terms for one *block* of adjacent outputs. The parts follow from
 * the sizes alone, so the bits do not depend on the threads. If there are several, each item leaves
 * its totals in the shared scratch memory, and a second pass folds those. */
#include "sequence/nodes/reduce.h"

#include "base/memory.h"
#include "base/status.h"
#include "sequence/kind.h"
#include "sequence/nodes/folds.h"

#include <math.h>

enum {
    WIDEST_BLOCK = 1024,
    MOST_PARTS = 64,
    PART_FLOATS = 8192,     /* that are worth an item */
    PART_ROWS = 128,        /* next to which a row of totals costs little */
    LEAST_HALVED_ROWS = 32, /* even so few go to two threads, each of which has made half of them */
    MOST_SERIAL_TOTALS = 16384,
};

typedef struct {
    /* The outputs as they lie in the result and in the source, and one output's terms. */
    hd_tensor results, firsts, terms;
    int64_t block, blocks, parts;
    bool maximum;
    double divisor;
} reduction;

static hd_run innermost_run(const hd_tensor *tensor) {
    return (hd_run){tensor->sizes[tensor->rank - 1], tensor->strides[tensor->rank - 1]};
}

static int64_t totals_per_item(const reduction *r) {
    return hd_round_up(r->block, HD_TOTALS_MULTIPLE);
}

static int64_t all_blocks(const reduction *r) {
    return hd_size_between(&r->results, 0, r->results.rank - 1) * r->blocks;
}

/* ---- Run ---- */

static heddle_range outputs_of(const reduction *r, int64_t block) {
    const int64_t first = block * r->block;
    return (heddle_range){first, hd_min(r->block, innermost_run(&r->results).count - first)};
}

static void fold_part(const hd_step_job *job, int64_t row, int64_t block, int64_t part,
                      double *totals) {
    const reduction *r = job->settings;
    const hd_fold *fold = hd_fold_for(job->target->cpu.isa, r->maximum);
    const heddle_range outputs = outputs_of(r, block);
    const hd_run across = {outputs.count, innermost_run(&r->firsts).step};
    const float *first = (const float *)job->operands[0] +
                         hd_offset_of(&r->firsts, r->firsts.rank - 1, row) +
                         outputs.first * across.step;
    const heddle_range terms = heddle_split_evenly(hd_elements(&r->terms), r->parts, part);
    const hd_run along = innermost_run(&r->terms);
    fold->start(totals, outputs.count);
    for (int64_t term = terms.first, end = term + terms.count; term < end;) {
        const hd_run run = {hd_min(along.count - term % along.count, end - term), along.step};
        fold->take(first + hd_offset_of(&r->terms, r->terms.rank, term), run, across, totals);
        term += run.count;
    }
}

static void finish_block(const hd_step_job *job, int64_t row, int64_t block, const double *totals) {
    const reduction *r = job->settings;
    const heddle_range outputs = outputs_of(r, block);
    float *result = (float *)job->result + hd_offset_of(&r->results, r->results.rank - 1, row);
    hd_fold_for(job->target->cpu.isa, r->maximum)
        ->finish(totals, (hd_run){r->parts, r->blocks * totals_per_item(r)}, outputs.count,
                 r->divisor, result + outputs.first);
}

static void fold_items(const hd_step_job *job, heddle_range items, int worker) {
    const reduction *r = job->settings;
    for (int64_t item = items.first; item < items.first + items.count; item++) {
        const int64_t block = item % r->blocks, row = item / r->blocks / r->parts;
        double *totals = r->parts == 1 ? hd_own_scratch(job, worker)
                                       : (double *)job->scratch + item * totals_per_item(r);
        fold_part(job, row, block, item / r->blocks % r->parts, totals);
        if (r->parts == 1)
            finish_block(job, row, block, totals);
    }
}

static void join_parts(const hd_step_job *job, heddle_range blocks, int worker) {
    (void)worker;
    const reduction *r = job->settings;
    for (int64_t i = blocks.first; i < blocks.first + blocks.count; i++) {
        const int64_t row = i / r->blocks, block = i % r->blocks;
        const int64_t first_item = row * r->parts * r->blocks + block;
        finish_block(job, row, block, (double *)job->scratch + first_item * totals_per_item(r));
    }
}

static void run(const hd_step_job *job) {
    const reduction *r = job->settings;
    const int64_t blocks = all_blocks(r);
    const double cycles = (double)hd_elements(&job->step->operands[0]) / job->target->simd.lanes;
    hd_share_items(job, blocks * r->parts, cycles, fold_items);
    if (r->parts == 1)
        return;
    if (blocks * r->parts * totals_per_item(r) <= MOST_SERIAL_TOTALS)
        join_parts(job, (heddle_range){0, blocks}, 0);
    else
        hd_share_items(job, blocks, 0, join_parts);
}

/* ---- Schedule ---- */

/* The view of the axes that have a bit in `axes`, with the others at size 1. */
static hd_tensor only_axes(const hd_tensor *tensor, unsigned axes) {
    hd_tensor view = *tensor;
    for (int axis = 0; axis < view.rank; axis++)
        view.sizes[axis] = axes >> axis & 1 ? view.sizes[axis] : 1;
    return view;
}

static hd_tensor without_axes(const hd_tensor *tensor, unsigned axes) {
    hd_tensor view = *tensor;
    view.rank = 0;
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (!(axes >> axis & 1)) {
            view.sizes[view.rank] = tensor->sizes[axis];
            view.strides[view.rank++] = tensor->strides[axis];
        }
    }
    return view;
}

static void cut_into_items(reduction *r) {
    const int64_t terms = hd_elements(&r->terms), width = innermost_run(&r->results).count;
    int64_t widest = WIDEST_BLOCK, worth = 1;
    if (innermost_run(&r->terms).step == 1) {
        widest = hd_clamp(PART_FLOATS / terms, 1, WIDEST_BLOCK);
        worth = terms / PART_FLOATS;
    } else if (terms >= LEAST_HALVED_ROWS && width <= 4 * (int64_t)WIDEST_BLOCK) {
        worth = hd_min(hd_max(terms / PART_ROWS, 2), terms * width / PART_FLOATS);
    }
    for (r->parts = 1; 2 * r->parts <= hd_min(worth, MOST_PARTS);)
        r->parts *= 2;
    r->block = hd_divide_up(width, hd_divide_up(width, widest));
    r->block = hd_min(widest, hd_round_up(r->block, HD_LINE_FLOATS));
    r->blocks = hd_divide_up(width, r->block);
}

heddle_status hd_schedule_reduction(hd_schedule *schedule, hd_value *value, heddle_node_kind kind,
                                    unsigned reduced) {
    hd_value *x = value->operands[0];
    if (hd_elements(&x->tensor) == 0)
        return hd_schedule_uniform(schedule, value, kind == HEDDLE_NODE_REDUCE_SUM ? 0 : NAN);
    reduction r = {.maximum = kind == HEDDLE_NODE_REDUCE_MAX};
    hd_step step = {.algorithm = "reduce", .run = run};
    const hd_tensor *source = &step.operands[0];
    HD_TRY(hd_arrange(schedule, x, hd_order_of(&x->tensor), HD_ANY_ROWS, &step.operands[0]));
    const hd_tensor firsts = value->tensor.rank == source->rank ? only_axes(source, ~reduced)
                                                                : without_axes(source, reduced);
    HD_TRY(hd_place_value(schedule, value, hd_order_of(&firsts), HD_ANY_ROWS));
    step.result = value->tensor;

    hd_tensor outputs[] = {value->tensor, firsts};
    hd_simplify(outputs, HD_COUNT(outputs));
    r.results = outputs[0];
    r.firsts = outputs[1];
    r.terms = only_axes(source, reduced);
    hd_simplify(&r.terms, 1);
    if (hd_elements(&r.terms) == 1) /* so that the kernel runs along the outputs */
        r.terms.strides[0] = 0;
    r.divisor = kind == HEDDLE_NODE_REDUCE_MEAN ? (double)hd_elements(&r.terms) : 1;
    cut_into_items(&r);
    if (r.parts == 1)
        hd_reserve(&step.worker_bytes, totals_per_item(&r), sizeof(double));
    else
        hd_reserve(&step.shared_bytes, all_blocks(&r) * r.parts * totals_per_item(&r),
                   sizeof(double));
    return hd_add_step(schedule, &step, &r, sizeof r);
}

heddle_status hd_schedule_uniform(hd_schedule *schedule, hd_value *value, float number) {
    hd_tensor scalar = {HEDDLE_FLOAT32, .rank = 0};
    float *data = NULL;
    HD_TRY(hd_place_constant(schedule->region, &scalar, (void *)&data));
    *data = number;
    HD_TRY(hd_place_value(schedule, value, hd_plain_order(), HD_ANY_STRIDES));
    const hd_tensor everywhere = hd_broadcast(&scalar, &value->tensor);
    return hd_add_copy(schedule, &everywhere, &value->tensor);
}

/* ---- The kind ---- */

static heddle_status read_reduced(const hd_value *value, unsigned *reduced) {
    int axes[HEDDLE_MAX_AXES], count = 0;
    HD_TRY(hd_read_axes(&value->node, value->operands[0]->tensor.rank, axes, &count));
    *reduced = 0;
    for (int i = 0; i < count; i++)
        *reduced |= 1U << axes[i];
    return HEDDLE_OK;
}

static heddle_status shape(hd_value *value) {
    unsigned reduced = 0;
    HD_TRY(read_reduced(value, &reduced));
    const hd_tensor terms = only_axes(&value->tensor, reduced);
    if (value->node.kind == HEDDLE_NODE_REDUCE_MAX && hd_elements(&terms) == 0)
        return HD_FAIL(HEDDLE_INVALID, "an empty axis has no maximum");
    value->tensor = value->node.keep_axes ? only_axes(&value->tensor, ~reduced)
                                          : without_axes(&value->tensor, reduced);
    return HEDDLE_OK;
}

static heddle_status schedule_node(hd_schedule *schedule, hd_value *value) {
    unsigned reduced = 0;
    HD_TRY(read_reduced(value, &reduced));
    return hd_schedule_reduction(schedule, value, value->node.kind, reduced);
}

const hd_kind hd_reduce_kind = {
    {{"x", HD_FLOATS, false}}, .shape = shape, .schedule = schedule_node};
