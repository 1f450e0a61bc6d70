/* The kinds whose results are always known, and so have no steps: shapes and casts. */
#include "base/status.h"
#include "sequence/kind.h"

static heddle_status shape_shape(hd_value *value) {
    value->tensor = (hd_tensor){HEDDLE_INT64, 1, .sizes = {value->tensor.rank}};
    return HEDDLE_OK;
}

static hd_number size_at(const hd_value *value, const int64_t *index) {
    return value->operands[0]->tensor.sizes[*index];
}

static heddle_status check_cast(const heddle_node *node) {
    HD_TRY(hd_check_range("dtype", node->dtype, 0, HEDDLE_UINT64));
    if (!hd_can_be_known(node->dtype))
        return HD_FAIL(HEDDLE_UNSUPPORTED, "nothing can be cast to %s",
                       heddle_dtype_name(node->dtype));
    return HEDDLE_OK;
}

static heddle_status shape_cast(hd_value *value) {
    value->tensor.dtype = value->node.dtype;
    return HEDDLE_OK;
}

static hd_number same_element(const hd_value *value, const int64_t *index) {
    return hd_number_in(value->operands[0], index, value->tensor.rank);
}

const hd_kind hd_shape_kind = {
    {{"x", HD_SIZES_ONLY, false}}, .shape = shape_shape, .element = size_at};
const hd_kind hd_cast_kind = {
    {{"x", HD_KNOWN, false}}, .check = check_cast, .shape = shape_cast, .element = same_element};
