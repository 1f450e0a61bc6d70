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

#endif
