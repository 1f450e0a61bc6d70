/* Reading and writing elements of any dtype, by plain arithmetic. */
#ifndef CHECK_REFERENCE_VALUES_H
#define CHECK_REFERENCE_VALUES_H

#include "heddle/dtype.h"

/* Exact: a long double holds every 64-bit integer. */
long double reference_get(heddle_dtype dtype, const void *tensor, int64_t index);

/* A float is rounded to the nearest. An integer must be whole and in range. */
void reference_set(heddle_dtype dtype, void *tensor, int64_t index, long double value);

/* What a value is after being stored as a float type. */
double reference_round(heddle_dtype dtype, double value);

/* The largest share of a normal float32 that storing it as a float type changes. */
static inline double reference_narrowing(heddle_dtype dtype) {
    return dtype == HEDDLE_BFLOAT16 ? 0x1p-8 : dtype == HEDDLE_FLOAT16 ? 0x1p-11 : 0;
}

#endif
