/* Checks that the problems of several operations share. */
#ifndef HD_BASE_CHECKS_H
#define HD_BASE_CHECKS_H

#include "base/status.h"
#include "heddle/dtype.h"

heddle_status hd_check_dtype(const char *name, heddle_dtype dtype);

/* Of an operation that computes in float32. */
heddle_status hd_check_float_dtype(heddle_dtype dtype);

heddle_status hd_check_eps(float eps);

typedef struct {
    const char *name;
    int64_t size;
} hd_axis;

/* Neither an axis nor the whole tensor may have more than `most` elements. */
heddle_status hd_check_axes(const hd_axis *axes, size_t count, int64_t most);

#endif
