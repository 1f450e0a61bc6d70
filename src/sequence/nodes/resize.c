/* Resizing. One step takes the nearest values along any number of axes, or blends along three; more
 * take further steps. */
#include "sequence/nodes/resize.h"

#include "base/memory.h"
#include "base/status.h"
#include "sequence/kind.h"
#include "sequence/nodes/lines.h"
#include "sequence/nodes/samples.h"

#include <math.h>

enum {
    LONGEST_TABLE = 1 << 20
};

typedef struct {
    hd_resized_axis axes[HEDDLE_MAX_AXES];
    unsigned changed;
    bool linear;
    hd_lines lines;
    hd_sample *table; /* for a whole line. Without it, each segment works out its own. */
} resizing;

static void find_samples(const hd_resized_axis *axis, heddle_range positions, hd_sample *samples) {
    for (int64_t i = 0; i < positions.count; i++)
        samples[i] = hd_sample_at(axis, positions.first + i);
}

/* ---- Run ---- */

/* Finds the source's lines that make up a line of the result. */
static void find_lines(const hd_step_job *job, const hd_segment *segment, hd_sampled_segment *s) {
    const resizing *r = job->settings;
    s->lines[0] = job->operands[0];
    s->weights[0] = 1;
    s->line_count = 1;
    for (int i = 0; i < r->lines.outer_count; i++) {
        const int axis = r->lines.outer[i];
        const int64_t index = segment->index[axis], step = job->step->operands[0].strides[axis];
        const bool changes = r->changed >> axis & 1;
        const hd_sample sample = changes ? hd_sample_at(&r->axes[axis], index) : (hd_sample){0};
        const int count = s->line_count;
        for (int line = 0; line < count; line++) {
            if (changes && r->linear) {
                s->lines[s->line_count] = s->lines[line] + sample.positions[1] * step;
                s->weights[s->line_count++] = s->weights[line] * sample.weights[1];
                s->weights[line] *= sample.weights[0];
            }
            s->lines[line] += (changes ? sample.positions[0] : index) * step;
        }
    }
}

static void resize_items(const hd_step_job *job, heddle_range items, int worker) {
    const resizing *r = job->settings;
    const hd_sample_kernels *kernels = HD_KERNELS_FOR(hd_samplers, job->target->cpu.isa);
    hd_sampled_segment s = {.unit = r->lines.unit,
                            .source_step = job->step->operands[0].strides[r->lines.axis],
                            .result_step = job->step->result.strides[r->lines.axis]};
    for (int64_t item = items.first; item < items.first + items.count; item++) {
        const hd_segment segment = hd_segment_of(job, &r->lines, item);
        find_lines(job, &segment, &s);
        s.samples = r->table ? r->table + segment.positions.first : hd_own_scratch(job, worker);
        if (!r->table)
            find_samples(&r->axes[r->lines.axis], segment.positions, hd_own_scratch(job, worker));
        s.count = segment.positions.count;
        s.result = segment.result + segment.positions.first * s.result_step;
        (r->linear ? kernels->linear : kernels->nearest)(&s);
    }
}

static void run(const hd_step_job *job) {
    const resizing *r = job->settings;
    const int64_t vectors = hd_elements(&job->step->result) / r->lines.unit *
                            hd_divide_up(r->lines.unit, job->target->simd.lanes);
    hd_share_items(job, r->lines.items, (double)vectors * (r->linear ? 4 : 1), resize_items);
}

/* ---- The kind ---- */

typedef struct {
    int count, numbers[HEDDLE_MAX_AXES];
    hd_resized_axis axes[HEDDLE_MAX_AXES];
} targets;

static heddle_status read_scale(const hd_value *scales, int64_t index, double *scale) {
    *scale = (double)hd_number_at(scales, index);
    if (!(*scale > 0 && isfinite(*scale)))
        return HD_FAIL(HEDDLE_INVALID, "a scale is %g, but must be finite and above 0", *scale);
    return HEDDLE_OK;
}

static heddle_status check_axis(const hd_resized_axis *axis) {
    HD_TRY(hd_check_range("a size", axis->size, 0, HEDDLE_CONV_MAX_ELEMENTS));
    if (axis->unchanged || axis->size == 0)
        return HEDDLE_OK;
    HD_TRY(hd_check_range("the size before resizing", axis->source, 1, HEDDLE_CONV_MAX_SIZE));
    return hd_check_range("the size after resizing", axis->size, 1, HEDDLE_CONV_MAX_SIZE);
}

