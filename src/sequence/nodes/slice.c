/* The views that choose and order elements by their strides: permutations, slices, splits and
 * broadcasts. */
#include "base/arithmetic.h"
#include "base/status.h"
#include "sequence/kind.h"

/* Kernels take no negative strides, so a view that runs backwards is copied. */
static heddle_status schedule(hd_schedule *schedule, hd_value *value) {
    hd_tensor view = value->tensor;
    value->kind->view(value, &value->operands[0]->tensor, &view);
    if (!hd_runs_backwards(&view)) {
        value->tensor = view;
        return HEDDLE_OK;
    }
    HD_TRY(hd_place_value(schedule, value, hd_order_of(&view), HD_ANY_ROWS));
    return hd_add_copy(schedule, &view, &value->tensor);
}

/* ---- Permutations ---- */

static bool view_permuted(const hd_value *value, const hd_tensor *source, hd_tensor *view) {
    hd_order order = hd_plain_order();
    for (int axis = 0; axis < source->rank; axis++)
        order.axes[axis] = (int)value->node.axes[axis];
    *view = hd_permuted(source, order);
    return true;
}

static heddle_status shape_permute(hd_value *value) {
    heddle_node *node = &value->node;
    int axes[HEDDLE_MAX_AXES], count = 0;
    HD_TRY(hd_read_axes(node, value->tensor.rank, axes, &count));
    HD_TRY(hd_check_equal("axis_count", count, value->tensor.rank));
    for (int axis = 0; axis < count; axis++)
        node->axes[axis] = node->axis_count ? axes[axis] : count - 1 - axis;
    node->axis_count = count;
    const hd_tensor source = value->tensor;
    view_permuted(value, &source, &value->tensor);
    return HEDDLE_OK;
}

/* ---- Slices ---- */

static int64_t clamped(int64_t position, int64_t size, int64_t step) {
    return hd_clamp(position < 0 ? hd_max(position, -size - 1) + size : position, -(step < 0),
                    size - (step < 0));
}

static heddle_status cut_slice(const hd_value *value, hd_tensor *view) {
    int64_t lists[3][HEDDLE_MAX_AXES], counts[3] = {0};
    int axes[HEDDLE_MAX_AXES], count = 0;
    static const char *const names[] = {"the count of starts", "the count of ends",
                                        "the count of steps"};
    HD_TRY(hd_read_axes(&value->node, view->rank, axes, &count));
    for (int i = 0; i < 3 && value->operands[1 + i]; i++) {
        HD_TRY(
            hd_read_list(value->operands[1 + i], "a list of a slice", count, lists[i], &counts[i]));
        HD_TRY(hd_check_equal(names[i], counts[i], value->node.axis_count ? count : counts[0]));
    }
    for (int i = 0; i < counts[0]; i++) {
        const int64_t size = view->sizes[axes[i]];
        const int64_t step = counts[2] ? hd_clamp(lists[2][i], -size - 1, size + 1) : 1;
        if (step == 0)
            return HD_FAIL(HEDDLE_INVALID, "a slice's step is 0");
        const int64_t start = clamped(lists[0][i], size, step),
                      end = clamped(lists[1][i], size, step);
        const int64_t taken = step > 0 ? hd_divide_up(hd_max(end - start, 0), step)
                                       : hd_divide_up(hd_max(start - end, 0), -step);
        *view = hd_narrowed(view, axes[i], start, taken);
        view->strides[axes[i]] *= taken > 1 ? step : 1;
    }
    return HEDDLE_OK;
}

static heddle_status check_split(const heddle_node *node) {
    HD_TRY(hd_check_range("parts", node->parts, 1, HEDDLE_SEQUENCE_MAX_ENTRIES));
    return hd_check_range("part", node->part, 0, node->parts - 1);
}

static heddle_status cut_part(const hd_value *value, hd_tensor *view) {
    const heddle_node *node = &value->node;
    int axis = 0;
    HD_TRY(hd_read_axis(node->axis, view->rank, &axis));
    const int64_t size = view->sizes[axis], even = hd_divide_up(size, node->parts);
    int64_t first = hd_min(node->part * even, size), taken = hd_min(even, size - first);
    if (value->operands[1]) {
        int64_t sizes[HEDDLE_MAX_KNOWN_ELEMENTS], count = 0, sum = 0;
        HD_TRY(
            hd_read_list(value->operands[1], "the list of sizes", HD_COUNT(sizes), sizes, &count));
        HD_TRY(hd_check_equal("the count of sizes", count, node->parts));
        for (int64_t i = 0; i < count; sum += sizes[i++]) {
            HD_TRY(hd_check_range("a part's size", sizes[i], 0, size));
            first = i == node->part ? sum : first;
        }
        HD_TRY(hd_check_equal("the sum of the parts' sizes", sum, size));
        taken = sizes[node->part];
    }
    *view = hd_narrowed(view, axis, first, taken);
    return HEDDLE_OK;
}

static heddle_status cut(const hd_value *value, hd_tensor *view) {
    return value->node.kind == HEDDLE_NODE_SLICE ? cut_slice(value, view) : cut_part(value, view);
}

static heddle_status shape_cut(hd_value *value) {
    hd_lay_out(&value->tensor, hd_plain_order());
    return cut(value, &value->tensor);
}

static bool view_cut(const hd_value *value, const hd_tensor *source, hd_tensor *view) {
    *view = *source;
    return cut(value, view) == HEDDLE_OK;
}

/* ---- Broadcasts ---- */

static heddle_status shape_expand(hd_value *value) {
    hd_tensor wanted = {0};
    int64_t rank = 0;
    HD_TRY(hd_read_list(value->operands[1], "the list of sizes", HEDDLE_MAX_AXES, wanted.sizes,
                        &rank));
    wanted.rank = (int)rank;
    if (!hd_broadcast_sizes(&value->tensor, &wanted))
        return HD_FAIL(HEDDLE_INVALID, "it does not broadcast with %s", hd_sizes_of(&wanted).text);
    return HEDDLE_OK;
}

static bool view_expanded(const hd_value *value, const hd_tensor *source, hd_tensor *view) {
    *view = hd_broadcast(source, &value->tensor);
    return true;
}

const hd_kind hd_permute_kind = {{{"x", HD_ANY_TYPE, false}},
                                 .shape = shape_permute,
                                 .view = view_permuted,
                                 .schedule = schedule};
const hd_kind hd_slice_kind = {{{"x", HD_ANY_TYPE, false},
                                {"starts", HD_KNOWN, false},
                                {"ends", HD_KNOWN, false},
                                {"steps", HD_KNOWN, true}},
                               .shape = shape_cut,
                               .view = view_cut,
                               .schedule = schedule};
const hd_kind hd_split_kind = {{{"x", HD_ANY_TYPE, false}, {"sizes", HD_KNOWN, true}},
                               .check = check_split,
                               .shape = shape_cut,
                               .view = view_cut,
                               .schedule = schedule};
const hd_kind hd_expand_kind = {{{"x", HD_ANY_TYPE, false}, {"sizes", HD_KNOWN, false}},
                                .shape = shape_expand,
                                .view = view_expanded,
                                .schedule = schedule};
