/* Taking positions along an axis by known indices. One index gives a view. */
#include "base/status.h"
#include "sequence/kind.h"

static int64_t position_at(const hd_value *value, hd_number index) {
    return (int64_t)index + (index < 0 ? value->operands[0]->tensor.sizes[value->node.axis] : 0);
}

/* The source with the indices' axes in the place of its own. They have no strides yet. */
static hd_tensor spread(const hd_value *value, const hd_tensor *source) {
    const hd_tensor *indices = &value->operands[1]->tensor;
    const int axis = (int)value->node.axis, end = axis + indices->rank;
    hd_tensor view = *source;
    view.rank += indices->rank - 1;
    for (int i = axis; i < view.rank; i++) {
        view.sizes[i] = i < end ? indices->sizes[i - axis] : source->sizes[i - indices->rank + 1];
        view.strides[i] = i < end ? 0 : source->strides[i - indices->rank + 1];
    }
    return view;
}

static heddle_status shape(hd_value *value) {
    const hd_tensor source = value->tensor;
    int axis = 0;
    int64_t indices[HEDDLE_MAX_KNOWN_ELEMENTS], count = 0;
    HD_TRY(hd_read_axis(value->node.axis, source.rank, &axis));
    HD_TRY(hd_read_list(value->operands[1], "the list of indices", HEDDLE_MAX_KNOWN_ELEMENTS,
                        indices, &count));
    for (int64_t i = 0; i < count; i++)
        HD_TRY(hd_check_range("an index", indices[i], -source.sizes[axis], source.sizes[axis] - 1));
    HD_TRY(hd_check_range("the rank", source.rank + value->operands[1]->tensor.rank - 1, 0,
                          HEDDLE_MAX_AXES));
    value->node.axis = axis;
    value->tensor = spread(value, &source);
    return HEDDLE_OK;
}

static hd_number element(const hd_value *value, const int64_t *index) {
    const hd_value *source = value->operands[0], *indices = value->operands[1];
    const int axis = (int)value->node.axis, more = indices->tensor.rank - 1;
    int64_t own[HEDDLE_MAX_AXES];
    for (int i = 0; i < source->tensor.rank; i++)
        own[i] = i < axis   ? index[i]
                 : i > axis ? index[i + more]
                            : position_at(value, hd_number_in(indices, index + axis, more + 1));
    return hd_number_in(source, own, source->tensor.rank);
}

/* The part of the source that one of the indices takes. */
static hd_tensor taken(const hd_value *value, const hd_tensor *source, int64_t number) {
    const hd_value *indices = value->operands[1];
    hd_tensor view = spread(value, source);
    view.offset +=
        position_at(value, hd_number_at(indices, number)) * source->strides[value->node.axis];
    for (int i = 0; i < indices->tensor.rank; i++)
        view.sizes[value->node.axis + i] = 1;
    return view;
}

static bool view(const hd_value *value, const hd_tensor *source, hd_tensor *view) {
    if (hd_elements(&value->operands[1]->tensor) != 1)
        return false;
    *view = taken(value, source, 0);
    return true;
}

static heddle_status schedule(hd_schedule *schedule, hd_value *value) {
    const hd_tensor *source = &value->operands[0]->tensor, *indices = &value->operands[1]->tensor;
    if (view(value, source, &value->tensor))
        return HEDDLE_OK;
    const hd_tensor first = taken(value, source, 0);
    HD_TRY(hd_place_value(schedule, value, hd_order_of(&first), HD_ANY_ROWS));
    for (int64_t number = 0; number < hd_elements(indices); number++) {
        const hd_tensor from = taken(value, source, number);
        hd_tensor to = value->tensor;
        for (int i = 0; i < indices->rank; i++)
            to = hd_narrowed(
                &to, (int)value->node.axis + i,
                number / hd_size_between(indices, i + 1, indices->rank) % indices->sizes[i], 1);
        HD_TRY(hd_add_copy(schedule, &from, &to));
    }
    return HEDDLE_OK;
}

const hd_kind hd_gather_kind = {{{"x", HD_ANY_TYPE, false}, {"indices", HD_KNOWN, false}},
                                .shape = shape,
                                .element = element,
                                .view = view,
                                .schedule = schedule};