static heddle_status read_targets(const hd_value *value, targets *t) {
    const hd_tensor *source = &value->operands[0]->tensor;
    const heddle_node *node = &value->node;
    const hd_value *sizes = value->operands[1], *scales = value->operands[2];
    if (!sizes == !scales)
        return HD_FAIL(HEDDLE_INVALID, "a resize takes either sizes or scales");
    HD_TRY(hd_read_axes(node, source->rank, t->numbers, &t->count));
    int64_t list[HEDDLE_MAX_AXES] = {0}, given = scales ? hd_elements(&scales->tensor) : 0;
    if (sizes)
        HD_TRY(hd_read_list(sizes, "sizes", HEDDLE_MAX_AXES, list, &given));
    HD_TRY(hd_check_equal(sizes ? "the number of sizes" : "the number of scales", given, t->count));
    for (int i = 0; i < t->count; i++) {
        t->axes[i] = (hd_resized_axis){node->sampling, node->coordinates, node->as_pytorch,
                                       .source = source->sizes[t->numbers[i]], .size = list[i]};
        HD_TRY(hd_check_range("a size", list[i], 0, HEDDLE_CONV_MAX_ELEMENTS));
        if (scales)
            HD_TRY(read_scale(scales, i, &t->axes[i].scale));
        hd_find_resized_size(&t->axes[i]);
    }
    hd_take_resize_shortcuts(t->axes, t->count);
    return HEDDLE_OK;
}

static heddle_status check(const heddle_node *node) {
    HD_TRY(hd_check_range("sampling", node->sampling, 0, HEDDLE_SAMPLE_HALF_UP));
    return hd_check_range("coordinates", node->coordinates, 0, HEDDLE_ASYMMETRIC);
}

static heddle_status shape(hd_value *value) {
    targets t;
    HD_TRY(read_targets(value, &t));
    for (int i = 0; i < t.count; i++) {
        HD_TRY(check_axis(&t.axes[i]));
        value->tensor.sizes[t.numbers[i]] = t.axes[i].size;
    }
    return HEDDLE_OK;
}

bool hd_doubles_pixels(const hd_value *value) {
    targets t;
    if (value->node.sampling == HEDDLE_SAMPLE_LINEAR || read_targets(value, &t) != HEDDLE_OK)
        return false;
    int doubled = 0;
    for (int i = 0; i < t.count; i++) {
        const hd_resized_axis *axis = &t.axes[i];
        if (axis->unchanged)
            continue;
        if (t.numbers[i] < 2 || axis->size != 2 * axis->source || axis->size > LONGEST_TABLE)
            return false;
        for (int64_t position = 0; position < axis->size; position++)
            if (hd_sample_at(axis, position).positions[0] != position / 2)
                return false;
        doubled++;
    }
    return doubled == value->tensor.rank - 2;
}

static heddle_status add_step(hd_schedule *schedule, hd_step step, hd_order order, resizing *r) {
    r->lines = hd_cut_lines(&step, order, r->changed);
    const hd_resized_axis *axis = &r->axes[r->lines.axis];
    if (axis->size <= LONGEST_TABLE) {
        HD_TRY(HD_TAKE(schedule->region, axis->size, &r->table));
        find_samples(axis, (heddle_range){0, axis->size}, r->table);
    } else {
        hd_reserve(&step.worker_bytes, hd_divide_up(axis->size, r->lines.segments),
                   sizeof(hd_sample));
    }
    return hd_add_step(schedule, &step, r, sizeof *r);
}

/* Adds a step for as many of the axes that are `left` as one can take, and clears their bits. */
static heddle_status add_pass(hd_schedule *schedule, hd_value *value, const targets *t,
                              hd_order order, hd_step *step, unsigned *left) {
    resizing r = {.linear = value->node.sampling == HEDDLE_SAMPLE_LINEAR};
    int room = r.linear ? HD_MOST_BLENDED_AXES : HEDDLE_MAX_AXES;
    step->result = step->operands[0];
    for (int i = 0; i < t->count; i++) {
        const int axis = t->numbers[i];
        if (*left >> axis & 1 && room-- > 0) {
            r.axes[axis] = t->axes[i];
            step->result.sizes[axis] = t->axes[i].size;
            r.changed |= 1U << axis;
        }
    }
    *left &= ~r.changed;
    if (*left) {
        HD_TRY(hd_check_sizes(&step->result));
        HD_TRY(hd_place_tensor(schedule, &step->result, order));
    } else {
        HD_TRY(hd_place_value(schedule, value, order, HD_ANY_ROWS));
        step->result = value->tensor;
    }
    return add_step(schedule, *step, order, &r);
}

static heddle_status schedule_resize(hd_schedule *schedule, hd_value *value) {
    targets t;
    HD_TRY(read_targets(value, &t));
    unsigned left = 0;
    for (int i = 0; i < t.count; i++)
        left |= (unsigned)!t.axes[i].unchanged << t.numbers[i];
    if (!left) {
        value->tensor = value->operands[0]->tensor;
        return HEDDLE_OK;
    }
    hd_step step = {.algorithm = "resize", .run = run};
    hd_order order;
    HD_TRY(hd_arrange_lines(schedule, value, left, &step, &order));
    for (; left; step.operands[0] = step.result)
        HD_TRY(add_pass(schedule, value, &t, order, &step, &left));
    return HEDDLE_OK;
}

const hd_kind hd_resize_kind = {
    {{"x", HD_FLOATS, false}, {"sizes", HD_KNOWN, true}, {"scales", HD_KNOWN, true}},
    .check = check,
    .shape = shape,
    .schedule = schedule_resize};
