/* Padding and cropping. Position i of an axis shows position i - before of the source, or what the
 * fill puts there. */
#include "base/arithmetic.h"
#include "base/status.h"
#include "sequence/kind.h"
#include "sequence/nodes/lines.h"
#include "sequence/nodes/reduce.h"

#include <string.h>

enum {
    OUTSIDE = -1
};

typedef struct {
    int64_t before[HEDDLE_MAX_AXES], after[HEDDLE_MAX_AXES];
    unsigned changed;
    heddle_fill fill;
    float number;
    hd_lines lines;
} padding;

/* ---- Run ---- */

static int64_t source_position(const padding *p, const hd_tensor *source, int axis, int64_t index) {
    const int64_t position = index - p->before[axis], last = source->sizes[axis] - 1;
    if (position >= 0 && position <= last)
        return position;
    if (p->fill == HEDDLE_FILL_CONSTANT)
        return OUTSIDE;
    if (p->fill == HEDDLE_FILL_REPLICATE || last == 0)
        return hd_clamp(position, 0, last);
    const int64_t phase = (position < 0 ? -position : position) % (2 * last);
    return hd_min(phase, 2 * last - phase);
}

/* The source's line that a segment shows, or NULL. */
static const float *source_line(const hd_step_job *job, const hd_segment *segment) {
    const padding *p = job->settings;
    const hd_tensor *source = &job->step->operands[0];
    const float *line = job->operands[0];
    for (int i = 0; i < p->lines.outer_count; i++) {
        const int axis = p->lines.outer[i];
        const int64_t position = source_position(p, source, axis, segment->index[axis]);
        if (position == OUTSIDE)
            return NULL;
        line += position * source->strides[axis];
    }
    return line;
}

static void pad_segment(const hd_step_job *job, const hd_segment *segment) {
    const padding *p = job->settings;
    const hd_tensor *source = &job->step->operands[0];
    const int axis = p->lines.axis;
    const int64_t unit = p->lines.unit, step = job->step->result.strides[axis];
    const bool has_no_gaps = step == unit && source->strides[axis] == unit;
    const float *line = source_line(job, segment);
    const int64_t end = segment->positions.first + segment->positions.count;
    for (int64_t i = segment->positions.first, count = 0; i < end; i += count) {
        const int64_t position = line ? source_position(p, source, axis, i) : OUTSIDE;
        float *result = segment->result + i * step;
        if (position == OUTSIDE) {
            count = !line && step == unit ? end - i : 1;
            const float number = p->number;
            for (int64_t at = 0; at < count * unit; at++)
                result[at] = number;
        } else {
            const bool is_inside = position == i - p->before[axis];
            count = is_inside && has_no_gaps ? hd_min(end - i, source->sizes[axis] - position) : 1;
            memcpy(result, line + position * source->strides[axis],
                   (size_t)(count * unit) * sizeof(float));
        }
    }
}

static void pad_items(const hd_step_job *job, heddle_range items, int worker) {
    (void)worker;
    const padding *p = job->settings;
    for (int64_t item = items.first; item < items.first + items.count; item++) {
        const hd_segment segment = hd_segment_of(job, &p->lines, item);
        pad_segment(job, &segment);
    }
}

static void run(const hd_step_job *job) {
    const padding *p = job->settings;
    hd_share_items(job, p->lines.items, 0, pad_items);
}

/* ---- The kind ---- */

static heddle_status read_padding(const hd_value *value, padding *p) {
    int axes[HEDDLE_MAX_AXES], count = 0;
    int64_t amounts[2 * HEDDLE_MAX_AXES], given = 0;
    HD_TRY(hd_read_axes(&value->node, value->tensor.rank, axes, &count));
    HD_TRY(hd_read_list(value->operands[1], "amounts", HD_COUNT(amounts), amounts, &given));
    HD_TRY(hd_check_equal("the number of amounts", given, 2 * (int64_t)count));
    for (int64_t i = 0; i < given; i++)
        HD_TRY(hd_check_range("an amount", amounts[i], -HEDDLE_CONV_MAX_ELEMENTS,
                              HEDDLE_CONV_MAX_ELEMENTS));
    *p = (padding){.fill = value->node.fill};
    for (int i = 0; i < count; i++) {
        p->before[axes[i]] = amounts[i];
        p->after[axes[i]] = amounts[count + i];
        p->changed |= (unsigned)(amounts[i] || amounts[count + i]) << axes[i];
    }
    const hd_value *number = value->operands[2];
    if (number) {
        HD_TRY(
            hd_check_equal("the number of values to fill with", hd_elements(&number->tensor), 1));
        p->number = (float)hd_number_at(number, 0);
    }
    return HEDDLE_OK;
}

static heddle_status check(const heddle_node *node) {
    return hd_check_range("fill", node->fill, 0, HEDDLE_FILL_REPLICATE);
}

static heddle_status shape(hd_value *value) {
    padding p;
    HD_TRY(read_padding(value, &p));
    for (int axis = 0; axis < value->tensor.rank; axis++) {
        const int64_t size = value->tensor.sizes[axis], added = p.before[axis] + p.after[axis];
        if (size + added < 0)
            return HD_FAIL(HEDDLE_INVALID, "axis %d has %" PRId64 " positions, and loses %" PRId64,
                           axis, size, -added);
        if (size == 0 && added > 0 && p.fill != HEDDLE_FILL_CONSTANT)
            return HD_FAIL(HEDDLE_INVALID, "axis %d is empty, and has nothing to repeat", axis);
        value->tensor.sizes[axis] += added;
    }
    return HEDDLE_OK;
}

/* If it adds nothing, the value becomes a view of its source. */
static bool view_if_cropped(hd_value *value, const padding *p) {
    hd_tensor view = value->operands[0]->tensor;
    for (int axis = 0; axis < view.rank; axis++) {
        if (p->before[axis] > 0 || p->after[axis] > 0)
            return false;
        view = hd_narrowed(&view, axis, -p->before[axis], value->tensor.sizes[axis]);
    }
    value->tensor = view;
    return true;
}

static heddle_status schedule_pad(hd_schedule *schedule, hd_value *value) {
    padding p;
    HD_TRY(read_padding(value, &p));
    if (hd_elements(&value->operands[0]->tensor) == 0)
        return hd_schedule_uniform(schedule, value, p.number);
    if (view_if_cropped(value, &p))
        return HEDDLE_OK;
    hd_step step = {.algorithm = "pad", .run = run};
    hd_order order;
    HD_TRY(hd_arrange_lines(schedule, value, p.changed, &step, &order));
    HD_TRY(hd_place_value(schedule, value, order, HD_ANY_ROWS));
    step.result = value->tensor;
    p.lines = hd_cut_lines(&step, order, p.changed);
    return hd_add_step(schedule, &step, &p, sizeof p);
}

const hd_kind hd_pad_kind = {
    {{"x", HD_FLOATS, false}, {"amounts", HD_KNOWN, false}, {"value", HD_KNOWN, true}},
    .check = check,
    .shape = shape,
    .schedule = schedule_pad};
