/* The types of a tensor's elements. */
#ifndef HEDDLE_DTYPE_H
#define HEDDLE_DTYPE_H

#include "heddle/base.h"

HEDDLE_BEGIN_DECLARATIONS

typedef enum heddle_dtype {
    HEDDLE_FLOAT32 = 0,
    HEDDLE_FLOAT16 = 1,
    HEDDLE_BFLOAT16 = 2,
    HEDDLE_FLOAT64 = 3,
    HEDDLE_BOOL = 4, /* one byte; any but 0 is true */
    HEDDLE_INT8 = 5,
    HEDDLE_UINT8 = 6,
    HEDDLE_INT16 = 7,
    HEDDLE_UINT16 = 8,
    HEDDLE_INT32 = 9,
    HEDDLE_UINT32 = 10,
    HEDDLE_INT64 = 11,
    HEDDLE_UINT64 = 12,
} heddle_dtype;

/* NumPy's name, such as "float32"; NULL for a value that is no heddle_dtype. */
HEDDLE_API const char *heddle_dtype_name(heddle_dtype dtype);

/* The size of an element, which is its alignment too; 0 for a value that is no heddle_dtype. */
HEDDLE_API size_t heddle_dtype_bytes(heddle_dtype dtype);

HEDDLE_END_DECLARATIONS

#endif
