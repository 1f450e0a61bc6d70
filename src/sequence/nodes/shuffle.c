/* Pixel shuffle and channel shuffle. Each splits the channels, moves the new axes, and reshapes. */
#include "base/arithmetic.h"
#include "base/status.h"
#include "sequence/nodes/reshape.h"

static bool of_pixels(const heddle_node *node) {
    return node->kind == HEDDLE_NODE_PIXEL_SHUFFLE;
}

static heddle_status check(const heddle_node *node) {
    return of_pixels(node) ? hd_check_range("factor", node->factor, 1, HEDDLE_CONV_MAX_SIZE)
                           : hd_check_range("groups", node->groups, 1, HEDDLE_CONV_MAX_SIZE);
}

static int channel_axis(const hd_value *value) {
    return of_pixels(&value->node) ? value->tensor.rank - 3 : 1;
}

static heddle_status shape(hd_value *value) {
    const bool pixels = of_pixels(&value->node);
    const int64_t factor = value->node.factor,
                  divisor = pixels ? factor * factor : value->node.groups;
    hd_tensor *result = &value->tensor;
    HD_TRY(hd_check_range("the source's rank", result->rank, 2 + pixels,
                          HEDDLE_MAX_AXES - 1 - pixels));
    int64_t *sizes = &result->sizes[channel_axis(value)];
    if (sizes[0] % divisor)
        return HD_FAIL(HEDDLE_INVALID, "its %" PRId64 " channels are no multiple of %" PRId64,
                       sizes[0], divisor);
    if (pixels) {
        sizes[0] /= divisor;
        sizes[1] = hd_times(sizes[1], factor);
        sizes[2] = hd_times(sizes[2], factor);
    }
    return HEDDLE_OK;
}

/* Cuts an axis in two, of which the second has this size. */
static void split_axis(hd_tensor *tensor, int axis, int64_t inner) {
    for (int i = tensor->rank++; i > axis; i--) {
        tensor->sizes[i] = tensor->sizes[i - 1];
        tensor->strides[i] = tensor->strides[i - 1];
    }
    tensor->sizes[axis + 1] = inner;
    tensor->sizes[axis] /= inner;
    tensor->strides[axis] *= inner;
}

static heddle_status schedule(hd_schedule *schedule, hd_value *value) {
    const int c = channel_axis(value);
    hd_tensor split = value->operands[0]->tensor;
    hd_order order = hd_plain_order();
    if (of_pixels(&value->node)) { /* C, i, j, H, W becomes C, H, i, W, j */
        split_axis(&split, c, value->node.factor);
        split_axis(&split, c, value->node.factor);
        memcpy(&order.axes[c + 1], (int[]){c + 3, c + 1, c + 4, c + 2}, 4 * sizeof(int));
    } else {
        split_axis(&split, c, split.sizes[c] / value->node.groups);
        memcpy(&order.axes[c], (int[]){c + 1, c}, 2 * sizeof(int));
    }
    const hd_tensor moved = hd_permuted(&split, order);
    return hd_schedule_reshape(schedule, value, &moved);
}

const hd_kind hd_shuffle_kind = {
    {{"x", HD_ANY_TYPE, false}}, .check = check, .shape = shape, .schedule = schedule};
