#include "sequence/value.h"

#include "base/status.h"

#include <math.h>

/* ---- Numbers ---- */

/* clang-format off */
#define NUMBER_TYPES(ROW)                                                                          \
    ROW(HEDDLE_INT8, int8_t, INT8_MIN, INT8_MAX)     ROW(HEDDLE_UINT8, uint8_t, 0, UINT8_MAX)      \
    ROW(HEDDLE_INT16, int16_t, INT16_MIN, INT16_MAX) ROW(HEDDLE_UINT16, uint16_t, 0, UINT16_MAX)   \
    ROW(HEDDLE_INT32, int32_t, INT32_MIN, INT32_MAX) ROW(HEDDLE_UINT32, uint32_t, 0, UINT32_MAX)   \
    ROW(HEDDLE_INT64, int64_t, INT64_MIN, INT64_MAX) ROW(HEDDLE_UINT64, uint64_t, 0, UINT64_MAX)   \
    ROW(HEDDLE_FLOAT32, float, -INFINITY, INFINITY)  ROW(HEDDLE_FLOAT64, double, -INFINITY, INFINITY)
/* clang-format on */

#define LOAD(kind, type, least, most)                                                              \
    case kind:                                                                                     \
        return ((const type *)array)[position];

static hd_number load(heddle_dtype dtype, const void *array, int64_t position) {
    switch (dtype) {
        NUMBER_TYPES(LOAD)
    case HEDDLE_BOOL:
        return ((const uint8_t *)array)[position] != 0;
    case HEDDLE_FLOAT16:
    case HEDDLE_BFLOAT16:
        break;
    }
    return NAN;
}

#define STORE(kind, type, least, most)                                                             \
    case kind:                                                                                     \
        if (!hd_is_floating(kind) && !(truncl(number) >= (least) && truncl(number) <= (most)))     \
            break;                                                                                 \
        ((type *)array)[position] = (type)number;                                                  \
        return HEDDLE_OK;

heddle_status hd_store_number(hd_number number, heddle_dtype dtype, void *array, int64_t position) {
    switch (dtype) {
        NUMBER_TYPES(STORE)
    case HEDDLE_BOOL:
        ((uint8_t *)array)[position] = number != 0;
        return HEDDLE_OK;
    case HEDDLE_FLOAT16:
    case HEDDLE_BFLOAT16:
        break;
    }
    return HD_FAIL(HEDDLE_INVALID, "%Lg does not fit %s", number, heddle_dtype_name(dtype));
}

hd_number hd_number_at(const hd_value *value, int64_t number) {
    const hd_tensor *tensor = &value->tensor;
    return load(tensor->dtype, hd_constant_data(tensor),
                hd_offset_of(tensor, tensor->rank, number));
}

hd_number hd_number_in(const hd_value *value, const int64_t *index, int rank) {
    const hd_tensor *tensor = &value->tensor;
    int64_t position = 0;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->sizes[axis] > 1)
            position += index[rank - tensor->rank + axis] * tensor->strides[axis];
    return load(tensor->dtype, hd_constant_data(tensor), position);
}

/* ---- Lists and axes ---- */

heddle_status hd_read_list(const hd_value *value, const char *name, int64_t most, int64_t *list,
                           int64_t *count) {
    *count = hd_elements(&value->tensor);
    if (*count > most)
        return HD_FAIL(HEDDLE_INVALID, "%s has %" PRId64 " numbers, but may have %" PRId64, name,
                       *count, most);
    for (int64_t i = 0; i < *count; i++) {
        const hd_number number = hd_number_at(value, i);
        if (number != truncl(number))
            return HD_FAIL(HEDDLE_INVALID, "%s holds %Lg, which is not whole", name, number);
        HD_TRY(hd_store_number(number, HEDDLE_INT64, list, i));
    }
    return HEDDLE_OK;
}

heddle_status hd_read_axis(int64_t axis, int rank, int *result) {
    if (axis < -rank || axis >= rank)
        return HD_FAIL(HEDDLE_INVALID, "there is no axis %" PRId64 " among %d", axis, rank);
    *result = (int)(axis < 0 ? axis + rank : axis);
    return HEDDLE_OK;
}

heddle_status hd_read_axes(const heddle_node *node, int rank, int axes[HEDDLE_MAX_AXES],
                           int *count) {
    *count = node->axis_count ? (int)node->axis_count : rank;
    unsigned seen = 0;
    for (int i = 0; i < *count; i++) {
        HD_TRY(hd_read_axis(node->axis_count ? node->axes[i] : i, rank, &axes[i]));
        if (seen & 1U << axes[i])
            return HD_FAIL(HEDDLE_INVALID, "axis %d is named twice", axes[i]);
        seen |= 1U << axes[i];
    }
    return HEDDLE_OK;
}

heddle_status hd_check_equal(const char *what, int64_t actual, int64_t expected) {
    if (actual == expected)
        return HEDDLE_OK;
    return HD_FAIL(HEDDLE_INVALID, "%s is %" PRId64 ", but must be %" PRId64, what, actual,
                   expected);
}
