/* A value's sizes. They are always known, and so take no step. */
#include "sequence/kind.h"

static heddle_status shape(hd_value *value) {
    value->tensor = (hd_tensor){HEDDLE_INT64, 1, .sizes = {value->tensor.rank}};
    return HEDDLE_OK;
}

static hd_number size_at(const hd_value *value, const int64_t *index) {
    return value->operands[0]->tensor.sizes[*index];
}

const hd_kind hd_shape_kind = {{{"x", HD_SIZES_ONLY, false}}, .shape = shape, .element = size_at};
