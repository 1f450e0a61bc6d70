#include "sequence/nodes/lines.h"

#include "base/arithmetic.h"
#include "base/status.h"

enum {
    SEGMENT_FLOATS = 8192
};

heddle_status hd_arrange_lines(hd_schedule *schedule, hd_value *value, unsigned changed,
                               hd_step *step, hd_order *order) {
    const hd_tensor *source = &value->operands[0]->tensor;
    *order = hd_order_of(source);
    /* The source does not say where an axis belongs that has one element in memory. */
    for (int axis = 0; axis < source->rank; axis++)
        if (changed >> axis & 1 && (source->sizes[axis] == 1 || source->strides[axis] == 0))
            *order = hd_order_ending_in(source->rank, order->axes[source->rank - 1]);
    return hd_arrange(schedule, value->operands[0], *order, HD_ANY_ROWS, &step->operands[0]);
}

hd_lines hd_cut_lines(const hd_step *step, hd_order order, unsigned changed) {
    const hd_tensor *source = &step->operands[0], *result = &step->result;
    hd_lines lines = {.axis = -1, .unit = 1, .items = 1};
    for (int i = result->rank - 1; i >= 0; i--) {
        const int axis = order.axes[i];
        const bool changes = changed >> axis & 1;
        if (changes && lines.axis < 0) {
            lines.axis = axis;
        } else if (lines.axis < 0 && source->strides[axis] == lines.unit &&
                   result->strides[axis] == lines.unit) {
            lines.unit *= result->sizes[axis];
        } else if (changes || result->sizes[axis] > 1) {
            lines.outer[lines.outer_count++] = axis;
            lines.items *= result->sizes[axis];
        }
    }
    const int64_t length = result->sizes[lines.axis];
    lines.segments = hd_min(length, hd_divide_up(length * lines.unit, SEGMENT_FLOATS));
    lines.items *= lines.segments;
    return lines;
}

hd_segment hd_segment_of(const hd_step_job *job, const hd_lines *lines, int64_t item) {
    const hd_tensor *result = &job->step->result;
    hd_segment segment = {.positions = {0, result->sizes[lines->axis]}, .result = job->result};
    if (lines->segments > 1) {
        segment.positions =
            heddle_split_evenly(segment.positions.count, lines->segments, item % lines->segments);
        item /= lines->segments;
    }
    for (int i = 0; i < lines->outer_count; i++) {
        const int axis = lines->outer[i];
        segment.index[axis] = item % result->sizes[axis];
        segment.result += segment.index[axis] * result->strides[axis];
        item /= result->sizes[axis];
    }
    return segment;
}
