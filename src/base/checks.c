#include "base/checks.h"

#include "base/arithmetic.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

heddle_status hd_check_dtype(const char *name, heddle_dtype dtype) {
    return hd_check_range(name, dtype, HEDDLE_FLOAT32, HEDDLE_UINT64);
}

heddle_status hd_check_float_dtype(heddle_dtype dtype) {
    HD_TRY(hd_check_dtype("dtype", dtype));
    if (dtype > HEDDLE_BFLOAT16)
        return HD_FAIL(HEDDLE_UNSUPPORTED, "dtype is %s, but must be float32, float16 or bfloat16",
                       heddle_dtype_name(dtype));
    return HEDDLE_OK;
}

heddle_status hd_check_eps(float eps) {
    if (!isfinite(eps) || eps < 0)
        return HD_FAIL(HEDDLE_INVALID, "eps is %g, but must be finite and not negative", eps);
    return HEDDLE_OK;
}

heddle_status hd_check_axes(const hd_axis *axes, size_t count, int64_t most) {
    int64_t elements = 1;
    for (size_t i = 0; i < count; i++) {
        HD_TRY(hd_check_range(axes[i].name, axes[i].size, 0, most));
        elements = hd_times(elements, axes[i].size);
    }
    if (elements <= most)
        return HEDDLE_OK;
    char shape[HD_MESSAGE_BYTES] = "";
    for (size_t i = 0; i < count; i++)
        snprintf(shape + strlen(shape), sizeof shape - strlen(shape), "%s%" PRId64, i ? " x " : "",
                 axes[i].size);
    return HD_FAIL(HEDDLE_UNSUPPORTED,
                   "the tensor is %s, but may have at most %" PRId64 " elements", shape, most);
}
