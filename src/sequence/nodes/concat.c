/* Concatenation. It copies only the parts that were not made in their places: see fusion/concats.c.
 */
#include "base/arithmetic.h"
#include "base/status.h"
#include "sequence/kind.h"

static heddle_status shape(hd_value *value) {
    hd_tensor *whole = &value->tensor;
    int axis = 0;
    HD_TRY(hd_read_axis(value->node.axis, whole->rank, &axis));
    value->node.axis = axis;
    for (int64_t i = 1; i < value->operand_count; i++) {
        hd_tensor part = value->operands[i]->tensor;
        whole->sizes[axis] = hd_plus(whole->sizes[axis], axis < part.rank ? part.sizes[axis] : 0);
        part.sizes[axis] = whole->sizes[axis];
        if (!hd_same_sizes(&part, whole))
            return HD_FAIL(HEDDLE_INVALID,
                           "part %" PRId64 " may differ from the first only along axis %d", i,
                           axis);
    }
    return HEDDLE_OK;
}

static hd_number element(const hd_value *value, const int64_t *index) {
    const int64_t axis = value->node.axis;
    int64_t own[HEDDLE_MAX_AXES];
    memcpy(own, index, (size_t)value->tensor.rank * sizeof *own);
    hd_value *const *part = value->operands;
    for (; own[axis] >= (*part)->tensor.sizes[axis]; part++)
        own[axis] -= (*part)->tensor.sizes[axis];
    return hd_number_in(*part, own, value->tensor.rank);
}

static heddle_status schedule(hd_schedule *schedule, hd_value *value) {
    const int axis = (int)value->node.axis;
    const hd_tensor *largest = &value->operands[0]->tensor;
    for (int64_t i = 1; i < value->operand_count; i++)
        if (value->operands[i]->tensor.sizes[axis] > largest->sizes[axis])
            largest = &value->operands[i]->tensor;
    if (!value->tensor.storage)
        HD_TRY(hd_place_value(schedule, value, hd_order_of(largest), HD_ANY_ROWS));
    for (int64_t i = 0, position = 0; i < value->operand_count; i++) {
        const hd_tensor *part = &value->operands[i]->tensor;
        const hd_tensor place = hd_narrowed(&value->tensor, axis, position, part->sizes[axis]);
        HD_TRY(hd_add_copy(schedule, part, &place));
        position += part->sizes[axis];
    }
    return HEDDLE_OK;
}

const hd_kind hd_concat_kind = {{{"a part", HD_ANY_TYPE, false}},
                                .repeats = true,
                                .shape = shape,
                                .element = element,
                                .schedule = schedule};
