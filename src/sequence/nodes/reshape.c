/* The views that keep the elements in their sequence. */
#include "sequence/nodes/reshape.h"
#include "base/arithmetic.h"
#include "base/status.h"

/* ---- Sizes ---- */

static heddle_status shape_reshape(hd_value *value) {
    const hd_tensor *source = &value->operands[0]->tensor;
    hd_tensor *result = &value->tensor;
    int64_t rank = 0, *rest = NULL;
    HD_TRY(hd_read_list(value->operands[1], "the list of sizes", HEDDLE_MAX_AXES, result->sizes,
                        &rank));
    result->rank = (int)rank;
    const hd_sizes_text wanted = hd_sizes_of(result);
    for (int axis = 0; axis < rank; axis++) {
        int64_t *size = &result->sizes[axis];
        if (*size == 0 && value->node.zero_keeps_size)
            *size = axis < source->rank ? source->sizes[axis] : -2;
        if (*size == -1 && !rest)
            *(rest = size) = 1;
    }
    if (hd_check_sizes(result) == HEDDLE_OK && (!rest || hd_elements(result))) {
        if (rest)
            *rest = hd_elements(source) / hd_elements(result);
        if (hd_elements(result) == hd_elements(source))
            return HEDDLE_OK;
    }
    return HD_FAIL(HEDDLE_INVALID, "its %" PRId64 " elements cannot be reshaped to %s",
                   hd_elements(source), wanted.text);
}

static heddle_status shape_flatten(hd_value *value) {
    const hd_tensor *source = &value->operands[0]->tensor;
    int axis = source->rank;
    if (value->node.axis != axis)
        HD_TRY(hd_read_axis(value->node.axis, source->rank, &axis));
    value->tensor.rank = 2;
    value->tensor.sizes[0] = hd_size_between(source, 0, axis);
    value->tensor.sizes[1] = hd_size_between(source, axis, source->rank);
    return HEDDLE_OK;
}

static heddle_status read_axis_set(const heddle_node *node, int rank, unsigned *set) {
    int axes[HEDDLE_MAX_AXES], count = 0;
    HD_TRY(hd_read_axes(node, rank, axes, &count));
    for (int i = 0; i < node->axis_count; i++)
        *set |= 1U << axes[i];
    return HEDDLE_OK;
}

static heddle_status shape_squeeze(hd_value *value) {
    const hd_tensor *source = &value->operands[0]->tensor;
    unsigned named = 0;
    HD_TRY(read_axis_set(&value->node, source->rank, &named));
    value->tensor.rank = 0;
    for (int axis = 0; axis < source->rank; axis++) {
        if (named & 1U << axis)
            HD_TRY(hd_check_equal("the size of an axis to drop", source->sizes[axis], 1));
        else if (named || source->sizes[axis] != 1)
            value->tensor.sizes[value->tensor.rank++] = source->sizes[axis];
    }
    return HEDDLE_OK;
}

static heddle_status shape_unsqueeze(hd_value *value) {
    const int64_t *sizes = value->operands[0]->tensor.sizes;
    value->tensor.rank += (int)value->node.axis_count;
    HD_TRY(hd_check_range("the rank", value->tensor.rank, 0, HEDDLE_MAX_AXES));
    unsigned named = 0;
    HD_TRY(read_axis_set(&value->node, value->tensor.rank, &named));
    for (int axis = 0; axis < value->tensor.rank; axis++)
        value->tensor.sizes[axis] = named & 1U << axis ? 1 : *sizes++;
    return HEDDLE_OK;
}

/* ---- Places ---- */

static bool view_reshaped(const hd_value *value, const hd_tensor *source, hd_tensor *view) {
    (void)value;
    return hd_reshape(source, view);
}

heddle_status hd_schedule_reshape(hd_schedule *schedule, hd_value *value, const hd_tensor *source) {
    if (hd_reshape(source, &value->tensor))
        return HEDDLE_OK;
    hd_tensor copy = *source, result = value->tensor;
    hd_lay_out(&copy, hd_order_to_reshape(source, &result));
    hd_reshape(&copy, &result);
    const hd_order order = hd_order_of(&result);
    hd_lay_out_rows(&result, order, hd_pitch(&result, order) + 1);
    const bool takes_gaps = hd_reshape(&result, &copy);
    HD_TRY(hd_place_value(schedule, value, order, takes_gaps ? HD_EVEN_ROWS : HD_DENSE));
    hd_reshape(&value->tensor, &copy);
    return hd_add_copy(schedule, source, &copy);
}

static heddle_status schedule(hd_schedule *schedule, hd_value *value) {
    return hd_schedule_reshape(schedule, value, &value->operands[0]->tensor);
}

const hd_kind hd_reshape_kind = {{{"x", HD_ANY_TYPE, false}, {"sizes", HD_KNOWN, false}},
                                 .shape = shape_reshape,
                                 .view = view_reshaped,
                                 .schedule = schedule};
const hd_kind hd_flatten_kind = {{{"x", HD_ANY_TYPE, false}},
                                 .shape = shape_flatten,
                                 .view = view_reshaped,
                                 .schedule = schedule};
const hd_kind hd_squeeze_kind = {{{"x", HD_ANY_TYPE, false}},
                                 .shape = shape_squeeze,
                                 .view = view_reshaped,
                                 .schedule = schedule};
const hd_kind hd_unsqueeze_kind = {{{"x", HD_ANY_TYPE, false}},
                                   .shape = shape_unsqueeze,
                                   .view = view_reshaped,
                                   .schedule = schedule};
